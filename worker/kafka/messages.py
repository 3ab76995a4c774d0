"""What `consume()` returns, as batches of columns."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Message

from worker.errors import WAY_OUT, EStreamError, TryAgainError
from worker.kafka.cluster import Offsets
from worker.kafka.failures import classified
from worker.pipeline.batches import UNREADABLE, Batch, Headers

NO_END = 2**63 - 1

_log = structlog.get_logger()


class Fetched(NamedTuple):
    messages: dict[int, list[Message]]  # by partition
    positions: Offsets  # how far each partition with news has been read, markers included


def fetch(consumer: Consumer, most: int, seconds: float) -> Fetched:
    messages = consumer.consume(most, seconds)
    positions: dict[Any, Any] = {}
    if any(map(Message.error, messages)):
        for message in filter(Message.error, messages):
            if _is_end(message):
                positions[message.partition()] = message.offset()
        messages = [message for message in messages if not message.error()]
    groups = by_partition(messages)
    for number, group in groups.items():
        positions[number] = max(positions.get(number, 0), (group[-1].offset() or 0) + 1)
    return Fetched(groups, positions)


def to_batch(messages: Sequence[Message]) -> Batch:
    count = len(messages)
    return Batch(
        offsets=np.fromiter(map(Message.offset, messages), np.int64, count),
        timestamps=np.fromiter(
            map(itemgetter(1), map(Message.timestamp, messages)), np.int64, count
        ),
        keys=list(map(Message.key, messages)),
        values=list(map(Message.value, messages)),
        headers=cache(lambda: _all_headers(messages)),
    )


def _all_headers(messages: Sequence[Message]) -> list[Any]:
    try:
        return list(map(Message.headers, messages))
    except (SystemError, UnicodeDecodeError):
        return list(map(headers_of, messages))


def headers_of(message: Message) -> Headers | None:
    try:
        return message.headers()  # type: ignore[return-value]
    except (SystemError, UnicodeDecodeError):  # a name that is not UTF-8
        return UNREADABLE


def _is_end(message: Message) -> bool:
    """Whether an error only marks the end of a partition. Raises those that will not pass."""
    error: Any = message.error()
    if error.code() == KafkaError._PARTITION_EOF:
        return True
    if error.code() == KafkaError._AUTO_OFFSET_RESET:
        raise EStreamError(
            f"records of {message.topic()}, partition {message.partition()}, were deleted before "
            f"they were read ({error.str()}); to go on without them, {WAY_OUT}"
        )
    if error.fatal() or not isinstance(classified(error), TryAgainError):
        raise KafkaException(error)
    _log.warning("kafka error", detail=error.str())
    return False


def by_partition(messages: list[Message]) -> dict[int, list[Message]]:
    # A partition's messages come in long runs, so they can be moved a run at a time.
    numbers = np.fromiter(map(Message.partition, messages), np.int64, len(messages))
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    groups: dict[int, list[Message]] = {}
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        groups.setdefault(int(numbers[start]), []).extend(messages[start:end])
    return groups


def between(messages: list[Message], start: int, end: int) -> list[Message]:
    offset: Any = Message.offset
    return messages[
        bisect_left(messages, start, key=offset) : bisect_left(messages, end, key=offset)
    ]
