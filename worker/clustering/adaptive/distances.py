"""Squared distances between padded rows."""

from worker.clustering.adaptive.state import Floats
from worker.jit import hot_step
from worker.jit.quads import as_quads, fill, total


@hot_step
def plain(one: Floats, other: Floats) -> float:
    ones, others, sums = as_quads(one), as_quads(other), fill(0.0)
    for at in range(len(ones)):
        gaps = ones[at] - others[at]
        sums += gaps * gaps
    return total(sums)


@hot_step
def scaled(one: Floats, other: Floats, precision: Floats) -> float:
    ones, others, scales, sums = as_quads(one), as_quads(other), as_quads(precision), fill(0.0)
    for at in range(len(scales)):
        gaps = (ones[at] - others[at]) * scales[at]
        sums += gaps * gaps
    return total(sums)
