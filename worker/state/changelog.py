"""Saves a model store as a log of the blocks that changed, in numbered parts.

A restore needs each model's last whole copy and the patches after it. To let old parts go, a save
also copies the models whose whole copies are oldest, and spends half as many bytes on that as on
changes. So the log stays near three times the models' size, and no one write is large.
"""

import struct
import zlib
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from worker.errors import EStreamError
from worker.state import changes
from worker.state.blocks import BLOCK_WORDS
from worker.state.changes import PART_PREFIX, Change, Kind
from worker.state.store import ModelStore, Name, StoredModel

Parts = dict[int, bytes | None]  # by number; None deletes a part

PART_BYTES = 512 * 1024
_MOST_BLOCKS = 4096  # in one change, so that it fits a part
_PART_OVERHEAD = 256  # about what a record costs beside its value, so that tiny parts count too
_DAMAGED = "its saved models are damaged or incomplete"


class Extent(NamedTuple):
    first: int = 0
    end: int = 0
    checksum: int = 0  # the sum of the parts' CRC-32s, each started from the part's number


class _Encoded(NamedTuple):
    name: Name
    kind: Kind
    data: bytes


class _WholeCopy(NamedTuple):
    part: int
    size: int


class Changelog:
    def __init__(self) -> None:
        self.store = ModelStore()
        self.extent = Extent()
        self._checksums: deque[int] = deque()
        self._copies: OrderedDict[Name, _WholeCopy] = OrderedDict()  # each model's, oldest first
        self._owed = 0.0  # bytes of whole copies

    @classmethod
    def restore(cls, parts: Iterable[bytes], extent: Extent) -> "Changelog":
        changelog = cls()
        numbered = dict(enumerate(parts, extent.first))
        changelog._checksums.extend(zlib.crc32(part, number) for number, part in numbered.items())
        if sum(changelog._checksums) != extent.checksum or not all(numbered.values()):
            raise EStreamError(_DAMAGED)
        try:
            for number, part in numbered.items():
                for change, size in changes.decode(part):
                    changelog._apply(change, _WholeCopy(number, size))
        except (ValueError, IndexError, struct.error):
            raise EStreamError(_DAMAGED) from None
        models = sorted(changelog.store.models.values(), key=lambda each: each.last_record)
        changelog.store.models = OrderedDict((each.name, each) for each in models)
        for model in models:
            _mark_saved(model)
        changelog.extent = extent
        return changelog

    def _apply(self, change: Change, place: _WholeCopy) -> None:
        models = self.store.models
        if change.kind != Kind.PATCH:
            models.pop(change.name, None)
            self._copies.pop(change.name, None)
        if change.kind == Kind.REPLACE:
            models[change.name] = StoredModel(change.name)
            models[change.name].clear(change.version)
            self._copies[change.name] = place
        if model := models.get(change.name):  # otherwise its whole copy is still to come
            if len(change.sizes):
                if change.sizes.min() < 0:
                    raise EStreamError(_DAMAGED)
                model.resize(change.sizes)
            model.words.reshape(-1, BLOCK_WORDS)[change.numbers] = change.blocks
            model.last_record = change.last_record

    def save(self) -> Parts:
        """The parts to write and to delete, for what has changed in the store."""
        models = self.store.models
        encoded = {name: _take_changes(models.get(name), name) for name in self.store.touched}
        self.store.touched.clear()
        if not encoded:
            return {}
        self._owed += _PART_OVERHEAD / 2
        for name, pieces in encoded.items():
            self._owed += _size(pieces) / 2
            if pieces[0].kind != Kind.PATCH:
                self._copies.pop(name, None)
        while self._copies and self._owed >= next(iter(self._copies.values())).size:
            name = self._copies.popitem(last=False)[0]
            models[name].is_new = True
            encoded[name] = _take_changes(models[name], name)
            self._owed -= _size(encoded[name])
        self._owed = self._owed if self._copies else 0
        return self._append(encoded.values())

    def _append(self, encoded: Iterable[list[_Encoded]]) -> Parts:
        first, end, checksum = self.extent
        parts = Parts()
        for group in _grouped(encoded):
            for name, kind, data in group:
                if kind == Kind.REPLACE:
                    self._copies[name] = _WholeCopy(end, len(data))
            parts[end] = part = b"".join([PART_PREFIX, *[each.data for each in group]])
            self._checksums.append(zlib.crc32(part, end))
            checksum += self._checksums[-1]
            end += 1
        needed = next(iter(self._copies.values())).part if self._copies else end
        for number in range(first, needed):
            parts[number] = None
            checksum -= self._checksums.popleft()
        self.extent = Extent(needed, end, checksum)
        return parts


def _take_changes(model: StoredModel | None, name: Name) -> list[_Encoded]:
    """Those since the last save. A whole copy is the changes to a model of zeros."""
    kind = Kind.REMOVE if model is None else Kind.REPLACE if model.is_new else Kind.PATCH
    model = model or StoredModel(name)
    # The flags of a block's eight longs read as one number.
    flags = (model.words.view(np.int64) != 0).view(np.int64) if model.is_new else model.changed
    numbers = flags.nonzero()[0]
    sizes = model.sizes if model.is_new or model.is_resized else model.sizes[:0]
    encoded = []
    for start in range(0, len(numbers) or 1, _MOST_BLOCKS):
        some = numbers[start : start + _MOST_BLOCKS]
        blocks = model.words.reshape(-1, BLOCK_WORDS).take(some, axis=0)
        change = Change(
            kind, name, model.version, model.last_record, sizes, some.astype("<u4"), blocks
        )
        encoded.append(_Encoded(name, kind, changes.encode(change)))
        kind = Kind.PATCH
        sizes = sizes[:0]
    _mark_saved(model)
    return encoded


def _mark_saved(model: StoredModel) -> None:
    model.changed.fill(False)
    model.is_new = model.is_resized = False


def _size(encoded: list[_Encoded]) -> int:
    return sum([len(each.data) for each in encoded])


def _grouped(encoded: Iterable[list[_Encoded]]) -> Iterator[list[_Encoded]]:
    group: list[_Encoded] = []
    size = len(PART_PREFIX)
    for each in chain.from_iterable(encoded):
        if group and size + len(each.data) > PART_BYTES:
            yield group
            group = []
            size = len(PART_PREFIX)
        group.append(each)
        size += len(each.data)
    yield group
