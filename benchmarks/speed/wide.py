"""Commands and calls on unusual inputs, at two sizes. A growth of 1 is in step with the job."""

import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.replay import write_stream
from benchmarks.speed.common import blobs
from tests.site import ESTREAM, avro, point
from worker import EStream
from worker.codec.encoders import encode_points
from worker.pipeline.batches import Batch
from worker.pipeline.job import Job
from worker.pipeline.partition import Partition
from worker.pipeline.state import Checkpoint, State
from worker.settings import load_settings

_BATCH = 20_000
_PLACE = {
    "type": "record",
    "name": "Place",
    "fields": [{"name": n, "type": ["null", "float"]} for n in "xy"],
}
_NESTED = {
    "type": "record",
    "name": "Trip",
    "fields": [
        {"name": "tags", "type": {"type": "map", "values": "string"}},
        {"name": "stops", "type": {"type": "array", "items": ["null", _PLACE]}},
    ],
}

Case = Callable[[int], Callable[[], object]]  # from a count of records to the call to time


def model(features: int, clusters: int, count: int, per_call: int = _BATCH) -> Callable[[], object]:
    points = (
        blobs(count, features, clusters)[0]
        if clusters
        else np.random.default_rng(0).random((count, features))
    )
    calls, process = np.split(points, range(per_call, count, per_call)), EStream().process
    return lambda: list(map(process, calls))


def pipeline(values: list[bytes], flags: dict[str, object]) -> Callable[[], object]:
    job = Job(
        load_settings(None, {"input.topic": "in", "input.max_rejects_in_a_row": 10**9, **flags})
    )
    partition = Partition(job, 0, State(Checkpoint("", 0)))

    def feed() -> None:
        for start in range(0, len(values), _BATCH):
            part = values[start : start + _BATCH]
            offsets, nothing = start + np.arange(len(part)), [None] * len(part)
            partition.process(Batch(offsets, offsets, nothing, part, nothing.copy))
            partition.save()

    return feed


def rejects(count: int) -> Callable[[], object]:
    return pipeline([point([1, 2]), b"junk", point([1, np.nan]), point([1])] * (count // 4), {})


def nested(folder: Path, count: int) -> Callable[[], object]:
    (folder / "trip.avsc").write_text(json.dumps(_NESTED))
    trips = [
        {"tags": {"a": "b"}, "stops": [None, {"x": x, "y": y}]} for x, y in blobs(5000, 2, 5)[0]
    ]
    flags = {"input.schema": folder / "trip.avsc", "input.features": "stops[1].x,stops[1].y"}
    return pipeline([avro(_NESTED, each) for each in trips] * (count // 5000), flags)


def command(*arguments: object) -> Callable[[], object]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return partial(subprocess.run, [*ESTREAM, *map(str, arguments)], check=True, **quiet)


def cases(brokers: str, folder: Path) -> dict[str, tuple[int, Case]]:
    def on_topic(count: int) -> tuple[str, ...]:
        return "--brokers", brokers, "--topic", f"{folder.name}-{count}"

    def table(count: int) -> Path:
        write_stream(folder / "stream.csv", count, 2)
        return folder / "stream.csv"

    def json_lines(count: int) -> Path:
        lines = (
            json.dumps({"at": {"x": x, "y": y}}) + "\n" for x, y in blobs(count, 2, 5)[0].tolist()
        )
        (folder / "stream.jsonl").write_text("".join(lines))
        return folder / "stream.jsonl"

    output = "--output", folder / "output", "--overwrite"
    return {
        "EStream, one record a call": (10_000, partial(model, 2, 5, per_call=1)),
        "EStream, 500 features": (5000, partial(model, 500, 5)),
        "EStream, 100 clusters": (50_000, partial(model, 2, 100)),
        "EStream, only noise": (50_000, partial(model, 5, 0)),
        "pipeline": (100_000, lambda n: pipeline(encode_points(blobs(n, 2, 5)[0], None, None), {})),
        "pipeline, nested schema": (100_000, partial(nested, folder)),
        "pipeline, 75% rejects": (20_000, rejects),
        "produce, 64 partitions": (
            100_000,
            lambda n: command("produce", table(n), *on_topic(n), "--partitions", 64),
        ),
        "run, 64 partitions": (100_000, lambda n: command("run", *on_topic(n), "--until-end")),
        "inspect, 64 partitions": (100_000, lambda n: command("inspect", *on_topic(n))),
        "tail assignments": (
            100_000,
            lambda n: command("tail", "assignments", *on_topic(n), "--until-end"),
        ),
        "replay, JSON lines": (50_000, lambda n: command("replay", json_lines(n), *output)),
        "compare": (300, lambda n: command("compare", table(n), *output)),
    }


def main(brokers: str) -> None:
    print("\nWall microseconds a record, start-up included, at a size and at ten times that")
    rejects(4)()
    with TemporaryDirectory(prefix="wide") as folder:
        for title, (count, case) in cases(brokers, Path(folder)).items():
            small, large = (_seconds(case(size)) / size * 1e6 for size in (count, 10 * count))
            print(
                f"  {title:28} {count:8,} {small:10.1f} {large:10.1f}  growth {large / small:.1f}",
                flush=True,
            )
    for arguments in (["--help"], ["demo"]):
        print(f"  estream {arguments[0]}: {_seconds(command(*arguments)):.2f} s")


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
