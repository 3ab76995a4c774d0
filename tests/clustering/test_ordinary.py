"""Streams as people have them: records with memory, cycles, regimes, skew and odd shapes."""

import numpy as np
import pytest
from scipy.signal import lfilter

from worker import EStream
from worker.experiments.random_scenarios import still
from worker.experiments.scores import adjusted_rand_index

COUNT = 50_000
SETTLED = 20_000
TIME = np.arange(COUNT)
ONE = np.zeros(COUNT, int)


def wandering(random, memory, features, count=COUNT):
    """A first-order autoregression with a variance of 1."""
    shocks = random.normal(0, np.sqrt(1 - memory**2), (count, features))
    return lfilter([1], [1, -memory], shocks, axis=0)


def on_circle(angles):
    return np.c_[np.cos(angles), np.sin(angles)]


def quick_sensor(random):
    return wandering(random, 0.9, 3), ONE


def slow_sensor(random):
    return wandering(random, 0.99, 4), ONE


def daily_cycle(random):
    return 10 * on_circle(2 * np.pi * TIME / 1440) + wandering(random, 0.5, 2), ONE


def slow_cycle_in_white_noise(random):
    return 10 * on_circle(2 * np.pi * TIME / 6000) + random.normal(size=(COUNT, 2)), ONE


