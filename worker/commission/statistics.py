"""Whether methods really differ: Friedman's test, Nemenyi's post-hoc test, and paired wins.

See Demšar, "Statistical Comparisons of Classifiers over Multiple Data Sets".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05
_DIGITS = 9  # equal errors must tie, however their sums were rounded


class Pair(NamedTuple):
    better: str
    worse: str
    p_value: float


@dataclass(frozen=True)
class Friedman:
    blocks: int  # data sets, or folds
    chi_square: float  # corrected for ties
    degrees_of_freedom: int
    p_value: float
    mean_ranks: dict[str, float]  # 1 is the best
    critical_difference: float  # mean ranks further apart than this differ, at ALPHA
    pairs: list[Pair]

    @property
    def different_pairs(self) -> list[Pair]:
        """A post-hoc test counts only once the overall one has found a difference."""
        return [pair for pair in self.pairs if max(pair.p_value, self.p_value) < ALPHA]


def friedman(errors: Mapping[str, Sequence[float]]) -> Friedman:
    """`errors` has, for each of two or more methods, its error in each block."""
    ranks = stats.rankdata(np.round(list(errors.values()), _DIGITS), axis=0)
    methods, blocks = ranks.shape
    means, middle = ranks.mean(axis=1), (methods + 1) / 2
    # Conover's form allows for ties. Unlike scipy's function, it also takes just two methods.
    spread = np.sum((ranks - middle) ** 2)
    chi_square = (methods - 1) * blocks**2 * np.sum((means - middle) ** 2) / (spread or 1)
    mean_ranks = dict(zip(errors, means.tolist(), strict=True))
    unit = np.sqrt(methods * (methods + 1) / (12 * blocks))
    ranges = stats.studentized_range(methods, np.inf)
    pairs = [
        Pair(better, worse, float(ranges.sf((mean_ranks[worse] - mean_ranks[better]) / unit)))
        for better, worse in combinations(sorted(errors, key=mean_ranks.__getitem__), 2)
    ]
    p_value = float(stats.chi2.sf(chi_square, methods - 1))
    if methods == 2:  # the one pair is the whole test
        pairs = [pairs[0]._replace(p_value=p_value)]
    critical = float(ranges.isf(ALPHA) * unit)
    return Friedman(blocks, float(chi_square), methods - 1, p_value, mean_ranks, critical, pairs)


class Duel(NamedTuple):
    wins: int
    ties: int
    losses: int
    p_value: float  # Wilcoxon's signed-rank test, two-sided


def duel(errors: Sequence[float], rival_errors: Sequence[float]) -> Duel:
    gaps = np.round(np.subtract(errors, rival_errors), _DIGITS)
    p_value = float(stats.wilcoxon(gaps[gaps != 0]).pvalue) if np.count_nonzero(gaps) > 1 else 1.0
    return Duel(int(np.sum(gaps < 0)), int(np.sum(gaps == 0)), int(np.sum(gaps > 0)), p_value)
