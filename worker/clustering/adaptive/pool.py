"""The latest outliers, from which new components are founded."""

from worker.clustering.adaptive import tuning
from worker.clustering.adaptive.layout import LARGEST_VALUE, NONE, State
from worker.clustering.adaptive.numerics import assign
from worker.clustering.adaptive.tuning import BLOCK, SAMPLE
from worker.clustering.adaptive.workspace import AGES, Workspace
from worker.clustering.arrays import Floats, Integers
from worker.jit import step


@step
def add_outliers(state: State, work: Workspace) -> int:
    """Add those of the block, and drop the oldest. Returns how many were added."""
    header = state.header[0]
    count = 0
    for at in range(BLOCK):
        arrival = state.arrivals[at]
        if arrival.owner == NONE and _is_recent(state, arrival.age) and _is_tame(state.block[at]):
            work.picks[count] = at
            count += 1
    dropped = max(header.pooled + count - SAMPLE, 0)
    while dropped < header.pooled and not _is_recent(state, state.stamps[dropped].age):
        dropped += 1
    for at in range(dropped, header.pooled if dropped else 0):
        _move(state, at, at - dropped)
    header.pooled -= dropped
    for at in work.picks[:count]:
        assign(state.pool[header.pooled], state.block[at], state.block.shape[1])
        state.stamps[header.pooled].time = header.time - BLOCK + at
        state.stamps[header.pooled].age = state.arrivals[at].age
        header.pooled += 1
    return count


@step
def _is_recent(state: State, age: float) -> bool:
    return bool(state.header[0].age - age < tuning.LINGER)


@step
def _is_tame(point: Floats) -> bool:
    wild = False
    for value in point:
        wild |= abs(value) >= LARGEST_VALUE
    return not wild


@step
def _move(state: State, source: int, target: int) -> None:
    assign(state.pool[target], state.pool[source], state.pool.shape[1])
    state.stamps[target] = state.stamps[source]


@step
def gather(state: State, work: Workspace) -> int:
    """All of them, oldest first. Returns how many."""
    header = state.header[0]
    for at in range(header.pooled):
        work.lines[AGES, at] = header.time - state.stamps[at].time
    for feature in range(state.pool.shape[1]):
        for at in range(header.pooled):
            work.gathered[feature, at] = state.pool[at, feature]
    return int(header.pooled)


@step
def remove(state: State, places: Integers) -> None:
    """`places` are in order."""
    header = state.header[0]
    removed = 0
    for at in range(header.pooled):
        if removed < len(places) and places[removed] == at:
            removed += 1
        else:
            _move(state, at, at - removed)
    header.pooled -= removed
