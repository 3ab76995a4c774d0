"""What holds for every set of rules, on any stream."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.streams import awkward, restless
from worker import EStream

COUNT = 3000
VARIANTS = [
    {},
    {"half_life": 50, "maximum_cluster": 2},
    {"rules": "paper"},
    {"rules": "paper", "decay_rate": 2, "maximum_cluster": 3},
]

pytestmark = pytest.mark.parametrize("variant", VARIANTS, ids=str)
seeds = st.integers(0, 2**32)
streams = st.builds(restless, seeds, st.just(COUNT), st.integers(1, 12)) | st.builds(awkward, seeds)
cuts = st.lists(st.integers(0, COUNT), max_size=12).map(sorted)


def assert_same_in_pieces(variant, points, cuts, between):
    whole, model, results = EStream(**variant), EStream(**variant), []
    wanted = whole.process(points)
    for piece in np.split(points, cuts):
        results.append(model.process(piece))
        model = between(model)
    np.testing.assert_array_equal(np.hstack([r.labels for r in results]), wanted.labels)
    np.testing.assert_array_equal(np.hstack([r.distances for r in results]), wanted.distances)
    assert [event for result in results for event in result.events] == wanted.events
    assert model.to_bytes() == whole.to_bytes()


@given(streams, cuts)
def test_batch_boundaries_change_nothing(variant, points, cuts):
    assert_same_in_pieces(variant, points, cuts, lambda model: model)


@given(streams, cuts)
def test_a_save_and_restore_changes_nothing(variant, points, cuts):
    assert_same_in_pieces(variant, points, cuts, lambda model: EStream.from_bytes(model.to_bytes()))


@given(streams)
def test_events_are_a_complete_changelog(variant, points):
    model, live, gone, retired = EStream(**variant), set(), set(), set()
    result, events_at = model.process(points), defaultdict(list)
    for event in result.events:
        events_at[event.index].append(event)
    for index, label in enumerate(result.labels.tolist()):
        assert label == -1 or label in live
        for event in events_at[index]:
            before, after = {c.id for c in event.before}, {c.id for c in event.after}
            assert before <= live
            assert not (after - before) & (live | retired)
            assert event.kind == "appearance" or not after & gone
            live = live - before | after
            gone = gone - after | (before if event.kind == "disappearance" else set())
            retired |= before - after - gone
    assert sorted(live) == [cluster.id for cluster in model.clusters]


@given(streams)
def test_the_heavier_side_keeps_the_id(variant, points):
    for event in EStream(**variant).process(points).events:
        if event.kind in ("merge", "split"):
            (one,), pair = sorted([event.before, event.after], key=len)
            weights = {cluster.id: cluster.weight for cluster in pair}
            assert len(weights) == 2
            assert weights[one.id] == pytest.approx(max(weights.values()))


@given(streams)
def test_every_published_number_is_finite(variant, points):
    result = EStream(**variant).process(points)
    assert not np.isinf(result.distances).any()
    assert not np.isnan(result.distances[result.labels >= 0]).any()
    for cluster in (c for event in result.events for c in event.before + event.after):
        assert np.isfinite([cluster.weight, *cluster.center, *cluster.radius]).all()


@settings(max_examples=10)
@given(streams)
def test_predict_foretells_the_label_and_changes_nothing(variant, points):
    model = EStream(**variant)
    for piece in np.split(points, 100):
        saved = model.to_bytes()
        predicted = model.predict(piece)
        assert model.to_bytes() == saved
        assert model.process(piece).labels[0] == predicted[0]


@given(streams)
def test_no_center_lies_outside_the_records_so_far(variant, points):
    model = EStream(**variant)
    lows = np.minimum.accumulate(points)
    highs = np.maximum.accumulate(points)
    for piece in np.split(points, 20):
        events = model.process(piece).events
        told = [(c, event.index) for event in events for c in event.before + event.after]
        for cluster, index in told + [(c, model.records_seen - 1) for c in model.clusters]:
            assert np.all((lows[index] <= cluster.center) & (cluster.center <= highs[index]))
