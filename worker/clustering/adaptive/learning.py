"""What a component learns from its records of a block."""

import math

from worker.clustering.adaptive import (
    components,
    dependence,
    gaussian,
    presence,
    samples,
    tracking,
    tuning,
    valleys,
)
from worker.clustering.adaptive.layout import MEAN, NONE, SPREAD, STEADY, VELOCITY, State
from worker.clustering.adaptive.numerics import clear
from worker.clustering.adaptive.tuning import BLOCK, FEWEST, SAMPLE
from worker.clustering.adaptive.workspace import FIRST, Workspace
from worker.clustering.arrays import Floats, Integers
from worker.jit import step

_FEW = FEWEST // 2  # records at either end of a block
_SURPRISE_MEMORY = 2.0 * BLOCK


@step
def learn(state: State, work: Workspace, slot: int) -> None:
    component = state.components[slot]
    count = 0
    for at in range(BLOCK):
        work.picks[count] = at
        count += state.arrivals[at].owner == slot
    if count:
        count = _take(state, work, slot, work.picks[:count])
    presence.count_hits(state, slot, count)
    tracking.advance(state, slot)
    # A shape that rests on many records changes slowly, and needs only a part of the new ones.
    if component.taken - component.shaped_at >= FEWEST / 2 + component.count / FEWEST:
        _reshape(state, work, slot)


@step
def _take(state: State, work: Workspace, slot: int, own: Integers) -> int:
    """Learn all but the shape from these records of the block. Returns how many it took."""
    component = state.components[slot]
    offsets = work.vectors[FIRST]
    count = len(own)
    if 2 * count > BLOCK and _has_jumped(state, work, slot, own[-_FEW:]):
        # If the jump came within this block, the next one will show the new regime alone.
        if _has_jumped(state, work, slot, own[:_FEW]):
            for at in own:
                state.arrivals[at].owner = NONE
        return 0
    _sum_offsets(state, slot, own, offsets)
    start = state.header[0].time - BLOCK
    runs = 0
    last = -1 if component.hit_at == start else -BLOCK
    for at in own:
        samples.add(state, slot, state.block[at], start + at)
        runs += at == last + 1
        last = at
    component.taken += count
    component.count = min(component.count + count, tuning.MEMORY)
    component.runs += (runs - count * component.runs) / min(component.count, tuning.RECENT)
    tracking.follow(state, work, slot, offsets, count)
    _learn_distances(state, slot, own)
    return count


@step
def _sum_offsets(state: State, slot: int, own: Integers, offsets: Floats) -> None:
    center = state.vectors[slot, MEAN]
    clear(offsets, len(offsets))
    for at in own:
        point = state.block[at]
        for feature in range(len(offsets)):
            offsets[feature] += point[feature] - center[feature]


@step
def _has_jumped(state: State, work: Workspace, slot: int, own: Integers) -> bool:
    """A step in one feature among many hardly shows in each record's distance, but does here."""
    offsets = work.vectors[FIRST]
    _sum_offsets(state, slot, own, offsets)
    spreads = state.vectors[slot, SPREAD]
    scale = 1.0 / (tuning.GATE * len(own))
    jumped = False
    for feature in range(len(offsets)):
        # A feature that wanders is allowed twice the variance.
        allowed = spreads[feature] * (2.0 - state.features[STEADY, feature])
        jumped |= (offsets[feature] * scale) ** 2 > allowed
    return jumped


@step
def _learn_distances(state: State, slot: int, own: Integers) -> None:
    """Records that lie further out or in than usual cut the memory of the old shape short."""
    header = state.header[0]
    component = state.components[slot]
    count = len(own)
    excess = squares = 0.0
    for at in own:
        beyond = math.sqrt(state.arrivals[at].distance) - component.mean_distance
        excess += beyond
        squares += beyond * beyond
    component.surprise *= _SURPRISE_MEMORY / (_SURPRISE_MEMORY + count)
    component.surprise += excess / components.distance_deviation(state, slot)
    memory = min(component.count, tuning.RECENT)
    component.mean_distance += excess / memory
    component.scatter += (squares - count * component.scatter) / memory
    trust = dependence.independence(state, slot) * (1.0 - dependence.stream_wanders(state)) ** 2
    if trust * abs(component.surprise) > tuning.GATE * math.sqrt(_SURPRISE_MEMORY / 2):
        component.surprise /= 2
        component.count = min(component.count, max(component.count / 4, SAMPLE / 2))
        component.search_at = min(component.search_at, component.taken + FEWEST // 2)
        component.calm_since = header.time
        component.searched = 0.0
    components.set_gate(state, slot)


@step
def _reshape(state: State, work: Workspace, slot: int) -> None:
    component = state.components[slot]
    vectors = state.vectors[slot]
    fresh = component.taken - component.shaped_at
    component.shaped_at = component.taken
    count = samples.gather(state, work, slot, fresh)
    share = fresh / max(component.count, fresh + 1.0)
    if count >= FEWEST:
        change = dependence.autocorrelation(state, work, work.gathered, count)
        change -= component.autocorrelation
        component.autocorrelation += max(share, BLOCK / tuning.RECENT) * change
    for edge in range(state.header[0].edges):
        valleys.count_records(state, work, edge, slot, count)
    for feature in range(len(work.gathered)):
        # The mean is already where it will be in the middle of the next block.
        center = vectors[MEAN, feature] - BLOCK / 2 * vectors[VELOCITY, feature]
        for at in range(count):
            work.residuals[feature, at] = work.gathered[feature, at] - center
    gaussian.blend(state, work, slot, count, share / count, 1.0 - share)
    samples.recenter(state, slot)
