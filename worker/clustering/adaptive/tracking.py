"""Moves a component's mean along with a steady drift. One that wanders is not followed."""

import math

from worker.clustering.adaptive import dependence, gaussian, presence, tuning
from worker.clustering.adaptive.layout import LAG, MEAN, NONE, STEADY, TINY, VELOCITY, State
from worker.clustering.adaptive.numerics import add_scaled, clear
from worker.clustering.adaptive.tuning import BLOCK, FEWEST, SAMPLE
from worker.clustering.adaptive.workspace import FIRST, Workspace
from worker.clustering.arrays import Floats
from worker.jit import hot_step, step

_LAG_MEMORY = 2.0 * FEWEST


@step
def follow(state: State, work: Workspace, slot: int, offsets: Floats, count: int) -> None:
    """Update a straight course by the summed `offsets` of `count` new records.

    These are the gains of a least-squares line through the last `tracked` records, but with half
    as much again for the velocity: a neighbour takes the records that would show the most lag.
    """
    component = state.components[slot]
    vectors = state.vectors[slot]
    trust = dependence.independence(state, slot)
    component.tracked = min(component.tracked + count, tuning.MEMORY)
    if trust:
        before = component.tracked
        _shorten_course(state, work, slot, offsets, count, trust)
        # A course that is shorter than a few blocks' worth of its records would oscillate.
        shortest = (BLOCK / component.gap) ** 2 / FEWEST
        component.tracked = max(component.tracked, min(shortest, before))
    level = 4.0 / (component.tracked + 4.0 * count)
    trend = 9.0 / (component.tracked + 3.0 * count) ** 2 / component.gap
    still = 1.0 / component.count
    for feature in range(len(offsets)):
        follows = trust * state.features[STEADY, feature]
        vectors[MEAN, feature] += max(follows * level, still) * offsets[feature]
        velocity = vectors[VELOCITY, feature] + trend * offsets[feature]
        vectors[VELOCITY, feature] = velocity if follows > 0.5 else 0.0


@step
def _shorten_course(
    state: State, work: Workspace, slot: int, offsets: Floats, count: int, trust: float
) -> None:
    """Fit the course to fewer records while it moves fast, or once it proves to lag."""
    component = state.components[slot]
    vectors = state.vectors[slot]
    # The squared move in a block, in deviations for each feature. A faster one may turn sooner.
    move = gaussian.squared_length(state, work, slot, vectors[VELOCITY]) * BLOCK**2 / len(offsets)
    component.tracked = min(component.tracked, max(2.0 / (move * component.gap + TINY), FEWEST))

    fading = _LAG_MEMORY / (_LAG_MEMORY + count)
    for feature in range(len(offsets)):
        steady = state.features[STEADY, feature]
        vectors[LAG, feature] = fading * vectors[LAG, feature] + steady * offsets[feature]
    component.lagged = fading * fading * component.lagged + count
    slow = gaussian.squared_length(state, work, slot, vectors[LAG]) / component.lagged
    # One stray record is no turn.
    sudden = gaussian.squared_length(state, work, slot, offsets) / count if count > 1 else 0.0
    lag = trust * max(slow, sudden * (1.0 - dependence.stream_wanders(state)) ** 2)
    # A little inside the gate, since a sum of few records has their tails.
    limit = max(0.75 * component.gate, (math.sqrt(component.gate) - 0.7) ** 2)
    if 2 * count > BLOCK:  # so many records show the course's own error too
        lag /= 1.0 + 4.0 * count / component.tracked
    if lag > limit and not _is_between_regimes(state, slot, count):
        component.tracked = min(component.tracked, max(SAMPLE * (limit / lag) ** 3, FEWEST / 2))
        state.header[0].link_at = min(state.header[0].link_at, state.header[0].time + BLOCK)
        component.lagged *= 2.0  # so that the same lag does not count twice


@step
def _is_between_regimes(state: State, slot: int, count: int) -> bool:
    """A jump is no drift: a run has stopped short, or the block ends in outliers."""
    component = state.components[slot]
    outliers = 0
    for arrival in state.arrivals[BLOCK - FEWEST :]:
        outliers += arrival.owner == NONE
    has_stopped = 2 * count * component.gap < BLOCK
    return bool(component.runs > 0.5 and (has_stopped or 3 * outliers >= FEWEST))


@hot_step
def advance(state: State, slot: int) -> None:
    """Move the mean on by a block, unless its records have stopped."""
    if presence.is_fed(state, slot):
        vectors = state.vectors[slot]
        add_scaled(vectors[MEAN], vectors[VELOCITY], BLOCK, vectors.shape[1])


@hot_step
def is_moving(state: State, slot: int) -> bool:
    return bool(state.components[slot].tracked < 2 * SAMPLE)


@step
def share_velocity(state: State, work: Workspace, cluster: int) -> None:
    """Give a cluster's components nearly one velocity: the inner ones cannot feel it move."""
    common = work.vectors[FIRST]
    features = len(common)
    clear(common, features)
    rate = TINY
    for slot in range(state.header[0].components):
        component = state.components[slot]
        if component.cluster == cluster and component.awake:
            rate += 1.0 / component.gap
            add_scaled(common, state.vectors[slot, VELOCITY], 1.0 / component.gap, features)
    for slot in range(state.header[0].components):
        velocity = state.vectors[slot, VELOCITY]
        for feature in range(features if state.components[slot].cluster == cluster else 0):
            velocity[feature] += 0.75 * (common[feature] / rate - velocity[feature])
