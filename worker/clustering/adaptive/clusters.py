"""The table of clusters. A cluster is the components that name its slot."""

from worker.clustering.adaptive.layout import State
from worker.clustering.adaptive.numerics import assign, clear
from worker.clustering.adaptive.workspace import Workspace
from worker.clustering.events import NO_ID
from worker.jit import step


@step
def add(state: State) -> int:
    header = state.header[0]
    slot = header.clusters
    header.clusters += 1
    cluster = state.clusters[slot]
    cluster.id = NO_ID
    cluster.live = cluster.described_at = cluster.returns = 0
    cluster.announced_weight = cluster.share = cluster.history = 0.0
    for row in state.descriptions[slot]:
        clear(row, len(row))
    return int(slot)


@step
def remove(state: State, slot: int) -> None:
    """The last cluster takes its slot."""
    header = state.header[0]
    header.clusters -= 1
    last = header.clusters
    state.clusters[slot] = state.clusters[last]
    for row in range(state.descriptions.shape[1]):
        source = state.descriptions[last, row]
        assign(state.descriptions[slot, row], source, len(source))
    hand_over(state, last, slot)
    if header.previous == last:
        header.previous = slot if slot < last else 0


@step
def hand_over(state: State, source: int, target: int) -> None:
    for component in state.components[: state.header[0].components]:
        if component.cluster == source:
            component.cluster = target


@step
def weight(state: State, slot: int) -> float:
    """The faded number of its records."""
    result = 0.0
    for component in state.components[: state.header[0].components]:
        if component.cluster == slot:
            result += component.weight
    return float(result / state.header[0].unit)


@step
def has_room(state: State, work: Workspace) -> bool:
    """For one more live cluster. If there is none, that is noted for the advice."""
    header = state.header[0]
    live = 0
    for cluster in state.clusters[: header.clusters]:
        live += cluster.live
    if live >= work.maximum_cluster:
        header.crowded_at = header.seen
    return live < work.maximum_cluster
