"""Times `estream replay` on files and topics of two sizes, beside `estream run`."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.measuring import measure
from tests.broker import running_broker


def write_stream(path: Path, count: int, features: int) -> None:
    random = np.random.default_rng(0)
    labels = random.integers(5, size=count)
    points = random.uniform(-50, 50, (5, features))[labels] + random.normal(size=(count, features))
    columns = {f"x{at}": column for at, column in enumerate(points.T)}
    csv.write_csv(pa.table({"id": np.arange(count), **columns, "label": labels}), path)


def time_all(brokers: str, scratch: Path, count: int, features: int) -> None:
    name = f"replay-{count}-{features}"
    write_stream(path := scratch / "stream.csv", count, features)
    output = "--output", scratch / "output", "--overwrite"
    topic = "--brokers", brokers, "--topic", name
    measure(f"{name}, file", "replay", path, *output)
    print(f"The report has {(scratch / 'output' / 'report.html').stat().st_size / 1e6:.2f} MB")
    measure(f"{name}, file, no report", "replay", path, *output, "--no-report")
    measure(f"{name}, produce", "produce", path, *topic)
    measure(f"{name}, topic, no report", "replay", *topic, *output, "--no-report")
    measure(f"{name}, run", "run", *topic, "--until-end")


if __name__ == "__main__":
    with running_broker() as address, tempfile.TemporaryDirectory() as folder:
        measure("Warming up", "demo")
        for shape in ((1_000_000, 2), (10_000_000, 2), (1_000_000, 20)):
            time_all(address, Path(folder), *shape)
