import csv

import numpy as np
import pytest
from scipy import stats

from worker.commission.comparison import Plan, Result
from worker.commission.statistics import duel, friedman
from worker.commission.verdict import judge


def test_the_papers_table_gives_its_true_statistic(shared_data):
    rows = list(csv.DictReader((shared_data / "uci" / "published.csv").read_text().splitlines()))
    test = friedman({key: [float(row[key]) for row in rows] for key in rows[0] if "error" in key})
    assert test.chi_square == pytest.approx(26.225, abs=5e-4)
    assert list(test.mean_ranks.values()) == pytest.approx([4.6, 3.33, 2.23, 2.23, 2.6], abs=5e-3)


def test_ties_are_corrected_for_as_in_scipy():
    errors = np.random.default_rng(0).integers(0, 4, (5, 14)) + np.arange(5)[:, None] // 2
    test, expected = (
        friedman(dict(zip("abcde", errors, strict=True))),
        stats.friedmanchisquare(*errors),
    )
    assert (test.chi_square, test.p_value) == pytest.approx(tuple(expected))
    # Demšar's table gives q = 2.728 for five methods.
    assert test.critical_difference == pytest.approx(2.728 * np.sqrt(5 * 6 / (6 * 14)), abs=1e-3)
    for better, worse, p_value in test.pairs:
        gap = test.mean_ranks[worse] - test.mean_ranks[better]
        assert (p_value < 0.05) == (gap > test.critical_difference)
    assert test.different_pairs


def test_equal_methods_show_no_difference():
    test = friedman({"a": [0.1 + 0.2, 5], "b": [0.3, 5]})
    assert (test.chi_square, test.p_value, test.different_pairs) == (0, 1, [])
    assert duel([1, 2], [1, 2]) == (0, 2, 0, 1)


def test_a_duel_counts_wins():
    assert duel([1, 2, 3, 4, 5, 6, 7], [2, 4, 6, 8, 10, 12, 7]) == (6, 1, 0, pytest.approx(2 / 64))


def results(dataset, **errors):
    return [
        Result(dataset, method, *((np.mean(folds), 10, 3, folds) if folds else ()))
        for method, folds in (errors | {"random-birch": errors["birch"]}).items()
    ]


def test_one_set_is_tested_across_folds_with_a_caveat():
    verdict = judge(results("a", birch=[1, 2] * 5, knn=[3, 4] * 5), Plan(("birch",)))
    assert (verdict.across, verdict.test.blocks) == ("folds", 10)
    assert "nothing about other data" in verdict.caveats[0]
    assert "birch ranks first, and by Nemenyi's test is better than knn" in verdict.conclusion


def test_a_set_that_a_method_could_not_run_on_is_left_out_of_the_test():
    found = [*results("a", birch=[1], knn=[2]), *results("b", birch=[3], knn=[2])]
    verdict = judge([*found, *results("c", birch=[], knn=[8])], Plan(("birch",)))
    assert (verdict.across, verdict.test.blocks) == ("data sets", 2)
    assert verdict.caveats == ["Left out of the means and tests, as not every method ran: c."]
    assert (verdict.means["birch"].datasets, verdict.means["knn"].error_pct) == (2, 2)
