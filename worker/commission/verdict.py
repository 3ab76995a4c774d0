"""What the results of a comparison show, and what they do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from worker.commission.comparison import Plan, Result
from worker.commission.statistics import ALPHA, Duel, Friedman, duel, friedman
from worker.commission.validation import KNN, random_baseline, with_baselines

OPTIMISTIC = (
    "Optimistic: under the paper's protocol the clustering has seen the test rows, and each "
    "commission's size is the one that scored best on them."
)
_ACROSS_FOLDS = (
    "The test is across the folds of one data set. Folds share most of their training rows, so "
    "its p-values are too small, and it shows nothing about other data."
)


class Mean(NamedTuple):
    """Over the data sets on which every method ran."""

    datasets: int
    error_pct: float
    kept_pct: float
    clusters: float | None


@dataclass(frozen=True)
class Verdict:
    means: dict[str, Mean]
    across: str  # "data sets" or "folds"
    test: Friedman | None
    against_random: dict[str, Duel]
    caveats: list[str]

    @property
    def conclusion(self) -> str:
        if (test := self.test) is None:
            return "There is no test of the differences."
        figures = (
            f"Friedman's test across {test.blocks} {self.across}: χ² = {test.chi_square:.3f}, "
            f"df = {test.degrees_of_freedom}, p = {test.p_value:.2g}."
        )
        if test.p_value >= ALPHA:
            return f"{figures} It finds no difference; that does not show the methods to be equal."
        best = min(test.mean_ranks, key=test.mean_ranks.__getitem__)
        beaten = [pair.worse for pair in test.different_pairs if pair.better == best]
        after = f"is better than {', '.join(beaten)}" if beaten else "is not shown to beat any one"
        return f"{figures} The methods differ. {best} ranks first, and by Nemenyi's test {after}."


def judge(results: Sequence[Result], plan: Plan, doubts: Sequence[str] = ()) -> Verdict:
    ran = {
        method: [each for each in results if each.method == method and each.error_pct is not None]
        for method in with_baselines(plan.methods)
    }
    caveats = [OPTIMISTIC, *doubts] if plan.protocol == "paper" else [*doubts]
    # Ranks need every method in every block.
    entrants = [method for method in (*plan.methods, KNN) if ran[method]]
    complete = set.intersection(*({each.dataset for each in ran[method]} for method in entrants))
    if left_out := sorted({each.dataset for each in results} - complete):
        caveats.append(
            f"Left out of the means and tests, as not every method ran: {', '.join(left_out)}."
        )
    across = "folds" if len(complete) == 1 else "data sets"
    errors = {method: _blocks(found, complete) for method, found in ran.items()}
    test, duels = None, {}
    if across == "folds" and plan.protocol == "paper":
        caveats.append("Each commission has folds of its own, so one data set allows no test.")
    elif complete and len(entrants) > 1:
        caveats += [_ACROSS_FOLDS] if across == "folds" else []
        test = friedman({method: errors[method] for method in entrants})
        rivals = {method: errors[random_baseline(method)] for method in entrants if method != KNN}
        duels = {m: duel(errors[m], r) for m, r in rivals.items() if len(r) == len(errors[m])}
    # Failing on a hard set must not improve a method's mean.
    shared = {m: [each for each in found if each.dataset in complete] for m, found in ran.items()}
    means = {
        method: _mean(found) for method, found in (shared if complete else ran).items() if found
    }
    return Verdict(means, across, test, duels, caveats)


def _blocks(results: list[Result], datasets: set[str]) -> list[float]:
    kept = [result.fold_errors_pct for result in results if result.dataset in datasets]
    return kept[0] if len(kept) == len(datasets) == 1 else [float(np.mean(each)) for each in kept]


def _mean(results: list[Result]) -> Mean:
    rows = [(each.error_pct, each.kept_pct, each.clusters) for each in results]
    error, kept, clusters = np.array(rows, float).mean(axis=0).tolist()
    return Mean(len(results), error, kept, None if np.isnan(clusters) else clusters)
