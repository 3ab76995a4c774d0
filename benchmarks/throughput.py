"""`estream run` beside a bare transactional loop, in records per CPU-second."""

import argparse
import resource
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import closing

import numpy as np

from tests.broker import running_broker
from worker import EStream
from worker.codec.schemas import builtin_schema
from worker.files.rows import Rows
from worker.kafka.clients import make_consumer
from worker.kafka.cluster import Cluster
from worker.kafka.publishing import publish
from worker.kafka.reader import read
from worker.settings import KafkaSettings


def blobs(count: int, features: int, clusters: int = 5) -> np.ndarray:
    rng = np.random.default_rng(0)
    centers = rng.uniform(-50, 50, (clusters, features))
    return centers[rng.integers(clusters, size=count)] + rng.normal(size=(count, features))


def seconds(*arguments: str) -> tuple[float, float]:
    """CPU and wall time of a Python process, start-up included."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", *arguments], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return cpu, time.perf_counter() - start


def check(cluster: Cluster, topic: str, count: int, labels: np.ndarray | None = None) -> None:
    """A fast wrong answer must not win: count the output, and compare each batch's last label."""
    found, ends = 0, cluster.log_ends(topic, [0])
    with closing(make_consumer(cluster.settings, topic)) as consumer:
        for messages in filter(None, read(consumer, topic, {0: 0}, ends)):
            found += len(messages)
            if labels is not None:
                last = builtin_schema("assignment").decode(messages[-1].value())
                label = -1 if last["cluster_id"] is None else last["cluster_id"]
                assert (last["offset"], label) == (found - 1, labels[found - 1])
    assert found == count


def compare(brokers: str, count: int, features: int, rounds: int) -> None:
    cluster, points = Cluster(KafkaSettings(brokers=brokers)), blobs(count, features)
    source = cluster.create(f"benchmark-{uuid.uuid4().hex[:8]}", 1, {})
    publish(cluster.settings, source, map(Rows, np.array_split(points, 100)))
    labels = EStream().process(points).labels
    bare, worker = [], []
    for turn in range(rounds + 1):  # the first warms the broker and the compiled cache
        name = cluster.create(f"{source.name}-{turn}", 1, {}).name
        bare.append(seconds("benchmarks.bare_loop", brokers, source.name, name, str(count)))
        check(cluster, name, count)
        flags = ["--brokers", brokers, "--topic", source.name, "--name", f"{name}-run"]
        worker.append(seconds("worker", "run", *flags, "--until-end", "--set", "log.level=error"))
        check(cluster, f"{name}-run.assignments", count, labels)
    print(f"{count:,} records of {features} features; median of {rounds} rounds")
    for side, times in {"bare loop": bare[1:], "estream run": worker[1:]}.items():
        cpu, wall = count / np.median(times, axis=0)
        print(f"  {side:12} {cpu:10,.0f} per CPU-second {wall:10,.0f} per second")
    ratios = [limit[0] / own[0] for limit, own in zip(bare[1:], worker[1:], strict=True)]
    print(
        f"  ratio        {statistics.median(ratios):.0%} ({min(ratios):.0%} to {max(ratios):.0%})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=5_000_000)
    parser.add_argument("--features", type=int, nargs="+", default=[2, 20])
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with running_broker() as address:
        for width in given.features:
            compare(address, given.records, width, given.rounds)
