"""The fading cluster structure with histogram (the paper's section 2)."""

import math

from worker.clustering import clusters
from worker.clustering.clock import RESCALE_AT
from worker.clustering.paper import histogram
from worker.clustering.paper.histogram import BINS
from worker.clustering.state import CENTER, PRECISION, SHARED_VECTORS, VARIANCE, Floats, Model
from worker.jit import hot_step, step

LOW, HIGH = range(SHARED_VECTORS, SHARED_VECTORS + 2)  # the range of each feature's histogram
_SPARE = -2  # a slot that no cluster can reach, for working space


@step
def rescale_histograms(model: Model) -> None:
    """Follow the clock, which has just rescaled the weights."""
    for slot in range(model.header[0].count):
        for feature in range(model.bins.shape[1]):
            for index in range(BINS):
                model.bins[slot, feature, index] /= RESCALE_AT


@hot_step
def refresh(model: Model, slot: int) -> None:
    """Bring what derives from a cluster's moments up to date."""
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    features, size = model.header[0].features, 0.0
    for feature in range(features):
        size += math.sqrt(vectors[VARIANCE, feature])
    cluster.size = size / features
    for feature in range(features):
        # Eq. 10 would divide by zero on a constant feature.
        floor = max(1e-6 * cluster.size, 1e-12 * abs(vectors[CENTER, feature]), 1e-150)
        vectors[PRECISION, feature] = 1.0 / max(math.sqrt(vectors[VARIANCE, feature]), floor)
    cluster.split_due = cluster.merge_due = True


@step
def create(model: Model, point: Floats) -> int:
    """A new cluster of one isolated point."""
    slot = clusters.blank(model)
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    cluster.weight = model.header[0].unit
    for feature in range(model.header[0].features):
        vectors[CENTER, feature] = vectors[LOW, feature] = vectors[HIGH, feature] = point[feature]
        model.bins[slot, feature, 0] = cluster.weight
    refresh(model, slot)
    return slot


@hot_step
def add(model: Model, slot: int, point: Floats) -> None:
    cluster, vectors, unit = model.clusters[slot], model.vectors[slot], model.header[0].unit
    cluster.weight += unit
    share = unit / cluster.weight
    for feature in range(model.header[0].features):
        value = point[feature]
        _blend(vectors, feature, value, 0.0, share)
        if not vectors[LOW, feature] <= value <= vectors[HIGH, feature]:
            _widen(model, slot, feature, value, value)
        index = histogram.bin_of(value, vectors[LOW, feature], vectors[HIGH, feature])
        model.bins[slot, feature, index] += unit
    refresh(model, slot)


@step
def absorb(model: Model, slot: int, other: int) -> None:
    """Add the whole of `other` to `slot`. The caller removes `other`."""
    vectors, others = model.vectors[slot], model.vectors[other]
    model.clusters[slot].weight += model.clusters[other].weight
    share = model.clusters[other].weight / model.clusters[slot].weight
    for feature in range(model.header[0].features):
        _blend(vectors, feature, others[CENTER, feature], others[VARIANCE, feature], share)
        old = (others[LOW, feature], others[HIGH, feature])
        _widen(model, slot, feature, old[0], old[1])
        new = (vectors[LOW, feature], vectors[HIGH, feature])
        histogram.pour_between(model.bins[other, feature], old, model.bins[slot, feature], new)
    refresh(model, slot)


@hot_step
def _blend(vectors: Floats, feature: int, mean: float, variance: float, share: float) -> None:
    gap = mean - vectors[CENTER, feature]
    vectors[CENTER, feature] += share * gap
    kept = (1.0 - share) * (vectors[VARIANCE, feature] + share * gap * gap)
    vectors[VARIANCE, feature] = kept + share * variance


@step
def _widen(model: Model, slot: int, feature: int, low: float, high: float) -> None:
    vectors, bins = model.vectors[slot], model.bins[slot, feature]
    old = (vectors[LOW, feature], vectors[HIGH, feature])
    new = (min(old[0], low), max(old[1], high))
    if new != old:
        vectors[LOW, feature], vectors[HIGH, feature] = new
        histogram.take(bins, model.bins[_SPARE, 0])
        histogram.pour_between(model.bins[_SPARE, 0], old, bins, new)


@step
def keep_part(model: Model, slot: int, feature: int, start: float, end: float) -> None:
    """Keep what lies from bin position `start` to `end` of one feature (the paper's Fig. 1)."""
    cluster, vectors, bins = model.clusters[slot], model.vectors[slot], model.bins[slot]
    low, width = vectors[LOW, feature], (vectors[HIGH, feature] - vectors[LOW, feature]) / BINS
    vectors[LOW, feature], vectors[HIGH, feature] = low + start * width, low + end * width
    stretch = BINS / (end - start)
    histogram.take(bins[feature], model.bins[_SPARE, 0])
    histogram.pour(model.bins[_SPARE, 0], bins[feature], -start * stretch, stretch)
    cluster.weight = histogram.total(bins[feature])
    for each in range(len(bins)):
        factor = cluster.weight / histogram.total(bins[each])
        for index in range(BINS):
            bins[each, index] *= factor
        moments = histogram.moments(bins[each], vectors[LOW, each], vectors[HIGH, each])
        vectors[CENTER, each], vectors[VARIANCE, each] = moments
    refresh(model, slot)
