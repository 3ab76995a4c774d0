"""Arrays to Avro messages: what the compiled writers share, and the one for point.avsc."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worker.codec import wire
from worker.codec.scan import NO_ID
from worker.codec.tags import slices
from worker.codec.wire import LONGEST_LONG, Bytes, Floats, Integers
from worker.jit import hot_step, kernel, numbered

NULL, PRESENT = numbered(2)  # the branches of a nullable union


class Texts(NamedTuple):
    """A nullable string per record."""

    data: Bytes
    spans: Integers  # (record, 2): start and end in data; the start is NO_ID for null

    def strings(self) -> list[str | None]:
        texts, present = np.full(len(self.spans), None), self.spans[:, 0] != NO_ID
        if present.any():
            values = slices(self.data, self.spans[present]).cast("large_string")
            texts[present] = values.to_numpy(zero_copy_only=False)
        return texts.tolist()  # type: ignore[no-any-return]


def encode_points(
    points: Floats, ids: Sequence[str | None] | None, labels: Sequence[str | None] | None
) -> list[bytes]:
    """Plain records of point.avsc."""
    count, features = points.shape
    id_texts, label_texts = (make_texts(column or [None] * count) for column in (ids, labels))
    room = count * (8 * features + 4 * LONGEST_LONG) + len(id_texts.data) + len(label_texts.data)
    out, bounds = np.empty(room, np.uint8), np.zeros(count + 1, np.int64)
    _write_points(np.require(points, np.float64, ["C", "W"]), id_texts, label_texts, out, bounds)
    return cut(out, bounds)


def make_texts(strings: Sequence[str | None]) -> Texts:
    encoded = [(string or "").encode() for string in strings]
    bounds = np.cumsum([0, *map(len, encoded)])
    spans = np.column_stack([bounds[:-1], bounds[1:]])
    spans[[string is None for string in strings], 0] = NO_ID
    return Texts(np.frombuffer(bytearray().join(encoded), np.uint8), spans)


def joined(messages: Sequence[bytes]) -> tuple[Bytes, Integers]:
    bounds = np.zeros(len(messages) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, messages), np.int64, len(messages)), out=bounds[1:])
    return np.frombuffer(b"".join(messages), np.uint8), bounds


def cut(out: Bytes, bounds: Integers) -> list[bytes]:
    return list(map(io.BytesIO(out[: bounds[-1]].data).read, np.diff(bounds).tolist()))


@kernel
def _write_points(points: Floats, ids: Texts, labels: Texts, out: Bytes, bounds: Integers) -> None:
    for record in range(len(points)):
        position = write_text(out, bounds[record], ids, record)
        if points.shape[1]:
            position = wire.write_long(out, position, points.shape[1])
        for value in points[record]:
            position = wire.write_double(out, position, value)
        position = wire.write_long(out, position, NULL)  # an empty block ends the array
        bounds[record + 1] = write_text(out, position, labels, record)


@hot_step
def write_text(out: Bytes, position: int, texts: Texts, record: int) -> int:
    start, end = texts.spans[record, 0], texts.spans[record, 1]
    if start == NO_ID:
        return wire.write_long(out, position, NULL)
    position = wire.write_long(out, wire.write_long(out, position, PRESENT), end - start)
    return wire.write_raw(out, position, texts.data[start:end])
