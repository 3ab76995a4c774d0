"""Records of assignment.avsc, from arrays and back. There is one for nearly every input record."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from worker.codec import wire
from worker.codec.encoders import NULL, PRESENT, Texts, cut, joined, write_text
from worker.codec.scan import NO_ID
from worker.codec.schemas import PREFIX_BYTES, builtin_schema
from worker.codec.wire import BROKEN, LONGEST_LONG, Bytes, Floats, Integers
from worker.jit import hot_step, kernel


class Assignments(NamedTuple):
    partition: int
    generation: int
    offsets: Integers
    timestamps: Integers
    record_ids: Texts
    models: Texts
    cluster_ids: Integers  # -1 for an outlier
    distances: Floats  # NaN for none


def encode_assignments(assignments: Assignments, prefix: bytes) -> list[bytes]:
    header = np.frombuffer(prefix, np.uint8)
    count = len(assignments.offsets)
    room = count * (len(header) + 9 * LONGEST_LONG) + len(assignments.record_ids.data)
    room += int(np.diff(assignments.models.spans).sum())
    out, bounds = np.empty(room, np.uint8), np.zeros(count + 1, np.int64)
    _write(assignments, header, out, bounds)
    return cut(out, bounds)


@kernel
def _write(rows: Assignments, header: Bytes, out: Bytes, bounds: Integers) -> None:
    for record in range(len(rows.offsets)):
        position = wire.write_raw(out, bounds[record], header)
        position = wire.write_long(out, position, rows.partition)
        position = wire.write_long(out, position, rows.offsets[record])
        position = wire.write_long(out, position, rows.timestamps[record])
        position = write_text(out, position, rows.record_ids, record)
        position = wire.write_long(out, position, rows.generation)
        position = write_text(out, position, rows.models, record)
        cluster_id, distance = rows.cluster_ids[record], rows.distances[record]
        position = wire.write_long(out, position, NULL if cluster_id < 0 else PRESENT)
        if cluster_id >= 0:
            position = wire.write_long(out, position, cluster_id)
        position = wire.write_long(out, position, NULL if math.isnan(distance) else PRESENT)
        if not math.isnan(distance):
            position = wire.write_double(out, position, distance)
        bounds[record + 1] = position


def decode_assignments(messages: Sequence[bytes]) -> Iterator[dict[str, Any]]:
    """Raises ValueError at the first that is none. A registry's id is taken on trust."""
    data, bounds = joined(messages)
    header = np.frombuffer(builtin_schema("assignment").header, np.uint8)
    numbers, distances = np.empty((len(messages), 9), np.int64), np.empty(len(messages))
    count, text = _read(data, bounds, header, numbers, distances), data.tobytes()
    for row, distance in zip(numbers[:count].tolist(), distances.tolist(), strict=False):
        partition, offset, timestamp, id_start, id_end, generation, start, end, cluster_id = row
        yield {
            "partition": partition,
            "offset": offset,
            "timestamp": timestamp,
            "record_id": None if id_start == NO_ID else text[id_start:id_end].decode(),
            "generation": generation,
            "model": None if start == NO_ID else text[start:end].decode(),
            "cluster_id": None if cluster_id < 0 else cluster_id,
            "distance": None if math.isnan(distance) else distance,
        }
    if count < len(messages):
        raise ValueError("not an Avro record of an assignment")


@kernel
def _read(
    data: Bytes, bounds: Integers, header: Bytes, numbers: Integers, distances: Floats
) -> int:
    """Returns how many it could read. Fields that a later release adds are left unread."""
    for record in range(len(distances)):
        row, start, end = numbers[record], bounds[record], bounds[record + 1]
        at = wire.after_header(data, start, end, header)
        if at == start:
            at = wire.skip(start, PREFIX_BYTES, end) if start < end and not data[start] else BROKEN
        for column in range(3):
            row[column], at = _read_long(data, at, end)
        row[3], row[4], at = _read_text(data, at, end)
        row[5], at = _read_long(data, at, end)
        row[6], row[7], at = _read_text(data, at, end)
        is_present, at = _read_branch(data, at, end)
        row[8], at = _read_long(data, at, end) if is_present else (-1, at)
        is_present, at = _read_branch(data, at, end)
        if wire.skip(at, 8 * is_present, end) == BROKEN:
            return record
        distances[record] = wire.double_at(data, at) if is_present else math.nan
    return len(distances)


@hot_step
def _read_long(data: Bytes, position: int, end: int) -> tuple[int, int]:
    return wire.read_long(data, position, position if position == BROKEN else end)


@hot_step
def _read_branch(data: Bytes, position: int, end: int) -> tuple[bool, int]:
    branch, position = _read_long(data, position, end)
    return branch == PRESENT, position if NULL <= branch <= PRESENT else BROKEN


@hot_step
def _read_text(data: Bytes, position: int, end: int) -> tuple[int, int, int]:
    """Its start and end, and the next position."""
    is_present, position = _read_branch(data, position, end)
    length, start = _read_long(data, position, end) if is_present else (0, position)
    position = wire.skip(start, length, end)
    return start if is_present else NO_ID, position, position
