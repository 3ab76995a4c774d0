"""A partition's position and counts, and their JSON in the state topic."""

import json
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from worker.errors import EStreamError
from worker.state.changelog import Extent

FORMAT_VERSION = 2


@dataclass(kw_only=True)
class InputCounts:
    """What screening carries from one batch to the next."""

    widths: list[int] = field(default_factory=list)  # empty until the first valid record
    rejects: int = 0
    tombstones: int = 0
    rejects_in_a_row: int = 0


@dataclass(kw_only=True)
class OutputCounts:
    """What numbers a partition's assignments, events and clusters."""

    generation: int = 1
    next_id: int = 0  # of the public ones
    clusters: int = 0  # that are live
    assignments: int = 0
    events: int = 0  # and so the next event's sequence number


@dataclass
class Checkpoint(InputCounts, OutputCounts):
    topic_id: str
    next_offset: int
    partitions: int = 1  # of the input, when this one began
    settings: dict[str, Any] = field(default_factory=dict)  # those that shape results
    # What a replay needs beside the settings.
    first_offset: int = 0
    releases: list[str] = field(default_factory=list)  # each that has worked on the partition
    input_changed: bool = False


class Saved(NamedTuple):
    """A checkpoint, and what it vouches for among the other records."""

    checkpoint: Checkpoint
    changelog: Extent
    layout: int  # its CRC-32, which is 0 where there is none


def dump_checkpoint(saved: Saved) -> bytes:
    others = {"changelog": saved.changelog._asdict(), "layout": saved.layout}
    document = vars(saved.checkpoint) | others
    checked = {"version": FORMAT_VERSION, **document, "checksum": _checksum(document)}
    return json.dumps(checked).encode()


def load_checkpoint(value: bytes | None) -> Saved:
    """Opens every format so far."""
    try:
        document = json.loads(value or b"")
        if (version := document.pop("version")) not in (1, FORMAT_VERSION):
            raise EStreamError(f"the state has format {version}; it needs a newer estream-worker")
        if document.pop("checksum") != _checksum(document):
            raise ValueError
        if version == 1:
            document |= {"changelog": document.pop("journal"), "layout": 0}
        extent = Extent(**document.pop("changelog"))
        layout = document.pop("layout")
        return Saved(Checkpoint(**document), extent, layout)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise EStreamError("the state's checkpoint is damaged or missing") from None


def _checksum(document: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(document).encode())
