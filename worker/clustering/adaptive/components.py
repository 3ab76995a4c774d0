"""Making, fusing and removing components."""

import math

from worker.clustering.adaptive import dependence, gaussian, presence, samples, tuning, valleys
from worker.clustering.adaptive.layout import MEAN, NONE, SPARE, VELOCITY, State
from worker.clustering.adaptive.numerics import assign, clear, dot, mean
from worker.clustering.adaptive.tuning import FEWEST, SAMPLE
from worker.clustering.adaptive.workspace import (
    AGES,
    DIRECTION,
    DISTANCES,
    FIRST,
    POSITIONS,
    Workspace,
)
from worker.clustering.events import NO_ID
from worker.jit import hot_step, step

_GAUSSIAN_VARIANCE = 0.45  # of a Gaussian's distances from its mean, whatever the features
_TRIMMING_ROUNDS = 4


@hot_step
def distance_deviation(state: State, slot: int) -> float:
    return math.sqrt(max(state.components[slot].scatter, _GAUSSIAN_VARIANCE))


@step
def set_gate(state: State, slot: int) -> None:
    """The gate follows the component's own distances, unless its records wander."""
    component = state.components[slot]
    own = component.mean_distance + tuning.GATE * distance_deviation(state, slot)
    fixed = tuning.WANDER_GATE * (math.sqrt(state.vectors.shape[2]) + math.sqrt(2.0))
    wanders = max(dependence.wanders(state, slot), dependence.stream_wanders(state))
    gate = own + wanders * (fixed - own)
    # A mean and a shape that rest on few records are themselves uncertain.
    component.gate = gate * gate * (1.0 + 4.0 / component.count)


@step
def _choose(work: Workspace, count: int) -> None:
    for feature in range(len(work.gathered)):
        for at in range(count):
            work.chosen[feature, at] = work.gathered[feature, work.picks[at]]


@step
def form(state: State, work: Workspace, slot: int, count: int) -> int:
    """Fit a spare slot to the picked records, and unpick the strays. Returns how many are left."""
    state.components[slot] = work.blank[0]
    component = state.components[slot]
    for row in state.vectors[slot]:
        clear(row, len(row))
    distances = work.lines[DISTANCES]
    for round in range(_TRIMMING_ROUNDS):
        _choose(work, count)
        gaussian.fit(state, work, slot, work.chosen, count)
        gaussian.squared_distances(state, slot, work.chosen, count, distances)
        for at in range(count):
            distances[at] = math.sqrt(distances[at])
        usual = mean(distances, count)
        component.mean_distance = usual
        component.scatter = dot(distances, distances, count) / count - usual * usual
        # Strays widen the fit that judges them, so the limit is tighter than a gate.
        limit = usual + (tuning.GATE - 1.0) * distance_deviation(state, slot)
        kept = 0
        for at in range(count):
            kept += distances[at] < limit
        if kept == count or kept < FEWEST or round == _TRIMMING_ROUNDS - 1:
            break
        kept = 0
        for at in range(count):
            work.picks[kept] = work.picks[at]
            kept += distances[at] < limit
        count = kept
    return count


@step
def departure(
    state: State, work: Workspace, slot: int, origin: int, count: int
) -> tuple[float, bool]:
    """Just after `form`: its distance in `origin`'s deviations, and whether it is moving away."""
    gap, _ = gaussian.compare(state, work, origin, slot, 0.5)
    direction = work.vectors[DIRECTION]
    positions = work.lines[POSITIONS]
    gaussian.project(work.chosen, count, state.vectors[slot, MEAN], direction, positions)
    trend = 0.0
    for at in range(count):
        trend += positions[at] * (at - (count - 1) / 2)
    error = gaussian.sd_along(state, slot, direction) * math.sqrt(count**3 / 12)
    is_leaving = trend > (tuning.SIGNIFICANCE - 1.0) * error
    return gap / gaussian.sd_along(state, origin, direction), is_leaving


