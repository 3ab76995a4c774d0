"""Confluent's framing: a schema's id before each payload, or in a header."""

from collections.abc import Sequence

import numpy as np

from worker.codec.registry import Registry
from worker.codec.schemas import PREFIX_BYTES
from worker.codec.wire import Bytes, Integers

Headers = list[tuple[str, bytes | None]]

VALUE_HEADER, KEY_HEADER = "__value_schema_id", "__key_schema_id"
NOT_FRAMED = -1


def with_prefixes(
    registry: Registry, payloads: Sequence[bytes], headers: Sequence[Headers | None], name: str
) -> Sequence[bytes]:
    """An id in a header moves to the front of its payload, so that both framings read alike."""
    if not any(headers):
        return payloads
    prefixes: dict[bytes | None, bytes] = {}
    framed = list(payloads)
    for row, each in enumerate(headers):
        if each and name in (found := dict(each)):
            if (prefix := prefixes.get(found[name])) is None:
                prefix = prefixes[found[name]] = registry.prefix_for(found[name]) or b"\xff"
            framed[row] = prefix + framed[row]
    return framed


def schema_ids(data: Bytes, bounds: Integers) -> Integers:
    ids = np.full(len(bounds) - 1, NOT_FRAMED)
    rows = np.flatnonzero(np.diff(bounds) >= PREFIX_BYTES)
    rows = rows[data[bounds[rows]] == 0]
    ids[rows] = data[bounds[rows, None] + np.arange(1, PREFIX_BYTES)].view(">u4")[:, 0]
    return ids


def schema_id(message: bytes) -> int:
    is_framed = len(message) >= PREFIX_BYTES and message[0] == 0
    return int.from_bytes(message[1:PREFIX_BYTES]) if is_framed else NOT_FRAMED
