"""What `consume()` returns, as batches of columns."""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Message

from worker.errors import WAY_OUT, EStreamError, TryAgainError
from worker.kafka.cluster import Offsets
from worker.kafka.failures import classified
from worker.pipeline.batches import UNREADABLE, Batch, Headers

_HANDFUL = 1000  # so few messages stay in the processor's cache while each column is read

_log = structlog.get_logger()


class Fetched(NamedTuple):
    batches: dict[int, Batch]  # by partition
    positions: Offsets  # how far each partition with news has been read, markers included


def fetch(consumer: Consumer, most: int, seconds: float) -> Fetched:
    parts: dict[Any, list[Batch]] = defaultdict(list)
    positions: dict[Any, Any] = {}
    deadline = time.monotonic() + seconds
    while most > 0 and seconds > 0:
        messages = consumer.consume(min(most, _HANDFUL), seconds)
        most, seconds = most - len(messages), deadline - time.monotonic()
        if any(map(Message.error, messages)):
            ends = filter(_is_end, filter(Message.error, messages))
            positions |= {message.partition(): message.offset() for message in ends}
            messages = [message for message in messages if not message.error()]
        for number, run in _by_partition(messages).items():
            parts[number].append(_to_batch(run))
    batches = {number: Batch.join(each) for number, each in parts.items()}
    for number, batch in batches.items():
        positions[number] = max(positions.get(number, 0), batch.offsets.item(-1) + 1)
    return Fetched(batches, positions)


def _by_partition(messages: list[Message]) -> dict[Any, list[Message]]:
    groups: dict[Any, list[Message]] = defaultdict(list)
    for number, run in groupby(messages, Message.partition):
        groups[number] += run
    return groups


def _to_batch(messages: Sequence[Any]) -> Batch:
    count, first, last = len(messages), messages[0].offset(), messages[-1].offset()
    has_gaps = last - first + 1 != count
    return Batch(
        offsets=np.fromiter(map(Message.offset, messages), np.int64, count)
        if has_gaps
        else np.arange(first, last + 1),
        timestamps=np.fromiter(
            map(itemgetter(1), map(Message.timestamp, messages)), np.int64, count
        ),
        keys=list(map(Message.key, messages)),
        values=list(map(Message.value, messages)),
        headers=lambda: _all_headers(messages),
    )


def _all_headers(messages: Sequence[Message]) -> list[Any]:
    try:
        return list(map(Message.headers, messages))
    except (SystemError, UnicodeDecodeError):
        return list(map(_headers_of, messages))


def _headers_of(message: Message) -> Headers | None:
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
