"""Avro messages to arrays, with a reason for each one that is rejected."""

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

import numpy as np

from worker.clustering.parameters import MAX_FEATURES
from worker.codec import scan
from worker.codec.encoders import Texts, cut, joined, make_texts
from worker.codec.framing import (
    NOT_FRAMED,
    VALUE_HEADER,
    Headers,
    schema_id,
    schema_ids,
    with_prefixes,
)
from worker.codec.paths import TAGS, Fields
from worker.codec.plan import Planner
from worker.codec.registry import Registry
from worker.codec.schemas import SINGLE_OBJECT_MARKER, Schema
from worker.codec.tags import NO_TAG, spell_out
from worker.codec.wire import Bytes, Floats, Integers
from worker.errors import FixInputError, FixSettingsError

Widths = tuple[int, ...]  # how many values each feature path gives

_LONGEST_INTEGER = len(str(-(2**63)))


class Decoded(NamedTuple):
    """A row per message. Those of rejected messages mean nothing."""

    points: Floats
    timestamps: Integers
    id_text: Bytes
    id_spans: Integers
    faults: Integers  # scan.VALID, or what is wrong
    tags: Integers  # for `Decoder.texts`
    culprits: Integers  # the feature path at fault
    widths: Integers  # (message, feature path): those found
    wanted: Widths


class Reject(NamedTuple):
    reason: str  # a fixed word, for programs
    detail: str


