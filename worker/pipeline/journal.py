"""Saves a partition's models as a snapshot and a journal of the blocks that changed since.

Both are cut into numbered parts that fit a message. A new snapshot starts again from part 0.
"""

import io
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import fastavro
import numpy as np
from numpy.typing import NDArray

from worker.codec.schemas import builtin_schema
from worker.errors import EStreamError

Models = dict[str | None, bytes]  # by name; empty bytes remove a model
Parts = dict[int, bytes | None]  # by number; None deletes a part

PART_BYTES = 512 * 1024
_BLOCK_BYTES = 64
_PART_OVERHEAD = 256  # about what a record costs beside its value, so that tiny parts count too
_LEAST_JOURNAL_BYTES = 64 * 1024


class Journal:
    def __init__(self) -> None:
        self.models: Models = {}  # as last saved
        self.parts = 0
        self.checksum = 0  # the CRC-32 of all parts, joined
        self._room = 0  # what the journal may still take before it outgrows its snapshot

    @classmethod
    def restore(cls, parts: Sequence[bytes], checksum: int) -> "Journal":
        """The next save after a restore is a snapshot."""
        joined = b"".join(parts)
        if zlib.crc32(joined) != checksum:
            raise EStreamError("its saved models are damaged or incomplete")
        journal, buffer = cls(), io.BytesIO(joined)
        journal.parts, journal.checksum = len(parts), checksum
        schema = builtin_schema("journal_entry").parsed
        while buffer.tell() < len(joined):
            entry: Any = fastavro.schemaless_reader(buffer, schema)
            for change in entry["changes"]:
                old = journal.models.get(change["model"], b"")
                journal._keep({change["model"]: _patched(old, change)})
        return journal

    def save(self, changed: Models) -> Parts:
        """The parts to write for the models that changed."""
        if not changed:
            return {}
        entry = _entry(self.models, changed)
        self._keep(changed)
        self._room -= len(entry) + _PART_OVERHEAD
        if self._room >= 0:
            return self._append(entry)
        stale: Parts = dict.fromkeys(range(self.parts))
        snapshot = _entry({}, self.models)
        self.parts, self.checksum, self._room = 0, 0, max(len(snapshot), _LEAST_JOURNAL_BYTES)
        return stale | self._append(snapshot)

    def _keep(self, changed: Models) -> None:
        for name, saved in changed.items():
            self.models[name] = saved
            if not saved:
                del self.models[name]

    def _append(self, entry: bytes) -> Parts:
        pieces = [entry[start : start + PART_BYTES] for start in range(0, len(entry), PART_BYTES)]
        first, self.parts = self.parts, self.parts + len(pieces)
        self.checksum = zlib.crc32(entry, self.checksum)
        return dict(enumerate(pieces, first))


def _entry(old: Models, new: Models) -> bytes:
    changes = [_change(name, old.get(name, b""), saved) for name, saved in new.items()]
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, builtin_schema("journal_entry").parsed, {"changes": changes})
    return buffer.getvalue()


def _change(name: str | None, old: bytes, new: bytes) -> dict[str, Any]:
    blocks = _blocks(new, len(new))
    numbers = np.flatnonzero((blocks != _blocks(old, len(new))).any(axis=1)).astype("<u4")
    data = blocks[numbers].tobytes()
    return {"model": name, "size": len(new), "blocks": numbers.tobytes(), "data": data}


def _patched(old: bytes, change: Mapping[str, Any]) -> bytes:
    blocks = _blocks(old, change["size"])
    blocks[np.frombuffer(change["blocks"], "<u4")] = _blocks(change["data"], len(change["data"]))
    return blocks.tobytes()[: change["size"]]


def _blocks(data: bytes, size: int) -> NDArray[np.uint64]:
    """The first `size` bytes as rows of words, padded with zeros."""
    padded = bytearray(data[:size].ljust(size + -size % _BLOCK_BYTES, b"\0"))
    return np.frombuffer(padded, np.uint64).reshape(-1, _BLOCK_BYTES // 8)
