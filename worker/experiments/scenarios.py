"""Seeded streams whose labels and events are known."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from worker.clustering.arrays import Floats, Integers
from worker.files.rows import Rows

NOISE = -1
SHAPES = ("round", "uniform", "heavy-tailed", "tilted")
INTERVAL_ENDS = (1600, 2600, 3400, 4200, 5000, 5600, 6400, 8000)

_FOR_EVER = 2**62


class TrueEvent(NamedTuple):
    kind: str
    record: int


class Scenario(NamedTuple):
    points: Floats
    labels: Integers  # NOISE for a point of no cluster
    events: list[TrueEvent]  # those after the start

    def rows(self) -> Rows:
        labels = ["noise" if label == NOISE else str(label + 1) for label in self.labels.tolist()]
        return Rows(
            self.points,
            list(map(str, range(len(labels)))),
            list(labels),
            offsets=np.arange(len(labels)),
        )


@dataclass
class Source:
    """One cluster's script. Between waypoints it moves and grows evenly."""

    waypoints: list[tuple[int, ArrayLike, float]]  # (record, center, radius)
    first: int = 0
    end: int = _FOR_EVER
    weight: float = 1.0
    shape: str = "round"
    joins: tuple[int, int] | None = None  # from this record on, it has that source's label
    parts: tuple[int, int] | None = None  # until this record, it has that source's label
    tilt: Floats | None = field(default=None, repr=False)

    @property
    def start(self) -> Floats:
        return np.asarray(self.waypoints[0][1], float)

    def at(self, records: ArrayLike) -> tuple[Floats, Floats]:
        """Its centers and radii."""
        times, centers, radii = (np.array(column) for column in zip(*self.waypoints, strict=True))
        path = [np.interp(records, times, column) for column in centers.T]  # type: ignore[arg-type]
        return np.column_stack(path), np.interp(records, times, radii)  # type: ignore[arg-type]


def play(sources: list[Source], count: int, rng: np.random.Generator) -> tuple[Floats, Integers]:
    """Each record comes from one of the sources that are alive, by their weights."""
    records = np.arange(count)
    weights = [s.weight * ((s.first <= records) & (records < s.end)) for s in sources]
    bounds = np.cumsum(weights, axis=0)
    chosen = (rng.random(count) * bounds[-1] >= bounds).sum(axis=0)
    points, labels = np.empty((count, len(sources[0].start))), chosen.copy()
    for number, source in enumerate(sources):
        own = records[chosen == number]
        centers, radii = source.at(own)
        points[own] = centers + radii[:, None] * _scatter(source, centers.shape, rng)
        if source.parts:
            labels[own[own < source.parts[0]]] = source.parts[1]
        if source.joins:
            labels[own[own >= source.joins[0]]] = source.joins[1]
    return points, labels


def _scatter(source: Source, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Offsets from the center, with a standard deviation of 1 along the longest axis."""
    if source.shape == "uniform":
        return rng.uniform(-(3**0.5), 3**0.5, shape)
    normal = rng.standard_normal(shape)
    if source.shape == "heavy-tailed":  # Student's t, with 4 degrees of freedom
        return normal * np.sqrt(2 / rng.chisquare(4, (shape[0], 1)))
    return normal if source.tilt is None else normal @ source.tilt


def eight_intervals(seed: int = 0) -> Scenario:
    """The paper's section 4. It gives the intervals and the position (15, 6), but no others."""

    def path(*waypoints: tuple[int, float, float]) -> list[tuple[int, ArrayLike, float]]:
        return [(record, (x, y), 0.6) for record, x, y in waypoints]

    sources = [
        Source(path((0, 4, 4)), end=2600),
        Source(path((4200, 15, 14), (5000, 15, 11.5), (5200, 15, 10))),
        Source(path((5600, 5, 15), (5800, 3, 15))),
        Source([(3400, (25, 10), 0.6), (4200, (25, 10), 1.3)]),
        Source(path((4200, 15, 6), (5000, 15, 8.5), (5200, 15, 10)), first=1600, joins=(5000, 1)),
        Source(path((5600, 5, 15), (5800, 8, 15)), first=5600),
    ]
    kinds = {"appearance": 1600, "disappearance": 2600, "merge": 5000, "split": 5600}
    events = [TrueEvent(*pair) for pair in kinds.items()]
    return Scenario(*play(sources, INTERVAL_ENDS[-1], np.random.default_rng(seed)), events)
