"""New components from the outliers: a regime that has taken over, or a group among the noise."""

import math

from worker.clustering.adaptive import clusters, components, gaussian, pool, tracking, tuning
from worker.clustering.adaptive.layout import FLOOR, MEAN, NONE, WANDER, WITHIN, State
from worker.clustering.adaptive.numerics import clear
from worker.clustering.adaptive.tuning import BLOCK, FEWEST
from worker.clustering.adaptive.workspace import (
    AGES,
    DISTANCES,
    FIRST,
    SECOND,
    Workspace,
)
from worker.clustering.arrays import Floats
from worker.jit import step

_FARTHEST = 1e300
_NOISY_GAP = 8  # records from one outlier to the next
_RUN = 4  # outliers in a row are as much evidence as one, for each this many


@step
def search(state: State, work: Workspace, fresh: int) -> bool:
    """Found a component around the latest outlier, if one is there. `fresh` came in this block."""
    header = state.header[0]
    if header.pooled < FEWEST or not components.has_room(state):
        return False
    count = pool.gather(state, work)
    # Heavy noise too fills half of a block now and then.
    earlier = work.lines[AGES, 0] - BLOCK
    is_noisy = not header.wandering and BLOCK < earlier < _NOISY_GAP * (count - fresh)
    took_over = fresh >= (BLOCK * 3 / 4 if is_noisy else BLOCK / 2)
    if took_over:
        members = fresh if header.components else count
        for at in range(members):
            work.picks[at] = count - members + at
    else:
        members = _grow_group(state, work, count)
        if _evidence(work, members) < FEWEST:
            return False
    slot = header.components
    members = components.form(state, work, slot, members)
    cluster = NONE if took_over else _origin(state, work, slot, members)
    components.start(state, work, slot, members, clusters.add(state) if cluster < 0 else cluster)
    if took_over and header.components:
        state.components[slot].runs = 1.0  # what its neighbour took of the block was its own too
    pool.remove(state, work.picks[:members])
    header.components += 1
    return True


@step
def _grow_group(state: State, work: Workspace, count: int) -> int:
    """Pick the latest outlier's neighbours, and all that lie in their gate, until no more do.

    Among noise that goes on until the group surrounds a component, and then there is no group.
    """
    features = len(work.gathered)
    center = work.vectors[FIRST]
    scales = work.vectors[SECOND]
    distances = work.lines[DISTANCES]
    rows = state.features
    for feature in range(features):
        center[feature] = work.gathered[feature, count - 1]
        variance = rows[WITHIN, feature] + rows[FLOOR, feature] + rows[WANDER, feature]
        scales[feature] = 1.0 / math.sqrt(variance)
    members = 0
    for round in range(FEWEST):
        _find_distances(work, count, center, scales)
        if round < 2:  # the first center is one record, which may lie at the group's edge
            limit = _nth_least(distances, count, FEWEST)
        else:
            usual = squares = 0.0
            for at in work.picks[:members]:
                usual += distances[at] / members
                squares += distances[at] ** 2 / members
            is_minority = 2 * members < work.lines[AGES, work.picks[0]]
            if is_minority and _surrounds(state, center, scales, squares / features):
                return 0
            deviation = math.sqrt(max(squares - usual * usual, squares / (2 * features)))
            limit = usual + tuning.GATE * deviation
        before = members
        members = 0
        for at in range(count):
            work.picks[members] = at
            members += distances[at] <= limit
        if round >= 2 and members <= before:
            break
        for feature in range(features):
            center[feature] = 0.0
            for at in work.picks[:members]:
                center[feature] += work.gathered[feature, at]
            center[feature] /= members
    return members


@step
def _find_distances(work: Workspace, count: int, center: Floats, scales: Floats) -> None:
    distances = work.lines[DISTANCES]
    clear(distances, count)
    for feature in range(len(center)):
        column = work.gathered[feature]
        for at in range(count):
            distances[at] += ((column[at] - center[feature]) * scales[feature]) ** 2
    for at in range(count):
        distances[at] = math.sqrt(min(distances[at], _FARTHEST))


@step
def _nth_least(values: Floats, count: int, rank: int) -> float:
    result = math.inf
    for value in values[:count]:
        if value < result:
            within = 0
            for at in range(count):
                within += values[at] <= value
            result = value if within >= rank else result
    return result


@step
def _surrounds(state: State, center: Floats, scales: Floats, variance: float) -> bool:
    """Whether a round group with this variance for each feature has a component in its midst."""
    # Its center rests on few records, so it is off by more with each feature.
    reach = (tuning.GATE**2 / 2 + len(center) / 2) * variance
    for slot in range(state.header[0].components):
        gap = 0.0
        for feature in range(len(center)):
            gap += ((state.vectors[slot, MEAN, feature] - center[feature]) * scales[feature]) ** 2
        if state.components[slot].awake and gap < reach:
            return True
    return False


@step
def _evidence(work: Workspace, members: int) -> float:
    """The picked records, of which those in a row count for less."""
    ages = work.lines[AGES]
    evidence = min(members, 1.0)
    for at in range(1, members):
        evidence += 1.0 if ages[work.picks[at - 1]] - ages[work.picks[at]] > 1 else 1.0 / _RUN
    return evidence


@step
def _origin(state: State, work: Workspace, slot: int, count: int) -> int:
    """The live cluster that a formed component came out of: it is near, or is moving away."""
    nearest = NONE
    least = math.inf
    for other in range(state.header[0].components):
        if state.components[other].awake:
            gap, _ = gaussian.compare(state, work, other, slot, 0.25)
            if gap < least:
                nearest = other
                least = gap
    if nearest == NONE or not state.clusters[state.components[nearest].cluster].live:
        return NONE
    apart, is_leaving = components.departure(state, work, slot, nearest, count)
    is_leaving |= tracking.is_moving(state, nearest) and apart < 1.5 * tuning.NEAR
    came_out = apart < tuning.NEAR or (is_leaving and apart < 3 * tuning.NEAR)
    return int(state.components[nearest].cluster) if came_out else NONE
