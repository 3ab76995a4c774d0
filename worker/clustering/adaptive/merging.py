"""When two live clusters have become one."""

import math

from worker.clustering.adaptive import evolution, pairs, samples, valleys
from worker.clustering.adaptive.changelog import Changelog
from worker.clustering.adaptive.layout import SAMPLE, Work
from worker.clustering.adaptive.state import (
    NO_SLOT,
    Model,
)
from worker.jit import step

REVIEW_EVERY = 32
_RECENT = 64  # records of the two, so about those since the last review
_SOME_VALLEY = 5.0  # nats


@step
def review(model: Model, work: Work, log: Changelog, slot: int) -> bool:
    cluster = model.clusters[slot]
    other, distance = pairs.nearest(model, slot, cluster.active)
    if other == NO_SLOT:
        return False
    cluster.merge_votes = max(cluster.merge_votes + _oneness(model, work, slot, other), 0.0)
    cluster.clearance = max(0.998 * cluster.clearance, distance)
    # Neighbours that have not come closer are probably as distinct as they were.
    needed = 32.0 if distance < 0.45 * cluster.clearance else 150.0
    if cluster.merge_votes < needed or _have_a_valley(model, work, slot, other):
        return False
    evolution.merge(model, work, log, slot, other)
    return True


@step
def _oneness(model: Model, work: Work, first: int, second: int) -> float:
    """By how many of their latest records the middle is denser than it would be between two."""
    distance = pairs.separation(model, first, second)
    if distance > 4.0 + 1.5 * math.sqrt(work.features):
        return -math.inf
    ratio = pairs.wider_by(model, first, second)
    thinner = model.clusters[first].gap / model.clusters[second].gap
    ratio, thinner = (ratio, thinner) if ratio > 1.0 else (1 / ratio, 1 / thinner)
    if distance**2 < 2.25 + 0.08 * work.features:
        return 12.0 if ratio < pairs.FAR_WIDER else -math.inf
    # A tight cluster may sit on a wide one's slope; but a wide and thin one is only a tail.
    if ratio > 2.0 and thinner < 2.5:
        return -math.inf
    count = samples.gather_pair(model, work, first, second, _RECENT)
    pairs.line_up(model, work, first, second, count)
    at_first = between = at_second = 0
    for position in work.line[:count]:
        at_first += abs(position) < 0.25
        between += abs(position - 0.5) < 0.25
        at_second += abs(position - 1.0) < 0.25
    return between - 0.9 * max(min(at_first, at_second), 2)


@step
def _have_a_valley(model: Model, work: Work, first: int, second: int) -> bool:
    count = samples.gather_pair(model, work, first, second, 2 * SAMPLE)
    pairs.line_up(model, work, first, second, count)
    if valleys.valley_on_line(work, count, _SOME_VALLEY)[0] > _SOME_VALLEY:
        return True
    samples.standardize(model, work, count)  # or they would only split again, another way
    clear = 2 * _SOME_VALLEY
    return valleys.best_line_cut(work, count, 4, clear, work.points[0]) > clear
