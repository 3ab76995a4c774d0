"""A cluster's center and radius, as users see them, and when these have changed enough to tell."""

import math

from worker.clustering.adaptive import gaussian, profiles, tuning
from worker.clustering.adaptive.layout import (
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    HIGH,
    INVERSE_RADIUS,
    LOW,
    MEAN,
    RADIUS,
    TINY,
    USUAL_CENTER,
    USUAL_VARIANCE,
    VARIANCE,
    State,
)
from worker.clustering.adaptive.numerics import assign, clear, clip, log, mean
from worker.clustering.adaptive.tuning import SAMPLE
from worker.clustering.adaptive.workspace import FIRST, SECOND, THIRD, Workspace
from worker.clustering.arrays import Floats
from worker.jit import hot_step, step

_RETURNS = 2  # one change back may be a coincidence


@step
def describe(state: State, work: Workspace, slot: int) -> bool:
    """Bring a cluster's description up to date. False if none of its components is awake."""
    description = state.descriptions[slot]
    features = description.shape[1]
    centers = work.vectors[FIRST]
    variances = work.vectors[SECOND]
    floors = work.vectors[THIRD]
    for row in (centers, variances, floors):
        clear(row, features)
    rate = 0.0
    for at in range(state.header[0].components):
        component = state.components[at]
        if component.cluster != slot or not component.awake:
            continue
        rate += 1.0 / component.gap
        share = 1.0 / component.gap / rate
        for feature in range(features):
            bent = state.vectors[at, MEAN, feature]
            own = state.vectors[at, VARIANCE, feature]
            center, variance = profiles.unbend(state, feature, bent, own)
            _mix(centers, variances, feature, center, variance, share)
            _, floor = profiles.unbend(state, feature, bent, gaussian.floor(state, at, feature))
            floors[feature] += share * (floor - floors[feature])
    if not rate:
        return False
    _add_to_history(state, slot, centers, variances, floors)
    if state.clusters[slot].returns >= _RETURNS:  # it roams, so all of its ground describes it
        assign(centers, description[USUAL_CENTER], features)
        assign(variances, description[USUAL_VARIANCE], features)
    low = state.features[LOW]
    high = state.features[HIGH]
    for feature in range(features):
        # A moving mean runs a little ahead of its records.
        description[CENTER, feature] = clip(centers[feature], low[feature], high[feature])
        description[RADIUS, feature] = math.sqrt(variances[feature])
        spread = variances[feature] + floors[feature] + TINY
        description[INVERSE_RADIUS, feature] = 1.0 / math.sqrt(spread)
    return True


@hot_step
def _mix(
    centers: Floats, variances: Floats, feature: int, center: float, variance: float, share: float
) -> None:
    gap = center - centers[feature]
    centers[feature] += share * gap
    kept = (1.0 - share) * (variances[feature] + share * gap * gap)
    variances[feature] = kept + share * variance


@step
def _add_to_history(
    state: State, slot: int, centers: Floats, variances: Floats, floors: Floats
) -> None:
    """The ground that a cluster has covered. On new ground it no longer counts as roaming."""
    cluster = state.clusters[slot]
    usual_centers = state.descriptions[slot, USUAL_CENTER]
    usual_variances = state.descriptions[slot, USUAL_VARIANCE]
    elapsed = min(state.header[0].time - cluster.described_at + 1.0, tuning.RECENT)
    cluster.described_at = state.header[0].time
    cluster.history = min(cluster.history + elapsed, tuning.LINGER * tuning.MEMORY)
    share = elapsed / cluster.history
    is_new = False
    for feature in range(len(centers)):
        gap = centers[feature] - usual_centers[feature]
        is_new |= gap * gap > tuning.SIGNIFICANCE**2 * (usual_variances[feature] + floors[feature])
        _mix(usual_centers, usual_variances, feature, centers[feature], variances[feature], share)
    if is_new:
        cluster.returns = 0


@step
def has_changed(state: State, work: Workspace, slot: int) -> bool:
    """Since it was announced: in any feature's center, or in its radii overall or far in one."""
    description = state.descriptions[slot]
    features = description.shape[1]
    growths = work.vectors[FIRST]
    # A radius that has long been just short of the limit must not cross it by chance.
    limit = log(tuning.CHANGE + min(state.clusters[slot].history / (2 * tuning.MEMORY), 1.0))
    count, calm = _standing(state, slot)
    # Just after a surprise it may be about to split, and its mean may overshoot.
    reach = tuning.CHANGE if calm > SAMPLE else 3.0 * tuning.CHANGE
    has_moved = has_grown = False
    for feature in range(features):
        scale = description[INVERSE_RADIUS, feature]
        moved = (description[CENTER, feature] - description[ANNOUNCED_CENTER, feature]) * scale
        floor = max(1.0 - (description[RADIUS, feature] * scale) ** 2, TINY)
        was = min(description[ANNOUNCED_RADIUS, feature] * scale, 1e100) ** 2 + floor
        growths[feature] = -log(was)
        has_moved |= abs(moved) > reach
        has_grown |= abs(growths[feature]) > 3.0 * limit
    has_grown |= abs(mean(growths, features)) > limit
    return has_moved or (has_grown and count > 2 * SAMPLE and calm > SAMPLE)


@step
def _standing(state: State, slot: int) -> tuple[float, float]:
    """Among its components: the most records behind a shape, and the longest calm."""
    count = calm = 0.0
    for component in state.components[: state.header[0].components]:
        if component.cluster == slot and component.awake:
            count = max(count, component.count)
            calm = max(calm, state.header[0].time - component.calm_since)
    return count, calm


@step
def is_returning(state: State, slot: int) -> bool:
    """Whether it is now more like its history than when it was last announced."""
    description = state.descriptions[slot]
    change = 0.0
    for feature in range(description.shape[1]):
        center = description[USUAL_CENTER, feature]
        radius = math.sqrt(description[USUAL_VARIANCE, feature])
        scale = 1.0 / (radius + 1.0 / description[INVERSE_RADIUS, feature])
        for row, sign in ((CENTER, 1.0), (ANNOUNCED_CENTER, -1.0)):
            change += sign * ((description[row, feature] - center) * scale) ** 2
            change += sign * ((description[row + 1, feature] - radius) * scale) ** 2
    return change < 0.0
