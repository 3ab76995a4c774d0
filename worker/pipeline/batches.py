"""What goes into a partition's work, and what comes out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from worker.codec.framing import Headers as Headers
from worker.codec.wire import Integers

NO_END = 2**63 - 1
UNREADABLE: Headers = []  # stands, by identity, for headers that the client could not decode


@dataclass(frozen=True)
class Batch:
    """Consecutive records of one partition."""

    offsets: Integers
    timestamps: Integers
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    headers: Callable[[], Sequence[Headers | None]]  # a call, since few batches need them

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        return cls(
            np.concatenate([part.offsets for part in parts]),
            np.concatenate([part.timestamps for part in parts]),
            _chained(part.keys for part in parts),
            _chained(part.values for part in parts),
            cache(lambda: _chained(part.headers() for part in parts)),
        )

    def __len__(self) -> int:
        return len(self.offsets)

    def between(self, start: int, end: int = NO_END) -> "Batch":
        """By offset."""
        rows = slice(*self.offsets.searchsorted([start, end]).tolist())
        if rows == slice(0, len(self)):
            return self
        columns = self.offsets[rows], self.timestamps[rows], self.keys[rows], self.values[rows]
        return Batch(*columns, cache(lambda: self.headers()[rows]))


def _chained(parts: Iterable[Sequence[Any]]) -> list[Any]:
    return reduce(iadd, parts, [])


class Record(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: Headers | None = None


@dataclass
class Output:
    """Assignments are columns, since there is one for nearly every record."""

    assignments: list[bytes] = field(default_factory=list)
    assignment_keys: Sequence[bytes | None] = ()
    assignment_headers: Sequence[Headers | None] = ()  # empty where no record has any
    events: list[Record] = field(default_factory=list)
    dead_letters: list[Record] = field(default_factory=list)
    outliers: int = 0
    event_kinds: list[str] = field(default_factory=list)
    reject_reasons: list[str] = field(default_factory=list)
    halt: str | None = None  # why the worker must stop once this is committed
