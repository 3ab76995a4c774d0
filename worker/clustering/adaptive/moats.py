"""Finds a dense ball with an empty moat around it, among standardized points."""

import math

import numpy as np

from worker.clustering.adaptive import distances, valleys
from worker.clustering.adaptive.layout import Work
from worker.clustering.adaptive.state import (
    Floats,
)
from worker.jit import step
from worker.jit.quads import as_quads, copy_row, fill

_RINGS = 160  # around a ball, four to each doubling of the radius
_RING_WIDTH = math.log(2) / 4


@step
def first_moat(
    work: Work, count: int, seed: int, neighbours: int, enough: float, beyond: int
) -> tuple[float, float]:
    """The innermost clear moat near a seed, or else the best: its evidence and its ring."""
    center = work.vectors[2]
    copy_row(work.points[seed], center)
    for _ in range(2):
        _climb(work, count, center, neighbours)
    _count_rings(work, count, center)
    within = work.counts[0]
    best, cut, depth = 0.0, 0.0, 0.0
    for ring in range(1, _RINGS):
        core, nats = within[ring], 0.0
        depth += (
            (within[ring - 1] + core) / 2 * _RING_WIDTH
        )  # its points' log distances to the edge
        if core < 3 or core == within[ring - 1]:
            continue
        # Points may lie on a line or a sheet, so the ball's own tell how fast its volume grows.
        dimensions = min((core + 4.0) / (depth + 3.0), work.features, 4.0)
        for width in (2, 4, 6, 10):
            if within[ring + width] > 1.25 * core:
                break
            moat, ratio = (
                within[ring + width] - core,
                math.exp(dimensions * width * _RING_WIDTH) - 1.0,
            )
            if moat <= core * ratio / 8 and count - core - moat >= beyond * (1 + moat / 4):
                nats = max(nats, valleys.evidence(core, moat, ratio))
        if best >= enough and nats < 0.8 * best:
            break
        if nats > best:
            best, cut = nats, ring + 0.5
        if best >= enough and within[ring + 2] - core <= core / 64:
            break
    return best, cut


@step
def is_lumpy(work: Work, count: int) -> bool:
    """In one cluster, midway between two points is no emptier than at a point. Among many it is."""
    middle, trials, emptier = work.vectors[2], 48, 0
    for trial in range(trials):
        one, other = trial % count, (trial + 1 + (trial * 7) % (count - 1)) % count
        for feature in range(len(middle)):
            middle[feature] = (work.points[one, feature] + work.points[other, feature]) / 2
        at_middle = at_point = math.inf
        for index in range(count):
            if index != one and index != other:
                at_middle = min(at_middle, distances.plain(middle, work.points[index]))
                at_point = min(at_point, distances.plain(work.points[one], work.points[index]))
        emptier += at_middle > at_point
    return emptier > 0.6 * trials


@step
def _count_rings(work: Work, count: int, center: Floats) -> None:
    """Puts each point's ring on the line. The first row of counts gets how many lie within each."""
    within = work.counts[0]
    for ring in range(_RINGS + 16):
        within[ring] = 0.0
    for index in range(count):
        # A double's exponent and first bit are twice its logarithm, near enough.
        bits = np.float64(distances.plain(work.points[index], center) + 1e-12).view(np.int64)
        ring = min(int(bits >> 51) - 2 * (1023 - 41), _RINGS - 1)
        work.line[index] = ring
        within[ring] += 1.0
    inside = 0.0
    for ring in range(_RINGS + 16):
        inside += within[ring]
        within[ring] = inside


@step
def _climb(work: Work, count: int, center: Floats, neighbours: int) -> None:
    """Move the center to the mean of its nearest points."""
    _count_rings(work, count, center)
    within, ring = work.counts[0], 0
    while within[ring] < min(neighbours, count):
        ring += 1
    points, quads = as_quads(work.points), as_quads(center)
    for at in range(len(quads)):
        quads[at] = fill(0.0)
    for index in range(count):
        if work.line[index] <= ring:
            for at in range(len(quads)):
                quads[at] += points[index, at] * (1.0 / within[ring])
