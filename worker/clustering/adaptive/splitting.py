"""Cuts a component in two where two Gaussians fit its latest records better than one.

That is no event: the parts stay in their cluster until `linking` finds a valley between them.
"""

import math

from worker.clustering.adaptive import (
    components,
    cuts,
    dependence,
    gaussian,
    samples,
    tuning,
    valleys,
)
from worker.clustering.adaptive.layout import FLOOR, STEPS, TINY, VARIANCE, VELOCITY, State
from worker.clustering.adaptive.numerics import assign, clear, dot, log, mean
from worker.clustering.adaptive.tuning import FEWEST, SAMPLE
from worker.clustering.adaptive.workspace import DISTANCES, POSITIONS, SIDES, Workspace
from worker.jit import step

_REVIEWS = 8.0  # of a component, while it takes as many records again as its shape rests on


@step
def review(state: State, work: Workspace, slot: int) -> bool:
    """Returns whether it cut. Reviews grow rarer for as long as the component stays the same."""
    component = state.components[slot]
    interval = int(FEWEST + component.count / _REVIEWS)
    component.search_at = component.taken + interval
    # After a surprise, the older records show it as it was.
    recent = component.count * 2 / 3 if _was_surprised(state, slot) else component.count
    count = samples.gather(state, work, slot, int(recent))
    if count < 2 * FEWEST or not components.has_room(state):
        return False
    worth = cuts.best_cut(state, work, slot, count)
    fresh = (min(interval, count) if component.searched else count) / SAMPLE
    component.searched = min(component.searched + fresh, _REVIEWS / 2)
    component.worth += fresh / component.searched * (worth - component.worth)
    # One sample's worth is high by chance now and then; a mean over several is not.
    lasting = component.worth - 2 / 3 * tuning.CAUTION / math.sqrt(component.searched)
    margin = max(worth - 5 / 4 * tuning.CAUTION, min(lasting, worth)) - tuning.SPLIT
    if margin < 0.0:
        return False
    doubts = _doubts(state, slot, count) + _order_doubts(state, work, slot, count)
    margin -= tuning.CAUTION * doubts
    # A popular record is no group, however often it comes.
    if margin < 0.0 or margin < samples.share_of_duplicates(state, slot):
        return False
    return _split(state, work, slot, count)


@step
def _was_surprised(state: State, slot: int) -> bool:
    """Lately, so that its memory is still cut short."""
    return bool(state.components[slot].count < SAMPLE < state.components[slot].taken)


@step
def _doubts(state: State, slot: int, count: int) -> float:
    header = state.header[0]
    component = state.components[slot]
    doubts = math.sqrt(SAMPLE / count) - 1.0
    if _was_surprised(state, slot):
        return doubts
    if component.gap * tuning.SMALLEST > 1.0:
        doubts += 3.0
    elif component.log_size - header.log_size < 1.5 * log(tuning.SMALLEST):
        doubts += 0.75  # it is too narrow to hide many groups
    # What many reviews have not found is less likely to be there.
    calm = (header.time - component.calm_since) / tuning.MEMORY
    return float(doubts + min(log(1.0 + calm) / 5, 1.0))


@step
def _order_doubts(state: State, work: Workspace, slot: int, count: int) -> float:
    """Records that resemble their predecessors are less evidence, unless they jump the cut."""
    sides = work.lines[SIDES]
    steps = stays = upper = above = 0.0
    for at in range(count):
        upper += sides[at] > 0.0
        above += max(sides[at], 0.0)
        if at and (sides[at] > 0.0) == (sides[at - 1] > 0.0):
            steps += (sides[at] - sides[at - 1]) ** 2
            stays += 1.0
    below = mean(sides, count) * count - above
    squares = dot(sides, sides, count)
    within = (squares - above * above / upper - below * below / (count - upper)) / count
    # Both are 1 for independent records. The second is vast where a value is merely held.
    run_length = 2.0 * upper * (count - upper) / count / (count - 1 - stays)
    smoothness = (2.0 * within * stays + squares / SAMPLE**2) / (steps + TINY)
    if run_length > FEWEST:  # a few crossings say nothing; a true step founds a component
        return run_length
    doubts = max(min(run_length, smoothness) - 1.0, 0.0)
    if run_length > tuning.SIGNIFICANCE and doubts < 0.5:
        return doubts
    # Otherwise this is the shape of one regime, or of its wandering, and no second population.
    if dependence.has_regimes(state):
        return math.inf
    return doubts + 2.0 * dependence.wanders(state, slot)


@step
def _split(state: State, work: Workspace, slot: int, count: int) -> bool:
    """Fit both sides, sort the records again by those fits, and fit once more."""
    header = state.header[0]
    parent = state.components[slot]
    first = header.components
    sides = work.lines[SIDES]
    for side in range(2):
        if not _form_side(state, work, first, side, count):
            return False
    clear(sides, count)
    for side in range(2):
        part = first + side
        gaussian.squared_distances(state, part, work.gathered, count, work.lines[DISTANCES])
        gaussian.log_likelihoods(state, part, work.lines[DISTANCES], count, work.lines[POSITIONS])
        prior = log(state.components[part].count)
        for at in range(count):
            sides[at] += (2 * side - 1) * (work.lines[POSITIONS, at] + prior)
    for side in range(2):
        members = _form_side(state, work, first, side, count)
        if not members:
            return False
        _allow_for_rounding(state, work, first + side, slot)
        velocity = state.vectors[first + side, VELOCITY]
        assign(velocity, state.vectors[slot, VELOCITY], len(velocity))
        components.start(state, work, first + side, members, parent.cluster)
        # It arrived if it would have had several records before its first one, and left no trail.
        missed = work.picks[0] * members / (count - work.picks[0])
        _, is_leaving = components.departure(state, work, first + side, first + 1 - side, members)
        state.components[first + side].arrived = missed > tuning.GATE and not is_leaving
    both = state.components[first].count + state.components[first + 1].count
    for part in state.components[first : first + 2]:
        part.weight = parent.weight * part.count / both
        part.gap = part.gap if part.arrived else parent.gap * both / part.count
        part.tracked = min(parent.tracked, part.tracked)
        part.calm_since = parent.calm_since
        part.belief = parent.belief
        part.absence = parent.absence
    valleys.forget(state, slot)
    components.copy(state, first + 1, slot)
    header.components += 1
    return True


@step
def _form_side(state: State, work: Workspace, first: int, side: int, count: int) -> int:
    """Form a spare slot from the records on one side. Returns how many, or 0 if too few."""
    members = 0
    for at in range(count):
        work.picks[members] = at
        members += (work.lines[SIDES, at] > 0.0) == side
    return components.form(state, work, first + side, members) if 2 * members >= FEWEST else 0


@step
def _allow_for_rounding(state: State, work: Workspace, part: int, parent: int) -> None:
    """A far tighter part is known only to the nearest step of its parent's sample."""
    vectors = state.vectors[part]
    for feature in range(vectors.shape[1]):
        rounding = 1.0 / state.vectors[parent, STEPS, feature] ** 2
        if vectors[VARIANCE, feature] + state.features[FLOOR, feature] < rounding:
            vectors[VARIANCE, feature] = rounding
    gaussian.prepare(state, work, part)
