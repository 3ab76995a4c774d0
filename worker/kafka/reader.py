"""Reads a range of a topic's committed records. It joins no group and commits nothing."""

from collections.abc import Iterator

from confluent_kafka import Consumer, Message, TopicPartition

from worker.kafka.cluster import Offsets
from worker.kafka.messages import NO_END, between, fetch

_BATCH = 10_000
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
    while unfinished:
        groups, positions = fetch(consumer, _BATCH, _WAIT_SECONDS)
        records = []
        for number in sorted(groups):
            records += between(groups[number], starts[number], ends[number])
        finished = {number for number in unfinished if positions.get(number, 0) >= ends[number]}
        consumer.pause([TopicPartition(topic, number) for number in finished])
        unfinished -= finished
        yield records
