import numpy as np
import pytest

from worker.experiments import scores
from worker.experiments.scenarios import TrueEvent

TRUTH = np.array([0, 0, 0, 0, 1, 1, -1, -1])
LABELS = np.array([7, 7, 7, -1, 7, 9, -1, 9])


def test_a_member_called_an_outlier_is_an_error():
    assert scores.purity(TRUTH, LABELS) == (3 + 1 + 1) / 8
    assert scores.f_measure(TRUTH, LABELS) == pytest.approx((4 * 6 / 8 + 2 * 2 / 4) / 6)
    nothing = np.full(6, -1)
    assert scores.purity(TRUTH[:6], nothing) == scores.f_measure(TRUTH[:6], nothing) == 0


def test_the_adjusted_rand_index_by_hand():
    expected = 8 * 8 / 28  # 8 pairs share a class, 8 a cluster, and 3 both
    assert scores.adjusted_rand_index(TRUTH, LABELS) == pytest.approx(
        (3 - expected) / (8 - expected)
    )
    assert scores.adjusted_rand_index(TRUTH, TRUTH + 5) == 1


def test_the_first_window_and_those_of_one_class_are_left_out():
    mixed, alone = np.arange(1000) % 2, np.zeros(1000, int)
    truth, labels = np.hstack([mixed, alone, mixed, mixed]), np.hstack([alone, mixed, mixed, alone])
    assert scores.windowed_ari(truth, labels) == pytest.approx(0.5)


def test_a_report_matches_one_true_event_of_its_kind():
    truth = [TrueEvent("merge", 5000), TrueEvent("merge", 20_000), TrueEvent("split", 9000)]
    reported = [TrueEvent("merge", at) for at in (4000, 5300, 9000, 22_001)]
    matches = scores.match_events(truth, reported, "merge")
    assert matches == ([300], 3, 1)
    assert (matches.precision, matches.recall, matches.f1) == (1 / 4, 1 / 2, 1 / 3)


def test_the_silhouette_goes_by_centroids_and_counts_outliers_as_nothing():
    points, labels = np.array([[0.0], [2], [10], [12], [99]]), np.array([3, 3, 8, 8, -1])
    assert scores.centroid_silhouette(points, labels) == pytest.approx(2 * (10 / 11 + 8 / 9) / 5)
    assert scores.centroid_silhouette(points, np.array([3, 3, 3, 3, -1])) == 0
