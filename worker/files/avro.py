"""Avro records as rows, through the worker's own screening: a topic's, or a container file's."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import fastavro
import numpy as np

from worker.codec.decoder import Decoder
from worker.codec.encoders import Texts
from worker.codec.keys import KeyNames
from worker.codec.paths import Fields, Leaf, fits, leaves
from worker.codec.schemas import Schema, parse_schema
from worker.errors import FixInputError
from worker.files.layout import DEFAULT_NAMES, Columns
from worker.files.opening import open_bytes
from worker.files.rejects import Reject, Rejects
from worker.files.rows import Rows
from worker.pipeline.batches import Batch
from worker.pipeline.screening import screen
from worker.state.checkpoint import InputCounts

MAGIC = b"Obj\x01"
BATCH_RECORDS, BATCH_BYTES = 50_000, 4_000_000

_NO_LIMIT = 2**63 - 1
_NO_TIME = -(2**63)


class RowDecoder:
    """One partition's records. As in the worker, the first valid one fixes arrays' lengths."""

    def __init__(
        self, decoder: Decoder, place: str = "offset", key_names: KeyNames | None = None
    ) -> None:
        self._key_names = key_names
        self._decoder, self._place = decoder, place
        self._counts = InputCounts()

    @property
    def features(self) -> list[str]:
        widths = tuple(self._counts.widths)
        return self._decoder.names(widths) if widths else []

    def decode(self, batch: Batch, rejected: Rejects) -> Rows:
        screened = screen(self._decoder, _NO_LIMIT, self._counts, batch, self._key_names)
        decoded, valid, rejects, _, values, names = screened
        for row, reject in rejects.items():
            rejected.add(Reject(f"{self._place} {batch.offsets[row]}", *reject))
        fields = self._decoder.fields

        def texts(role: str) -> list[str | None] | None:
            if vars(fields)[role] is None:
                return None
            found = self._decoder.texts(role, values, decoded)
            return found if valid.all() else list(compress(found, valid.tolist()))

        ids = Texts(decoded.id_text, decoded.id_spans[valid]).strings() if fields.id else None
        columns = (
            texts("label"),
            names or texts("group"),
            decoded.timestamps[valid],
            batch.offsets[valid],
        )
        return Rows(decoded.points[valid], ids, *columns)


class Container:
    def __init__(self, path: Path, columns: Columns, rejects: Rejects) -> None:
        self._path, self._rejects = path, rejects
        with open_bytes(path) as file:
            schema = parse_schema(_attempt(lambda: fastavro.block_reader(file)).writer_schema)
        self._fields = fields = _fields(schema, columns)
        self._decoder = Decoder(schema, fields, columns.dimensions)
        self._rows = RowDecoder(self._decoder)
        used = {*fields.features, fields.id, fields.time, fields.label, fields.group}
        paths = dict.fromkeys(leaf.path for leaf in leaves(schema) if leaf.node["type"] != "null")
        self.left_out = [path for path in paths if not {path, path.replace("[0]", "")} & used]

    @property
    def features(self) -> list[str]:
        return self._rows.features

    def batches(self) -> Iterator[Rows]:
        start = 0
        for values in self._values():
            offsets = np.arange(start, start := start + len(values))
            times, nothing = np.full(len(values), _NO_TIME), [None] * len(values)
            rows = self._rows.decode(Batch(offsets, times, nothing, values, list), self._rejects)
            yield self._with_times(rows) if self._fields.time else replace(rows, timestamps=None)

    def _with_times(self, rows: Rows) -> Rows:
        """A topic's record falls back on its Kafka timestamp, but a file's has none."""
        columns: Any = vars(rows)
        timed = columns["timestamps"] != _NO_TIME
        for offset in columns["offsets"][~timed]:
            self._rejects.add(
                Reject(f"offset {offset}", "bad_time", f"{self._fields.time} is null")
            )
        return rows.where(timed)

    def _values(self) -> Iterator[list[bytes]]:
        values: list[bytes] = []
        size = 0
        with open_bytes(self._path) as file:
            blocks = iter(fastavro.block_reader(file))
            while block := _attempt(lambda: next(blocks, None)):
                size += len(data := block.bytes_.getvalue())
                values += self._decoder.split(data, block.num_records)
                if len(values) >= BATCH_RECORDS or size >= BATCH_BYTES:
                    yield values
                    values, size = [], 0
        if values:
            yield values


def _attempt(read: Any) -> Any:
    try:
        return read()
    except Exception as error:  # fastavro raises whatever a damaged file runs into
        raise FixInputError(f"the Avro file is damaged or cut short ({error!r})") from None


def _fields(schema: Schema, columns: Columns) -> Fields:
    """The defaults are those of a table."""
    found = leaves(schema)
    roles = {
        role: leaf.path
        for role, name in DEFAULT_NAMES.items()
        for leaf in found
        if leaf.path.casefold() == name and fits(leaf.node, role)
    } | columns.roles
    numeric = [
        each for each in found if fits(each.node, "features") and each.path not in roles.values()
    ]
    usual = [leaf.path.replace("[0]", "") for leaf in list(filter(_is_measure, numeric)) or numeric]
    if not (features := columns.features or tuple(dict.fromkeys(usual))):
        raise FixInputError("the schema has no numeric field to take as a feature")
    roles["group"] = roles.pop("key", "")
    return Fields(
        features,
        **{role: path for role, path in roles.items() if path},
        fills=columns.fills(features),
    )


def _is_measure(leaf: Leaf) -> bool:
    """Not a flag, a time, or part of a list of records, whose length is apt to vary."""
    is_time = leaf.node.get("logicalType", "decimal") != "decimal"
    return not (is_time or leaf.node["type"] == "boolean" or "]." in leaf.path)
