"""A worker's latency under a steady load, and its memory over a long backlog."""

import subprocess
import time
import uuid
from contextlib import closing
from threading import Thread

import numpy as np

from benchmarks.measuring import memory_of
from benchmarks.speed.common import blobs
from benchmarks.speed.workers import fill
from tests.site import ESTREAM
from worker.codec.schemas import builtin_schema
from worker.files.rows import Rows
from worker.kafka.clients import make_consumer
from worker.kafka.cluster import Cluster
from worker.kafka.pacing import at_rate, paced
from worker.kafka.publishing import publish
from worker.kafka.reader import read
from worker.settings import KafkaSettings

RATE, SECONDS, WARMING_SECONDS = 10_000, 35, 5


def latency(brokers: str) -> None:
    """From a record's timestamp until a reader of committed records has its assignment."""
    cluster = Cluster(KafkaSettings(brokers=brokers))
    topic, delays = cluster.create(f"speed-{uuid.uuid4().hex[:8]}", 1, {}), []
    decode = builtin_schema("assignment").decode
    command = [*ESTREAM, "run", "--brokers", brokers, "--topic", topic.name]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as worker:
        next(line for line in worker.stderr if "partition restored" in line)
        schedule = paced(at_rate([Rows(blobs(RATE * SECONDS, 2, 5)[0])], RATE))
        Thread(target=publish, args=(cluster.settings, topic, schedule)).start()
        with closing(make_consumer(cluster.settings, topic.name)) as consumer:
            seen = 0
            for batches in read(consumer, f"{topic.name}-estream.assignments", {0: 0}):
                values = batches[0].values if batches else []
                now, seen = time.time() * 1000, seen + len(values)
                sample = values[::10] if seen > RATE * WARMING_SECONDS else []
                delays += [now - each["timestamp"] for each in map(decode, sample)]
                if seen == RATE * SECONDS:
                    break
        worker.terminate()
    median, high = np.percentile(delays, [50, 99])
    print(f"\nLatency at {RATE:,} a second: median {median:.0f} ms, p99 {high:.0f} ms", flush=True)


def memory(brokers: str) -> None:
    cluster = Cluster(KafkaSettings(brokers=brokers))
    print("\nPeak MB in each fifth of a backlog")
    for records, features, partitions in ((50_000_000, 2, 1), (5_000_000, 20, 64)):
        points = blobs(1_000_000, features, 5)[0]
        topic = fill(cluster, points, records // len(points), partitions)
        samples = memory_of("run", "--brokers", brokers, "--topic", topic, "--until-end")
        peaks = ", ".join(f"{part.max():.0f}" for part in np.array_split(np.array(samples), 5))
        print(f"  {records:,} records, {features} features, {partitions} partitions: {peaks}")
