"""The event buffer, in which kernels write evolutions."""

from typing import NamedTuple

import numpy as np

from worker.clustering.arrays import Floats, Integers, Records
from worker.jit import hot_step, numbered, step

APPEARANCE, DISAPPEARANCE, MERGE, SPLIT, SELF_EVOLUTION = numbered(5)
NO_ID = -1  # an outlier's label, and the id of a cluster that was never announced

_ROW = np.dtype([("index", "i8"), ("kind", "i8"), ("id", "i8"), ("weight", "f8")])


class EventBuffer(NamedTuple):
    """An event is a row per cluster: those of `before`, then those of `after`."""

    length: Integers  # one number
    rows: Records
    centers: Floats
    radii: Floats


def new_buffer(rows: int, features: int) -> EventBuffer:
    shape = (rows, features)
    return EventBuffer(
        np.zeros(1, np.int64), np.empty(rows, _ROW), np.empty(shape), np.empty(shape)
    )


@hot_step
def room(buffer: EventBuffer) -> int:
    """How many rows are free."""
    return int(len(buffer.rows) - buffer.length[0])


@step
def add(buffer: EventBuffer, index: int, kind: int, id: int, weight: float) -> int:
    """Take the next row, whose center and radii the caller must fill. It checks no `room`."""
    position = buffer.length[0]
    buffer.length[0] += 1
    row = buffer.rows[position]
    row.index = index
    row.kind = kind
    row.id = id
    row.weight = weight
    return int(position)