def carried_forward(random):
    hourly = np.repeat(random.normal(size=COUNT // 50), 50)
    return np.c_[random.normal(size=(COUNT, 2)), hourly], ONE


def shifts_in_turn(random):
    truth = TIME // 2500 % 3
    return 10 * np.eye(3)[truth] + wandering(random, 0.95, 3), truth


def sensors_interleaved(random):
    truth = random.integers(3, size=COUNT)
    points = 12 * np.eye(3)[truth]
    for number in range(3):
        points[truth == number] += wandering(random, 0.9, 3, np.sum(truth == number))
    return points, truth


def groups_beside_a_slow_feature(random):
    truth = random.integers(3, size=COUNT)
    groups = 12 * np.eye(3)[truth] + random.normal(size=(COUNT, 3))
    return np.c_[groups, wandering(random, 0.98, 1)], truth


def lognormal_amounts(random):
    truth = random.integers(3, size=COUNT)
    return random.lognormal(4 * np.eye(3)[truth], 0.7), truth


def popular_duplicates(random):
    truth = random.integers(3, size=COUNT)
    points = 15 * on_circle(2 * truth) + random.normal(size=(COUNT, 2))
    rows = np.where(random.random(COUNT) < 0.3, random.integers(20, size=COUNT), TIME)
    return points[rows], truth[rows]


def slanted_groups(random):
    truth = random.integers(3, size=COUNT)
    upright = np.c_[random.normal(0, 8, COUNT), random.normal(8 * truth, 1)]
    return upright @ [[0.8, 0.6], [-0.6, 0.8]], truth


def moons(random):
    truth = random.integers(2, size=COUNT)
    arcs = on_circle(np.pi * (random.random(COUNT) + truth)) + np.outer(truth, [1, 0.5])
    return random.normal(arcs, 0.06), truth


def rings(random):
    truth = random.integers(2, size=COUNT)
    circles = on_circle(random.uniform(0, 2 * np.pi, COUNT)) / (1 + truth[:, None])
    return random.normal(circles, 0.04), truth


def touching_grid(random):
    truth = random.integers(25, size=COUNT)
    return random.normal(4 * np.column_stack(divmod(truth, 5))), truth


def close_pairs_far_apart(random):
    truth = random.integers(4, size=COUNT)
    return random.normal(np.c_[10 * (truth % 2) + 100_000 * (truth // 2), ONE]), truth


def one_of_fifty_features_in_turn(random):
    truth = TIME // 2000 % 2
    return random.normal(size=(COUNT, 50)) + 8 * np.outer(truth, np.eye(50)[0]), truth


def latencies_with_a_failed_reading(random):
    points = random.lognormal(0, 1.5, (COUNT, 2))
    points[10] = -1
    return points, ONE


def each_record_held(random):
    truth = random.integers(3, size=COUNT // 25)
    points = random.normal(12 * np.eye(3)[truth])
    return np.repeat(points, 25, axis=0), np.repeat(truth, 25)


UNCHANGING = [
    quick_sensor,
    slow_sensor,
    daily_cycle,
    slow_cycle_in_white_noise,
    carried_forward,
    shifts_in_turn,
    sensors_interleaved,
    groups_beside_a_slow_feature,
    lognormal_amounts,
    popular_duplicates,
    slanted_groups,
    moons,
    rings,
    touching_grid,
    close_pairs_far_apart,
    one_of_fifty_features_in_turn,
    latencies_with_a_failed_reading,
    each_record_held,
]


@pytest.mark.parametrize("make", UNCHANGING)
@pytest.mark.parametrize("seed", range(3))
def test_a_stream_that_repeats_itself_falls_silent(make, seed):
    points, truth = make(np.random.default_rng(seed))
    result = EStream().process(points)
    labels = result.labels[SETTLED:]
    assert [(event.kind, event.index) for event in result.events if event.index >= SETTLED] == []
    assert np.mean(labels < 0) < 0.02
    if truth.any():  # the grid's groups overlap, so that the best labels score about 0.85
        least = 0.75 if make is touching_grid else 0.95
        assert adjusted_rand_index(truth[SETTLED:], labels) > least


AFTER = np.arange(4100)[:, None] >= 4000
STEPS = {
    **{
        f"{size} deviations": lambda noise, size=size: noise[:, :2] + AFTER * [size, 0]
        for size in (5, 8, 15)
    },
    "one feature of forty": lambda noise: noise + AFTER * 8 * np.eye(40)[7],
    "from idle": lambda noise: AFTER * (30 + noise[:, :2]),
    "a set point": lambda noise: np.c_[np.where(AFTER, 75, 20), noise[:, 0]],
    "one record, then another": lambda _: np.where(AFTER, [9.0, 4.0], [1.0, 2.0]),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_step_is_announced_within_100_records(step):
    for random in map(np.random.default_rng, range(20)):
        events = EStream().process(step(random.normal(size=(len(AFTER), 40)))).events
        assert events[-1].index >= 4000


def test_a_burst_of_a_sentinel_value_hides_no_later_step():
    points = np.random.default_rng(0).normal(size=(8100, 2))
    points[3000:3040, 0] = 2**32 - 1
    points[8000:, 0] += 20
    last = EStream().process(points).events[-1]
    assert (last.kind, last.index >= 8000) == ("appearance", True)


def test_one_radius_that_grows_late_is_announced():
    points = np.random.default_rng(0).normal(size=(45_000, 10))
    points[40_000:, 0] *= 6
    assert EStream().process(points).events[-1].after[0].radius[0] > 4


def test_heavy_noise_is_no_cluster():
    points, truth, _ = still(0, COUNT, features=5, noise=0.2)
    model = EStream()
    labels = model.process(points).labels
    assert len(model.clusters) == 5
    assert adjusted_rand_index(truth[5000:], labels[5000:]) > 0.98


def test_a_regime_has_its_id_back_from_its_first_records():
    truth = np.repeat([0, 1, 0], [3000, 20_000, 1000])
    points = 10 * truth[:, None] + wandering(np.random.default_rng(0), 0.9, 3, len(truth))
    result = EStream().process(points)
    first = result.labels[2999]
    assert [e.before[0].id for e in result.events if e.kind == "disappearance"] == [first]
    assert set(result.labels[-980:]) == {first}


@pytest.mark.parametrize("memory", [0, 0.9])
@pytest.mark.parametrize("speed", [0.0002, 0.002, 0.02])
def test_the_events_keep_up_with_a_drift(memory, speed):
    points = wandering(np.random.default_rng(0), memory, 2) + np.outer(TIME, [speed, 0])
    model = EStream()
    announced = {}
    for piece in np.split(points, 100):
        for event in model.process(piece).events:
            announced |= {cluster.id: cluster for cluster in event.after}
        for cluster in model.clusters:
            told = announced[cluster.id]
            radius = np.maximum(cluster.radius, told.radius)
            assert np.all(abs(cluster.center - told.center) < 3 * radius)
    latest = points[-200:].mean(axis=0)
    assert any(np.all(abs(latest - c.center) < 3 * c.radius) for c in model.clusters)


@pytest.mark.parametrize("speed", [0, 0.002])
def test_dozens_of_close_clusters_are_found_while_they_drift_together(speed):
    scores = []
    for random in map(np.random.default_rng, range(8)):
        truth = random.integers(30, size=6000)
        points = random.normal(6 * np.column_stack(divmod(truth, 5)) + speed * TIME[:6000, None])
        scores.append(adjusted_rand_index(truth[5000:], EStream().process(points).labels[5000:]))
    assert np.mean(scores) > 0.9


@pytest.mark.parametrize(
    "column", [TIME, 1.7e9 + TIME // 40, -np.sqrt(TIME), TIME % 2000], ids=range(4)
)
def test_advice_names_a_counter(column):
    model = EStream()
    model.process(np.c_[lognormal_amounts(np.random.default_rng(0))[0], column][:5000])
    assert model.advice.startswith("feature 3 only rises or only falls")


@pytest.mark.parametrize("make", UNCHANGING)
def test_ordinary_features_get_no_advice(make):
    model = EStream()
    model.process(make(np.random.default_rng(0))[0][:SETTLED])
    assert model.advice is None


def test_the_most_features_still_work():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=1500)
    model = EStream()
    labels = model.process(random.normal(random.normal(size=(3, 4096))[truth])).labels
    assert len(model.clusters) == 3
    assert adjusted_rand_index(truth[500:], labels[500:]) > 0.99


@pytest.mark.parametrize("noise", [0, 0.02, 0.05])
def test_a_settled_model_is_small(noise):
    model = EStream()
    model.process(still(0, features=10, clusters=3, noise=noise).points)
    assert len(model.clusters) == 3
    assert len(model.to_bytes()) <= 30_000
