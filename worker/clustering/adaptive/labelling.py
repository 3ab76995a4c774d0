"""Labels. Components change only between blocks, so a block's points are measured together."""

import math

from worker.clustering.adaptive import dependence, gaussian, tuning
from worker.clustering.adaptive.layout import CENTER, INVERSE_RADIUS, NONE, UNIT, State
from worker.clustering.adaptive.numerics import asinh
from worker.clustering.adaptive.workspace import Workspace
from worker.clustering.arrays import Floats
from worker.jit import hot_step, step
from worker.jit.quads import WIDTH, as_quads, fill, total

_FARTHEST = 1e300


@step
def measure(state: State, work: Workspace, points: Floats) -> None:
    """Find every component's distance and likelihood for each point, of a block at most."""
    count = len(points)
    for at in range(count):
        for feature in range(points.shape[1]):
            work.gathered[feature, at] = points[at, feature]
    for feature in range(points.shape[1]):
        column = work.gathered[feature]
        unit = state.features[UNIT, feature]
        for at in range(count if unit else 0):
            column[at] = asinh(column[at] / unit)
    for slot in range(state.header[0].components):
        gaussian.squared_distances(state, slot, work.gathered, count, work.distances[slot])
        gaussian.log_likelihoods(state, slot, work.distances[slot], count, work.likelihoods[slot])


@hot_step
def likeliest(state: State, work: Workspace, at: int, carry: float) -> int:
    """The component that a measured point most likely came from, or NONE if there is none."""
    best = NONE
    most = -math.inf
    for slot in range(state.header[0].components):
        component = state.components[slot]
        belief = work.likelihoods[slot, at] + component.log_prior + carry * component.belief
        work.beliefs[slot] = belief
        best = slot if belief > most else best
        most = max(belief, most)
    return best


@hot_step
def carry(state: State) -> float:
    """How much of the evidence from earlier records still counts."""
    return tuning.CARRY * dependence.is_sticky(state)


@hot_step
def keep_beliefs(state: State, work: Workspace, best: int) -> None:
    """Keep what `likeliest` found. A limit on disbelief lets a regime return at once."""
    least = -tuning.NEAR * math.sqrt(state.vectors.shape[2])
    top = work.beliefs[best]
    for slot in range(state.header[0].components):
        state.components[slot].belief = max(work.beliefs[slot] - top, least)


@hot_step
def cluster_of(state: State, work: Workspace, best: int, at: int, carry: float) -> int:
    """The slot of the live cluster that the point belongs to, or NONE.

    Within a run of records, one that strays a little past the gate keeps the run's label.
    """
    if best == NONE:
        return NONE
    component = state.components[best]
    fits = work.distances[best, at] < component.gate * (1.0 + carry)
    is_live = component.awake and state.clusters[component.cluster].live
    return int(component.cluster) if fits and is_live else NONE


@hot_step
def distance(state: State, cluster: int, point: Floats) -> float:
    """The paper's Eq. 10: the mean distance per feature from the center, in radii."""
    center = state.descriptions[cluster, CENTER]
    scale = state.descriptions[cluster, INVERSE_RADIUS]
    features = len(point)
    sums = fill(0.0)
    for at in range(features // WIDTH):
        sums += abs(as_quads(point)[at] - as_quads(center)[at]) * as_quads(scale)[at]
    result = total(sums)
    for at in range(features - features % WIDTH, features):
        result += abs(point[at] - center[at]) * scale[at]
    return float(min(result / features, _FARTHEST))


@step
def least_distance(state: State, point: Floats) -> float:
    """To any live cluster; NaN while there is none."""
    least = math.nan
    for cluster in range(state.header[0].clusters):
        if state.clusters[cluster].live:
            found = distance(state, cluster, point)
            least = least if least < found else found
    return least
