"""Moves members and bends the metric, down the loss of a soft nearest-member rule.

This is in the family of Seo and Obermayer's robust soft LVQ. Distances are in units in which a
row lies about 1 from its member in each feature.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from worker.clustering.arrays import Floats, Integers

Singles = NDArray[np.float32]

DIRECTIONS = 16
BATCH = 128
SHARPNESS = 1.0
TOLERANCE = 0.5  # 0 gives the log loss; more lets go of rows that are far on the wrong side
MEMBER_RATE, METRIC_RATE = 0.03, 0.01


def descend(
    points: Singles,
    classes: Integers,
    members: Singles,
    owners: Integers,
    steps: int,
    noise: float,
    random: np.random.Generator,
) -> list[Singles]:
    """The members, and the metric's weights and directions. `owners` are the members' classes.

    It is Adam with one step size for each array, so that a feature of no use stays as it is.
    """
    count, features = points.shape
    directions = random.normal(0, 0.1 / np.sqrt(features), (features, min(features, DIRECTIONS)))
    arrays = [members, np.zeros(features, np.float32), directions.astype(np.float32)]
    means, squares = [np.zeros_like(array) for array in arrays], [0.0, 0.0, 0.0]
    jitters = noise * random.standard_normal((4 * BATCH, features), np.float32)
    picks = random.integers([[count], [len(jitters)]], size=(steps, 2, BATCH))
    for step, (batch, jitter) in enumerate(picks, 1):
        is_own = classes[batch, None] == owners
        slopes = gradients(points[batch] + jitters[jitter], is_own, *arrays)
        pace = (1 - step / steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for at, rate in enumerate((MEMBER_RATE, METRIC_RATE, METRIC_RATE)):
            means[at] += 0.1 * (slopes[at] - means[at])
            mean_square = float(np.vdot(slopes[at], slopes[at])) / slopes[at].size
            squares[at] += 0.01 * (mean_square - squares[at])
            arrays[at] -= rate * pace / (squares[at] ** 0.5 + 1e-12) * means[at]
    return arrays


def gradients(
    rows: Singles, is_own: NDArray[np.bool_], members: Any, weights: Any, directions: Any
) -> tuple[Floats, Floats, Floats]:
    """Of the loss -p ** TOLERANCE, each up to a positive factor.

    p is the share of a row's own class in the softmax of minus its squared distances, and the
    metric is diag(exp(weights)) + directions @ directions.T.
    """
    stretch, projected = np.exp(weights), members @ directions
    through_metric = members * stretch + projected @ directions.T
    closeness = 2 * rows @ through_metric.T - np.einsum("ij,ij->i", members, through_metric)
    closeness -= closeness.max(axis=1, keepdims=True)
    closeness *= SHARPNESS / rows.shape[1] ** 0.5
    votes = np.exp(np.maximum(closeness, -30))  # smaller ones would make slow subnormal numbers
    own_votes = votes * is_own
    total, own = votes.sum(axis=1, keepdims=True), own_votes.sum(axis=1, keepdims=True)
    care = (own / total) ** TOLERANCE
    pulls = own_votes * (care / own) - votes * (care / total)  # the slope by each distance
    pulled_to = pulls.T @ rows
    away = pulls.sum(axis=0)[:, None] * members - pulled_to
    return (
        away * stretch + away @ directions @ directions.T,
        stretch * np.einsum("ij,ij->j", members, away - pulled_to),
        away.T @ projected - members.T @ (pulled_to @ directions),
    )
