"""Every method and baseline on one fold. Whatever is learnt, is learnt from its training rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.commission.members import Commission
from worker.commission.methods import fit
from worker.commission.splits import Fold
from worker.commission.training import Training, neighbour_search
from worker.errors import FixInputError

KNN = "knn"
KNN_VOTERS = 5


class Score(NamedTuple):
    error_pct: float
    kept_pct: float  # of the training rows
    clusters: int | None = None


Outcomes = dict[str, Score | str]  # by method; a text says why it could not run


class Trial(NamedTuple):
    outcomes: Outcomes
    commissions: dict[str, Commission]


class Scores(NamedTuple):
    folds: list[Score]
    holdouts: dict[str, Score]


class Part(NamedTuple):
    """What one task adds to the study of a data set."""

    scores: dict[str, Scores | str]
    commissions: dict[str, Commission]  # fitted on all rows


def random_baseline(method: str) -> str:
    return f"random-{method}"


def with_baselines(methods: Sequence[str]) -> list[str]:
    return [*methods, KNN, *map(random_baseline, methods)]


def fit_all(rows: Floats, classes: Integers, methods: Sequence[str], seed: int) -> Part:
    everything = Fold(np.arange(len(rows)), np.arange(0))
    return Part({}, run_fold(rows, classes, everything, methods, seed).commissions)


def score_fold(
    rows: Floats,
    classes: Integers,
    methods: Sequence[str],
    seed: int,
    fold: Fold,
    holdout: str | None = None,
) -> Part:
    """A method that fails on a holdout, which has fewer rows, keeps the scores of its folds."""
    outcomes = run_fold(rows, classes, fold, methods, seed).outcomes.items()
    if holdout:
        return Part({m: Scores([], {holdout: o}) for m, o in outcomes if isinstance(o, Score)}, {})
    return Part({m: Scores([o], {}) if isinstance(o, Score) else o for m, o in outcomes}, {})


def run_fold(
    rows: Floats, classes: Integers, fold: Fold, methods: Sequence[str], seed: int
) -> Trial:
    """Without test rows, it only fits."""
    training = Training(rows[fold.train], classes[fold.train], seed)
    test_rows, truth = rows[fold.test], classes[fold.test]
    outcomes: Outcomes = {}
    commissions: dict[str, Commission] = {}

    def score(commission: Commission, clusters: int | None = None) -> Score:
        kept = 100 * len(commission.members) / len(fold.train)
        return Score(error_pct(commission.predict(test_rows), truth), kept, clusters)

    for method in methods:
        try:
            commissions[method], clusters = fit(method, training)
        except FixInputError as error:
            outcomes[method] = outcomes[random_baseline(method)] = str(error)
            continue
        drawn = draw(training, len(commissions[method].members))
        outcomes[method] = score(commissions[method], clusters)
        outcomes[random_baseline(method)] = score(training.commission_of(drawn))
    scaled = (test_rows - training.center) / training.scale
    outcomes[KNN] = Score(error_pct(vote(training.points, training.labels, scaled), truth), 100.0)
    return Trial(outcomes, commissions)


def draw(training: Training, size: int) -> Integers:
    random = np.random.default_rng([training.seed, size])
    return np.sort(random.choice(len(training.rows), size, replace=False))


def vote(points: Floats, classes: Integers, queries: Floats, voters: int = KNN_VOTERS) -> Integers:
    """The commonest class among each query's nearest points; in a tie, the lowest."""
    if not len(queries):
        return classes[:0]
    search = neighbour_search(points, min(voters, len(points)))
    votes = np.sort(classes[search.kneighbors(queries, return_distance=False)])
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    return np.take_along_axis(votes, support.argmax(axis=1)[:, None], axis=1)[:, 0]


def error_pct(predicted: Integers, truth: Integers) -> float:
    return 100 * np.count_nonzero(predicted != truth) / max(len(truth), 1)
