"""What each format version stored must open in every later release. Never rewrite a sample.

Each `.json.gz` holds the paper's first 300 points, and one bad record after them.
"""

import gzip
import json
from base64 import b64decode
from pathlib import Path

import pytest

from tests.pipeline.test_partition import Harness
from tests.site import point
from worker import EStream
from worker.codec.schemas import builtin_schema
from worker.commission import Commission


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json.gz")), ids=lambda path: path.name)
def sample(request):
    return json.loads(gzip.decompress(request.param.read_bytes()))


def test_a_saved_model_opens_whole(sample):
    model = EStream.from_bytes(b64decode(sample["model"]))
    found = [[c.id, c.weight, c.center.tolist(), c.radius.tolist()] for c in model.clusters]
    assert (found, model.records_seen) == (sample["clusters"], 300)


def test_a_worker_goes_on_from_stored_state(sample):
    stored = json.loads(b64decode(sample["state"]["checkpoint"]))["settings"]
    harness = Harness({name: stored[name] for name in ("model.rules", "scope.per")})
    harness.topic = {key.encode(): b64decode(value) for key, value in sample["state"].items()}
    harness.feed([point(center) for _, _, center, _ in sample["clusters"]], b"k")
    assert [each["cluster_id"] for each in harness.assignments] == [
        c[0] for c in sample["clusters"]
    ]
    assert (harness.assignments[0]["offset"], harness.checkpoint.rejects) == (301, 1)


@pytest.mark.parametrize("output", ["assignment", "event"])
def test_output_records_read_as_they_did(sample, output):
    message, record = sample[output]
    assert builtin_schema(output).decode(b64decode(message)) == record


def test_a_saved_commission_opens_whole():
    commission = Commission.load(Path(__file__).parent / "1-commission.npz")
    assert commission.features.tolist() == ["x0", "x1", "x2"]
    assert commission.predict([[0, 0, 0], [6, 6, 6], [12, 12, 12]]).tolist() == ["a", "b", "c"]
    assert commission.transform(commission.members).sum() == pytest.approx(-0.08363174)
