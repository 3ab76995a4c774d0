"""Evidence on whether the density dips between two neighbouring components.

An edge counts the records of both in a few bins, from one's mean to the other's. Their Gaussians
would not do instead: two halves of a uniform cluster seem to have a valley between them.
"""

import math

from worker.clustering.adaptive import gaussian
from worker.clustering.adaptive.layout import BINS, FLOOR, MEAN, NONE, State
from worker.clustering.adaptive.numerics import clear, log
from worker.clustering.adaptive.workspace import DIRECTION, POSITIONS, Workspace
from worker.jit import hot_step, step

UNKNOWN = 10.0  # the error of a dip for which nothing has been counted
_GOLDEN = (math.sqrt(5.0) - 1.0) / 2  # its multiples spread evenly between whole numbers


@step
def find(state: State, one: int, other: int) -> int:
    for at in range(state.header[0].edges):
        ends = state.edges[at].ends
        if (ends[0] == one and ends[1] == other) or (ends[0] == other and ends[1] == one):
            return at
    return NONE


@step
def add(state: State, one: int, other: int) -> int:
    """Returns the new edge, or NONE if there is no room."""
    header = state.header[0]
    if header.edges == len(state.edges):
        return NONE
    edge = state.edges[header.edges]
    edge.ends[0] = one
    edge.ends[1] = other
    for side in range(2):
        edge.counts[side] = 0.0
        clear(edge.shares[side], BINS)
    header.edges += 1
    return int(header.edges - 1)


@hot_step
def remove(state: State, at: int) -> None:
    state.header[0].edges -= 1
    state.edges[at] = state.edges[state.header[0].edges]


@step
def forget(state: State, slot: int) -> None:
    """Remove a component's edges."""
    for at in range(state.header[0].edges - 1, -1, -1):
        if state.edges[at].ends[0] == slot or state.edges[at].ends[1] == slot:
            remove(state, at)


@step
def renumber(state: State, old: int, new: int) -> None:
    for edge in state.edges[: state.header[0].edges]:
        for side in range(2):
            if edge.ends[side] == old:
                edge.ends[side] = new


@hot_step
def count_records(state: State, work: Workspace, at: int, slot: int, count: int) -> None:
    """Add a component's gathered records to an edge, if that is one of its own."""
    for side in range(2):
        if state.edges[at].ends[side] == slot:
            _count(state, work, at, side, count)


@step
def _count(state: State, work: Workspace, at: int, side: int, count: int) -> None:
    edge = state.edges[at]
    component = state.components[edge.ends[side]]
    gap, _ = gaussian.compare(state, work, edge.ends[0], edge.ends[1], 0.5)
    direction = work.vectors[DIRECTION]
    floor = 0.0
    for feature in range(len(direction)):
        direction[feature] *= (BINS - 1) / gap
        floor += state.features[FLOOR, feature] * direction[feature] ** 2
    positions = work.lines[POSITIONS]
    gaussian.project(work.gathered, count, state.vectors[edge.ends[0], MEAN], direction, positions)
    # Counts last only as long as the component's course and shape do.
    memory = max(min(component.tracked, component.count), 2.0 * count)
    edge.counts[side] = min(edge.counts[side] + count, memory)
    share = 1.0 / edge.counts[side]
    for place in range(BINS):
        edge.shares[side, place] *= 1.0 - count * share
    # Jitter as wide as the floors, or each step of a coarse feature would be a valley.
    width = math.sqrt(12.0 * floor)
    for record in range(count):
        draw = (component.taken + record) * _GOLDEN
        position = positions[record] + width * (draw - math.floor(draw) - 0.5)
        if -0.5 < position < BINS - 0.5:
            edge.shares[side, int(position + 0.5)] += share


@step
def dip(state: State, at: int) -> tuple[float, float]:
    """How far the density falls below the lower end, in nats, and the standard error of that."""
    if at == NONE or min(state.edges[at].counts[0], state.edges[at].counts[1]) == 0.0:
        return 0.0, UNKNOWN
    end = low = math.inf
    end_scatter = low_scatter = 0.0
    for place in range(BINS):
        density, variance = _density(state, at, place)
        if 0 < place < BINS - 1:
            low_scatter = variance / density if density < low else low_scatter
            low = min(low, density)
        else:
            end_scatter = variance / density if density < end else end_scatter
            end = min(end, density)
    # By square roots, whose errors hold for a few records too.
    error = math.sqrt((end_scatter + low_scatter) / math.sqrt(end * low))
    return max(log(end / low), 0.0), error


@hot_step
def _density(state: State, at: int, place: int) -> tuple[float, float]:
    """The stream's share in a bin, and its variance. Each bin starts with half a record."""
    edge = state.edges[at]
    density = variance = 0.0
    for side in range(2):
        each = 1.0 / (state.components[edge.ends[side]].gap * edge.counts[side])
        records = edge.shares[side, place] * edge.counts[side] + 0.25
        density += each * records
        variance += each * each * records
    return density, variance
