"""Other stream clusterers. They get z-scores, and the true k or a radius fitted to the truth.

Each labels a record before it learns it. River is imported late, so that the rest runs without it.
Its DenStream is left out: at about 15 ms a record, it would take hours.
"""

from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits

from benchmarks.quality.runs import Run, Truth
from benchmarks.streams import z_scores
from worker.clustering.arrays import Floats, Integers

_BATCH = 100  # small, as its labels lag by one batch
_RADII = (0.125, 0.25, 0.5, 0.75, 1.0)  # times the root of the number of features


def minibatch(points: Floats, truth: Truth) -> Run:
    size = max(_BATCH, truth.k)
    first, *others = np.split(z_scores(points), range(size, len(points), size))
    labels = [np.full(len(first), -1)]
    with threadpool_limits(1):
        model = MiniBatchKMeans(truth.k, batch_size=size, random_state=0).partial_fit(first)
        for batch in others:
            labels.append(model.predict(batch))
            model.partial_fit(batch)
    return Run(np.concatenate(labels))


def kmeans(points: Floats, truth: Truth) -> Run:
    from river.cluster import KMeans

    return Run(_labels(KMeans(n_clusters=truth.k, halflife=0.1, seed=0), z_scores(points)))


def clustream(points: Floats, truth: Truth) -> Run:
    from river.cluster import CluStream

    return Run(_labels(CluStream(n_macro_clusters=truth.k, seed=0), z_scores(points)))


def dbstream(points: Floats, truth: Truth) -> Run:
    """With the radius that scores best on this very stream."""
    from river.cluster import DBSTREAM

    known, rest = np.split(z_scores(points), [len(truth.labels)])
    models = [DBSTREAM(radius * points.shape[1] ** 0.5) for radius in _RADII]
    labels = [_labels(model, known) for model in models]
    best = np.argmax([truth.score(truth.labels, each) for each in labels])
    return Run(np.concatenate([labels[best], _labels(models[best], rest)]))


def _labels(model: Any, points: Floats) -> Integers:
    labels = []
    for point in points.tolist():
        features = dict(enumerate(point))
        labels.append(model.predict_one(features))
        model.learn_one(features)
    return np.array(labels, np.int64)
