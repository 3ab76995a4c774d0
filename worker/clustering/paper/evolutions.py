"""Writes evolutions to the event buffer. Ids are given out here and nowhere else."""

import math

from worker.clustering.events import DISAPPEARANCE, NO_ID, SELF_EVOLUTION, EventBuffer, add, room
from worker.clustering.paper.state import (
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    VARIANCE,
    State,
    capacity,
)
from worker.clustering.parameters import PaperParameters
from worker.jit import hot_step, step

_ROWS_PER_CLUSTER = 24  # more than one record can write, were the cluster to split first


def event_rows(parameters: PaperParameters) -> int:
    return _ROWS_PER_CLUSTER * (capacity(parameters) + 1)


@hot_step
def is_full(state: State, events: EventBuffer) -> bool:
    return bool(room(events) < _ROWS_PER_CLUSTER * (state.header[0].count + 1))


@step
def describe(state: State, events: EventBuffer, kind: int, slot: int) -> int:
    """Write the cluster as it is now."""
    header = state.header[0]
    cluster = state.clusters[slot]
    row = add(events, header.seen, kind, cluster.id, cluster.weight / header.unit)
    for feature in range(events.centers.shape[1]):
        events.centers[row, feature] = state.vectors[slot, CENTER, feature]
        events.radii[row, feature] = math.sqrt(state.vectors[slot, VARIANCE, feature])
    return row


@step
def announce(state: State, events: EventBuffer, kind: int, slot: int) -> None:
    """Write the cluster as one of an event's `after`, which makes it live."""
    cluster = state.clusters[slot]
    cluster.active = True
    if cluster.id == NO_ID:
        cluster.id = state.header[0].next_id
        state.header[0].next_id += 1
    row = describe(state, events, kind, slot)
    cluster.announced_weight = events.rows[row].weight
    for feature in range(events.centers.shape[1]):
        state.vectors[slot, ANNOUNCED_CENTER, feature] = events.centers[row, feature]
        state.vectors[slot, ANNOUNCED_RADIUS, feature] = events.radii[row, feature]


@step
def announce_disappearance(state: State, events: EventBuffer, slot: int) -> None:
    describe(state, events, DISAPPEARANCE, slot)
    state.clusters[slot].active = False


@step
def announce_self_evolution(state: State, events: EventBuffer, slot: int) -> None:
    cluster = state.clusters[slot]
    row = add(events, state.header[0].seen, SELF_EVOLUTION, cluster.id, cluster.announced_weight)
    for feature in range(events.centers.shape[1]):
        events.centers[row, feature] = state.vectors[slot, ANNOUNCED_CENTER, feature]
        events.radii[row, feature] = state.vectors[slot, ANNOUNCED_RADIUS, feature]
    announce(state, events, SELF_EVOLUTION, slot)
