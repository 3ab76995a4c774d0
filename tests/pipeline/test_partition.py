import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.expected import assert_as_the_model_gives
from tests.site import point
from tests.streams import restless
from worker import EStream
from worker.codec.schemas import builtin_schema
from worker.errors import FixSettingsError
from worker.pipeline.batches import UNREADABLE, Batch
from worker.pipeline.job import Job
from worker.pipeline.partition import Partition
from worker.settings import load_settings
from worker.state.checkpoint import Checkpoint
from worker.state.records import PartitionState, load_state

GOOD, BAD = point([1, 2]), b"junk"


class Harness:
    """A partition that is restored from its saved state before every batch."""

    def __init__(self, flags=None):
        self.flags, self.topic = flags or {}, {}
        self.assignments, self.events, self.letters = [], [], []

    def feed(self, values, key=None, headers=None):
        job = Job(load_settings(None, {"input.topic": "in", **self.flags}))
        partition = Partition(job, 0, load_state(self.topic) or PartitionState(Checkpoint("id", 0)))
        offsets, count = partition.checkpoint.next_offset + np.arange(len(values)), len(values)
        keys = key if isinstance(key, list) else [key] * count
        output = partition.process(
            Batch(offsets, offsets + 1000, keys, values, lambda: [headers] * count)
        )
        self.topic |= partition.save()
        self.checkpoint = partition.checkpoint
        self.assignments += map(builtin_schema("assignment").decode, output.assignments)
        self.events += [builtin_schema("event").decode(event.value) for event in output.events]
        self.letters += output.dead_letters
        return output


def note(letter, name):
    return dict(letter.headers)[f"estream.{name}"].decode()


def test_output_is_the_models_with_its_origin():
    harness, points = Harness(), restless(0)
    for piece in np.split(np.arange(3000), [1, 700]):
        harness.feed([point(points[row], f"r{row}") for row in piece])
    assert_as_the_model_gives(harness.assignments, harness.events, [points])
    assert [(a["record_id"], a["timestamp"]) for a in harness.assignments[:2]] == [
        ("r0", 1000),
        ("r1", 1001),
    ]
    assert all(event["timestamp"] == event["offset"] + 1000 for event in harness.events)
    assert harness.events[0]["features"] == ["features[0]", "features[1]"]


@settings(max_examples=25)
@given(st.integers(0, 999), st.lists(st.integers(1, 899), unique=True, max_size=8))
def test_bad_records_leave_the_model_untouched_in_any_batches(seed, cuts):
    rng, points = np.random.default_rng(seed), restless(seed, 900)
    faults = [None, BAD, b"", point([1, math.nan]), point([])]
    good = (rng.random(900) < 0.7) & (np.arange(900) > 5)
    values = [
        point(p) if ok else faults[rng.integers(5)] for p, ok in zip(points, good, strict=True)
    ]
    whole, pieces = Harness(), Harness()
    whole.feed(values)
    for rows in np.split(np.arange(900), sorted(cuts)):
        pieces.feed([values[row] for row in rows])
    for name in ("assignments", "events", "letters", "checkpoint"):
        assert getattr(pieces, name) == getattr(whole, name)
    labels = [-1 if a["cluster_id"] is None else a["cluster_id"] for a in whole.assignments]
    assert labels == EStream().process(points[good]).labels.tolist()
    assert [a["offset"] for a in whole.assignments] == np.flatnonzero(good).tolist()
    assert whole.checkpoint.tombstones == values.count(None)
    assert whole.checkpoint.rejects == len(whole.letters) == (~good).sum() - values.count(None)


@pytest.mark.parametrize(("flags", "valid"), [({}, [2, 4]), ({"input.dimensions": 2}, [3])])
def test_the_first_valid_record_or_the_setting_fixes_the_features(flags, valid):
    harness = Harness(flags)
    harness.feed([point([math.nan]), point([]), point([1, 2, 3]), GOOD, point([4, 5, 6])])
    assert [assignment["offset"] for assignment in harness.assignments] == valid


def test_it_halts_before_the_reject_that_reaches_the_limit():
    harness = Harness()
    assert not harness.feed([BAD] * 999 + [GOOD] + [BAD] * 600 + [None]).halt
    halt = harness.feed([BAD] * 400 + [GOOD]).halt
    assert "1000 records in a row" in halt
    assert "offset 2000: not Avro" in halt
    assert (len(harness.letters), len(harness.assignments), harness.checkpoint.next_offset) == (
        1998,
        1,
        2000,
    )
    assert harness.feed([BAD]).halt == halt
    harness.flags = {"input.max_rejects_in_a_row": 1001}
    assert not harness.feed([BAD, GOOD]).halt
    assert harness.checkpoint.rejects_in_a_row == 0


def test_a_dead_letter_is_the_original_with_its_origin():
    (letter,) = Harness().feed([GOOD, BAD], b"key", [("trace", b"7")]).dead_letters
    assert (letter.key, letter.value, letter.headers[0]) == (b"key", BAD, ("trace", b"7"))
    origin = [
        note(letter, name) for name in ("topic", "partition", "offset", "timestamp", "reason")
    ]
    assert origin == ["in", "0", "1", "1001", "not_avro"]
    assert "estream.truncated" not in dict(letter.headers)


@pytest.mark.parametrize(
    ("value", "key", "headers", "cut"),
    [
        (BAD * 10**6, b"k", None, "value"),
        (GOOD, b"k" * 10**6, None, "key"),
        (BAD, None, [("h", bytes(10**6))], "headers"),
        (BAD, None, UNREADABLE, "headers"),
    ],
    ids=["value", "key", "headers", "unreadable"],
)
def test_a_dead_letter_that_cannot_be_whole_is_flagged(value, key, headers, cut):
    (letter,) = Harness().feed([value], key, headers).dead_letters
    assert note(letter, "truncated") == cut
    assert value.startswith(letter.value)
    assert len(letter.value) + len(letter.key or b"") <= 990_000


def test_an_assignment_keeps_the_key_and_its_schema_header():
    output = Harness().feed([BAD, GOOD], b"key", [("trace", b"7"), ("__key_schema_id", b"\1id")])
    assert output.assignment_keys == [b"key"]
    assert output.assignment_headers == [[("__key_schema_id", b"\1id")]]


@pytest.mark.parametrize("flags", [{"input.dimensions": 3}])
def test_the_width_is_locked_once_a_record_is_learnt(flags):
    fresh, used = Harness(), Harness()
    fresh.feed([BAD])
    used.feed([GOOD])
    fresh.flags = used.flags = flags
    assert fresh.feed([point([1, 2, 3])]).assignments
    with pytest.raises(FixSettingsError, match=f"{next(iter(flags))} is .* new --name"):
        used.feed([GOOD])


def test_a_value_beyond_the_limit_is_rejected():
    (letter,) = Harness().feed([bytes(16 * 2**20 + 1)]).dead_letters
    assert note(letter, "reason") == "too_large"
