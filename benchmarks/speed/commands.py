"""Every command, at one size and at ten times that. Times include the start."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.measuring import measure
from benchmarks.speed.common import blobs
from tests.site import ESTREAM

_RECORDS, _KEYS, _PARTITIONS, _LABELLED = 500_000, 1000, (6, 64), 500

Command = tuple[object, ...]


def table(path: Path, count: int, features: int, clusters: int = 5, keys: int = 0) -> Path:
    points, labels = blobs(count, features, clusters)
    columns = {f"x{at}": column for at, column in enumerate(points.T)}
    if keys:
        columns["device"] = np.random.default_rng(0).integers(keys, size=count)
    csv.write_csv(pa.table({"id": np.arange(count), **columns, "label": labels}), path)
    return path


def json_lines(path: Path, count: int) -> Path:
    lines = (json.dumps({"at": {"x": x, "y": y}}) + "\n" for x, y in blobs(count, 2, 5)[0].tolist())
    path.write_text("".join(lines))
    return path


def commands(brokers: str, folder: Path, scale: int) -> Iterator[tuple[str, Command]]:
    """In an order in which each finds what it needs."""

    def topic(name: str) -> Command:
        return "--brokers", brokers, "--topic", f"{folder.name}-{name}-{scale}"

    count, file = _RECORDS * scale, folder / "stream.csv"
    output = "--output", folder / "output", "--overwrite"
    yield "produce", ("produce", table(file, count, 2), *topic("one"))
    yield "run", ("run", *topic("one"), "--until-end")
    yield "tail assignments", ("tail", "assignments", *topic("one"), "--until-end")
    yield "replay, topic", ("replay", *topic("one"), *output)
    yield "replay, CSV", ("replay", file, *output)

    many = "--partitions", _PARTITIONS[scale > 1]
    yield "produce, 6 or 64 partitions", ("produce", file, *topic("many"), *many)
    yield "run, 6 or 64 partitions", ("run", *topic("many"), "--until-end")
    yield "inspect, 6 or 64 partitions", ("inspect", *topic("many"))
    yield "reset, 6 or 64 partitions", ("reset", *topic("many"), "--yes")

    table(file, count, 2, clusters=2, keys=_KEYS * scale)
    keyed = "run", *topic("keys"), "--until-end", "--set", "scope.per=key"
    yield "produce, 1,000 or 10,000 keys", ("produce", file, *topic("keys"), "--key", "device")
    yield "run, a model for each key", keyed
    yield "run again, which only restores", keyed

    yield "replay, a fifth as many, 20 features", ("replay", table(file, count // 5, 20), *output)
    lines = json_lines(folder / "stream.jsonl", count // 5)
    yield "replay, a fifth as many, JSON lines", ("replay", lines, *output)
    yield "compare, 500 or 5,000 rows", ("compare", table(file, _LABELLED * scale, 10), *output)


def main(brokers: str) -> None:
    print(f"\nCommands: seconds and peak MB, for {_RECORDS:,} records and for ten times as many")
    _wall_seconds("demo")
    with TemporaryDirectory(prefix="speed-") as folder:
        small, large = (
            {title: measure(*command) for title, command in commands(brokers, Path(folder), scale)}
            for scale in (1, 10)
        )
    for title in small:
        print(f"  {title:40} {small[title]} {large[title]}", flush=True)


def starts(rounds: int) -> None:
    print("\nStarts: wall seconds in each round")
    times = []
    for _ in range(rounds):
        with TemporaryDirectory() as folder:
            each = ("demo", "demo", "--help")
            times.append([_wall_seconds(one, NUMBA_CACHE_DIR=folder) for one in each])
    for title, column in zip(("first demo", "demo", "--help"), np.transpose(times), strict=True):
        print(f"  {title:12} {', '.join(f'{seconds:.2f}' for seconds in column)}", flush=True)


def _wall_seconds(argument: str, **variables: str) -> float:
    start = time.monotonic()
    subprocess.run(
        [*ESTREAM, argument], env=os.environ | variables, check=True, capture_output=True
    )
    return time.monotonic() - start
