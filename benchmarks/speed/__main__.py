"""python -m benchmarks.speed [models] [workers] [latency] [memory] [wide]"""

import argparse
import logging
from pathlib import Path

from benchmarks.speed import models, running, wide, workers
from tests.broker import running_broker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=["models", "workers", "latency", "memory", "wide"])
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="with streams/")
given = parser.parse_args()
logging.disable(logging.WARNING)
print("Records per CPU-second, and this project's rate over each side's.")
with running_broker() as brokers:
    parts = {
        "models": lambda: models.main(given.data, given.rounds),
        "workers": lambda: workers.main(brokers, given.rounds),
        "latency": lambda: running.latency(brokers),
        "memory": lambda: running.memory(brokers),
        "wide": lambda: wide.main(brokers),
    }
    for name in given.parts:
        parts[name]()
