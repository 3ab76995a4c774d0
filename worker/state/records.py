"""A partition's state as the keys and values of the state topic."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from worker.errors import EStreamError
from worker.state.changelog import Changelog
from worker.state.checkpoint import Checkpoint, Saved, dump_checkpoint, load_checkpoint
from worker.state.store import ModelStore

CHECKPOINT_KEY = b"checkpoint"
INPUT_KEY = b"input"
LAYOUT_KEY = b"layout"

StateRecords = dict[bytes, bytes | None]  # None deletes a key


@dataclass
class PartitionState:
    checkpoint: Checkpoint
    changelog: Changelog = field(default_factory=Changelog)
    # As last saved. They are too large to repeat in each checkpoint.
    input: bytes | None = None  # how the records were read, as JSON
    layout: bytes | None = None

    @property
    def store(self) -> ModelStore:
        return self.changelog.store

    def save(self, input: bytes | None) -> StateRecords:
        """The checkpoint comes last."""
        records = {_part_key(number): part for number, part in self.changelog.save().items()}
        if input != self.input:
            records[INPUT_KEY] = self.input = input
        if self.store.layout != self.layout:
            records[LAYOUT_KEY] = self.layout = self.store.layout
        saved = Saved(self.checkpoint, self.changelog.extent, zlib.crc32(self.layout or b""))
        return records | {CHECKPOINT_KEY: dump_checkpoint(saved)}


def load_state(records: Mapping[bytes, bytes | None]) -> PartitionState | None:
    """The state in the latest value of each key, or None where nothing was ever saved."""
    if not any(records.values()):
        return None
    checkpoint, extent, layout_checksum = load_checkpoint(records.get(CHECKPOINT_KEY))
    layout = records.get(LAYOUT_KEY)
    if zlib.crc32(layout or b"") != layout_checksum:
        raise EStreamError("its models' layout is damaged or missing")
    parts = (records.get(_part_key(number)) or b"" for number in range(extent.first, extent.end))
    changelog = Changelog.restore(parts, extent)
    changelog.store.layout = layout
    return PartitionState(checkpoint, changelog, records.get(INPUT_KEY), layout)


def _part_key(number: int) -> bytes:
    return b"part/%d" % number
