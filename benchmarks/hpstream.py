"""HPStream (Aggarwal, Han, Wang and Yu, VLDB 2004), the E-Stream paper's baseline.

It follows a second-hand outline, not the original paper. Where that is silent:
- Features are scaled by their standard deviation in the initial sample.
- The initial sample is labelled offline, by its k-means.
- A record that starts a cluster is an outlier, since it is labelled before it is learnt.
- The limiting radius includes the record on trial, or a cluster of one could never grow.
- Clusters keep every feature unless told otherwise, as these benchmarks have no irrelevant one.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from worker.clustering.arrays import Floats, Integers

INITIAL = 100  # records for the first k-means


class _Clusters(NamedTuple):
    """One slot for each cluster. A weight of 0 marks a free slot."""

    ids: Integers
    updated: Integers
    weights: Floats
    centers: Floats
    variances: Floats


def hpstream(
    points: Floats,
    num_cluster: int = 5,
    *,
    projected: int | None = None,
    stream_speed: float = 100.0,
    decay_rate: float = 0.1,
    radius_factor: float = 3.0,
) -> Integers:
    """Each record's cluster, or -1. The defaults are the E-Stream paper's Table 1.

    `projected` is HPStream's l: how many features a cluster keeps, on average.
    """
    scale = points[:INITIAL].std(axis=0)
    points = points / np.where(scale > 0, scale, 1)
    labels = np.full(len(points), -1)
    labels[:INITIAL] = _k_means(points[:INITIAL], num_cluster)
    clusters = _summarise(points[:INITIAL], labels[:INITIAL], num_cluster)
    projected = projected or points.shape[1]
    _stream(clusters, points, labels, projected, 2 ** (-decay_rate / stream_speed), radius_factor)
    return labels


def _k_means(points: Floats, k: int) -> Integers:
    """The best of several starts, so that a bad one does not handicap the baseline."""
    rng = np.random.default_rng(0)
    fits = [_lloyd(points, _far_apart(points, k, rng)) for _ in range(5)]
    return min(fits, key=lambda squares: squares.min(axis=1).sum()).argmin(axis=1)


def _far_apart(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """The starting centers of k-means++."""
    centers = rng.choice(points, 1)
    while len(centers) < k and (gaps := _squares(points, centers).min(axis=1)).any():
        centers = np.vstack([centers, rng.choice(points, p=gaps / gaps.sum())])
    return centers


def _lloyd(points: Floats, centers: Floats) -> Floats:
    """The squared distances to the centers, once they have settled."""
    while True:
        squares = _squares(points, centers)
        nearest = squares.argmin(axis=1)
        moved = np.array([points[nearest == slot].mean(axis=0) for slot in np.unique(nearest)])
        if np.array_equal(moved, centers):
            return squares
        centers = moved


def _squares(points: Floats, centers: Floats) -> Floats:
    return np.square(points[:, None] - centers).sum(axis=2)


def _summarise(points: Floats, labels: Integers, k: int) -> _Clusters:
    shape = k, points.shape[1]
    clusters = _Clusters(np.arange(k), np.full(k, -1), np.zeros(k), *np.zeros((2, *shape)))
    for record, (point, slot) in enumerate(zip(points, labels, strict=True)):
        _absorb(clusters, slot, point, record)
    return clusters


@njit
def _stream(
    clusters: _Clusters,
    points: Floats,
    labels: Integers,
    projected: int,
    fade: float,
    radius_factor: float,
) -> None:
    spreads, next_id = np.empty_like(clusters.variances), len(clusters.ids)
    for record in range(INITIAL, len(points)):
        point = points[record]
        live = _fade_and_try(clusters, point, fade, spreads)
        widest = _widest_kept(spreads, live * min(projected, len(point)))
        slot, distance, radius = _nearest(clusters, point, spreads, widest)
        if distance <= radius_factor * radius:
            labels[record] = clusters.ids[slot]
        else:
            slot = clusters.updated.argmin()  # a free slot, or else the stalest cluster
            clusters.ids[slot], clusters.weights[slot] = next_id, 0
            next_id += 1
        _absorb(clusters, slot, point, record)


@njit(inline="always")
def _fade_and_try(clusters: _Clusters, point: Floats, fade: float, spreads: Floats) -> int:
    """Fill in the variances that the point would give each cluster, and count the clusters."""
    live = 0
    for slot in range(len(spreads)):
        clusters.weights[slot] *= fade
        share = 1 / (clusters.weights[slot] + 1)
        if clusters.weights[slot] == 0:
            spreads[slot] = np.inf
            continue
        live += 1
        for feature in range(len(point)):
            gap = point[feature] - clusters.centers[slot, feature]
            spreads[slot, feature] = _widened(clusters.variances[slot, feature], gap, share)
    return live


@njit(inline="always")
def _widest_kept(spreads: Floats, pairs: int) -> float:
    """The greatest spread among the tightest pairs of cluster and feature."""
    if pairs == spreads.size:
        return np.inf
    return np.partition(spreads.ravel(), pairs - 1)[pairs - 1]


@njit(inline="always")
def _nearest(
    clusters: _Clusters, point: Floats, spreads: Floats, widest: float
) -> tuple[int, float, float]:
    """Its slot, distance and radius over its kept features. Drops the clusters that keep none."""
    best, least, radius = -1, np.inf, 0.0
    for slot in range(len(spreads)):
        kept, distance, variance = 0, 0.0, 0.0
        for feature in range(len(point)):
            if spreads[slot, feature] <= widest:
                kept += 1
                distance += abs(point[feature] - clusters.centers[slot, feature])
                variance += spreads[slot, feature]
        if kept == 0:
            clusters.weights[slot], clusters.updated[slot] = 0, -1
        elif distance / kept < least:
            best, least, radius = slot, distance / kept, np.sqrt(variance / kept)
    return best, least, radius


@njit(inline="always")
def _absorb(clusters: _Clusters, slot: int, point: Floats, record: int) -> None:
    clusters.weights[slot] += 1
    clusters.updated[slot] = record
    share = 1 / clusters.weights[slot]
    for feature in range(len(point)):
        gap = point[feature] - clusters.centers[slot, feature]
        clusters.centers[slot, feature] += share * gap
        clusters.variances[slot, feature] = _widened(clusters.variances[slot, feature], gap, share)


@njit(inline="always")
def _widened(variance: float, gap: float, share: float) -> float:
    """The variance once a point, `gap` from the center, has `share` of the weight."""
    return (1 - share) * (variance + share * gap**2)
