"""Matches the groups that `linking` has found with the clusters that users know."""

from worker.clustering.adaptive import (
    clusters,
    descriptions,
    evolutions,
    presence,
    tracking,
    tuning,
)
from worker.clustering.adaptive.layout import NONE, TINY, State
from worker.clustering.adaptive.tuning import BLOCK, FEWEST, SAMPLE
from worker.clustering.adaptive.workspace import Workspace
from worker.clustering.events import NO_ID, EventBuffer
from worker.jit import step


@step
def match(state: State, work: Workspace, buffer: EventBuffer) -> bool:
    """Announce every difference. Returns whether clusters merged, whose components may now fuse."""
    header = state.header[0]
    known = header.clusters
    _find_homes(state, work)
    merged = False
    for group in range(header.components):
        if work.notes[group].group != group or not state.components[group].awake:
            continue
        owner = NONE
        for cluster in range(known):
            if work.notes[cluster].home == group:
                if owner == NONE:
                    owner = cluster
                else:
                    owner = evolutions.merge(state, work, buffer, owner, cluster)
                    merged = True
        if owner == NONE:
            _leave(state, work, buffer, group)
        else:
            evolutions.move_group(state, work, group, owner)
    whole = TINY
    for component in state.components[: header.components]:
        whole += component.weight / header.unit
    for cluster in range(header.clusters - 1, -1, -1):
        state.clusters[cluster].share = clusters.weight(state, cluster) / whole
        _review(state, work, buffer, cluster)
    return merged


@step
def _find_homes(state: State, work: Workspace) -> None:
    """A cluster's home is the group that has most of its weight."""
    header = state.header[0]
    notes = work.notes
    for note in notes[: header.clusters]:
        note.home = NONE
        note.weight = -1.0
    for slot in range(header.components):
        cluster = state.components[slot].cluster
        group = notes[slot].group
        part = 0.0
        for other in range(header.components):
            if state.components[other].cluster == cluster and notes[other].group == group:
                part += state.components[other].weight
        if state.components[slot].awake and part > notes[cluster].weight:
            notes[cluster].home = group
            notes[cluster].weight = part


@step
def _leave(state: State, work: Workspace, buffer: EventBuffer, group: int) -> None:
    """A group that is no cluster's home becomes a cluster, if both it and the rest get records.

    If only one does, the cluster has merely moved on.
    """
    peak = state.components[group]
    parent = peak.cluster
    if not state.clusters[parent].live:
        evolutions.move_group(state, work, group, clusters.add(state))
    elif not (_was_hit(state, work, group) and _was_hit(state, work, work.notes[parent].home)):
        if presence.is_fed(state, group):
            state.header[0].link_at = state.header[0].time + BLOCK
    elif peak.taken >= 2 * FEWEST and clusters.has_room(state, work):
        if peak.arrived and peak.taken < 2 * SAMPLE:
            evolutions.move_group(state, work, group, clusters.add(state))
        else:
            evolutions.split(state, work, buffer, parent, group)


@step
def _was_hit(state: State, work: Workspace, group: int) -> bool:
    header = state.header[0]
    for slot in range(header.components):
        if work.notes[slot].group == group and state.components[slot].present_at == header.time:
            return True
    return False


@step
def _review(state: State, work: Workspace, buffer: EventBuffer, slot: int) -> None:
    """Announce what has become of one cluster, and remove it if nothing is left of it."""
    members = 0
    for component in state.components[: state.header[0].components]:
        members += component.cluster == slot
    if members > 1:
        tracking.share_velocity(state, work, slot)
    is_live = state.clusters[slot].live
    if descriptions.describe(state, work, slot):
        if is_live:
            evolutions.evolve_if_changed(state, work, buffer, slot)
        else:
            evolutions.appear(state, work, buffer, slot)
    elif is_live:
        other = _ran_into(state, slot)
        if other == NONE:
            evolutions.disappear(state, buffer, slot)
        else:
            evolutions.merge(state, work, buffer, other, slot)
    if not members:
        clusters.remove(state, slot)


@step
def _ran_into(state: State, slot: int) -> int:
    """The live cluster that a silent one had just met when its records stopped, or NONE."""
    header = state.header[0]
    for component in state.components[: header.components]:
        is_recent = component.met_at > component.present_at - tuning.RECENT / 2
        if component.cluster == slot and component.met != NO_ID and is_recent:
            for other in range(header.clusters):
                cluster = state.clusters[other]
                if cluster.id == component.met and cluster.live and other != slot:
                    return other
    return NONE
