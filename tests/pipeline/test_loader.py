"""Stored models on their way to the kernels, and their maps of ids."""

import numpy as np
import pytest

from tests.pipeline.test_partition import Harness
from tests.site import point
from tests.streams import restless
from worker.errors import EStreamError
from worker.kafka.stored import models_of
from worker.pipeline.ids import read_map
from worker.state.records import load_state


def test_the_map_of_ids_stays_bounded_while_clusters_come_and_go():
    flags = {"model.rules": "paper", "model.maximum_cluster": 4, "model.decay_rate": 10}
    harness = Harness(flags | {"scope.per": "key"})
    for step in range(10):
        places = 100.0 * (10 * step + np.arange(600) // 60)
        harness.feed([point([place]) for place in places], [b"a", b"b"] * 300)
        models = load_state(harness.topic).store.models.values()
        assert all(1 <= len(read_map(model)) <= 4 for model in models)
    assert harness.checkpoint.next_id > 100


def from_the_future(store):
    store.models[None].version = 3


def with_another_layout(store):
    store.layout = store.layout.replace(b"header", b"heading")


def with_a_longer_array(store):
    sizes = store.models[None].sizes.copy()
    sizes[-1] += 8
    store.models[None].resize(sizes)


def without_an_array(store):
    store.models[None].resize(store.models[None].sizes[:-1])


def in_the_wrong_format(store):
    store.models[None].version = 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (from_the_future, "format 3; it needs a newer"),
        (with_another_layout, "does not match"),
        (with_a_longer_array, "does not match"),
        (without_an_array, "does not match"),
        (in_the_wrong_format, "does not match"),
    ],
)
def test_a_stored_model_that_does_not_fit_is_refused(spoil, message):
    harness = Harness()
    harness.feed(list(map(point, restless(0, 500))))
    state = load_state(harness.topic)
    spoil(state.store)
    with pytest.raises(EStreamError, match=message):
        models_of(0, state).clusters()
