"""Longer runs with a model per key, dormant clusters and several parts. `record.py` makes them."""

import gzip
import json
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest

from tests.formats.record import KEYS, RECORDS, described, stream
from tests.pipeline.test_partition import Harness
from tests.site import point
from worker import EStream
from worker.clustering.stored import FORMAT_VERSION
from worker.kafka.stored import models_of
from worker.pipeline.job import Job
from worker.pipeline.partition import Partition
from worker.settings import load_settings
from worker.state.records import load_state

PATHS = sorted(Path(__file__).parent.glob("keyed/*.json.gz"))


def for_samples(rules=""):
    paths = [path for path in PATHS if rules in path.name]
    return pytest.mark.parametrize("sample", paths, ids=lambda path: path.name, indirect=True)


@pytest.fixture
def sample(request):
    return json.loads(gzip.decompress(request.param.read_bytes()))


@pytest.fixture
def harness(sample):
    harness = Harness(sample["flags"])
    harness.topic = {key.encode(): b64decode(value) for key, value in sample["state"].items()}
    return harness


def stored_clusters(harness):
    clusters = models_of(0, load_state(harness.topic)).clusters()
    return {name: described(each) for name, each in clusters.items()}


def feed(harness, keys, points):
    harness.feed(list(map(point, points)), [key.encode() for key in keys])


def group(key, number, count):
    """More records of one of the sample's groups."""
    noise = np.random.default_rng(1).normal(size=(count, 3))
    return [key] * count, noise + 30 * number + 100 * KEYS.index(key)


@for_samples()
def test_a_saved_model_opens_whole_and_saves_again(sample):
    model = EStream.from_bytes(b64decode(sample["model"]))
    for each in (model, EStream.from_bytes(model.to_bytes())):
        assert described(each.clusters) == sample["clusters"]
        assert each.records_seen == sample["records_seen"]


@for_samples()
def test_stored_models_open_whole(sample, harness):
    assert list(stored_clusters(harness).items()) == list(map(tuple, sample["models"]))


@for_samples()
def test_clusters_keep_their_ids_and_nothing_is_announced(sample, harness):
    for key, ((id, *_),) in sample["models"]:
        feed(harness, *group(key, 0, 40))
        labels = [each["cluster_id"] for each in harness.assignments[-40:]]
        assert set(labels) <= {id, None}
        assert labels.count(id) >= 38
    assert not harness.events
    assert harness.assignments[0]["offset"] == RECORDS


@for_samples("adaptive")
def test_a_dormant_cluster_returns_under_its_id(sample, harness):
    live = {cluster[0] for _, clusters in sample["models"] for cluster in clusters}
    dormant = set(range(load_state(harness.topic).checkpoint.next_id)) - live
    for key in KEYS:
        feed(harness, *group(key, 1, 80))
    appeared = [
        event["after"][0]["id"] for event in harness.events if event["kind"] == "appearance"
    ]
    assert sorted(appeared) == sorted(dormant)


@for_samples("paper")
def test_the_papers_rules_go_on_as_if_nothing_had_happened(sample, harness):
    unbroken = Harness(sample["flags"])
    feed(unbroken, *stream())
    unbroken.assignments.clear()
    unbroken.events.clear()
    for each in (harness, unbroken):
        feed(each, *stream())
    assert harness.events
    assert harness.events == unbroken.events
    assert harness.assignments == unbroken.assignments


@for_samples("1-")
def test_an_idle_model_outlasts_the_parts_of_format_1(sample, harness):
    state = load_state(harness.topic)
    old_end = state.changelog.extent.end
    job = Job(load_settings(None, {"input.topic": "in", **sample["flags"]}))
    models = Partition(job, 0, state).models  # never restored, as in a steady worker
    keys, points = group("a", 0, 200)
    for _ in range(100):
        models.process(points, np.arange(len(points)), None, keys, ["x", "y", "z"])
        harness.topic |= state.save(None)
    state = load_state(harness.topic)
    assert state.changelog.extent.first >= old_end
    versions = {name: model.version for name, model in state.store.models.items()}
    assert versions == {"a": FORMAT_VERSION, "b": 1, "c": 1}
    assert stored_clusters(harness)["b"] == dict(sample["models"])["b"]
