"""Synthetic members and a learnt metric, with the number of members chosen by trial.

On a small set a trial cannot tell the sizes apart for sure, and one fit is a matter of luck. There
the trial's commissions form a panel, and the final one learns to agree with their vote.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from worker.clustering.arrays import Floats, Integers
from worker.commission.descent import Singles, descend
from worker.commission.members import Commission
from worker.commission.training import Training, trial_folds

LARGEST_SHARE = 0.25
MOST_MEMBERS = 2000
SMALL_SET = 2000  # rows
STEPS = (120, 4000)  # the least and the most; between them, one for every ROWS_PER_STEP rows
ROWS_PER_STEP = 8
NOISE = 0.3  # added to the rows at each step, so that members do not fit single ones
COARSEST, MOST_ZOOM = 0.4, 30.0
MADE_UP_ROWS, STEPS_ON_THEM = 5000, 400


class _Start(NamedTuple):
    members: Singles
    owners: Integers  # the members' classes
    zoom: float  # members that lie close to their rows can follow finer borders


class _Panel(NamedTuple):
    per_class: int
    commissions: list[Commission]
    errors: int


def learn_prototypes(training: Training) -> Commission:
    learner, is_small = _Learner(training), len(training.rows) <= SMALL_SET
    sizes = (1, 4, MOST_MEMBERS) if is_small else (1, 4, 32, MOST_MEMBERS)
    panels = list(map(learner.try_size, sizes))
    errors = np.array([panel.errors for panel in panels])
    if not is_small:
        return learner.learn(slice(None), sizes[errors.argmin()])
    # A size's say falls with how many standard errors it is behind the best.
    says = np.exp((errors.min() - errors) / (1.5 * np.sqrt(errors.min() + 1)))
    return learner.learn_from(panels, says)


class _Learner:
    def __init__(self, training: Training) -> None:
        self._training, self._random = training, np.random.default_rng(training.seed)
        # A z-score makes a rare value huge. Taking the range into account tames that.
        spread = np.maximum(np.ptp(training.points, axis=0), 1)
        variance = np.mean(training.points.var(axis=0) / spread) or 1
        self._scale = training.scale * np.sqrt(spread * variance)
        self._points = ((training.rows - training.center) / self._scale).astype(np.float32)

    def try_size(self, per_class: int) -> _Panel:
        rows, labels = self._training.rows, self._training.labels
        commissions, errors = [], 0
        for held in trial_folds(self._training.classes):
            commissions.append(self.learn(~held, per_class))
            errors += int(np.sum(commissions[-1].predict(rows[held]) != labels[held]))
        return _Panel(per_class, commissions, errors)

    def learn(self, used: Any, per_class: int) -> Commission:
        points, classes = self._points[used], self._training.classes[used]
        steps = int(np.clip(len(points) // ROWS_PER_STEP, *STEPS))
        return self._refine(self._start(points, classes, per_class), points, classes, steps, NOISE)

    def learn_from(self, panels: list[_Panel], says: Floats) -> Commission:
        """The panels label rows that are made up around the real ones."""
        training = self._training
        per_class = max(p.per_class for p, say in zip(panels, says, strict=True) if say > 0.5)
        start = self._start(self._points, training.classes, per_class)
        real, one, other = self._random.choice(self._points, (3, MADE_UP_ROWS))
        noise = self._random.standard_normal(real.shape, np.float32)
        points = real + (0.25 * (one - other) + NOISE * noise) / start.zoom
        rows = points * self._scale + training.center
        votes = np.zeros((len(points), len(training.names)))
        for panel, say in zip(panels, says, strict=True):
            for commission in panel.commissions if say > 0.05 else ():
                classes = np.searchsorted(training.names, commission.predict(rows))
                votes[np.arange(len(points)), classes] += say
        steps = STEPS_ON_THEM if votes.any() else 0  # with one row of each class there is no trial
        return self._refine(start, points, votes.argmax(axis=1), steps, 0)

    def _start(self, points: Singles, classes: Integers, per_class: int) -> _Start:
        """K-Means within each class. Each has one member, and its part of the other seats."""
        present, sizes = np.unique(classes, return_counts=True)
        spare = max(min(int(len(points) * LARGEST_SHARE), MOST_MEMBERS) - len(present), 0)
        counts = np.minimum(1 + spare * sizes // len(points), per_class)
        centers, squares, values = [], 0.0, 0
        for number, count in zip(present, counts, strict=True):
            own = self._random.permutation(points[classes == number])[: max(1000, 10 * count)]
            model = KMeans(count, init=own[:count], max_iter=20).fit(own)
            centers.append(model.cluster_centers_)
            squares, values = squares + model.inertia_, values + own.size
        residual = max((squares / values) ** 0.5, COARSEST / MOST_ZOOM)
        return _Start(np.vstack(centers), np.repeat(present, counts), max(COARSEST / residual, 1))

    def _refine(
        self, start: _Start, points: Singles, classes: Integers, steps: int, noise: float
    ) -> Commission:
        members, owners, zoom = start
        members, weights, directions = descend(
            points * zoom, classes, members * zoom, owners, steps, noise, self._random
        )
        center, stretch = self._training.center, np.exp(weights.astype(float) / 2)
        return Commission(
            members / zoom * self._scale + center,
            self._training.names[owners],
            center,
            self._scale / stretch,
            directions / stretch[:, None],
        )
