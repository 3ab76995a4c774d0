import numpy as np
import pytest

from tests.clustering.naive import NaiveEStream
from tests.streams import restless
from worker import EStream
from worker.experiments.scenarios import eight_intervals

CASES = {
    "eight intervals": (eight_intervals().points, {}),
    "noise": (restless(1, 1500), {}),
    "five features": (restless(2, 1200, 5), {}),
    "one feature": (restless(3, 1500, 1), {}),
    "quick fading": (restless(4, 2500), {"decay_rate": 1.5}),
    "low limit": (restless(5, 1500), {"maximum_cluster": 4, "radius_factor": 2}),
}


@pytest.mark.parametrize(("points", "parameters"), CASES.values(), ids=CASES)
def test_equals_the_literal_reference(points, parameters):
    result = EStream(rules="paper", **parameters).process(points)
    reference = NaiveEStream(**parameters).process(points)
    assert result.labels.tolist() == reference.labels
    np.testing.assert_allclose(result.distances, reference.distances, rtol=1e-6)
    assert [(e.kind, e.index) for e in result.events] == [e[:2] for e in reference.events]
    for event, (_, _, before, after) in zip(result.events, reference.events, strict=True):
        for cluster, wanted in zip(event.before + event.after, before + after, strict=True):
            assert cluster.id == wanted[0]
            found = np.hstack([cluster.weight, cluster.center, cluster.radius])
            np.testing.assert_allclose(found, np.hstack(wanted[1:]), rtol=1e-6, atol=1e-6)


def test_the_reference_cases_reach_all_five_evolutions():
    results = [EStream(rules="paper", **given).process(points) for points, given in CASES.values()]
    kinds = {event.kind for result in results for event in result.events}
    assert kinds == {"appearance", "disappearance", "merge", "split", "self_evolution"}


def test_a_weight_halves_in_a_thousand_records():
    model = EStream(rules="paper")
    model.process(np.full((100, 2), 3.0))
    weight = model.clusters[0].weight
    model.process(np.full((1000, 2), 1e200))  # too wild to be learnt
    assert model.clusters[0].weight == pytest.approx(weight / 2)


def test_radii_survive_far_from_zero():
    model = EStream(rules="paper")
    model.process(np.random.default_rng(0).normal(1e9, 1, (2000, 2)))
    heaviest = max(model.clusters, key=lambda cluster: cluster.weight)
    np.testing.assert_allclose(heaviest.radius, 1, rtol=0.1)
