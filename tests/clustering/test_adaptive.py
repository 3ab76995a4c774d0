"""The default rules tell the truth about streams whose truth is known."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from worker import EStream
from worker.experiments.random_scenarios import KINDS, evolving, still
from worker.experiments.scenarios import INTERVAL_ENDS, SHAPES, TrueEvent, eight_intervals
from worker.experiments.scores import (
    adjusted_rand_index,
    match_events,
    pooled,
    purity,
    windowed_ari,
)

COUNT = 20_000
CENTERS = np.array([[0, 0], [12, 0], [0, 12], [14, 14.0]])
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(4, size=COUNT)
SCATTER = RNG.normal(size=(COUNT, 2))
POINTS = CENTERS[TRUTH] + SCATTER


def after(result, record):
    return [(event.kind, event.index) for event in result.events if event.index >= record]


def without_last_cluster(start, end=COUNT):
    truth = TRUTH.copy()
    truth[start:end] %= 3
    return CENTERS[truth] + SCATTER


@pytest.mark.parametrize("seed", range(20))
def test_the_eight_intervals_give_their_true_events(seed):
    points, truth, _ = eight_intervals(seed)
    result = EStream().process(points)
    for start, end in pairwise((0, *INTERVAL_ENDS)):
        assert purity(truth[start:end], result.labels[start:end]) > 0.9
    kinds = Counter(kind for kind, _ in after(result, INTERVAL_ENDS[0]))
    assert [kinds[kind] for kind in KINDS] == [1, 1, 1, 1]
    changed = {round(e.after[0].center[0] / 5) * 5 for e in result.events if e.kind not in KINDS}
    assert changed == {15, 25}  # the two that approach each other, and the one that swells


def test_random_scenarios_give_their_true_events_promptly():
    scenarios = [evolving(seed) for seed in range(100)]
    reports = [[TrueEvent(*e) for e in after(EStream().process(s.points), 2000)] for s in scenarios]
    pairs = list(zip(scenarios, reports, strict=True))
    found = {kind: pooled(match_events(s.events, r, kind) for s, r in pairs) for kind in KINDS}
    assert min(matches.f1 for matches in found.values()) > 0.92
    assert np.percentile(found["appearance"].delays, 90) <= 300
    assert max(found["disappearance"].delays) <= 1000


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("features", "noise"), [(2, 0), (2, 0.05), (20, 0.05)])
def test_a_still_stream_is_quiet(shape, features, noise):
    points, truth, _ = still(1, 100_000, features=features, shape=shape, noise=noise)
    result = EStream().process(points)
    assert after(result, 5000) == []
    assert windowed_ari(truth, result.labels) > 0.95


@pytest.mark.parametrize("features", [2, 10])
def test_a_cold_start_finds_thirty_clusters(features):
    points, truth, _ = still(0, 5000, features=features, clusters=30)
    model = EStream()
    model.process(points)
    labels = model.predict([points[truth == number].mean(axis=0) for number in range(30)])
    assert sorted(labels) == [cluster.id for cluster in model.clusters]


@pytest.mark.parametrize("features", [2, 5, 50])
def test_a_cluster_that_has_long_been_calm_still_splits_promptly(features):
    delays = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        points, way = rng.normal(size=(12_000, features)), rng.normal(size=features)
        start = 9000 + 53 * seed
        apart = np.clip(np.arange(len(points)) - start, 0, 1000) / 100  # in radii
        points += np.outer(apart * rng.choice([-0.5, 0.5], len(points)), way / np.linalg.norm(way))
        (index,) = [at for kind, at in after(EStream().process(points), 2000) if kind == "split"]
        delays.append(index - start)
    assert max(delays) < 860  # they are far enough apart from about 600


@pytest.mark.parametrize("feature", [0, 23, 39])
def test_a_shallow_valley_is_found_in_any_of_many_features(feature):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40_000, 40))
    points[:, feature] += rng.choice([-1.7, 1.7], len(points))
    split = next(event for event in EStream().process(points).events if event.kind == "split")
    assert np.argmax(abs(split.after[0].center - split.after[1].center)) == feature


def test_units_change_nothing():
    points = eight_intervals().points
    wanted, found = (EStream().process(p) for p in (points, points * [1e6, 1e-3] + [-5e7, 40]))
    np.testing.assert_array_equal(found.labels, wanted.labels)
    assert after(found, 0) == after(wanted, 0)


@pytest.mark.parametrize("value", [1e30, -1e308])
@pytest.mark.parametrize("record", [0, 30, 5000])
def test_a_wild_value_costs_only_its_record(value, record):
    points = POINTS.copy()
    points[record, 0] = value
    wanted, found = EStream().process(POINTS), EStream().process(points)
    assert found.labels[record] == -1
    assert adjusted_rand_index(wanted.labels[200:], found.labels[200:]) > 0.999
    assert [event.kind for event in found.events] == ["appearance"] * 4


ORDINARY = {
    "whole numbers": (np.round(POINTS / 2), TRUTH),
    "a constant": (np.c_[POINTS, np.full(COUNT, 7)], TRUTH),
    "a flag": (np.c_[POINTS, RNG.random(COUNT) < 0.3], TRUTH),
    "exact points": (CENTERS[TRUTH], TRUTH),
    "each sent five times": (np.repeat(POINTS, 5, axis=0), np.repeat(TRUTH, 5)),
    "bursts": (np.repeat(CENTERS[TRUTH[:2000]], 10, axis=0) + SCATTER, np.repeat(TRUTH[:2000], 10)),
    "one feature in fifty": (
        np.c_[10 * TRUTH + SCATTER[:, 0], RNG.normal(size=(COUNT, 49))],
        TRUTH,
    ),
    "unlike sizes": (4 * CENTERS[TRUTH] + SCATTER * np.c_[[0.2, 1, 3, 6]][TRUTH], TRUTH),
}


@pytest.mark.parametrize(("points", "truth"), ORDINARY.values(), ids=ORDINARY)
def test_awkward_features_are_ordinary_input(points, truth):
    model = EStream()
    result = model.process(points)
    assert (len(model.clusters), after(result, 5000)) == (4, [])
    assert windowed_ari(truth, result.labels) > 0.98


def test_a_mostly_zero_feature_rarely_sheds_its_tail():
    """It does in about one stream in twenty, and the tail then merges back."""
    quiet = 0
    for rng in map(np.random.default_rng, range(40)):
        model = EStream()
        result = model.process(
            np.c_[POINTS, (rng.random(COUNT) < 0.1) * rng.exponential(50, COUNT)]
        )
        assert windowed_ari(TRUTH, result.labels) > 0.95
        quiet += len(model.clusters) == 4 and not after(result, 5000)
    assert quiet >= 36


def test_a_cluster_that_returns_gets_its_id_back():
    result = EStream().process(without_last_cluster(5000, 12_000))
    gone, back = result.events[4:]
    assert (gone.kind, back.kind) == ("disappearance", "appearance")
    assert 5000 < gone.index < 6000
    assert 12_000 < back.index < 12_300
    assert back.after[0].id == gone.before[0].id


def test_a_fast_cluster_keeps_its_id():
    points = POINTS + np.outer((TRUTH == 3) * np.clip(np.arange(COUNT) - 5000, 0, 2000), [0.05, 0])
    result = EStream().process(points)
    assert {kind for kind, _ in after(result, 1000)} == {"self_evolution"}
    labels = result.labels[(TRUTH == 3) & (np.arange(COUNT) > 1000)]
    assert np.mean(labels == labels[0]) > 0.99


TIMES = 1e12 + 100.0 * np.arange(COUNT)
CLOCKS = {
    "steady": TIMES,
    "late": TIMES - RNG.exponential(5000, COUNT),
    "equal": TIMES // 10_000 * 10_000,
    "far future": np.where(np.arange(COUNT) % 50 == 0, 4e15, TIMES),
}


@pytest.mark.parametrize("times", CLOCKS.values(), ids=CLOCKS)
def test_fading_by_time_shrugs_off_bad_timestamps(times):
    model, by_count = EStream(half_life="400s"), EStream(half_life=4000)
    ((kind, record),) = after(model.process(without_last_cluster(10_000), times), 1000)
    assert kind == "disappearance"
    assert 11_000 < record < 12_200
    by_count.process(without_last_cluster(10_000))
    weights = [sum(cluster.weight for cluster in each.clusters) for each in (model, by_count)]
    assert weights[0] == pytest.approx(weights[1], rel=0.05)


def test_fading_by_time_needs_times_and_survives_a_restore():
    whole, model = EStream(half_life="1m"), EStream(half_life="1m")
    with pytest.raises(ValueError, match="needs timestamps"):
        model.process(POINTS)
    whole.process(POINTS, CLOCKS["late"].round())
    for rows in np.split(np.arange(COUNT), [3, 5000]):
        model.process(POINTS[rows], CLOCKS["late"][rows].round().astype("datetime64[ms]"))
        model = EStream.from_bytes(model.to_bytes())
    assert model.to_bytes() == whole.to_bytes()


def test_the_limit_merges_nothing_and_is_explained(caplog):
    model = EStream(maximum_cluster=3)
    result = model.process(POINTS)
    assert [event.kind for event in result.events] == ["appearance"] * 3
    assert "raise maximum_cluster" in model.advice
    assert caplog.messages == [model.advice]


def test_having_no_cluster_is_explained():
    model = EStream(half_life="1s")
    model.process(POINTS[:10], TIMES[:10])
    assert "no cluster yet" in model.advice
    model.process(POINTS, TIMES[10] + 60_000 * np.arange(COUNT))
    assert "raise half_life" in model.advice


def test_late_records_do_not_speed_up_the_clock():
    late = np.where(np.random.default_rng(1).random(COUNT) < 0.3, TIMES - 3_600_000, TIMES)
    models = [EStream(half_life="100s") for _ in range(2)]
    for model, times in zip(models, (TIMES, late), strict=True):
        model.process(POINTS, times)
    weights = [sum(cluster.weight for cluster in model.clusters) for model in models]
    assert weights[1] == pytest.approx(weights[0], rel=0.05)


def test_a_newcomer_does_not_inherit_the_id_of_a_cluster_that_has_just_gone():
    points = POINTS + np.outer((TRUTH == 3) & (np.arange(COUNT) >= 5000), [12, 0])
    came, went = EStream().process(points).events[4:]
    assert (came.kind, went.kind) == ("appearance", "disappearance")
    assert came.after[0].id != went.before[0].id


def test_a_wide_cluster_beside_tight_ones_is_not_noise():
    model = EStream()
    labels = model.process(POINTS + 2 * SCATTER * (TRUTH == 3)[:, None]).labels
    assert len(model.clusters) == 4
    assert windowed_ari(TRUTH, labels) > 0.98


@pytest.mark.parametrize("seed", range(10))
def test_clusters_in_a_row_are_all_found(seed):
    model = EStream()
    model.process(SCATTER + np.outer(np.random.default_rng(seed).integers(8, size=COUNT), [100, 0]))
    assert len(model.clusters) == 8


def test_the_tips_of_a_correlated_cluster_are_no_clusters():
    rng = np.random.default_rng(0)
    points = 0.3 * rng.normal(size=(100_000, 20)) + rng.normal(size=(100_000, 1))
    assert [event.kind for event in EStream().process(points).events] == ["appearance"]
