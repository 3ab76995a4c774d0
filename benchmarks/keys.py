"""A model for each of 10,000 keys, beside one model, on the same records; and then a restore."""

import argparse
import json
import subprocess
import uuid

import numpy as np

from benchmarks.measuring import measure
from tests.broker import running_broker
from tests.site import ESTREAM
from worker.files.rows import Rows
from worker.kafka.cluster import Cluster
from worker.kafka.publishing import publish
from worker.settings import KafkaSettings


def devices(count: int, keys: int, features: int) -> list[Rows]:
    """Keys take turns at random, and each has the same two clusters."""
    random, names = np.random.default_rng(0), np.array([f"device-{n}" for n in range(keys)], object)
    points = random.normal(size=(count, features)) + 12 * random.integers(2, size=(count, 1))
    return [
        Rows(part, keys=random.choice(names, len(part)).tolist())
        for part in np.array_split(points, 100)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000_000)
    parser.add_argument("--keys", type=int, default=10_000)
    parser.add_argument("--features", type=int, default=2)
    parser.add_argument("--partitions", type=int, default=1)
    given = parser.parse_args()
    with running_broker() as brokers:
        cluster = Cluster(KafkaSettings(brokers=brokers))
        topic = cluster.create(f"keys-{uuid.uuid4().hex[:8]}", given.partitions, {})
        publish(cluster.settings, topic, devices(given.records, given.keys, given.features))
        run = ["run", "--brokers", brokers, "--topic", topic.name, "--until-end"]
        keyed = [*run, "--name", f"{topic.name}-keyed", "--set", "scope.per=key"]
        measure("Warming up", *run, "--name", f"{topic.name}-warm", "--from", "latest")
        measure("One model", *run)
        measure("A model per key", *keyed)
        measure("A restart, with its restore", *keyed)
        log = subprocess.run([*ESTREAM, *keyed], capture_output=True, text=True).stderr
        seconds = max(json.loads(line).get("seconds", 0) for line in log.splitlines())
        print(f"The restore alone: {seconds} s")
