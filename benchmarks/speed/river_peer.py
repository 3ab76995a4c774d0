"""River's DBSTREAM, alone or inside Quix Streams. It runs in the peers' own environment.

alone FILE FEATURES RADIUS | quix BROKERS SOURCE TARGET COUNT RADIUS
"""

import io
import math
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import fastavro
import numpy as np
from river.cluster import DBSTREAM


def labeller(radius: float) -> Callable[[list[float]], int]:
    """Asking DBSTREAM for a label reclusters it, so labels come from centers that are refreshed."""
    model, seen, centers = (
        DBSTREAM(radius, cleanup_interval=1000, fading_factor=0.001),
        count(1),
        [],
    )

    def label_and_learn(point: list[float]) -> int:
        label = min(range(len(centers)), key=lambda at: math.dist(centers[at], point), default=-1)
        features = dict(enumerate(point))
        model.learn_one(features)
        if next(seen) % 1000 == 0:
            model.predict_one(features)
            centers[:] = [list(center.values()) for center in model.centers.values()]
        return label

    return label_and_learn


def alone(file: str, features: str, radius: str) -> None:
    points = np.fromfile(file, ">f8").reshape(-1, int(features)).tolist()
    start = time.process_time()
    labels = list(map(labeller(float(radius)), points))
    print(time.process_time() - start)
    np.array(labels, ">i4").tofile(file)


def quix(brokers: str, source: str, target: str, records: str, radius: str) -> None:
    from quixstreams import Application

    point, assignment = (
        fastavro.schema.load_schema(Path("schemas", f"{name}.avsc"))
        for name in ("point", "assignment")
    )
    label_of, offsets = labeller(float(radius)), count()

    def assign(value: bytes) -> bytes:
        record, buffer = fastavro.schemaless_reader(io.BytesIO(value), point), io.BytesIO()
        label = label_of(record["features"])
        origin = {"partition": 0, "offset": next(offsets), "timestamp": 0, "generation": 1}
        buffer.write(bytes(5))  # as a registry's prefix
        own = {"record_id": record["id"], "cluster_id": None if label < 0 else label}
        fastavro.schemaless_writer(buffer, assignment, origin | own)
        return buffer.getvalue()

    application = Application(
        brokers,
        consumer_group=target,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=1.0,
        loglevel="ERROR",
        use_changelog_topics=False,
        consumer_extra_config={"fetch.queue.backoff.ms": 5},
        producer_extra_config={"compression.type": "lz4", "linger.ms": 200},
    )
    frame = application.dataframe(application.topic(source, value_deserializer="bytes"))
    frame.apply(assign).to_topic(application.topic(target, value_serializer="bytes"))
    application.run(count=int(records), collect=False)


if __name__ == "__main__":
    {"alone": alone, "quix": quix}[sys.argv[1]](*sys.argv[2:])
