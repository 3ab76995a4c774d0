"""Times this project beside its peers, and on unusual inputs."""

import argparse
import logging
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from benchmarks.speed import calls, commands, models, running, workers
from tests.broker import running_broker
from worker.cli.logs import configure_logs

stack = ExitStack()
brokers = cache(lambda: stack.enter_context(running_broker()))
parts = {
    "models": lambda: models.on_blobs(given.rounds),
    "streams": lambda: models.on_streams(given.data, given.rounds),
    "real": lambda: models.on_real_streams(given.real, given.rounds),
    "workers": lambda: workers.main(brokers(), given.rounds),
    "latency": lambda: running.latency(brokers()),
    "memory": lambda: running.memory(brokers()),
    "calls": calls.main,
    "commands": lambda: commands.main(brokers()),
    "starts": lambda: commands.starts(given.rounds),
}
parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--data", type=Path, default=Path("../shared/data/streams"), metavar="DIR")
parser.add_argument("--real", type=Path, default=Path("../shared/data/real"), metavar="DIR")
given = parser.parse_args()
configure_logs("error")
logging.disable(logging.WARNING)
print("Rates are records per CPU-second. A ratio is this project's rate over that side's.")
with stack:
    for name in given.parts:
        parts[name]()
