"""The rows that methods learn from, and what several methods derive from them alike."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from worker.clustering.arrays import Floats, Integers
from worker.commission.members import Commission

SAMPLE_ROWS = 2000  # Spectral and the silhouette take memory by the square of this
NEIGHBOURS = 64


class Neighbourhood(NamedTuple):
    """The distinct points, and which lie near which. Distances are squared."""

    rows: Integers  # for each point, a row that has its commonest class
    classes: Integers
    repeats: Floats  # how many rows have that point and that class
    neighbours: NDArray[np.int32]  # (point, rank)
    distances: NDArray[np.float32]
    # The same links backwards: those of point p are at bounds[p] : bounds[p + 1].
    bounds: Integers
    seen_by: NDArray[np.int32]
    seen_at: NDArray[np.float32]


class Training:
    def __init__(self, rows: Floats, labels: NDArray[Any], seed: int, scaled: bool = True) -> None:
        self.rows, self.labels, self.seed = rows, labels, seed
        self.names, self.classes = np.unique(labels, return_inverse=True)
        scaler = StandardScaler().fit(rows)
        self.center: Floats = scaler.mean_
        self.scale: Floats = scaler.scale_ if scaled else np.ones(rows.shape[1])
        self.points = (rows - self.center) / self.scale

    def commission_of(self, chosen: Integers) -> Commission:
        no_directions = np.empty((len(self.center), 0))
        return Commission(
            self.rows[chosen], self.labels[chosen], self.center, self.scale, no_directions
        )

    @cached_property
    def sample(self) -> Integers:
        """The rows to cluster: all, or a random choice of them."""
        return np.sort(np.random.default_rng(self.seed).permutation(len(self.rows))[:SAMPLE_ROWS])

    @cached_property
    def sample_distances(self) -> Floats:
        return np.asarray(euclidean_distances(self.points[self.sample]))

    @cached_property
    def nearest_sampled(self) -> Integers:
        """For each row, a position in the sample."""
        search = neighbour_search(self.points[self.sample], 1)
        nearest: Integers = search.kneighbors(self.points, return_distance=False)[:, 0]
        nearest[self.sample] = np.arange(len(self.sample))
        return nearest

    @cached_property
    def point_numbers(self) -> Integers:
        """Equal for rows that repeat one another."""
        numbers: dict[bytes, int] = {}
        keys = ((row + 0.0).tobytes() for row in self.points)  # -0.0 + 0.0 is 0.0
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        rows, repeats = self._commonest_at_each_point()
        count = min(NEIGHBOURS, len(rows) - 1)
        found = np.empty((1, 0)), np.empty((1, 0))
        if count:
            found = neighbour_search(self.points[rows], count).kneighbors()
        distances = np.square(found[0] / (found[0].max(initial=0) or 1), dtype=np.float32)
        neighbours = found[1].astype(np.int32)
        links = distances.ravel(), neighbours.ravel(), np.arange(len(rows) + 1) * count
        back = csr_array(links, shape=(len(rows), len(rows))).tocsc()
        backwards = back.indptr.astype(np.int64), back.indices.astype(np.int32), back.data
        return Neighbourhood(rows, self.classes[rows], repeats, neighbours, distances, *backwards)

    def _commonest_at_each_point(self) -> tuple[Integers, Floats]:
        pairs = self.point_numbers * len(self.names) + self.classes
        _, rows, repeats = np.unique(pairs, return_index=True, return_counts=True)
        order = np.lexsort((rows, -repeats, self.point_numbers[rows]))
        firsts = order[np.unique(self.point_numbers[rows[order]], return_index=True)[1]]
        return rows[firsts], repeats[firsts].astype(float)


def neighbour_search(points: Floats, count: int) -> NearestNeighbors:
    algorithm = "kd_tree" if points.shape[1] <= 6 else "brute"  # a tree is slower beyond that
    return NearestNeighbors(n_neighbors=count, algorithm=algorithm).fit(points)


def rank_within(groups: Integers) -> Integers:
    """How many earlier items have the same group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def trial_folds(classes: Integers, folds: int = 5, enough: int = 2000) -> list[NDArray[np.bool_]]:
    """Rows to hold out in turn, as blocks within each class, until enough have been."""
    sizes = np.bincount(classes)[classes]
    fold = np.where(sizes > 1, rank_within(classes) * folds // sizes, -1)
    needed = min(folds, -(-enough * folds // len(classes)))
    return [held for number in range(folds) if (held := fold == number).any()][:needed]
