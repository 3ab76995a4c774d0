"""The fading cluster structure with histogram (the paper's section 2), whatever the rules."""

import math

from worker.clustering import histogram
from worker.clustering.state import (
    BINS,
    CENTER,
    HIGH,
    LOW,
    NO_ID,
    NO_SLOT,
    PRECISION,
    VARIANCE,
    VECTORS,
    Floats,
    Model,
)
from worker.jit import hot_step, step

LARGEST_VALUE = 1e150  # beyond it a square overflows
_LARGEST_DISTANCE = 1e300
_RESCALE_AT = 2.0**16


@hot_step
def is_learnable(point: Floats) -> bool:
    wild = False
    for value in point:
        wild |= abs(value) > LARGEST_VALUE
    return not wild


@hot_step
def point_distance(model: Model, slot: int, point: Floats) -> float:
    """Eq. 10: the mean distance per feature, in radii."""
    vectors, distance = model.vectors, 0.0
    for feature in range(len(point)):
        gap = abs(point[feature] - vectors[slot, CENTER, feature])
        distance += gap * vectors[slot, PRECISION, feature]
    return min(distance / len(point), _LARGEST_DISTANCE)


@hot_step
def closest_active(model: Model, point: Floats) -> tuple[int, float]:
    closest, least = NO_SLOT, math.nan
    for slot in range(model.header[0].count):
        if model.clusters[slot].active:
            distance = point_distance(model, slot, point)
            if closest == NO_SLOT or distance < least:
                closest, least = slot, distance
    return closest, least


@hot_step
def fade(model: Model, growth: float) -> None:
    """Eq. 1. New records grow heavier, which spares a pass over the old ones."""
    model.header[0].unit *= growth
    if model.header[0].unit >= _RESCALE_AT:
        model.header[0].unit /= _RESCALE_AT
        for slot in range(model.header[0].count):
            scale_weight(model, slot, 1.0 / _RESCALE_AT)


@step
def scale_weight(model: Model, slot: int, factor: float) -> None:
    model.clusters[slot].weight *= factor
    for feature in range(model.bins.shape[1]):
        for index in range(BINS):
            model.bins[slot, feature, index] *= factor


@hot_step
def refresh(model: Model, slot: int) -> None:
    """Bring what derives from a cluster's moments up to date."""
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    features, size = vectors.shape[1], 0.0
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
    slot = model.header[0].count
    model.header[0].count += 1
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    cluster.id = cluster.split_from = NO_ID
    cluster.active = False
    cluster.weight = model.header[0].unit
    for feature in range(len(point)):
        vectors[CENTER, feature] = vectors[LOW, feature] = vectors[HIGH, feature] = point[feature]
        vectors[VARIANCE, feature] = 0.0
        histogram.take(model.bins[slot, feature], model.spare_bins)
        model.bins[slot, feature, 0] = cluster.weight
    refresh(model, slot)
    return int(slot)


@hot_step
def add(model: Model, slot: int, point: Floats) -> None:
    cluster, vectors, unit = model.clusters[slot], model.vectors[slot], model.header[0].unit
    cluster.weight += unit
    share = unit / cluster.weight
    for feature in range(len(point)):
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
    for feature in range(vectors.shape[1]):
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
        histogram.take(bins, model.spare_bins)
        histogram.pour_between(model.spare_bins, old, bins, new)


@step
def keep_part(model: Model, slot: int, feature: int, start: float, end: float) -> None:
    """Keep what lies from bin position `start` to `end` of one feature (the paper's Fig. 1)."""
    cluster, vectors, bins = model.clusters[slot], model.vectors[slot], model.bins[slot]
    low, width = vectors[LOW, feature], (vectors[HIGH, feature] - vectors[LOW, feature]) / BINS
    vectors[LOW, feature], vectors[HIGH, feature] = low + start * width, low + end * width
    stretch = BINS / (end - start)
    histogram.take(bins[feature], model.spare_bins)
    histogram.pour(model.spare_bins, bins[feature], -start * stretch, stretch)
    cluster.weight = histogram.total(bins[feature])
    for each in range(len(bins)):
        factor = cluster.weight / histogram.total(bins[each])
        for index in range(BINS):
            bins[each, index] *= factor
        moments = histogram.moments(bins[each], vectors[LOW, each], vectors[HIGH, each])
        vectors[CENTER, each], vectors[VARIANCE, each] = moments
    refresh(model, slot)


@step
def copy(model: Model, source: int, target: int) -> None:
    model.clusters[target] = model.clusters[source]
    for feature in range(model.bins.shape[1]):
        for row in range(VECTORS):
            model.vectors[target, row, feature] = model.vectors[source, row, feature]
        for index in range(BINS):
            model.bins[target, feature, index] = model.bins[source, feature, index]


@step
def remove(model: Model, slot: int) -> None:
    """Later clusters move up one slot, so that their order, which breaks ties, stays."""
    model.header[0].count -= 1
    for target in range(slot, model.header[0].count):
        copy(model, target + 1, target)
