"""What a partition stores, as keys and values: a checkpoint, its input, and its journal's parts."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from worker.errors import EStreamError
from worker.pipeline.journal import Extent, Journal

FORMAT_VERSION = 1
CHECKPOINT_KEY = b"checkpoint"
INPUT_KEY = b"input"

StateRecords = dict[bytes, bytes | None]  # None deletes a key


@dataclass
class Checkpoint:
    topic_id: str
    next_offset: int
    generation: int = 1
    partitions: int = 1  # of the input, when this one began
    settings: dict[str, Any] = field(default_factory=dict)  # those that shape results
    widths: list[int] = field(default_factory=list)  # empty until the first valid record
    next_id: int = 0
    clusters: int = 0  # that are live
    assignments: int = 0
    events: int = 0  # and so the next event's sequence number
    rejects: int = 0
    tombstones: int = 0
    rejects_in_a_row: int = 0
    # What a replay needs beside the settings.
    first_offset: int = 0
    releases: list[str] = field(default_factory=list)  # each that has worked on the partition
    input_changed: bool = False


@dataclass
class State:
    checkpoint: Checkpoint
    journal: Journal = field(default_factory=Journal)
    input: bytes | None = None  # how the records were last read, as JSON

    def save(self, input: bytes | None) -> StateRecords:
        """The checkpoint comes last."""
        records = {_part_key(number): part for number, part in self.journal.save().items()}
        if input != self.input:  # it holds a schema, too large to repeat in each checkpoint
            records[INPUT_KEY] = self.input = input
        document = {**vars(self.checkpoint), "journal": self.journal.extent._asdict()}
        document = {"version": FORMAT_VERSION, **document, "checksum": _checksum(document)}
        return records | {CHECKPOINT_KEY: json.dumps(document).encode()}


def load_state(records: Mapping[bytes, bytes | None]) -> State | None:
    """The state in the latest value of each key, or None where nothing was ever saved."""
    if not any(records.values()):
        return None
    checkpoint, extent = load_checkpoint(records.get(CHECKPOINT_KEY))
    parts = (records.get(_part_key(number)) or b"" for number in range(extent.first, extent.end))
    return State(checkpoint, Journal.restore(parts, extent), records.get(INPUT_KEY))


def load_checkpoint(value: bytes | None) -> tuple[Checkpoint, Extent]:
    try:
        document = json.loads(value or b"")
        if (version := document.pop("version")) != FORMAT_VERSION:
            raise EStreamError(f"the state has format {version}; it needs a newer estream-worker")
        if document.pop("checksum") != _checksum(document):
            raise ValueError
        extent = Extent(**document.pop("journal"))
        return Checkpoint(**document), extent
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise EStreamError("the state's checkpoint is damaged or missing") from None


def _checksum(document: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(document).encode())


def _part_key(number: int) -> bytes:
    return b"part/%d" % number
