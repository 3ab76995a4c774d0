"""The methods as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from worker.commission.members import checked_rows
from worker.commission.methods import PROTOTYPES, check_method, fit
from worker.commission.training import Training


class CommissionKNN(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies by the nearest member of a small commission. It scales the features itself.

    Wahyuningrum et al., "Improving Clustering Method Performance Using K-Means, Mini batch
    K-Means, BIRCH and Spectral".

    `method` is one of kmeans, kmeans-pca, minibatch, birch, spectral, estream and prototypes.
    After `fit`, `commission_` holds the members, and `n_clusters_` the number of clusters.

    >>> from sklearn.datasets import load_iris
    >>> rows, labels = load_iris(return_X_y=True)
    >>> model = CommissionKNN("birch").fit(rows, labels)
    >>> len(model.commission_.members) <= 75, model.predict(rows[:1]).tolist()
    (True, [0])
    """

    def __init__(self, method: str = PROTOTYPES, random_state: Any = 0) -> None:
        self.method = method
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_method(self.method)
        rows, labels = validate_data(self, X, y, dtype=np.float64, order="C", ensure_min_samples=2)
        check_classification_targets(labels)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        with threadpool_limits(1):  # sums in several threads round differently
            training = Training(checked_rows(rows), labels, int(seed))
            commission, self.n_clusters_ = fit(self.method, training)
        names = np.array(getattr(self, "feature_names_in_", []), str)
        self.commission_ = replace(commission, features=names)
        self.classes_ = training.names
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        return self.commission_.predict(validate_data(self, X, reset=False))
