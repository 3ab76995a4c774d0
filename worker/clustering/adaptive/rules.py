"""The default rules' kernels, and what happens for each record. `docs/algorithm.md` explains."""

from worker.clustering import clock
from worker.clustering.adaptive import blocks, dependence, evolutions, labelling, presence
from worker.clustering.adaptive.layout import (
    NONE,
    PREVIOUS,
    ROWS_IN_USE,
    State,
    new_state,
    slots_for,
)
from worker.clustering.adaptive.numerics import assign
from worker.clustering.adaptive.report import advice, known_ids, live_clusters
from worker.clustering.adaptive.tuning import BLOCK, SAMPLE
from worker.clustering.adaptive.upgrade import from_format_1
from worker.clustering.adaptive.workspace import Workspace, new_workspace
from worker.clustering.arrays import Floats, Integers
from worker.clustering.events import NO_ID, EventBuffer
from worker.clustering.parameters import AdaptiveParameters
from worker.jit import hot_step, kernel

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


def event_rows(parameters: AdaptiveParameters) -> int:
    """A block links twice at most, and each time a component may split, merge and change."""
    return 2 * (3 + 3 + 2) * slots_for(parameters) + BLOCK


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
    """Label and learn points until they end, or a block has had events. Returns how many."""
    header = state.header[0]
    done = 0
    while done < len(points) and not events.length[0]:
        count = min(BLOCK - header.blocked, len(points) - done)
        labelling.measure(state, workspace, points[done : done + count])
        for at in range(count):
            point = points[done]
            carry = labelling.carry(state)
            best = labelling.likeliest(state, workspace, at, carry)
            cluster = labelling.cluster_of(state, workspace, best, at, carry)
            if cluster == NONE:
                labels[done] = NO_ID
                distances[done] = labelling.least_distance(state, point)
            else:
                labels[done] = state.clusters[cluster].id
                distances[done] = labelling.distance(state, cluster, point)
            timestamp = timestamps[done] if workspace.fading.by_time else 0.0
            if clock.tick(header, workspace.fading, timestamp):
                for component in state.components[: header.components]:
                    component.weight /= clock.RESCALE_AT
            header.seen += 1
            done += 1
            if not _is_repeat(state, point):
                _keep(state, point)
                if best != NONE:
                    _assign(state, workspace, events, at, best)
            elif cluster != NONE:
                state.components[best].weight += header.unit
        if header.blocked == BLOCK:
            blocks.learn_block(state, workspace, events)
    return done


@kernel
def predict(state: State, workspace: Workspace, points: Floats, labels: Integers) -> None:
    carry = labelling.carry(state)
    for start in range(0, len(points), BLOCK):
        some = points[start : start + BLOCK]
        labelling.measure(state, workspace, some)
        for at in range(len(some)):
            best = labelling.likeliest(state, workspace, at, carry)
            cluster = labelling.cluster_of(state, workspace, best, at, carry)
            labels[start + at] = NO_ID if cluster == NONE else state.clusters[cluster].id


@hot_step
def _is_repeat(state: State, point: Floats) -> bool:
    """A reading that is sent again is no new evidence. A long run of them is."""
    header = state.header[0]
    previous = state.block[header.blocked - 1] if header.blocked else state.features[PREVIOUS]
    feature = 0
    while feature < len(point) and point[feature] == previous[feature]:
        feature += 1
    header.repeats = header.repeats + 1 if feature == len(point) and header.time else 0
    return bool(0 < header.repeats < SAMPLE // 2)


@hot_step
def _keep(state: State, point: Floats) -> None:
    """Add a point to the block, as an outlier."""
    header = state.header[0]
    assign(state.block[header.blocked], point, len(point))
    arrival = state.arrivals[header.blocked]
    arrival.owner = NONE
    arrival.distance = 0.0
    arrival.age = header.age
    header.blocked += 1
    header.time += 1


@hot_step
def _assign(state: State, work: Workspace, events: EventBuffer, at: int, slot: int) -> None:
    """Give the point that was just kept to its likeliest component, if it is inside the gate."""
    header = state.header[0]
    component = state.components[slot]
    labelling.keep_beliefs(state, work, slot)
    if work.distances[slot, at] >= component.gate:
        return
    dependence.count_switch(state, component.cluster)
    if component.awake:
        component.weight += header.unit
        state.arrivals[header.blocked - 1].owner = slot
        state.arrivals[header.blocked - 1].distance = work.distances[slot, at]
    elif presence.is_back(state, slot):
        presence.wake(state, slot)
        evolutions.appear(state, work, events, component.cluster)
