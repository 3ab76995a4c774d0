"""Values that the compiled pass has located, as text. Each distinct one is decoded once."""

import io
import json
from typing import Any

import fastavro
import numpy as np

from worker.codec.wire import Integers

NO_TAG = -1


def spell_out(data: bytes, places: Integers, types: dict[int, dict[str, Any]]) -> list[str | None]:
    texts = np.full(len(places), None)
    for address, node in types.items():
        rows = np.flatnonzero(places[:, 0] == address)
        values = slices(data, places[rows, 1:]).dictionary_encode()
        distinct = [_text(node, value) for value in values.dictionary.to_pylist()]
        texts[rows] = np.array(distinct, object)[values.indices.to_numpy()]
    return texts.tolist()  # type: ignore[no-any-return]


def slices(data: Any, spans: Integers) -> Any:
    """An Arrow array of `data[start:end]` for each of the spans, which are in order."""
    import pyarrow as pa  # only experiments pay for loading it

    # Arrow's values adjoin, so every other one here is the gap between two spans.
    bounds = pa.py_buffer(np.append(0, spans))
    both = pa.Array.from_buffers(pa.large_binary(), spans.size, [None, bounds, pa.py_buffer(data)])
    return both.take(np.arange(1, spans.size, 2))


def _text(node: dict[str, Any], encoded: bytes) -> str | None:
    kind = node["type"]
    if kind == "default":
        return node["value"] if isinstance(node["value"], str) else json.dumps(node["value"])
    plain = node if kind in ("enum", "bytes", "fixed") else kind  # a timestamp stays a number
    value: Any = fastavro.schemaless_reader(
        io.BytesIO(encoded), plain, handle_unicode_errors="backslashreplace"
    )
    if kind == "boolean":
        return str(value).lower()
    if kind in ("float", "double") and np.isnan(value):
        return None
    return str(np.float32(value) if kind == "float" else value)
