"""The scores of the real streams, on runs whose answers are known."""

import numpy as np
import pytest

from benchmarks.quality.real import score
from benchmarks.quality.runs import Run
from benchmarks.streams import load
from worker.clustering.results import Cluster, Event

TRUTH = np.arange(3000) // 500 % 2
POINTS = np.zeros((3000, 1))


def event(kind, index, *ids):
    return Event(kind, index, [], [Cluster(id, 1.0, np.zeros(1), np.ones(1)) for id in ids])


def test_only_news_counts_in_the_second_pass():
    events = [
        event("appearance", 999, 0),  # in the warm-up
        event("appearance", 1000, 1),
        event("self_evolution", 3999, 1),  # in the second warm-up
        event("disappearance", 4000),
        event("appearance", 4100, 0),
        event("appearance", 4200, 2),
        event("split", 4300, 0, 3),
    ]
    scores = score(lambda *_: Run(np.tile(TRUTH, 2), events), POINTS, TRUTH)
    assert scores == (1.0, 5.0, 10.0, 1.0)


def test_a_state_that_returns_under_a_new_id_is_an_error():
    labels = np.concatenate([np.arange(3000) // 500, np.zeros(3000, int)])
    scores = score(lambda *_: Run(labels), POINTS, TRUTH)
    assert scores.ari == pytest.approx(0.5, abs=0.01)
    assert scores.agreement == 0
    assert np.isnan([scores.events, scores.news_again]).all()


def test_times_and_text_are_no_features(tmp_path):
    (tmp_path / "a.csv").write_text("timestamp,x,kind,label\n1,0.5,tcp,b\n2,7,udp,noise\n")
    points, labels = load(tmp_path / "a.csv")
    assert (points.tolist(), labels.tolist()) == ([[0.5], [7.0]], [0, -1])
