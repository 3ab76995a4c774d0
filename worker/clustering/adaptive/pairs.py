"""How two clusters stand to each other."""

import math

from worker.clustering.adaptive import samples, valleys
from worker.clustering.adaptive.layout import LEAST_VARIANCE, Work
from worker.clustering.adaptive.state import CENTER, NO_SLOT, PRECISION, VARIANCE, Model
from worker.jit import step
from worker.jit.quads import as_quads, fill, total

FAR_WIDER = 5.0  # a ratio of radii that one cluster's own parts do not reach


@step
def separation(model: Model, first: int, second: int) -> float:
    """The distance between their centers, in their pooled radii."""
    one, other = as_quads(model.vectors[first]), as_quads(model.vectors[second])
    least, sums = as_quads(model.scales[LEAST_VARIANCE]), fill(0.0)
    for at in range(len(least)):
        gaps = one[CENTER, at] - other[CENTER, at]
        sums += gaps * gaps / ((one[VARIANCE, at] + other[VARIANCE, at]) / 2 + least[at])
    return math.sqrt(total(sums))


@step
def nearest(model: Model, slot: int, active: bool) -> tuple[int, float]:
    """Among the live clusters, or else the dormant."""
    best, least = NO_SLOT, math.inf
    for other in range(model.header[0].count):
        if other != slot and model.clusters[other].active == active:
            distance = separation(model, slot, other)
            if distance < least:
                best, least = other, distance
    return best, least


@step
def wider_by(model: Model, first: int, second: int) -> float:
    """The typical ratio of their radii, over the features in which either varies."""
    one, other, logarithm, varying = model.vectors[first], model.vectors[second], 0.0, 0
    for feature in range(one.shape[1]):
        if one[VARIANCE, feature] > 0.0 or other[VARIANCE, feature] > 0.0:
            logarithm += math.log(other[PRECISION, feature] / one[PRECISION, feature])
            varying += 1
    return math.exp(logarithm / max(varying, 1))


@step
def line_up(model: Model, work: Work, first: int, second: int, count: int) -> None:
    """Put the rows on the line that best tells the two apart: `first` at 0, `second` at 1."""
    one, other = model.vectors[first], model.vectors[second]
    precision, direction, length = work.vectors[0], work.vectors[1], 1e-300
    for feature in range(work.features):
        precision[feature] = (
            one[PRECISION, feature] ** -2 + other[PRECISION, feature] ** -2
        ) ** -0.5
        direction[feature] = (other[CENTER, feature] - one[CENTER, feature]) * precision[feature]
        length += direction[feature] ** 2
    for feature in range(work.features):
        direction[feature] /= length
    samples.rescale(model, work, count, one[CENTER], precision)
    valleys.project(work, count, direction)
