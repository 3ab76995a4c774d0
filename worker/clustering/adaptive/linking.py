"""Groups components: two belong together unless the density dips between them.

As in ToMATo (Chazal and others, 2013), the highest passes are crossed first, and a pass is
measured against the lower of the two groups' peaks. So a thin bridge does not join two clusters.
"""

import math

from worker.clustering.adaptive import (
    components,
    dependence,
    gaussian,
    samples,
    tracking,
    tuning,
    valleys,
)
from worker.clustering.adaptive.layout import MEAN, NONE, SPREAD, State
from worker.clustering.adaptive.numerics import clip, entropy, log
from worker.clustering.adaptive.tuning import SAMPLE
from worker.clustering.adaptive.workspace import DIRECTION, Workspace
from worker.clustering.events import NO_ID
from worker.jit import hot_step, step

_LOPSIDED = 8.0
_SLACK = 1.0  # nats by which the heights of one cluster's components differ without a valley


@step
def link(state: State, work: Workspace) -> None:
    """Give each component's note its group: the slot of the group's highest component."""
    count = NONE
    while count == NONE:
        count = _find_passes(state, work)
    notes = work.notes
    passes = work.passes
    for done in range(count):
        highest = done
        for at in range(done, count):
            if passes[at].height > passes[highest].height:
                highest = at
        crossing = passes[highest]
        one = _peak(work, crossing.one)
        other = _peak(work, crossing.other)
        low, high = (one, other) if notes[one].height < notes[other].height else (other, one)
        depth = max(crossing.dip, notes[low].height - crossing.height - _SLACK)
        if depth < tuning.DIP + _benefit_of_doubt(state, low, high) * crossing.error:
            notes[low].group = high
        passes[highest] = passes[done]
    for slot in range(state.header[0].components):
        notes[slot].group = _peak(work, slot)


@hot_step
def _peak(work: Workspace, slot: int) -> int:
    while work.notes[slot].group != slot:
        slot = work.notes[slot].group
    return slot


@hot_step
def _benefit_of_doubt(state: State, one: int, other: int) -> float:
    """In standard errors. It goes to the present clusters, the more the longer they have stood."""
    first = state.components[one]
    second = state.components[other]
    calm = state.header[0].time - max(first.calm_since, second.calm_since)
    if first.cluster != second.cluster:
        # A valley comes and goes with a few records in a heavy cluster's tail, or while it is new.
        is_tail = max(first.gap, second.gap) > _LOPSIDED * min(first.gap, second.gap)
        just_parted = first.born_at == second.born_at and calm < tuning.RECENT
        return -tuning.SIGNIFICANCE if is_tail or just_parted else -tuning.SIGNIFICANCE / 6
    return float(tuning.SIGNIFICANCE * min((1.0 + calm / tuning.MEMORY / 4) / 4, 1.0))


@step
def _find_passes(state: State, work: Workspace) -> int:
    """Returns how many it has listed, or NONE if it fused two components and must start again."""
    header = state.header[0]
    # A height is a log-density along one line; in many features, volumes would swamp all else.
    features = state.vectors.shape[2]
    for slot in range(header.components):
        component = state.components[slot]
        work.notes[slot].group = slot
        work.notes[slot].height = -log(component.gap) - component.log_size / features
    count = 0
    for one in range(header.components):
        for other in range(one):
            if _may_touch(state, work, one, other):
                count = _relate(state, work, one, other, count)
                if count == NONE:
                    return NONE
    return count


@hot_step
def _may_touch(state: State, work: Workspace, one: int, other: int) -> bool:
    """Quick tests that spare most pairs a comparison: by each feature, and along the gap."""
    if not (state.components[one].awake or state.components[other].awake):
        return False
    first = state.vectors[one]
    second = state.vectors[other]
    direction = work.vectors[DIRECTION]
    along = 0.0
    for feature in range(first.shape[1]):
        gap = first[MEAN, feature] - second[MEAN, feature]
        direction[feature] = gap / (first[SPREAD, feature] + second[SPREAD, feature])
        if 2 * gap * direction[feature] > tuning.NEAR**2:
            return False
        along += gap * direction[feature]
    sds = gaussian.sd_along(state, one, direction) + gaussian.sd_along(state, other, direction)
    youth = 1.0 / state.components[one].count + 1.0 / state.components[other].count
    reach = tuning.NEAR * (1.0 + 2.0 * youth) + math.sqrt(len(direction) * youth)
    return bool(2 * along < reach * sds)


