"""The compiled loop of the selector: each seat goes to the row that most widens the margins.

A row's margin compares its nearest member of its own class with its nearest of another. Only a
row's listed neighbours count; any other member is taken to lie at the last of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.clustering.arrays import Floats, Integers
from worker.commission.training import Neighbourhood
from worker.jit import hot_step, kernel, step

STEEPNESS = 4.0


class Ballot(NamedTuple):
    turns: Integers  # the cell that fills each seat
    candidates: Integers  # those of cell c are at bounds[c] : bounds[c + 1]
    bounds: Integers
    held_out: NDArray[np.bool_]  # such points neither stand nor vote; their errors are counted


class Standing(NamedTuple):
    to_own: Floats  # the distance to the nearest member of the point's own class
    to_other: Floats
    gains: Floats  # by how much the point, as a member, would lower the loss of the others


@kernel
def elect(
    near: Neighbourhood, ballot: Ballot, standing: Standing, members: Integers, errors: Floats
) -> None:
    """`errors[n]` becomes the change in held-out errors once there are n members."""
    for point in ballot.candidates:
        _vote(near, standing, point, 1.0)
    for seat, cell in enumerate(ballot.turns):
        members[seat] = _best_candidate(ballot, standing, cell)
        errors[seat + 1] = errors[seat] + _take_seat(near, ballot, standing, members[seat])


@step
def _best_candidate(ballot: Ballot, standing: Standing, cell: int) -> int:
    best, most = -1, -np.inf
    for candidate in ballot.candidates[ballot.bounds[cell] : ballot.bounds[cell + 1]]:
        if standing.gains[candidate] > most:
            best, most = candidate, standing.gains[candidate]
    return best


@step
def _take_seat(near: Neighbourhood, ballot: Ballot, standing: Standing, member: int) -> float:
    standing.gains[member] = -np.inf
    new_errors = 0.0
    for link in range(near.bounds[member], near.bounds[member + 1]):
        point, distance = int(np.int64(near.seen_by[link])), near.seen_at[link]
        same_class = near.classes[point] == near.classes[member]
        nearest = standing.to_own if same_class else standing.to_other
        if distance >= nearest[point]:
            continue
        if ballot.held_out[point]:
            new_errors -= _errors(near, standing, point)
            nearest[point] = distance
            new_errors += _errors(near, standing, point)
        else:
            _vote(near, standing, point, -1.0)
            nearest[point] = distance
            _vote(near, standing, point, 1.0)
    return new_errors


@hot_step
def _errors(near: Neighbourhood, standing: Standing, point: int) -> float:
    return 0.0 if standing.to_own[point] < standing.to_other[point] else near.repeats[point]


@step
def _vote(near: Neighbourhood, standing: Standing, point: int, sign: float) -> None:
    """Credit each neighbour with what it would do for this point, or withdraw that credit."""
    to_own, to_other = standing.to_own[point], standing.to_other[point]
    loss, weight = _loss(to_own, to_other), sign * near.repeats[point]
    for rank in range(near.neighbours.shape[1]):
        neighbour, distance = near.neighbours[point, rank], near.distances[point, rank]
        if distance >= max(to_own, to_other):
            break
        if near.classes[neighbour] == near.classes[point]:
            standing.gains[neighbour] += weight * (loss - _loss(min(to_own, distance), to_other))
        else:
            standing.gains[neighbour] += weight * (loss - _loss(to_own, min(to_other, distance)))


@hot_step
def _loss(to_own: float, to_other: float) -> float:
    """A smooth step from -1, safely right, to 1, surely wrong."""
    gap = STEEPNESS * (to_own - to_other)
    return gap / (to_own + to_other + abs(gap)) if gap else 0.0
