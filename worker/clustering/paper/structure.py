"""The fading cluster structure with histogram (the paper's section 2)."""

import math

from worker.clustering.arrays import Floats
from worker.clustering.clock import RESCALE_AT
from worker.clustering.paper import histogram, slots
from worker.clustering.paper.histogram import BINS
from worker.clustering.paper.state import CENTER, HIGH, INVERSE_DEVIATION, LOW, VARIANCE, State
from worker.jit import hot_step, step


@step
def rescale(state: State) -> None:
    """Follow the clock, which has just rescaled its unit."""
    for slot in range(state.header[0].count):
        state.clusters[slot].weight /= RESCALE_AT
        for feature in range(state.bins.shape[1]):
            for index in range(BINS):
                state.bins[slot, feature, index] /= RESCALE_AT


@hot_step
def refresh(state: State, slot: int) -> None:
    """Bring what derives from a cluster's moments up to date."""
    cluster, vectors = state.clusters[slot], state.vectors[slot]
    features = vectors.shape[1]
    size = 0.0
    for feature in range(features):
        size += math.sqrt(vectors[VARIANCE, feature])
    cluster.size = size / features
    for feature in range(features):
        # Eq. 10 would divide by zero on a constant feature.
        floor = max(1e-6 * cluster.size, 1e-12 * abs(vectors[CENTER, feature]), 1e-150)
        vectors[INVERSE_DEVIATION, feature] = 1.0 / max(
            math.sqrt(vectors[VARIANCE, feature]), floor
        )
    cluster.split_due = cluster.merge_due = True


@step
def create(state: State, point: Floats) -> int:
    """A new cluster of one isolated point."""
    slot = slots.take(state)
    cluster, vectors = state.clusters[slot], state.vectors[slot]
    cluster.weight = state.header[0].unit
    for feature in range(vectors.shape[1]):
        vectors[CENTER, feature] = vectors[LOW, feature] = vectors[HIGH, feature] = point[feature]
        state.bins[slot, feature, 0] = cluster.weight
    refresh(state, slot)
    return slot


@hot_step
def add(state: State, spare: Floats, slot: int, point: Floats) -> None:
    cluster, vectors, unit = state.clusters[slot], state.vectors[slot], state.header[0].unit
    cluster.weight += unit
    share = unit / cluster.weight
    for feature in range(vectors.shape[1]):
        value = point[feature]
        _blend(vectors, feature, value, 0.0, share)
        if not vectors[LOW, feature] <= value <= vectors[HIGH, feature]:
            _widen(state, spare, slot, feature, value, value)
        index = histogram.bin_of(value, vectors[LOW, feature], vectors[HIGH, feature])
        state.bins[slot, feature, index] += unit
    refresh(state, slot)


@step
def absorb(state: State, spare: Floats, slot: int, other: int) -> None:
    """Add the whole of `other` to `slot`. The caller removes `other`."""
    vectors, others = state.vectors[slot], state.vectors[other]
    state.clusters[slot].weight += state.clusters[other].weight
    share = state.clusters[other].weight / state.clusters[slot].weight
    for feature in range(vectors.shape[1]):
        _blend(vectors, feature, others[CENTER, feature], others[VARIANCE, feature], share)
        old = (others[LOW, feature], others[HIGH, feature])
        _widen(state, spare, slot, feature, old[0], old[1])
        new = (vectors[LOW, feature], vectors[HIGH, feature])
        histogram.pour_between(state.bins[other, feature], old, state.bins[slot, feature], new)
    refresh(state, slot)


@hot_step
def _blend(vectors: Floats, feature: int, mean: float, variance: float, share: float) -> None:
    gap = mean - vectors[CENTER, feature]
    vectors[CENTER, feature] += share * gap
    kept = (1.0 - share) * (vectors[VARIANCE, feature] + share * gap * gap)
    vectors[VARIANCE, feature] = kept + share * variance


@step
def _widen(state: State, spare: Floats, slot: int, feature: int, low: float, high: float) -> None:
    vectors, bins = state.vectors[slot], state.bins[slot, feature]
    old = (vectors[LOW, feature], vectors[HIGH, feature])
    new = (min(old[0], low), max(old[1], high))
    if new != old:
        vectors[LOW, feature], vectors[HIGH, feature] = new
        histogram.take(bins, spare)
        histogram.pour_between(spare, old, bins, new)


@step
def keep_part(
    state: State, spare: Floats, slot: int, feature: int, start: float, end: float
) -> None:
    """Keep what lies from bin position `start` to `end` of one feature (the paper's Fig. 1)."""
    cluster, vectors, bins = state.clusters[slot], state.vectors[slot], state.bins[slot]
    low, width = vectors[LOW, feature], (vectors[HIGH, feature] - vectors[LOW, feature]) / BINS
    vectors[LOW, feature], vectors[HIGH, feature] = low + start * width, low + end * width
    stretch = BINS / (end - start)
    histogram.take(bins[feature], spare)
    histogram.pour(spare, bins[feature], -start * stretch, stretch)
    cluster.weight = histogram.total(bins[feature])
    for each in range(len(bins)):
        factor = cluster.weight / histogram.total(bins[each])
        for index in range(BINS):
            bins[each, index] *= factor
        moments = histogram.moments(bins[each], vectors[LOW, each], vectors[HIGH, each])
        vectors[CENTER, each], vectors[VARIANCE, each] = moments
    refresh(state, slot)
