import numpy as np

from benchmarks.hpstream import INITIAL, hpstream
from worker.experiments.scores import adjusted_rand_index

CENTERS = np.array([[0, 0], [20, 0], [0, 20], [20, 20]])


def blobs(truth):
    return CENTERS[truth] + np.random.default_rng(0).uniform(-1, 1, (len(truth), 2))


def test_finds_separate_clusters_in_any_units():
    truth = np.arange(1000) % 4
    assert adjusted_rand_index(truth, hpstream(blobs(truth) * [1e-3, 1e6], 4)) == 1


def test_a_new_cluster_replaces_the_stalest():
    truth = np.concatenate([np.tile([0, 1, 2], 100), np.tile([1, 2, 3], 100), [0]])
    labels = hpstream(blobs(truth), 3)
    # The newcomer's first record is an outlier, and so is the return of the one it replaced.
    assert np.flatnonzero(labels == -1).tolist() == [302, 600]
    assert adjusted_rand_index(truth[labels >= 0], labels[labels >= 0]) == 1


def test_projection_ignores_an_irrelevant_feature():
    truth = np.arange(1000) % 4
    points = np.column_stack([blobs(truth), np.random.default_rng(1).uniform(size=1000)])
    points[-1, 2] = 10
    assert adjusted_rand_index(truth, hpstream(points, 4, projected=2)) == 1
    assert hpstream(points, 4)[-1] == -1


def test_a_constant_stream_is_one_cluster():
    assert set(hpstream(np.ones((2 * INITIAL, 2)))) == {0}
