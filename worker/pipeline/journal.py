"""Saves a partition's models as a rolling log of the blocks that changed, in numbered parts.

For every two bytes of changes, a byte of the longest-unsaved models is written whole again. So the
log can drop its oldest parts and stays near three times the models' size, with no one large write.
"""

import struct
import zlib
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from worker.errors import EStreamError
from worker.pipeline.shelf import BLOCK_WORDS, Name, Resting, Shelf

Parts = dict[int, bytes | None]  # by number; None deletes a part

PART_BYTES = 512 * 1024
_MOST_BLOCKS = 4096  # in one change, so that it fits a part
_CHANGE = struct.Struct("<qqii")  # size, last record, and the counts of blocks and of name's bytes
_SAME_SIZE = _NO_NAME = -1
_PART_OVERHEAD = 256  # about what a record costs beside its value, so that tiny parts count too


class Extent(NamedTuple):
    first: int = 0
    end: int = 0
    checksum: int = 0  # the sum of the parts' CRC-32s, each started from the part's number


class _Change(NamedTuple):
    name: Name
    size: int  # in blocks: the model first becomes that many zeros. 0 removes it
    data: bytes  # all of it, encoded


class _Base(NamedTuple):
    """A model's latest whole copy."""

    part: int
    size: int


class Journal:
    def __init__(self) -> None:
        self.shelf, self.extent = Shelf(), Extent()
        self._checksums: deque[int] = deque()
        self._bases: OrderedDict[Name, _Base] = OrderedDict()  # oldest first
        self._owed = 0.0  # bytes of whole copies

    @classmethod
    def restore(cls, parts: Iterable[bytes], extent: Extent) -> "Journal":
        journal, parts = cls(), list(parts)
        journal._checksums.extend(zlib.crc32(p, n) for n, p in enumerate(parts, extent.first))
        if sum(journal._checksums) != extent.checksum or not all(parts):
            raise EStreamError("its saved models are damaged or incomplete")
        for number, part in enumerate(parts, extent.first):
            position = 0
            while position < len(part):
                position = journal._apply(part, position, number)
        models = sorted(journal.shelf.models.values(), key=lambda each: each.last_record)
        journal.shelf.models = OrderedDict((each.name, each) for each in models)
        journal.extent = extent
        return journal

    def _apply(self, part: bytes, start: int, number: int) -> int:
        """Returns where the next change starts."""
        size, last_record, count, length = _CHANGE.unpack_from(part, start)
        at, models = start + _CHANGE.size + max(length, 0), self.shelf.models
        name = None if length == _NO_NAME else part[at - length : at].decode()
        numbers = np.frombuffer(part, "<u4", count, at)
        words = np.frombuffer(part, "<i8", count * BLOCK_WORDS, at + numbers.nbytes)
        end = at + numbers.nbytes + words.nbytes
        if size != _SAME_SIZE:
            models.pop(name, None)
            self._bases.pop(name, None)
        if size > 0:
            models[name] = Resting(name)
            models[name].resize(size)
            self._bases[name] = _Base(number, end - start)
        if resting := models.get(name):  # otherwise its whole copy is still to come
            resting.words.reshape(-1, BLOCK_WORDS)[numbers] = words.reshape(-1, BLOCK_WORDS)
            resting.last_record, resting.is_new = last_record, False
        return end

    def save(self) -> Parts:
        """The parts to write and to delete, for what has changed on the shelf."""
        models = self.shelf.models
        changes = {name: _changes(models.get(name), name) for name in self.shelf.touched}
        self.shelf.touched.clear()
        if not changes:
            return {}
        self._owed += _PART_OVERHEAD / 2
        for name, pieces in changes.items():
            self._owed += _size(pieces) / 2
            if pieces[0].size != _SAME_SIZE:
                self._bases.pop(name, None)
        while self._bases and self._owed >= next(iter(self._bases.values())).size:
            name = self._bases.popitem(last=False)[0]
            models[name].is_new = True
            changes[name] = _changes(models[name], name)
            self._owed -= _size(changes[name])
        self._owed = self._owed if self._bases else 0
        return self._append(changes.values())

    def _append(self, changes: Iterable[list[_Change]]) -> Parts:
        (first, end, checksum), parts = self.extent, Parts()
        for group in _grouped(changes):
            self._bases.update(
                (name, _Base(end, len(data))) for name, size, data in group if size > 0
            )
            parts[end] = part = b"".join([change.data for change in group])
            self._checksums.append(zlib.crc32(part, end))
            end, checksum = end + 1, checksum + self._checksums[-1]
        needed = next(iter(self._bases.values())).part if self._bases else end
        for number in range(first, needed):
            parts[number], checksum = None, checksum - self._checksums.popleft()
        self.extent = Extent(needed, end, checksum)
        return parts


def _changes(resting: Resting | None, name: Name) -> list[_Change]:
    """A whole copy is the changes to a model of zeros."""
    resting = resting or Resting(name)
    blocks, text = resting.words.reshape(-1, BLOCK_WORDS), (name or "").encode()
    if resting.is_new:  # eight flags in a row read as one number
        size, numbers = len(blocks), (resting.words != 0).view(np.int64).nonzero()[0]
    else:
        size, numbers = _SAME_SIZE, resting.changed.nonzero()[0]
    resting.changed.fill(False)
    resting.is_new, changes = False, []
    for start in range(0, len(numbers) or 1, _MOST_BLOCKS):
        some = numbers[start : start + _MOST_BLOCKS]
        head = _CHANGE.pack(
            size, resting.last_record, len(some), _NO_NAME if name is None else len(text)
        )
        data = b"".join([head, text, some.astype("<u4").data, blocks.take(some, axis=0).data])
        changes.append(_Change(name, size, data))
        size = _SAME_SIZE
    return changes


def _size(changes: list[_Change]) -> int:
    return sum([len(change.data) for change in changes])


def _grouped(changes: Iterable[list[_Change]]) -> Iterator[list[_Change]]:
    group: list[_Change] = []
    room = PART_BYTES
    for change in chain.from_iterable(changes):
        if (room := room - len(change.data)) < 0 and group:
            yield group
            group, room = [], PART_BYTES - len(change.data)
        group.append(change)
    yield group
