"""One change to a stored model, and its bytes in a part of the changelog."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from worker.state.blocks import BLOCK_WORDS, Sizes, Words
from worker.state.store import Name

PART_PREFIX = b"ESTPART2"  # a format 1 part has none, and cannot begin with these bytes

_HEAD = struct.Struct("<BBHiIq")  # kind, version, sections, name's bytes, blocks, last record
_FORMAT_1_HEAD = struct.Struct("<qqii")  # size in blocks, last record, blocks, name's bytes
_NO_NAME = -1


class Kind(IntEnum):
    PATCH = 0
    REPLACE = 1  # the model first becomes zeros
    REMOVE = 2


class Change(NamedTuple):
    kind: Kind
    name: Name
    version: int
    last_record: int
    sizes: Sizes  # empty where they stay as they are
    numbers: Words  # of the blocks
    blocks: Words  # (block, word)


def encode(change: Change) -> bytes:
    kind, name, version, last_record, sizes, numbers, blocks = change
    text = (name or "").encode()
    length = _NO_NAME if name is None else len(text)
    head = _HEAD.pack(kind, version, len(sizes), length, len(numbers), last_record)
    return b"".join([head, text, sizes.data, numbers.data, blocks.ravel().data])


def decode(part: bytes) -> Iterator[tuple[Change, int]]:
    """Each change in a part of either format, with its length in bytes."""
    is_current = part.startswith(PART_PREFIX)
    start = len(PART_PREFIX) if is_current else 0
    while start < len(part):
        change, end = _decode(part, start) if is_current else _decode_format_1(part, start)
        yield change, end - start
        start = end


def _decode(part: bytes, start: int) -> tuple[Change, int]:
    kind, version, sections, length, count, last_record = _HEAD.unpack_from(part, start)
    name, at = _name(part, start + _HEAD.size, length)
    sizes = np.frombuffer(part, "<i8", sections, at)
    numbers, blocks, end = _blocks(part, at + sizes.nbytes, count)
    return Change(Kind(kind), name, version, last_record, sizes, numbers, blocks), end


def _decode_format_1(part: bytes, start: int) -> tuple[Change, int]:
    """A model was one section of 64-byte blocks. A size of -1 patched it, and 0 removed it."""
    size, last_record, count, length = _FORMAT_1_HEAD.unpack_from(part, start)
    name, at = _name(part, start + _FORMAT_1_HEAD.size, length)
    numbers, blocks, end = _blocks(part, at, count)
    kind = {-1: Kind.PATCH, 0: Kind.REMOVE}.get(size, Kind.REPLACE)
    sizes = np.array([64 * size] if kind == Kind.REPLACE else [], np.int64)
    return Change(kind, name, 1, last_record, sizes, numbers, blocks), end


def _name(part: bytes, start: int, length: int) -> tuple[Name, int]:
    if length == _NO_NAME:
        return None, start
    return part[start : start + length].decode(), start + length


def _blocks(part: bytes, start: int, count: int) -> tuple[Words, Words, int]:
    numbers = np.frombuffer(part, "<u4", count, start)
    words = np.frombuffer(part, "<u4", count * BLOCK_WORDS, start + numbers.nbytes)
    return numbers, words.reshape(-1, BLOCK_WORDS), start + numbers.nbytes + words.nbytes
