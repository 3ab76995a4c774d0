"""The paper's own procedure: pick a commission from all rows, then cross-validate within it.

The paper says only that each cluster gives a share of its rows, so here they are random. It is
optimistic: the clustering has seen the test rows, and the share is the one with the lowest of the
very errors that are then reported.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.commission.methods import PROTOTYPES, cluster
from worker.commission.selector import SHARES
from worker.commission.splits import Fold, Splitter
from worker.commission.training import Training, rank_within
from worker.commission.validation import (
    KNN,
    KNN_VOTERS,
    Part,
    Score,
    Scores,
    draw,
    error_pct,
    random_baseline,
    vote,
)
from worker.errors import FixInputError


def follow_paper(
    rows: Floats, classes: Integers, methods: Sequence[str], splitter: Splitter
) -> Part:
    training = Training(rows, classes, splitter.seed, scaled=False)
    outcomes: dict[str, Scores | str] = {}
    commissions = {}
    for method in methods:
        try:
            chosen, outcomes[method] = _best_share(method, training, splitter)
            commissions[method] = training.commission_of(chosen)
            drawn = draw(training, len(chosen))
            outcomes[random_baseline(method)] = _within(training, drawn, splitter)
        except FixInputError as error:
            outcomes[random_baseline(method)] = str(error)
            outcomes.setdefault(method, str(error))
    outcomes[KNN] = _within(training, np.arange(len(rows)), splitter, voters=KNN_VOTERS)
    return Part(outcomes, commissions)


def _best_share(method: str, training: Training, splitter: Splitter) -> tuple[Integers, Scores]:
    if method == PROTOTYPES:
        raise FixInputError("the paper's protocol tests on members, and these are not real rows")
    clusters = cluster(method, training)
    tried = []
    order = np.random.default_rng(training.seed).permutation(len(clusters))
    places = (rank_within(clusters[order]) + 1) / np.bincount(clusters)[clusters[order]]
    for share in reversed(SHARES):  # ties go to the most rows
        chosen = np.sort(order[places <= share])
        with suppress(FixInputError):
            tried.append((chosen, _within(training, chosen, splitter, int(clusters.max()) + 1)))
    if not tried:
        raise FixInputError("the commission is too small to divide into training and test rows")
    # A commission too small for all ten folds would win by luck alone.
    most = max(len(scores.folds) for _, scores in tried)
    tried = [pair for pair in tried if len(pair[1].folds) == most]
    return min(tried, key=lambda pair: np.mean([score.error_pct for score in pair[1].folds]))


def _within(
    training: Training,
    chosen: Integers,
    splitter: Splitter,
    clusters: int | None = None,
    voters: int = 1,
) -> Scores:
    points, classes = training.points[chosen], training.classes[chosen]

    def score(fold: Fold) -> Score:
        predicted = vote(points[fold.train], classes[fold.train], points[fold.test], voters)
        kept = 100 * len(chosen) / len(training.rows)
        return Score(error_pct(predicted, classes[fold.test]), kept, clusters)

    folds = list(map(score, splitter.folds(classes)))
    return Scores(folds, {name: score(fold) for name, fold in splitter.holdouts(classes).items()})
