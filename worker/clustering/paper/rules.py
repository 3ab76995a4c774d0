"""The published rules (the paper's Figs. 2 to 5).

The paper tidies its clusters and then places a record. Here a record is placed and the tidying
follows: the same sequence, but a label then never names a cluster that is still unannounced.
"""

import math

from worker.clustering import clock
from worker.clustering.arrays import Floats, Integers
from worker.clustering.events import APPEARANCE, MERGE, NO_ID, SPLIT, EventBuffer
from worker.clustering.paper import evolutions, histogram, slots, structure
from worker.clustering.paper.evolutions import event_rows, is_full
from worker.clustering.paper.histogram import BINS
from worker.clustering.paper.report import advice, known_ids, live_clusters
from worker.clustering.paper.state import (
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    INVERSE_DEVIATION,
    NO_SLOT,
    ROWS_IN_USE,
    State,
    Workspace,
    from_format_1,
    new_state,
    new_workspace,
)
from worker.jit import hot_step, kernel, step

__all__ = [
    "ROWS_IN_USE",
    "State",
    "advice",
    "event_rows",
    "from_format_1",
    "known_ids",
    "live_clusters",
    "new_state",
    "new_workspace",
    "predict",
    "process",
]

_CHI_SQUARED = 3.84  # the 5% level at one degree of freedom
_CLEAR_GROWTH = 1.5
_LARGEST_VALUE = 1e150  # beyond it a square overflows
_LARGEST_DISTANCE = 1e300


@kernel
def process(
    state: State,
    workspace: Workspace,
    points: Floats,
    timestamps: Floats,
    labels: Integers,
    distances: Floats,
    events: EventBuffer,
) -> int:
    """Label and learn points until they end or the event buffer is full. Returns how many."""
    for index in range(len(points)):
        if is_full(state, events):
            return index
        slot, distances[index] = _find_closest_cluster(state, workspace, points[index])
        labels[index] = NO_ID if slot == NO_SLOT else state.clusters[slot].id
        if _is_learnable(points[index]):
            _learn(state, workspace, events, slot, points[index])
        _fading_all(state, workspace, events)
        _check_split(state, workspace, events)
        _merge_overlap_cluster(state, workspace, events)
        _limit_maximum_cluster(state, workspace, events)
        _flag_active_cluster(state, workspace, events)
        state.header[0].seen += 1
    return len(points)


@kernel
def predict(state: State, workspace: Workspace, points: Floats, labels: Integers) -> None:
    for index in range(len(points)):
        slot, _ = _find_closest_cluster(state, workspace, points[index])
        labels[index] = NO_ID if slot == NO_SLOT else state.clusters[slot].id


@hot_step
def _find_closest_cluster(state: State, workspace: Workspace, point: Floats) -> tuple[int, float]:
    closest = NO_SLOT
    least = math.nan
    for slot in range(state.header[0].count):
        if state.clusters[slot].active:
            distance = _point_distance(state, slot, point)
            if closest == NO_SLOT or distance < least:
                closest = slot
                least = distance
    return (closest if least < workspace.radius_factor else NO_SLOT), least


@hot_step
def _point_distance(state: State, slot: int, point: Floats) -> float:
    """Eq. 10: the mean distance per feature, in radii."""
    vectors = state.vectors[slot]
    # Four running sums take turns. Another order would change published distances' last digits.
    sums = (0.0, 0.0, 0.0, 0.0)
    for feature in range(len(point)):
        gap = abs(point[feature] - vectors[CENTER, feature])
        sums = (sums[1], sums[2], sums[3], sums[0] + gap * vectors[INVERSE_DEVIATION, feature])
    total = (sums[0] + sums[2]) + (sums[1] + sums[3])
    return min(total / len(point), _LARGEST_DISTANCE)


@hot_step
def _is_learnable(point: Floats) -> bool:
    largest = 0.0
    for value in point:
        largest = max(largest, abs(value))
    return largest <= _LARGEST_VALUE


@hot_step
def _learn(
    state: State, workspace: Workspace, events: EventBuffer, slot: int, point: Floats
) -> None:
    if slot == NO_SLOT:
        structure.create(state, point)
        return
    structure.add(state, workspace.spare, slot, point)
    if _has_clearly_changed(state, slot):
        evolutions.announce_self_evolution(state, events, slot)


@hot_step
def _has_clearly_changed(state: State, slot: int) -> bool:
    """The paper names self-evolution but has no test for it."""
    vectors, size = state.vectors[slot], state.clusters[slot].size
    features = vectors.shape[1]
    moved = old_size = 0.0
    for feature in range(features):
        gap = abs(vectors[CENTER, feature] - vectors[ANNOUNCED_CENTER, feature])
        moved += gap * vectors[INVERSE_DEVIATION, feature]
        old_size += vectors[ANNOUNCED_RADIUS, feature]
    old_size /= features
    return bool(moved > features or max(size, old_size) > _CLEAR_GROWTH * min(size, old_size))