class Decoder:
    """Reads plain or single-object Avro of one schema, or a registry's framing of any."""

    def __init__(
        self,
        schema: Schema,
        fields: Fields,
        dimensions: int | None = None,
        registry: Registry | None = None,
    ) -> None:
        self._schema, self._paths, self._dimensions = schema, fields.features, dimensions
        self.fields = fields
        self._plan, self._registry = Planner(schema, fields), registry
        self._entries: dict[int, int] = {}  # each writer's program, by its schema's id
        if not self._plan.arrays and dimensions not in (None, len(self._paths)):
            named = len(self._paths)
            raise FixSettingsError(f"input.dimensions is {dimensions}, but --features has {named}")

    def prepare(
        self, messages: Sequence[bytes], headers: Callable[[], Sequence[Headers | None]]
    ) -> Sequence[bytes]:
        """Fetches the writers' schemas, and returns the messages as the other methods take them."""
        if self._registry is None:
            return messages
        messages = with_prefixes(self._registry, messages, headers(), VALUE_HEADER)
        ids = set(np.unique(schema_ids(*joined(messages))).tolist()) - {NOT_FRAMED}
        self._registry.look_up(ids)
        for id in sorted(ids & self._registry.schemas.keys() - self._entries.keys()):
            self._entries[id] = self._plan.add(self._registry.schemas[id])
        return messages

    def decode(self, messages: Sequence[bytes], timestamps: Integers, widths: Widths) -> Decoded:
        """Empty `widths` match no message."""
        decoded = Decoded(*self._run(*joined(messages), timestamps.copy(), widths)[:8], widths)
        if not self._plan.tag_types or (decoded.tags[:, TAGS.index("id"), 0] == NO_TAG).all():
            return decoded
        # A union may give some ids in the compiled pass, and others only as tags.
        plain = Texts(decoded.id_text, decoded.id_spans).strings()
        tagged = self.texts("id", messages, decoded)
        ids = make_texts(
            [one if one is not None else other for one, other in zip(tagged, plain, strict=True)]
        )
        return decoded._replace(id_text=ids.data, id_spans=ids.spans)

    def split(self, block: bytes, count: int) -> list[bytes]:
        """The records in a block of a container file."""
        if not 0 <= count <= len(block):
            raise FixInputError("a block has a wrong count of records")
        data, bounds = np.frombuffer(block, np.uint8), np.full(count + 1, len(block))
        bounds[0] = 0
        target = self._run(data, bounds, np.zeros(count, np.int64), (), finds_bounds=True)
        if bounds[-1] != len(block) or np.isin(target.faults, (scan.NOT_AVRO, scan.TOO_DEEP)).any():
            raise FixInputError("a block is not Avro of the file's own schema")
        return cut(data, bounds)

    def texts(self, role: str, messages: Sequence[bytes], decoded: Decoded) -> list[str | None]:
        """Each message's label or group. None where it has none, or was rejected."""
        if not self._plan.tag_types:
            return [None] * len(messages)
        places = decoded.tags[:, TAGS.index(role)].copy()
        places[decoded.faults != scan.VALID, 0] = NO_TAG
        return spell_out(b"".join(messages), places, self._plan.tag_types)

    def first_widths(self, unmatched: Decoded, rows: Integers) -> tuple[int, Widths]:
        """Among rows decoded with no widths: the first that some would make valid, and those."""
        for row in rows[unmatched.faults[rows] == scan.WRONG_WIDTH].tolist():
            widths = tuple(unmatched.widths[row].tolist())
            fits = 0 < sum(widths) <= MAX_FEATURES and self._dimensions in (None, sum(widths))
            if fits and not self._absent(widths):
                return row, widths
        return 0, ()

    def names(self, widths: Widths) -> list[str]:
        return feature_names(self._paths, widths, self._plan.arrays)

    def explain(self, decoded: Decoded, row: int, message: bytes) -> Reject:
        """Why `decode` rejected a message."""
        culprit, widths = decoded.culprits.item(row), decoded.wanted
        path = self._paths[culprit]
        match decoded.faults.item(row):
            case scan.NOT_AVRO:
                return Reject("not_avro", "not Avro of the input's schema" + self._hint(message))
            case scan.UNKNOWN_SCHEMA if self._registry and schema_id(message) != NOT_FRAMED:
                return Reject(
                    "unknown_schema", self._registry.faults.get(schema_id(message), "unknown")
                )
            case scan.UNKNOWN_SCHEMA:
                return Reject("not_avro", "not framed for a schema registry" + self._hint(message))
            case scan.TOO_LARGE:
                return Reject("too_large", f"the value is over {scan.MAX_MESSAGE_BYTES:,} bytes")
            case scan.TOO_DEEP:
                return Reject("too_deep", f"nested more than {scan.MAX_DEPTH} levels deep")
            case scan.NULL_FEATURE:
                return Reject("null_feature", f"{path} is null, absent or not a number")
            case scan.NOT_FINITE:
                return Reject("not_finite", f"{path} has a NaN or infinite value")
            case scan.LONG_ID:
                return Reject(
                    "id_too_long",
                    f"the id, label or group is longer than {scan.MAX_ID_BYTES} bytes",
                )
        found = decoded.widths[row].tolist()
        if absent := self._absent(found):
            detail = f"{absent[0]} is beyond the end of its array"
        elif widths:
            detail = f"{path} has {found[culprit]} values, not {widths[culprit]}"
        else:
            detail = f"{sum(found)} features, not {self._dimensions or f'1 to {MAX_FEATURES}'}"
        return Reject("wrong_dimensions", detail)

    def _absent(self, widths: Sequence[int]) -> list[str]:
        singles = (number for number in range(len(widths)) if number not in self._plan.arrays)
        return [self._paths[number] for number in singles if not widths[number]]

    def _hint(self, message: bytes) -> str:
        if message.startswith(SINGLE_OBJECT_MARKER) and not message.startswith(self._schema.header):
            return " (its single-object header names another schema)"
        if message.startswith(b"{"):
            return " (it looks like JSON)"
        if message.startswith(b"\0\0\0") and not self._registry:
            return " (it looks framed for a schema registry; see --registry)"
        return ""

    def _run(
        self,
        data: Bytes,
        bounds: Integers,
        timestamps: Integers,
        widths: Widths,
        finds_bounds: bool = False,
    ) -> scan.Target:
        count = len(timestamps)
        # Columns that run backwards ask for a width of -1, which no message has.
        columns = np.cumsum([0, *(widths or [-1] * len(self._paths))])
        header = np.frombuffer(self._schema.header, np.uint8)
        target = scan.Target(
            points=np.empty((count, sum(widths))),
            timestamps=timestamps,
            id_text=np.empty(len(data) + _LONGEST_INTEGER * count, np.uint8),
            id_spans=np.empty((count, 2), np.int64),
            faults=np.empty(count, np.int64),
            tags=np.full((count, len(TAGS) if self._plan.tag_types else 0, 3), NO_TAG),
            culprits=np.zeros(count, np.int64),
            widths=np.empty((count, len(self._paths)), np.int64),
            stack=np.empty((scan.MAX_DEPTH, 3), np.int64),
        )
        ids, which = np.unique(
            schema_ids(data, bounds) if self._registry else [], return_inverse=True
        )
        entries = np.array([self._entries.get(id, scan.NO_SCHEMA) for id in ids.tolist()], np.int64)
        program = self._plan.instructions, entries[which]
        source = scan.Source(data, bounds, header, *program, columns, finds_bounds)
        scan.scan(source, target)
        return target


def feature_names(
    paths: Sequence[str], widths: Sequence[int], arrays: Container[int] = ()
) -> list[str]:
    return [
        f"{path}[{index}]" if number in arrays or width > 1 else path
        for number, (path, width) in enumerate(zip(paths, widths, strict=False))
        for index in range(width)
    ]
