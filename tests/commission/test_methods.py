import numpy as np
import pytest
from sklearn.cluster import Birch, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

from tests.commission.sets import blobs, rings
from worker.commission import clusterings, descent, training
from worker.commission.election import STEEPNESS
from worker.commission.methods import CLUSTERINGS, METHODS, PROTOTYPES, cluster, fit
from worker.commission.selector import SHARES, select, select_each_share
from worker.commission.splits import Splitter
from worker.commission.training import Training
from worker.commission.validation import run_fold, vote, with_baselines
from worker.errors import FixInputError

FIVE = [method for method in CLUSTERINGS if method != "estream"]


def test_a_test_folds_rows_and_labels_do_not_reach_its_commissions():
    points, labels = rings(150)
    fold = Splitter("blocks", 0).folds(labels)[3]
    changed, relabelled = points.copy(), labels.copy()
    changed[fold.test] = 1000 * np.random.default_rng(1).normal(size=(len(fold.test), 4))
    relabelled[fold.test] = 7
    before = run_fold(points, labels, fold, METHODS, 0)
    after = run_fold(changed, relabelled, fold, METHODS, 0)
    assert list(before.commissions) == list(METHODS)
    for method in METHODS:
        np.testing.assert_equal(vars(before.commissions[method]), vars(after.commissions[method]))
        assert before.outcomes[method].error_pct < after.outcomes[method].error_pct == 100


def test_every_method_is_at_chance_on_permuted_labels():
    points, labels = rings(400, classes=2)
    labels = np.random.default_rng(0).permutation(labels)
    folds = Splitter("blocks", 0).folds(labels)
    trials = [run_fold(points, labels, fold, METHODS, 0) for fold in folds]
    for method in with_baselines(METHODS):
        error = np.mean([trial.outcomes[method].error_pct for trial in trials])
        assert abs(error - 50) < 8, method  # three standard errors
    # The check can fail: on rows that it has seen, a commission is far from chance.
    assert np.mean(trials[0].commissions["kmeans"].predict(points) != labels) < 0.42


@pytest.mark.parametrize("method", METHODS)
def test_a_commission_learns_rings_better_than_a_random_one(method):
    points, labels = rings(1200, classes=5, features=2)
    outcomes = run_fold(
        points, labels, Splitter("blocks", 0).holdouts(labels)["50:50"], [method], 0
    )[0]
    assert outcomes[method].error_pct < min(4, outcomes[f"random-{method}"].error_pct)
    assert outcomes[method].kept_pct <= (25 if method == PROTOTYPES else 50)


@pytest.mark.parametrize("method", FIVE)
def test_the_silhouette_finds_more_clusters_than_classes(method):
    points, groups = blobs(180, classes=5, apart=12)
    assert adjusted_rand_score(groups, cluster(method, Training(points, groups % 2, 0))) == 1
    assert fit(method, Training(points, groups, 0)).clusters > 5


