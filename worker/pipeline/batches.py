"""What goes into a partition's work, and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from worker.codec.framing import Headers as Headers
from worker.codec.wire import Integers

UNREADABLE: Headers = []  # stands, by identity, for headers that the client could not decode


@dataclass(frozen=True)
class Batch:
    """Consecutive records of one partition."""

    offsets: Integers
    timestamps: Integers
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    headers: Callable[[], Sequence[Headers | None]]  # a call, since few batches need them

    def split_at(self, offset: int) -> tuple["Batch", "Batch"]:
        middle = int(self.offsets.searchsorted(offset))
        return self._part(slice(middle)), self._part(slice(middle, None))

    def _part(self, rows: slice) -> "Batch":
        columns = self.offsets[rows], self.timestamps[rows], self.keys[rows], self.values[rows]
        return Batch(*columns, lambda: self.headers()[rows])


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
