"""Reads a range of a topic's committed records. It joins no group and commits nothing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from confluent_kafka import Consumer, Message, TopicPartition

from worker.errors import TryAgainError
from worker.kafka.cluster import Cluster, Offsets
from worker.kafka.messages import NO_END, between, fetch

_LOOK_SECONDS = 2.0
_BATCH = 50_000
_WAIT_SECONDS = 0.02


def read(
    consumer: Consumer, topic: str, starts: Offsets, ends: Offsets | None = None
) -> Iterator[list[Message]]:
    """Yields many times a second, with or without records, so that the caller can give up.

    Markers and compaction leave gaps, so a partition is done at a position, not at a record.
    """
    ends = ends or dict.fromkeys(starts, NO_END)
    unfinished = {number for number in starts if starts[number] < ends[number]}
    consumer.assign([TopicPartition(topic, number, starts[number]) for number in unfinished])
    consumer.resume(consumer.assignment())  # a pause outlasts an earlier read
    while unfinished:
        groups, positions = fetch(consumer, _BATCH, _WAIT_SECONDS)
        records = []
        for number in sorted(groups):
            records += between(groups[number], starts[number], ends[number])
        finished = {number for number in unfinished if positions.get(number, 0) >= ends[number]}
        consumer.pause([TopicPartition(topic, number) for number in finished])
        unfinished -= finished
        yield records


def follow(
    cluster: Cluster, consumer: Consumer, topic: str, starts: Offsets
) -> Iterator[list[Message]]:
    """As `read`, without an end, and with the partitions that are added meanwhile."""
    positions: dict[Any, Any] = dict(starts)
    while True:
        next_look = time.monotonic() + _LOOK_SECONDS
        for messages in read(consumer, topic, dict(positions)):
            yield messages
            positions |= {each.partition(): (each.offset() or 0) + 1 for each in messages}
            if time.monotonic() > next_look:
                next_look = time.monotonic() + _LOOK_SECONDS
                with suppress(TryAgainError):
                    if added := range(len(positions), cluster.require(topic).partitions):
                        positions |= cluster.offsets(topic, added, "earliest")
                        break
