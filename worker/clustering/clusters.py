"""What every set of rules does with the slots of clusters."""

import math

from worker.clustering.state import CENTER, NO_ID, NO_SLOT, PRECISION, Floats, Model
from worker.jit import hot_step, step

LARGEST_VALUE = 1e150  # beyond it a square overflows
_LARGEST_DISTANCE = 1e300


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


@step
def blank(model: Model) -> int:
    """Take the next slot, cleared of whatever was there."""
    slot = model.header[0].count
    model.header[0].count += 1
    copy(model, len(model.clusters) - 1, slot)
    model.clusters[slot].id = model.clusters[slot].split_from = NO_ID
    return int(slot)


@step
def copy(model: Model, source: int, target: int) -> None:
    model.clusters[target] = model.clusters[source]
    for table in (model.vectors, model.bins, model.samples):
        for row in range(table.shape[1]):
            for column in range(table.shape[2]):
                table[target, row, column] = table[source, row, column]


@step
def remove(model: Model, slot: int) -> None:
    """Later clusters move up one slot, so that their order, which breaks ties, stays."""
    model.header[0].count -= 1
    for target in range(slot, model.header[0].count):
        copy(model, target + 1, target)
