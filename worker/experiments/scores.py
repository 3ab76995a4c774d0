"""How well labels and events match the truth. -1 is an outlier, or noise among the true labels."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.experiments.scenarios import TrueEvent

WINDOW = 1000
MATCH_WITHIN = 2000


def _table(truth: Integers, labels: Integers) -> Integers:
    """Counts by class and cluster. Row 0 is noise, and column 0 the outliers."""
    classes, rows = np.unique(np.append(truth, -1), return_inverse=True)
    clusters, columns = np.unique(np.append(labels, -1), return_inverse=True)
    table = np.zeros((len(classes), len(clusters)), np.int64)
    np.add.at(table, (rows[:-1], columns[:-1]), 1)
    return table


def purity(truth: Integers, labels: Integers) -> float:
    """The share of records in their cluster's largest class. Only noise may be an outlier."""
    table = _table(truth, labels)
    return float((table[1:, 1:].max(axis=0, initial=0).sum() + table[0, 0]) / len(truth))


def f_measure(truth: Integers, labels: Integers) -> float:
    """Each class's F1 with its best cluster, weighted by the class's size."""
    table = _table(truth, labels)
    classes, clusters = table.sum(axis=1)[1:], table.sum(axis=0)[1:]
    best = (2 * table[1:, 1:] / np.add.outer(classes, clusters)).max(axis=1, initial=0)
    return float(np.average(best, weights=classes))


def adjusted_rand_index(truth: Integers, labels: Integers) -> float:
    """The outliers count as one more cluster."""
    table = _table(truth, labels).astype(float)
    counts = (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    both, in_class, in_cluster, pairs = (np.sum(count * (count - 1)) for count in counts)
    expected, most = in_class * in_cluster / pairs, (in_class + in_cluster) / 2
    return float((both - expected) / (most - expected)) if most > expected else 1.0


def centroid_silhouette(points: Floats, labels: Integers) -> float:
    """The silhouette by distances to centroids, in z-scores. Outliers and lone members score 0."""
    ids, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if np.count_nonzero(real := (ids >= 0) & (sizes > 1)) < 2:
        return 0.0
    points, clusters = points[real[clusters]], (np.cumsum(real) - 1)[clusters[real[clusters]]]
    points = points / np.maximum(np.abs(points).max(axis=0), 1e-300)  # squares must not overflow
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-12)
    is_own = clusters[:, None] == np.arange(real.sum())
    centroids = is_own.T @ points / sizes[real][:, None]
    squares = (
        (points**2).sum(axis=1)[:, None] - 2 * points @ centroids.T + (centroids**2).sum(axis=1)
    )
    distances = np.sqrt(squares.clip(0))
    own, other = distances[is_own], np.where(is_own, np.inf, distances).min(axis=1)
    return float(np.sum((other - own) / np.maximum(np.maximum(own, other), 1e-12)) / len(labels))


def windowed_ari(truth: Integers, labels: Integers) -> float:
    """The mean over whole windows, without the first and those of one class."""
    windows = [slice(at, at + WINDOW) for at in range(WINDOW, len(truth) - WINDOW + 1, WINDOW)]
    scores = [adjusted_rand_index(truth[at], labels[at]) for at in windows if np.ptp(truth[at])]
    return float(np.mean(scores)) if scores else np.nan


class Matches(NamedTuple):
    delays: list[int]  # of the true events that were reported
    false: int
    missed: int

    @property
    def precision(self) -> float:
        return len(self.delays) / max(len(self.delays) + self.false, 1)

    @property
    def recall(self) -> float:
        return len(self.delays) / max(len(self.delays) + self.missed, 1)

    @property
    def f1(self) -> float:
        return 2 * len(self.delays) / max(2 * len(self.delays) + self.false + self.missed, 1)


def match_events(truth: Iterable[TrueEvent], reported: Iterable[TrueEvent], kind: str) -> Matches:
    """Each true event takes the nearest report of its kind that is still free."""
    free = [event.record for event in reported if event.kind == kind]
    wanted, delays = [event.record for event in truth if event.kind == kind], []
    for record in wanted:
        delay = min((found - record for found in free), key=abs, default=None)
        if delay is not None and abs(delay) <= MATCH_WITHIN:
            free.remove(record + delay)
            delays.append(delay)
    return Matches(delays, len(free), len(wanted) - len(delays))


def pooled(matches: Iterable[Matches]) -> Matches:
    delays, false, missed = zip(*matches, strict=True)
    return Matches([delay for each in delays for delay in each], sum(false), sum(missed))