@hot_step
def _fading_all(state: State, workspace: Workspace, events: EventBuffer) -> None:
    if clock.tick(state.header[0], workspace.fading, 0.0):
        structure.rescale(state)
    least = workspace.remove_threshold * state.header[0].unit
    for slot in range(state.header[0].count - 1, -1, -1):
        if state.clusters[slot].weight < least:
            if state.clusters[slot].active:
                evolutions.announce_disappearance(state, events, slot)
            slots.remove(state, slot)


@hot_step
def _check_split(state: State, workspace: Workspace, events: EventBuffer) -> None:
    # Fading only weakens a valley, so a cluster that has not changed needs no second test.
    for slot in range(state.header[0].count):
        cluster = state.clusters[slot]
        if cluster.active and cluster.split_due:
            cluster.split_due = False
            best, best_feature = (0, 0.0, 0.0), 0
            least = _CHI_SQUARED * state.header[0].unit
            for feature in range(state.bins.shape[1]):
                valley = histogram.deepest_valley(state.bins[slot, feature], least)
                if histogram.is_deeper(valley, best):
                    best, best_feature = valley, feature
            if best[1] > 0.0:
                _split(state, workspace, events, slot, best_feature, best[0] + 0.5)


@step
def _split(
    state: State, workspace: Workspace, events: EventBuffer, slot: int, feature: int, cut: float
) -> None:
    evolutions.describe(state, events, SPLIT, slot)
    child = slots.take(state)
    slots.copy(state, slot, child)
    bins = state.bins[slot, feature]
    below = bins[int(cut)] / 2
    for index in range(int(cut)):
        below += bins[index]
    lower, upper = (slot, child) if 2 * below >= histogram.total(bins) else (child, slot)
    structure.keep_part(state, workspace.spare, lower, feature, 0.0, cut)
    structure.keep_part(state, workspace.spare, upper, feature, cut, float(BINS))
    state.clusters[child].id, state.clusters[child].split_from = NO_ID, state.clusters[slot].id
    evolutions.announce(state, events, SPLIT, slot)
    evolutions.announce(state, events, SPLIT, child)


@hot_step
def _cluster_distance(state: State, first: int, second: int) -> float:
    """Eq. 11: the mean distance per feature between two centers, in the input's units."""
    vectors, distance = state.vectors, 0.0
    for feature in range(vectors.shape[2]):
        distance += abs(vectors[first, CENTER, feature] - vectors[second, CENTER, feature])
    return float(distance / vectors.shape[2])


@hot_step
def _merge_overlap_cluster(state: State, workspace: Workspace, events: EventBuffer) -> None:
    while True:
        first, second = _closest_overlap(state, workspace)
        if first == NO_SLOT:
            break
        _merge(state, workspace, events, first, second)
    for slot in range(state.header[0].count):
        state.clusters[slot].merge_due = False


@hot_step
def _closest_overlap(state: State, workspace: Workspace) -> tuple[int, int]:
    pair, least = (NO_SLOT, NO_SLOT), math.inf
    for first in range(state.header[0].count):
        if not state.clusters[first].merge_due:
            continue
        for second in range(state.header[0].count):
            one, other = state.clusters[first], state.clusters[second]
            distance = _cluster_distance(state, first, second)
            overlap = distance < workspace.merge_threshold * (one.size + other.size)
            # The paper's set S. A pair leaves it on parting, or it could never merge again.
            if one.split_from == other.id != NO_ID:
                one.split_from = other.id if overlap else NO_ID
            elif other.split_from == one.id != NO_ID:
                other.split_from = one.id if overlap else NO_ID
            elif overlap and first != second and distance < least:
                pair, least = (min(first, second), max(first, second)), distance
    return pair


@hot_step
def _limit_maximum_cluster(state: State, workspace: Workspace, events: EventBuffer) -> None:
    while state.header[0].count > workspace.maximum_cluster:
        pair, least = (0, 1), math.inf
        for first in range(state.header[0].count):
            for second in range(first + 1, state.header[0].count):
                distance = _cluster_distance(state, first, second)
                if distance < least:
                    pair, least = (first, second), distance
        if state.clusters[pair[0]].active and state.clusters[pair[1]].active:
            state.header[0].crowded_at = state.header[0].seen
        _merge(state, workspace, events, pair[0], pair[1])


@step
def _merge(
    state: State, workspace: Workspace, events: EventBuffer, first: int, second: int
) -> None:
    """Only a merge of two live clusters is an event. A live one keeps its id against the rest."""
    one, other = state.clusters[first], state.clusters[second]
    both_live = one.active and other.active
    if (other.active, other.weight) > (one.active, one.weight):
        first, second = second, first
    if both_live:
        evolutions.describe(state, events, MERGE, first)
        evolutions.describe(state, events, MERGE, second)
    structure.absorb(state, workspace.spare, first, second)
    if both_live:
        evolutions.announce(state, events, MERGE, first)
    slots.remove(state, second)


@hot_step
def _flag_active_cluster(state: State, workspace: Workspace, events: EventBuffer) -> None:
    least = workspace.active_threshold * state.header[0].unit
    for slot in range(state.header[0].count):
        cluster = state.clusters[slot]
        if cluster.weight >= least and not cluster.active:
            evolutions.announce(state, events, APPEARANCE, slot)
        elif cluster.weight < least and cluster.active:
            evolutions.announce_disappearance(state, events, slot)
