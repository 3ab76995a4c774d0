"""River's stream clusterers. Unlike E-Stream, they get z-scored features, and some the true k.

DenStream is left out: at about 15 ms a record, it would take hours.
"""

from collections.abc import Callable

import numpy as np
from river import base, cluster

from worker.clustering.arrays import Floats, Integers

PEERS: dict[str, Callable[[int], base.Clusterer]] = {
    "river DBSTREAM": lambda _: cluster.DBSTREAM(),
    "river CluStream, true k": lambda k: cluster.CluStream(n_macro_clusters=k, seed=0),
    "river KMeans, true k": lambda k: cluster.KMeans(n_clusters=k, halflife=0.1, seed=0),
}


def label(peer: str, points: Floats, k: int) -> Integers:
    """Label each record, and then learn it."""
    model, labels = PEERS[peer](k), []
    for point in _z_scores(points).tolist():
        features = dict(enumerate(point))
        labels.append(model.predict_one(features))
        model.learn_one(features)
    return np.array(labels)


def _z_scores(points: Floats) -> Floats:
    scale = points.std(axis=0)
    return (points - points.mean(axis=0)) / np.where(scale > 0, scale, 1)
