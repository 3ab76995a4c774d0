"""The few axes on which a report shows a stream of any width."""

import numpy as np

from worker.clustering.arrays import Floats
from worker.clustering.results import Cluster
from worker.experiments.replay.source import Part

MOST_FEATURES = 16
_BATCHES, _ROWS_EACH = 8, 100
_LARGEST = 1e100


class View:
    """Two principal components of the z-scores, and the features that weigh most in them."""

    def __init__(self, part: Part) -> None:
        sample = np.vstack(
            [
                rows.points[:: len(rows) // _ROWS_EACH + 1].copy()
                for rows in part.rows.sample(_BATCHES)
            ]
        ).clip(-_LARGEST, _LARGEST)
        sample = sample.clip(*np.quantile(sample, [0.01, 0.99], axis=0))
        self.mean: Floats = sample.mean(axis=0)
        self.spread: Floats = np.where(np.ptp(sample, axis=0) > 0, sample.std(axis=0), 0)
        self.spread[self.spread == 0] = 1
        count = len(part.features)
        self._weights = np.zeros((count, 2 if count > 2 else 0))
        if count > 2:
            axes = np.linalg.svd((sample - self.mean) / self.spread, full_matrices=False)[2][:2]
            self._weights[:, : len(axes)] = axes.T
        heaviest = np.argsort(-np.square(self._weights).sum(axis=1), kind="stable")
        self._shown = np.sort(heaviest[:MOST_FEATURES])
        self._weights /= self.spread[:, None]
        components = ["component 1", "component 2"][: self._weights.shape[1]]
        self.names = components + [part.features[at] for at in self._shown]
        self.has_components = bool(components)

    def place(self, points: Floats) -> Floats:
        points = points.clip(-_LARGEST, _LARGEST)
        return np.hstack([(points - self.mean) @ self._weights, points[:, self._shown]])

    def outline(self, cluster: Cluster) -> tuple[Floats, Floats, float]:
        """Its center and radii on these axes, and the correlation between the two components."""
        radius = cluster.radius.clip(0, _LARGEST)
        stretched = self._weights * radius[:, None]
        covariance = stretched.T @ stretched
        radii = np.sqrt(covariance.diagonal())
        tilt = covariance[0, 1] / radii.prod() if self.has_components and radii.prod() else 0.0
        return (
            self.place(cluster.center[None])[0],
            np.append(radii, radius[self._shown]),
            float(tilt),
        )
