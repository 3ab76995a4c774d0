"""Adds a sample of today's formats to `keyed/`: `python -m tests.formats.record RULES`."""

import gzip
import json
import sys
from base64 import b64encode
from pathlib import Path

import numpy as np

from tests.pipeline.test_partition import Harness
from tests.site import point
from worker import EStream
from worker.clustering.stored import FORMAT_VERSION
from worker.kafka.stored import models_of
from worker.state.records import load_state

RECORDS = 2400
KEYS = ("a", "b", "c")


def stream():
    """Three features. Of each key's two groups, one falls silent half-way."""
    random = np.random.default_rng(0)
    keys = random.integers(len(KEYS), size=RECORDS)
    groups = random.integers(2, size=RECORDS) * (np.arange(RECORDS) < RECORDS // 2)
    noise = random.normal(size=(RECORDS, 3)).round(2)
    return [KEYS[key] for key in keys], noise + 30 * groups[:, None] + 100 * keys[:, None]


def described(clusters):
    return [[c.id, c.weight, c.center.tolist(), c.radius.tolist()] for c in clusters]


def record(rules):
    parameters = {"half_life": 200} if rules == "adaptive" else {"decay_rate": 2}
    flags = {f"model.{name}": value for name, value in parameters.items()}
    flags |= {"model.rules": rules, "scope.per": "key"}
    harness = Harness(flags)
    keys, points = stream()
    for rows in np.split(np.arange(RECORDS), [900, 1800, RECORDS - 20, RECORDS - 10]):
        harness.feed([point(points[row]) for row in rows], [keys[row].encode() for row in rows])
    model = EStream(rules, **parameters)
    model.process(points[np.array(keys) == KEYS[0]])
    clusters = models_of(0, load_state(harness.topic)).clusters()
    return {
        "flags": flags,
        "state": {k.decode(): b64encode(v).decode() for k, v in harness.topic.items() if v},
        "models": [[name, described(each)] for name, each in clusters.items()],
        "model": b64encode(model.to_bytes()).decode(),
        "records_seen": model.records_seen,
        "clusters": described(model.clusters),
    }


if __name__ == "__main__":
    rules = sys.argv[1]
    data = gzip.compress(json.dumps(record(rules)).encode(), mtime=0)
    with (Path(__file__).parent / "keyed" / f"{FORMAT_VERSION}-{rules}.json.gz").open("xb") as file:
        file.write(data)
