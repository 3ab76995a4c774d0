"""What every set of rules does with the slots of clusters."""

import math

from worker.clustering.adaptive.state import CENTER, NO_ID, NO_SLOT, PRECISION, Floats, Model
from worker.jit import hot_step, step
from worker.jit.quads import as_quads, fill, total

LARGEST_VALUE = 1e150  # beyond it a square overflows
_LARGEST_DISTANCE = 1e300


@hot_step
def is_learnable(point: Floats) -> bool:
    excess = fill(0.0)
    for quad in as_quads(point):
        excess += max(abs(quad) - LARGEST_VALUE, 0.0)
    return total(excess) == 0.0


@hot_step
def point_distance(model: Model, slot: int, point: Floats) -> float:
    """Eq. 10: the mean distance per feature, in radii."""
    vectors, quads, sums = as_quads(model.vectors), as_quads(point), fill(0.0)
    for at in range(len(quads)):
        sums += abs(quads[at] - vectors[slot, CENTER, at]) * vectors[slot, PRECISION, at]
    return float(min(total(sums) / model.header[0].features, _LARGEST_DISTANCE))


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
    model.clusters[slot].id = NO_ID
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