@step
def _relate(state: State, work: Workspace, one: int, other: int, count: int) -> int:
    """Fuse two components and return NONE, or else list any pass and return the new count."""
    first = state.components[one]
    second = state.components[other]
    clusters = state.clusters[first.cluster], state.clusters[second.cluster]
    same = first.cluster == second.cluster
    both_awake = first.awake and second.awake
    both_live = not same and clusters[0].live and clusters[1].live
    take_turns = dependence.take_turns(state, one, other)
    if both_live and not both_awake:
        return count  # the sleeper's cluster may have a last event to give
    if take_turns and not same and not both_live and min(clusters[0].id, clusters[1].id) != NO_ID:
        return count  # a dormant regime is kept for its return
    # With its true share, a rare component would resemble nothing.
    share = clip(first.gap / (first.gap + second.gap), 0.2, 0.8)
    gap, loss = gaussian.compare(state, work, one, other, share)
    is_left_behind = same and not both_awake and not take_turns and gap < tuning.NEAR**2
    limit = tuning.FUSE * entropy(share)
    if take_turns and both_live:  # the floors of young regimes make them look alike
        limit *= min(min(first.count, second.count) / (3 * tuning.RECENT), 1.0)
    is_alike = loss < limit
    if (is_alike and not both_live) or is_left_behind:
        components.fuse(state, work, one, other)
        return NONE
    if is_alike:  # they are fused once their clusters have merged
        return _list_pass(work, one, other, 0.0, 0.0, count)
    if not both_awake or (take_turns and not same):
        return count
    for wide, tight in ((one, other), (other, one)):
        if not take_turns and _is_noise(state, work, wide, tight, gap):
            components.remove(state, wide)
            return NONE
    youth = 1.0 / first.count + 1.0 / second.count
    by_chance = state.vectors.shape[2] * youth  # of the squared distance between two means
    direction = work.vectors[DIRECTION]
    sd = (gaussian.sd_along(state, one, direction) + gaussian.sd_along(state, other, direction)) / 2
    apart = math.sqrt(max(gap - by_chance, 0.0)) * math.sqrt(gap) / sd
    edge = valleys.find(state, one, other)
    if apart > tuning.NEAR * (1.0 + 2.0 * youth):
        if edge != NONE:
            valleys.remove(state, edge)
        return count
    if not same and (tracking.is_moving(state, one) or tracking.is_moving(state, other)):
        first.met = clusters[1].id
        second.met = clusters[0].id
        first.met_at = second.met_at = state.header[0].time
    if edge == NONE:
        edge = valleys.add(state, one, other)
        # Samples can begin the count, unless chance or a cut through them may have made the gap.
        was_cut = same and first.born_at == second.born_at and apart < tuning.GATE
        if edge != NONE and by_chance < 1.0 and not was_cut:
            for slot in (one, other):
                records = samples.gather(state, work, slot, int(state.components[slot].tracked))
                if records:
                    valleys.count_records(state, work, edge, slot, records)
    dip, error = valleys.dip(state, edge)
    return _list_pass(work, one, other, dip, math.sqrt(error * error + 2.0 * youth), count)


@step
def _is_noise(state: State, work: Workspace, wide: int, tight: int, gap: float) -> bool:
    """A rare component that surrounds a far tighter one. DIRECTION and `gap` are `compare`'s."""
    one = state.components[wide]
    other = state.components[tight]
    is_wider = one.log_size - other.log_size > state.vectors.shape[2] * log(tuning.SIGNIFICANCE)
    reach = tuning.SIGNIFICANCE * gaussian.sd_along(state, wide, work.vectors[DIRECTION])
    # A fast mover is wide only along its trail.
    is_smeared = tracking.is_moving(state, wide) and one.taken > 2 * SAMPLE
    is_rarer = one.gap > other.gap and other.taken > SAMPLE
    return bool(is_wider and is_rarer and gap < reach and not is_smeared)


@step
def _list_pass(work: Workspace, one: int, other: int, dip: float, error: float, count: int) -> int:
    if count == len(work.passes):
        return count
    crossing = work.passes[count]
    crossing.one = one
    crossing.other = other
    crossing.height = min(work.notes[one].height, work.notes[other].height) - dip
    crossing.dip = dip
    crossing.error = error
    return count + 1
