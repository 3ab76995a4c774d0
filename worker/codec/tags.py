"""Values that the compiled pass has located, as text. Each distinct one is decoded once."""

import io
from functools import cache
from typing import Any

import fastavro
import numpy as np

from worker.codec.wire import Integers

NO_TAG = -1


def spell_out(data: bytes, places: Integers, types: dict[int, dict[str, Any]]) -> list[str | None]:
    @cache
    def text(address: int, value: bytes) -> str | None:
        return None if address == NO_TAG else _text(types[address], value)

    return [text(address, data[start:end]) for address, start, end in places.tolist()]


def _text(node: dict[str, Any], encoded: bytes) -> str | None:
    kind = node["type"]
    plain = node if kind in ("enum", "bytes", "fixed") else kind  # a timestamp stays a number
    value: Any = fastavro.schemaless_reader(
        io.BytesIO(encoded), plain, handle_unicode_errors="backslashreplace"
    )
    if kind == "boolean":
        return str(value).lower()
    if kind in ("float", "double") and np.isnan(value):
        return None
    return str(np.float32(value) if kind == "float" else value)
