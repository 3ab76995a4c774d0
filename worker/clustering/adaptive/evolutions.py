"""The five evolutions: each carries itself out on the clusters, and writes its event."""

from worker.clustering import events
from worker.clustering.adaptive import clusters, descriptions
from worker.clustering.adaptive.layout import (
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    RADIUS,
    State,
)
from worker.clustering.adaptive.numerics import assign
from worker.clustering.adaptive.workspace import Workspace
from worker.clustering.events import (
    APPEARANCE,
    DISAPPEARANCE,
    MERGE,
    NO_ID,
    SELF_EVOLUTION,
    SPLIT,
    EventBuffer,
)
from worker.jit import step


@step
def appear(state: State, work: Workspace, buffer: EventBuffer, slot: int) -> None:
    if not state.clusters[slot].live and clusters.has_room(state, work):
        _announce(state, work, buffer, APPEARANCE, slot)


@step
def disappear(state: State, buffer: EventBuffer, slot: int) -> None:
    _write(state, buffer, DISAPPEARANCE, slot)
    state.clusters[slot].live = False


@step
def merge(state: State, work: Workspace, buffer: EventBuffer, kept: int, lost: int) -> int:
    """Only a merge of two live clusters is an event. Returns the slot of the one that is left."""
    if _standing(state, lost) > _standing(state, kept):
        kept, lost = lost, kept
    both_live = state.clusters[lost].live
    if both_live:
        _write(state, buffer, MERGE, kept)
        _write(state, buffer, MERGE, lost)
    clusters.hand_over(state, lost, kept)
    state.clusters[lost].live = False
    if both_live:
        _announce(state, work, buffer, MERGE, kept)
    return kept


@step
def _standing(state: State, slot: int) -> tuple[bool, bool, float]:
    cluster = state.clusters[slot]
    return bool(cluster.live), bool(cluster.id != NO_ID), clusters.weight(state, slot)


@step
def split(state: State, work: Workspace, buffer: EventBuffer, parent: int, group: int) -> None:
    """A linked group leaves its cluster. The heavier part keeps the id."""
    _write(state, buffer, SPLIT, parent)
    child = clusters.add(state)
    move_group(state, work, group, child)
    if clusters.weight(state, child) > clusters.weight(state, parent):
        state.clusters[child].id = state.clusters[parent].id
        state.clusters[parent].id = NO_ID
        parent, child = child, parent
    _announce(state, work, buffer, SPLIT, parent)
    _announce(state, work, buffer, SPLIT, child)


@step
def move_group(state: State, work: Workspace, group: int, cluster: int) -> None:
    for slot in range(state.header[0].components):
        if work.notes[slot].group == group:
            state.components[slot].cluster = cluster


@step
def evolve_if_changed(state: State, work: Workspace, buffer: EventBuffer, slot: int) -> None:
    if not descriptions.has_changed(state, work, slot):
        return
    cluster = state.clusters[slot]
    cluster.returns += descriptions.is_returning(state, slot)
    descriptions.describe(state, work, slot)
    if descriptions.has_changed(state, work, slot):
        description = state.descriptions[slot]
        index = state.header[0].seen - 1
        row = events.add(buffer, index, SELF_EVOLUTION, cluster.id, cluster.announced_weight)
        assign(buffer.centers[row], description[ANNOUNCED_CENTER], description.shape[1])
        assign(buffer.radii[row], description[ANNOUNCED_RADIUS], description.shape[1])
        _announce(state, work, buffer, SELF_EVOLUTION, slot)


@step
def _announce(state: State, work: Workspace, buffer: EventBuffer, kind: int, slot: int) -> None:
    """Write one of an event's `after`, which makes it live."""
    header = state.header[0]
    cluster = state.clusters[slot]
    description = state.descriptions[slot]
    if cluster.id == NO_ID:
        cluster.id = header.next_id
        header.next_id += 1
    if kind in (MERGE, SPLIT):  # its history was another cluster's
        cluster.history = cluster.returns = 0
    cluster.live = True
    cluster.announced_weight = clusters.weight(state, slot)
    descriptions.describe(state, work, slot)
    assign(description[ANNOUNCED_CENTER], description[CENTER], description.shape[1])
    assign(description[ANNOUNCED_RADIUS], description[RADIUS], description.shape[1])
    _write(state, buffer, kind, slot)


@step
def _write(state: State, buffer: EventBuffer, kind: int, slot: int) -> None:
    """Write a cluster as it is now. The record that caused the event is already counted."""
    description = state.descriptions[slot]
    index = state.header[0].seen - 1
    row = events.add(buffer, index, kind, state.clusters[slot].id, clusters.weight(state, slot))
    assign(buffer.centers[row], description[CENTER], description.shape[1])
    assign(buffer.radii[row], description[RADIUS], description.shape[1])
