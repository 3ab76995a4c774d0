"""Picks real rows from each cluster, class by class, with the share chosen by trial.

The rows of one class in one cluster are a cell. Cells take turns in proportion to their size, so
the commission for a smaller share is the start of the one for a larger.
"""

import numpy as np
from numpy.typing import NDArray

from worker.clustering.arrays import Floats, Integers
from worker.commission.election import Ballot, Standing, elect
from worker.commission.training import Neighbourhood, Training, rank_within, trial_folds

SHARES = np.array([0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5])


def select(training: Training, clusters: Integers) -> Integers:
    """The chosen rows. `clusters` are numbered from 0."""
    near = training.neighbourhood
    errors = np.zeros(len(SHARES))
    for held_out in trial_folds(near.classes):
        errors += _hold_election(near, clusters[near.rows], held_out)[2]
    return select_each_share(training, clusters)[errors.argmin()]


def select_each_share(training: Training, clusters: Integers) -> list[Integers]:
    near = training.neighbourhood
    members, sizes, _ = _hold_election(near, clusters[near.rows], np.zeros(len(near.rows), bool))
    return [np.sort(near.rows[members[:size]]) for size in sizes]


def _hold_election(
    near: Neighbourhood, clusters: Integers, held_out: NDArray[np.bool_]
) -> tuple[Integers, Integers, Floats]:
    """The members in order, and for each share their number and their held-out errors."""
    voters = np.flatnonzero(~held_out)
    pairs = clusters[voters] * (near.classes.max() + 1) + near.classes[voters]
    cells = np.unique(pairs, return_inverse=True)[1]
    turns, shares = _turns(cells, clusters[voters], near.classes[voters], near.repeats[voters])
    candidates = voters[np.argsort(cells, kind="stable")]
    ballot = Ballot(turns, candidates, np.cumsum([0, *np.bincount(cells)]), held_out)
    horizon = near.distances.max(axis=1, initial=0).astype(float)
    # A member also stands for its own repeats.
    standing = Standing(horizon, horizon.copy(), near.repeats - 1)
    members, errors = np.empty(len(turns), np.int64), np.zeros(len(turns) + 1)
    elect(near, ballot, standing, members, errors)
    sizes = np.searchsorted(shares, SHARES, "right")
    return members, sizes, errors[sizes]


def _turns(
    cells: Integers, clusters: Integers, classes: Integers, repeats: Floats
) -> tuple[Integers, Floats]:
    """Whose turn each seat is, and the least share that includes it."""
    cell_sizes, seat = np.bincount(cells, repeats)[cells], rank_within(cells)
    shares = (seat + 0.5) / cell_sizes
    largest_first = np.lexsort((seat, -cell_sizes))
    # Each class gets a member first, unless that would be more than half of a cluster.
    shares[largest_first[np.unique(classes[largest_first], return_index=True)[1]]] = 0
    order = np.argsort(shares, kind="stable")
    order = order[shares[order] <= SHARES[-1]]
    most = np.bincount(clusters, repeats) * SHARES[-1]
    order = order[rank_within(clusters[order]) + 1 <= most[clusters[order]]]
    return cells[order], shares[order]
