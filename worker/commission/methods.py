"""The methods by name, each from training rows to a commission."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from worker.clustering.arrays import Integers
from worker.commission import clusterings
from worker.commission.clusterings import best_by_silhouette
from worker.commission.members import Commission
from worker.commission.prototypes import learn_prototypes
from worker.commission.selector import select
from worker.commission.training import Training
from worker.errors import FixInputError, FixSettingsError

CLUSTERINGS: dict[str, Callable[[Training], Integers]] = {
    "kmeans": partial(best_by_silhouette, clusterings.kmeans),
    "kmeans-pca": partial(best_by_silhouette, clusterings.kmeans_pca),
    "minibatch": partial(best_by_silhouette, clusterings.minibatch),
    "birch": partial(best_by_silhouette, clusterings.birch),
    "spectral": partial(best_by_silhouette, clusterings.spectral),
    "estream": clusterings.estream,
}
PROTOTYPES = "prototypes"
METHODS = (*CLUSTERINGS, PROTOTYPES)

# Repeated rows give K-Means fewer clusters than were asked for.
_allow_fewer_clusters = partial(
    warnings.catch_warnings, action="ignore", category=ConvergenceWarning
)


class Fitted(NamedTuple):
    commission: Commission
    clusters: int


def check_method(method: object) -> None:
    if method not in METHODS:
        raise FixSettingsError(f"there is no method {method!r}; use {', '.join(METHODS)}")


def parse_methods(text: str | None) -> tuple[str, ...]:
    wanted = [name.strip().lower() for name in text.split(",")] if text else METHODS
    for method in wanted:
        check_method(method)
    return tuple(method for method in METHODS if method in wanted)


def fit(method: str, training: Training) -> Fitted:
    if method == PROTOTYPES:
        with _allow_fewer_clusters():
            commission = learn_prototypes(training)
        return Fitted(commission, len(commission.members))
    clusters = cluster(method, training)
    if not len(chosen := select(training, clusters)):
        raise FixInputError("no cluster has two rows, so half of each is none")
    return Fitted(training.commission_of(chosen), int(clusters.max()) + 1)


def cluster(method: str, training: Training) -> Integers:
    """Each row's cluster, numbered from 0."""
    with _allow_fewer_clusters():
        return np.unique(CLUSTERINGS[method](training), return_inverse=True)[1]