@pytest.mark.parametrize("method", FIVE)
def test_rows_beyond_the_sample_join_their_nearest_cluster(method, monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_ROWS", 150)
    points, groups = blobs(900, classes=5, apart=12)
    assert adjusted_rand_score(groups, cluster(method, Training(points, groups % 2, 0))) == 1


def test_the_shared_tree_and_embedding_give_scikit_learns_clusters():
    points = blobs(200, classes=4, apart=2.2)[0]
    birch = Birch(threshold=0.5 * np.sqrt(points.var(axis=0).mean()), n_clusters=4)
    spectral = SpectralClustering(4, affinity="nearest_neighbors", random_state=0)
    for own, theirs in ((clusterings.birch, birch), (clusterings.spectral, spectral)):
        assert adjusted_rand_score(next(own(points, [4, 6], 0)), theirs.fit_predict(points)) > 0.98


@pytest.mark.parametrize("seed", range(5))
def test_no_cluster_gives_more_than_half_its_rows_and_no_class_is_left_out(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(4, 120, p=[0.6, 0.3, 0.08, 0.02])
    clusters = np.unique(random.geometric(0.3, 120), return_inverse=True)[1]
    each = select_each_share(Training(random.normal(size=(120, 2)), labels, 0), clusters)
    for share, chosen in zip(SHARES, each, strict=True):
        assert len(set(chosen)) == len(chosen) == pytest.approx(120 * share, abs=10)
        assert (
            2 * np.bincount(clusters[chosen], minlength=clusters.max() + 1) <= np.bincount(clusters)
        ).all()
        assert set(labels[chosen]) == set(labels)


def test_each_seat_goes_to_the_row_that_lowers_the_loss_most():
    points, labels = blobs(41, classes=2, apart=1)
    fitted = Training(points, labels, 0)
    distances = ((fitted.points[:, None] - fitted.points) ** 2).sum(axis=2)

    def loss(members, leaving_out):
        total = 0
        for row in set(range(41)) - {leaving_out}:
            own, other = (
                min(
                    [
                        distances[row, m]
                        for m in members
                        if m != row and (labels[m] == labels[row]) == same
                    ],
                    default=distances[row].max(),
                )
                for same in (True, False)
            )
            total += STEEPNESS * (own - other) / (own + other + STEEPNESS * abs(own - other))
        return total

    members = []
    for seat in range(12):  # the larger class leads, and they alternate
        free = [row for row in range(41) if labels[row] == seat % 2 and row not in members]
        members.append(min(free, key=lambda row: loss([*members, row], row) - loss(members, row)))
    assert select_each_share(fitted, np.zeros(41, int))[4].tolist() == sorted(members)


def test_the_trial_takes_few_rows_where_few_will_do():
    easy, hard = Training(*blobs(600, apart=20), 0), Training(*rings(240, 6, features=2), 0)
    assert len(select(easy, np.zeros(600, int))) <= 0.1 * 600
    assert len(select(hard, np.zeros(240, int))) >= 0.3 * 240


@pytest.mark.parametrize("method", METHODS)
def test_repeated_rows_get_their_commonest_class(method):
    corners = np.array([[0, 0, 5], [0, 1, 5], [1, 0, 5], [1, 1, 5]], float)
    points, labels = np.tile(corners, (100, 1)), np.tile([0, 1, 1, 0], 100)
    labels[:40] = 1 - labels[:40]  # the first copies of each corner are wrong
    commission = fit(method, Training(points, labels, 0)).commission
    assert commission.predict(corners).tolist() == [0, 1, 1, 0]


def test_too_few_distinct_rows_are_named_as_the_cause():
    with pytest.raises(FixInputError, match="40 rows, 2 of them distinct"):
        fit("kmeans", Training(np.tile([[0.0], [1.0]], (20, 1)), np.tile([0, 1], 20), 0))


@pytest.mark.parametrize("method", METHODS)
def test_units_do_not_matter(method):
    points, labels = rings(120)
    units = np.array([2.0**-20, 2.0**30, 1, 4])
    plain, rescaled = (
        fit(method, Training(each, labels, 0))[0] for each in (points, points * units)
    )
    np.testing.assert_array_equal(plain.members * units, rescaled.members)


def test_the_gradients_are_those_of_the_loss():
    random = np.random.default_rng(0)
    rows, is_own = random.normal(size=(9, 4)), np.arange(9)[:, None] % 2 == np.arange(5) % 2
    arrays = [random.normal(0, 0.5, shape) for shape in ((5, 4), (4,), (4, 2))]

    def loss():
        members, weights, directions = arrays
        metric = np.diag(np.exp(weights)) + directions @ directions.T
        gaps = rows[:, None] - members
        votes = np.exp(-descent.SHARPNESS / 2 * np.einsum("ijk,kl,ijl->ij", gaps, metric, gaps))
        return -np.sum(((votes * is_own).sum(axis=1) / votes.sum(axis=1)) ** descent.TOLERANCE)

    for array, slope in zip(arrays, descent.gradients(rows, is_own, *arrays), strict=True):
        measured, before = np.empty_like(array), loss()
        for at in np.ndindex(array.shape):
            array[at] += 1e-7
            measured[at] = loss() - before
            array[at] -= 1e-7
        unit = (each / np.linalg.norm(each) for each in (measured, slope))
        np.testing.assert_allclose(*unit, atol=1e-5)


def test_the_baseline_votes_as_scikit_learn_does():
    points, labels = blobs(300, classes=4, apart=0.5)
    expected = KNeighborsClassifier(5).fit(points[:200], labels[:200]).predict(points[200:])
    np.testing.assert_array_equal(vote(points[:200], labels[:200], points[200:]), expected)