@step
def start(state: State, work: Workspace, slot: int, count: int, cluster: int) -> None:
    """Put a component to work, just after `form`. Its VELOCITY is that of the picked records."""
    header = state.header[0]
    component = state.components[slot]
    ages = work.lines[AGES]
    clear(state.sample_times[slot], SAMPLE)
    for row in state.samples[slot]:
        clear(row, len(row))
    samples.recenter(state, slot)
    point = work.vectors[FIRST]
    for at in range(count):
        age = ages[work.picks[at]]
        for feature in range(len(point)):
            point[feature] = work.chosen[feature, at] - age * state.vectors[slot, VELOCITY, feature]
        samples.add(state, slot, point, header.time - int(age))
        component.runs += (at > 0 and ages[work.picks[at - 1]] - age == 1) / (count - 1)
    component.autocorrelation = dependence.autocorrelation(state, work, work.chosen, count)
    component.cluster = cluster
    component.weight = count * header.unit
    component.taken = component.shaped_at = component.search_at = count
    component.born_at = component.calm_since = header.time
    component.met = NO_ID
    component.tracked = max(4.0 * count, SAMPLE)  # its velocity starts from more than they say
    component.gap = max(ages[work.picks[0]] / count, 1.0)
    component.hits = count
    component.present_at = header.time
    presence.wake(state, slot)
    component.mean_distance *= 1.0 + 1.5 / count  # new records lie further out than those fitted
    set_gate(state, slot)


@step
def fuse(state: State, work: Workspace, one: int, other: int) -> None:
    """Make one component of two. It stays in the cluster that users know, or know best."""
    if _standing(state, other) > _standing(state, one):
        one, other = other, one
    kept = state.components[one]
    lost = state.components[other]
    if lost.awake:
        share = lost.count / (kept.count + lost.count)
        kept.count = min(kept.count + lost.count, tuning.MEMORY)
        gaussian.absorb(state, work, one, other, share)
        for feature in range(state.vectors.shape[2]):
            change = state.vectors[other, VELOCITY, feature] - state.vectors[one, VELOCITY, feature]
            state.vectors[one, VELOCITY, feature] += share * change
        kept.gap = max(1.0 / (kept.awake / kept.gap + 1.0 / lost.gap), 1.0)
        kept.taken += lost.taken
        kept.shaped_at = kept.taken
        kept.search_at = kept.taken + kept.taken // 2
        kept.sampled = 0  # its own records are no sample of both
        kept.tracked = min(kept.tracked, lost.tracked)
        kept.belief = max(kept.belief, lost.belief)
        kept.arrived = False
        kept.searched = 0.0
        if lost.present_at > kept.present_at:
            presence.wake(state, one)
        valleys.forget(state, one)
        set_gate(state, one)
    kept.weight += lost.weight
    kept.absence = max(kept.absence, lost.absence)
    remove(state, other)


@hot_step
def _standing(state: State, slot: int) -> tuple[bool, bool, float]:
    component = state.components[slot]
    cluster = state.clusters[component.cluster]
    return bool(cluster.live and component.awake), bool(cluster.id != NO_ID), component.weight


@step
def copy(state: State, source: int, target: int) -> None:
    features = state.vectors.shape[2]
    state.components[target] = state.components[source]
    for row in range(state.vectors.shape[1]):
        assign(state.vectors[target, row], state.vectors[source, row], features)
    assign(state.sample_times[target], state.sample_times[source], SAMPLE)
    for row in range(SAMPLE):
        assign(state.samples[target, row], state.samples[source, row], features)


@step
def remove(state: State, slot: int) -> None:
    """The last component takes its slot."""
    header = state.header[0]
    header.components -= 1
    valleys.forget(state, slot)
    valleys.renumber(state, header.components, slot)
    copy(state, header.components, slot)


@hot_step
def has_room(state: State) -> bool:
    return bool(state.header[0].components < len(state.components) - SPARE)


@step
def forget_oldest(state: State) -> None:
    """Remove the component that has slept longest, if any sleeps."""
    oldest = NONE
    earliest = math.inf
    for slot in range(state.header[0].components):
        component = state.components[slot]
        if not component.awake and component.present_at < earliest:
            oldest = slot
            earliest = component.present_at
    if oldest != NONE:
        remove(state, oldest)
