"""A partition's models at rest. One at a time is copied into a full-sized model to learn.

A resting model is the arrays of its saved form, in blocks. Storing it marks the blocks that
changed, and leaves the rest untouched, so that blocks of zeros take no memory.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.clustering.model import EStream
from worker.clustering.parameters import Parameters
from worker.clustering.state import BY_SLOT, HEADER, Integers
from worker.errors import EStreamError
from worker.jit import kernel

Name = str | None
Words = NDArray[np.int64]

BLOCK_WORDS = 8
_COUNT, _NEXT_ID = (HEADER.fields[name][1] // 8 for name in ("count", "next_id"))  # type: ignore[index]


@dataclass(slots=True, eq=False)
class Resting:
    name: Name
    words: Words = field(default_factory=lambda: np.zeros(0, np.int64))
    changed: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))  # by block
    is_new: bool = True  # the journal has nothing of this size to patch
    last_record: int = 0  # as the partition counts its valid records

    def resize(self, blocks: int) -> None:
        self.words, self.changed = np.zeros(blocks * BLOCK_WORDS, np.int64), np.zeros(blocks, bool)
        self.is_new = True


@dataclass
class Shelf:
    models: OrderedDict[Name, Resting] = field(default_factory=OrderedDict)  # longest idle first
    touched: dict[Name, None] = field(
        default_factory=dict
    )  # changed or removed since the last save


class _Layout(NamedTuple):
    fixed: Integers  # each array's words, beside those
    per_slot: Integers  # that it has for each slot in use


class Bench:
    def __init__(self, model: EStream) -> None:
        self.model = model
        self._holds: Resting | None = None
        arrays = model.arrays._asdict()
        self._parts = tuple(array.reshape(-1).view(np.int64) for array in arrays.values())
        by_slot = np.array([name in BY_SLOT for name in arrays])
        sizes, self._slots = np.array(list(map(len, self._parts))), len(arrays["clusters"])
        self._layout = _Layout(sizes * ~by_slot, sizes * by_slot // self._slots)
        self._fixed, self._per_slot = (int(each.sum()) for each in self._layout)
        self._header, self._empty = self._parts[0], Resting(None)
        self.put_back(self._empty)

    @property
    def next_id(self) -> int:
        return int(self._header[_NEXT_ID])

    @next_id.setter
    def next_id(self, id: int) -> None:
        self._header[_NEXT_ID] = id

    def take(self, resting: Resting) -> EStream:
        if resting is not self._holds:
            words = resting.words if len(resting.words) else self._empty.words
            count = int(words[_COUNT])
            if not 0 <= count < self._slots - 1 or len(words) != self._blocks(count) * BLOCK_WORDS:
                raise EStreamError("a stored model does not match its settings; see estream reset")
            _load(self._parts, *self._layout, words)
            self._holds = resting
        return self.model

    def put_back(self, resting: Resting) -> None:
        if (blocks := self._blocks(int(self._header[_COUNT]))) != len(resting.changed):
            resting.resize(blocks)
        _store(self._parts, *self._layout, resting.words, resting.changed)

    def _blocks(self, count: int) -> int:
        return -(-(self._fixed + count * self._per_slot) // BLOCK_WORDS)


Benches = Callable[[int], Bench]  # by the number of features


def benches_for(parameters: Parameters) -> Benches:
    """A bench has room for all possible clusters, so partitions that run together share it."""

    @cache
    def bench(features: int) -> Bench:
        model = EStream(**vars(parameters))
        model.allocate(features)
        return Bench(model)

    return bench


@kernel
def _load(parts: Any, fixed: Integers, per_slot: Integers, words: Words) -> None:
    start = 0
    for number in range(len(parts)):
        length = fixed[number] + per_slot[number] * words[_COUNT]
        source, target = words[start : start + length], parts[number]
        for at in range(len(source)):
            target[at] = source[at]
        start += length


@kernel
def _store(
    parts: Any, fixed: Integers, per_slot: Integers, words: Words, changed: NDArray[np.bool_]
) -> None:
    start = 0
    for number in range(len(parts)):
        length = fixed[number] + per_slot[number] * parts[0][_COUNT]
        # Most stretches are unchanged, and comparing a whole one is far quicker than branching.
        for first in range(0, length, 64):
            source = parts[number][first : min(first + 64, length)]
            target = words[start + first : start + first + len(source)]
            difference = 0
            for at in range(len(source)):
                difference |= source[at] ^ target[at]
            for at in range(len(source) if difference else 0):
                if source[at] != target[at]:
                    target[at] = source[at]
                    changed[(start + first + at) // BLOCK_WORDS] = True
        start += length
