"""Random streams: still ones, and ones with each of the four evolutions in any order."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from worker.clustering.arrays import Floats
from worker.experiments.scenarios import (
    NOISE,
    SHAPES,
    Scenario,
    Source,
    TrueEvent,
    eight_intervals,
    play,
)

KINDS = ("appearance", "disappearance", "merge", "split")

_PHASE = 3000  # records from one evolution to the next
_APART = 10.0  # between centers; radii run from 0.6 to 1.25
_TOUCHING = 2.0  # nearer than this, two sources are one cluster


def still(
    seed: int = 0,
    count: int = 20_000,
    *,
    features: int = 2,
    clusters: int = 5,
    shape: str = "round",
    noise: float = 0.02,
) -> Scenario:
    stage = _Stage(np.random.default_rng(seed), features, clusters, shape)
    return stage.scenario(count, noise)


def evolving(seed: int = 0) -> Scenario:
    """Everything is drawn from the seed: features, clusters, shape, drift, noise and units."""
    rng = np.random.default_rng(seed)
    features, clusters = rng.choice([2, 3, 5, 10, 20, 50]), rng.integers(4, 9)
    stage = _Stage(rng, int(features), int(clusters), str(rng.choice(SHAPES)))
    drift = rng.choice([0, 2, 5])  # how far each cluster wanders in a phase
    for phase, kind in enumerate(rng.permutation(KINDS), start=1):
        stage.evolve(str(kind), phase * _PHASE, drift)
    return stage.scenario((len(KINDS) + 1) * _PHASE, rng.uniform(0, 0.05))


BUILT_IN: dict[str, Callable[[int], Scenario]] = {
    "paper": eight_intervals,
    "random": evolving,
    "still": still,
}


class _Stage:
    def __init__(self, rng: np.random.Generator, features: int, clusters: int, shape: str) -> None:
        self._rng, self._features, self._shape = rng, features, shape
        # Wide enough to hold them all, and no wider: many features would make it too easy.
        self._side = _APART * (2.2 * (clusters + 2) ** (1 / features) + 2) * (2 / features) ** 0.5
        self._sources: list[Source] = []
        self._events: list[TrueEvent] = []
        while len(self._sources) < clusters:
            new = self._new_source(0)
            if all(math.dist(new.start, source.start) >= _APART for source in self._sources):
                self._sources.append(new)

    def evolve(self, kind: str, start: int, drift: float) -> None:
        """Draw until no cluster comes near another by chance."""
        while True:
            sources = [replace(source, waypoints=[*source.waypoints]) for source in self._sources]
            live = [number for number, source in enumerate(sources) if _is_own(source, start)]
            for number in live:
                self._move(sources[number], start, _PHASE, drift * self._direction())
            first, second = self._rng.choice(live, 2, replace=False).tolist()
            record = getattr(self, f"_{kind}")(sources, first, second, start)
            for source in sources:
                if source.joins and source.joins[0] < start:
                    self._follow(source, sources[source.joins[1]], start)
            if _stay_apart(sources, start):
                self._sources = sources
                self._events.append(TrueEvent(kind, record))
                return

    def scenario(self, count: int, noise: float) -> Scenario:
        rng = self._rng
        points, labels = play(self._sources, count, rng)
        centers = np.array([center for s in self._sources for _, center, _ in s.waypoints])
        noisy = rng.random(count) < noise
        box = centers.min(axis=0) - _APART, centers.max(axis=0) + _APART
        points[noisy], labels[noisy] = rng.uniform(*box, (noisy.sum(), self._features)), NOISE
        units = 10 ** rng.uniform(-3, 3, self._features)
        return Scenario((points + rng.normal(0, 100, self._features)) * units, labels, self._events)

    def _appearance(self, sources: list[Source], _: int, __: int, start: int) -> int:
        sources.append(self._new_source(start))
        return start

    def _disappearance(self, sources: list[Source], first: int, _: int, start: int) -> int:
        for number, source in enumerate(sources):
            if number == first or (source.joins and source.joins[1] == first):
                source.end = start
        return start

    def _merge(self, sources: list[Source], first: int, second: int, start: int) -> int:
        mover, target, travel = sources[first], sources[second], int(self._rng.integers(500, 1500))
        (here,), _ = mover.at([start])
        distance = np.linalg.norm(target.at([start])[0][0] - here)
        mover.waypoints[-1:] = []
        self._follow(mover, target, start + travel)
        record = start + int(travel * (1 - _TOUCHING / distance))
        mover.joins = record, second
        return record

    def _split(self, sources: list[Source], first: int, _: int, start: int) -> int:
        parent, travel = sources[first], int(self._rng.integers(500, 1500))
        leap = 1.2 * _APART * self._direction()
        centers, radii = parent.at([start, start + travel, start + _PHASE])
        times = (start, start + travel, start + _PHASE)
        path = list(zip(times, centers + np.outer([0, 1, 1], leap), radii, strict=True))
        record = start + int(travel * _TOUCHING / np.linalg.norm(leap))
        child = replace(parent, waypoints=path, first=start, parts=(record, first))
        sources.append(replace(child, weight=self._rng.uniform(1, 2)))
        return record

    def _new_source(self, first: int) -> Source:
        rng, features = self._rng, self._features
        waypoint = (first, rng.uniform(0, self._side, features), rng.uniform(0.6, 1.25))
        source = Source([waypoint], first, weight=rng.uniform(1, 2), shape=self._shape)
        if self._shape == "tilted":  # its axes shrink from 1 to a quarter, and point anywhere
            rotation, _ = np.linalg.qr(rng.standard_normal((features, features)))
            source.tilt = np.geomspace(1, 0.25, features)[:, None] * rotation
        return source

    def _direction(self) -> Floats:
        direction = self._rng.standard_normal(self._features)
        return direction / np.linalg.norm(direction)

    @staticmethod
    def _move(source: Source, start: int, records: int, step: Floats) -> None:
        (center,), (radius,) = source.at([start])
        source.waypoints += [(start, center, radius), (start + records, center + step, radius)]

    @staticmethod
    def _follow(source: Source, leader: Source, start: int) -> None:
        times = [start, max(start + 1, leader.waypoints[-1][0])]
        source.waypoints += zip(times, *leader.at(times), strict=True)


def _is_own(source: Source, record: int) -> bool:
    """Whether it is alive, and a cluster of its own."""
    return source.first <= record < source.end and not (source.joins and source.joins[0] <= record)


def _stay_apart(sources: list[Source], start: int) -> bool:
    """Through one phase, for all pairs but the one that is merging or splitting."""
    records = np.linspace(start, start + _PHASE, 60)
    paths = {n: source.at(records)[0] for n, source in enumerate(sources) if _is_own(source, start)}
    links = [(n, link) for n, source in enumerate(sources) for link in (source.joins, source.parts)]
    excused = [{number, link[1]} for number, link in links if link and link[0] >= start]
    return all(
        np.linalg.norm(paths[one] - paths[other], axis=1).min() >= _APART
        for one, other in combinations(paths, 2)
        if {one, other} not in excused
    )
