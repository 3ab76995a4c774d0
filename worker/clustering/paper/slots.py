"""Takes, copies and frees the slots of clusters."""

from worker.clustering.events import NO_ID
from worker.clustering.paper.state import State
from worker.jit import step


@step
def take(state: State) -> int:
    """The next slot, cleared of whatever was there."""
    slot = state.header[0].count
    state.header[0].count += 1
    cluster = state.clusters[slot]
    cluster.id = cluster.split_from = NO_ID
    cluster.weight = cluster.size = cluster.announced_weight = 0.0
    cluster.active = cluster.split_due = cluster.merge_due = False
    for table in (state.vectors, state.bins):
        for row in range(table.shape[1]):
            for column in range(table.shape[2]):
                table[slot, row, column] = 0.0
    return int(slot)


@step
def copy(state: State, source: int, target: int) -> None:
    state.clusters[target] = state.clusters[source]
    for table in (state.vectors, state.bins):
        for row in range(table.shape[1]):
            for column in range(table.shape[2]):
                table[target, row, column] = table[source, row, column]


@step
def remove(state: State, slot: int) -> None:
    """Later clusters move up one slot, so that their order, which breaks ties, stays."""
    state.header[0].count -= 1
    for target in range(slot, state.header[0].count):
        copy(state, target + 1, target)
