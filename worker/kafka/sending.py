"""Hands records to a producer, waiting whenever its queue is full."""

from collections import deque
from collections.abc import Sequence
from itertools import repeat
from operator import length_hint
from typing import Any

from confluent_kafka import Producer

from worker.errors import FixSettingsError
from worker.pipeline.batches import Headers


def send(
    producer: Producer,
    topic: str,
    values: Sequence[bytes | None],
    keys: Sequence[bytes | None],
    partitions: Sequence[int],
    timestamps: Sequence[int] = (),
    headers: Sequence[Headers | None] = (),
) -> None:
    """Records without timestamps are stamped now."""
    columns: list[Sequence[Any]] = [values, keys, partitions]
    if timestamps or headers:
        nothing = [None] * len(values)  # for the two callback arguments that come between
        columns += [nothing, nothing, timestamps or [0] * len(values), headers or nothing]
    stuck = False
    while True:
        unsent = iter(columns[0])
        try:
            # `map` keeps this loop, the hottest of all, out of the interpreter.
            deque(map(producer.produce, repeat(topic), unsent, *columns[1:]), maxlen=0)
            return
        except BufferError:  # a transaction would commit without that record
            if stuck and len(columns[0]) - length_hint(unsent) == 1:
                raise FixSettingsError("a record exceeds queue.buffering.max.kbytes") from None
            refused = len(columns[0]) - length_hint(unsent) - 1
            columns = [column[refused:] for column in columns]
            stuck = producer.flush(0.1) == 0  # if even the empty queue refuses it
