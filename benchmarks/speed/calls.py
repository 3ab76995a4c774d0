"""Python calls and a partition's pipeline on unusual inputs, at one size and at ten times that."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed.common import blobs
from tests.site import avro, point
from worker import EStream
from worker.clustering.arrays import Floats
from worker.codec.encoders import encode_points
from worker.commission import CommissionKNN
from worker.pipeline.batches import Batch
from worker.pipeline.job import Job
from worker.pipeline.partition import Partition
from worker.settings import load_settings
from worker.state.checkpoint import Checkpoint
from worker.state.records import PartitionState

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

Call = Callable[[], object]


def process(points: Floats, per_call: int = _BATCH) -> Call:
    calls, model = np.split(points, range(per_call, len(points), per_call)), EStream()
    return lambda: list(map(model.process, calls))


def noisy(count: int, features: int) -> Floats:
    """Five clusters hold a fifth of the records."""
    points, random = blobs(count, features, 5)[0], np.random.default_rng(1)
    noise = random.uniform(-20, 80, points.shape)
    return np.where(random.random((count, 1)) < 0.8, noise, points)


def trained(clusters: int) -> EStream:
    model = EStream()
    model.process(blobs(50_000, 20, clusters)[0])
    return model


def predict(count: int, per_call: int) -> Call:
    calls, model = np.split(blobs(count, 20, 5)[0], count // per_call), trained(5)
    return lambda: list(map(model.predict, calls))


def save_and_open(clusters: int) -> Call:
    model = trained(clusters)
    return lambda: [EStream.from_bytes(model.to_bytes()).clusters for _ in range(100)]


def commission(count: int) -> Call:
    rows, classes = blobs(count, 10, 5)
    return lambda: CommissionKNN().fit(rows, classes).predict(rows)


def pipeline(values: list[bytes], flags: dict[str, object]) -> Call:
    job = Job(
        load_settings(None, {"input.topic": "in", "input.max_rejects_in_a_row": 10**9, **flags})
    )
    partition = Partition(job, 0, PartitionState(Checkpoint("", 0)))

    def feed() -> None:
        for start in range(0, len(values), _BATCH):
            part = values[start : start + _BATCH]
            offsets, nothing = start + np.arange(len(part)), [None] * len(part)
            partition.process(Batch(offsets, offsets, nothing, part, nothing.copy))
            partition.save()

    return feed


def rejects(count: int) -> Call:
    return pipeline([point([1, 2]), b"junk", point([1, np.nan]), point([1])] * (count // 4), {})


def nested(folder: Path, count: int) -> Call:
    (folder / "trip.avsc").write_text(json.dumps(_NESTED))
    trips = [
        {"tags": {"a": "b"}, "stops": [None, {"x": x, "y": y}]} for x, y in blobs(5000, 2, 5)[0]
    ]
    flags = {"input.schema": folder / "trip.avsc", "input.features": "stops[1].x,stops[1].y"}
    return pipeline([avro(_NESTED, each) for each in trips] * (count // 5000), flags)


def cases(folder: Path) -> dict[str, tuple[int, Callable[[int], Call]]]:
    """By what N counts: the smaller N, and from N the call to time."""
    return {
        "process, N calls of one record": (20_000, lambda n: process(blobs(n, 2, 5)[0], 1)),
        "process, N records": (500_000, lambda n: process(blobs(n, 2, 5)[0])),
        "process, N features, 50,000 records": (50, lambda n: process(blobs(50_000, n, 5)[0])),
        "process, N clusters, 500,000 records": (10, lambda n: process(blobs(500_000, 8, n)[0])),
        "process, N records, 80% noise, 2 features": (50_000, lambda n: process(noisy(n, 2))),
        "process, N records, 80% noise, 20 features": (50_000, lambda n: process(noisy(n, 20))),
        "predict, N calls of one record": (20_000, partial(predict, per_call=1)),
        "predict, N records": (500_000, partial(predict, per_call=_BATCH)),
        "to_bytes and back 100 times, N clusters": (10, save_and_open),
        "CommissionKNN fit and predict, N rows": (2000, commission),
        "pipeline, N records": (
            500_000,
            lambda n: pipeline(encode_points(blobs(n, 2, 5)[0], None, None), {}),
        ),
        "pipeline, N nested records": (500_000, partial(nested, folder)),
        "pipeline, N records, 75% rejects": (50_000, rejects),
    }


def main() -> None:
    print("\nCalls: N, and seconds for N and for 10 N")
    with TemporaryDirectory() as folder:
        for title, (size, case) in cases(Path(folder)).items():
            _, small, large = (_seconds(case(each)) for each in (size, size, 10 * size))
            print(f"  {title:44} {size:9,} {small:8.3f} {large:8.3f}", flush=True)


def _seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
