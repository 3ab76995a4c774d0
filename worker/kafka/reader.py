"""Reads a range of a topic's committed records. It joins no group and commits nothing."""

import time
from collections.abc import Iterator
from contextlib import suppress

from confluent_kafka import Consumer, TopicPartition

from worker.errors import TryAgainError
from worker.kafka.cluster import Cluster, Offsets
from worker.kafka.messages import fetch
from worker.pipeline.batches import NO_END, Batch

_LOOK_SECONDS = 2.0
_BATCH = 50_000
_WAIT_SECONDS = 0.02


def read(
    consumer: Consumer, topic: str, starts: Offsets, ends: Offsets | None = None
) -> Iterator[dict[int, Batch]]:
    """Yields many times a second, with or without batches, so that the caller can give up.

    Markers and compaction leave gaps, so a partition is done at a position, not at a record.
    """
    ends = ends or dict.fromkeys(starts, NO_END)
    unfinished = {number for number in starts if starts[number] < ends[number]}
    consumer.assign([TopicPartition(topic, number, starts[number]) for number in unfinished])
    consumer.resume(consumer.assignment())  # a pause outlasts an earlier read
    while unfinished:
        batches, positions = fetch(consumer, _BATCH, _WAIT_SECONDS)
        wanted = {n: batches[n].between(starts[n], ends[n]) for n in sorted(batches)}
        finished = {number for number in unfinished if positions.get(number, 0) >= ends[number]}
        consumer.pause([TopicPartition(topic, number) for number in finished])
        unfinished -= finished
        yield {number: batch for number, batch in wanted.items() if batch}


def follow(
    cluster: Cluster, consumer: Consumer, topic: str, starts: Offsets
) -> Iterator[dict[int, Batch]]:
    """As `read`, without an end, and with the partitions that are added meanwhile."""
    positions = dict(starts)
    while True:
        next_look = time.monotonic() + _LOOK_SECONDS
        for batches in read(consumer, topic, dict(positions)):
            yield batches
            positions |= {number: each.offsets.item(-1) + 1 for number, each in batches.items()}
            if time.monotonic() > next_look:
                next_look = time.monotonic() + _LOOK_SECONDS
                with suppress(TryAgainError):
                    if added := range(len(positions), cluster.require(topic).partitions):
                        positions |= cluster.offsets(topic, added, "earliest")
                        break
