"""What a model tells its caller."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.clustering.events import EventBuffer

# By the event buffer's number for each kind: its name, and its clusters before and after.
_KINDS = (
    ("appearance", 0, 1),
    ("disappearance", 1, 0),
    ("merge", 2, 1),
    ("split", 1, 2),
    ("self_evolution", 1, 1),
)


@dataclass(frozen=True, slots=True, eq=False)
class Cluster:
    id: int
    weight: float  # the faded number of its records
    center: Floats
    radius: Floats  # the standard deviation of each feature

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Cluster)
            and (self.id, self.weight) == (other.id, other.weight)
            and np.array_equal(self.center, other.center)
            and np.array_equal(self.radius, other.radius)
        )


@dataclass(frozen=True, slots=True)
class Event:
    kind: str
    index: int  # of the causing record, counted from the model's first
    before: list[Cluster]
    after: list[Cluster]


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    labels: Integers  # -1 for an outlier
    distances: Floats  # NaN while there is no cluster
    events: list[Event]


def drain(buffer: EventBuffer) -> Iterator[Event]:
    """Turn the buffer's rows into events, and empty it."""
    length = buffer.length[0]
    buffer.length[0] = 0
    rows = buffer.rows[:length].tolist()
    shapes = zip(rows, buffer.centers[:length].copy(), buffer.radii[:length].copy(), strict=True)
    clusters = [Cluster(row[2], row[3], center, radius) for row, center, radius in shapes]
    start = 0
    while start < length:
        index, number = rows[start][:2]
        kind, before, after = _KINDS[number]
        middle, end = start + before, start + before + after
        yield Event(kind, index, clusters[start:middle], clusters[middle:end])
        start = end
