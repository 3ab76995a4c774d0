"""A model per key, against a plain loop over one `EStream` for each key."""

import json

import numpy as np
import pytest

from tests.codec.test_decoder import record
from tests.pipeline.test_partition import Harness, note
from tests.site import avro, point
from worker import EStream
from worker.errors import FixSettingsError
from worker.state.records import load_state

PER_KEY = {"scope.per": "key"}


def devices(seed, count=4000):
    """Each has two clusters of its own. Some fall silent for a while."""
    random = np.random.default_rng(seed)
    keys = np.where(
        random.random(count) < 0.7, np.arange(count) // 500 % 4, random.integers(4, 6, count)
    )
    points = (
        random.normal(size=(count, 2))
        + 100 * keys[:, None]
        + 15 * random.integers(2, size=(count, 1))
    )
    return [None if key == 5 else f"d{key}" for key in keys], points


def record_by_record(names, points, most, expiry, rules):
    models, last, ids, labels, events = {}, {}, {}, [], []

    def tell(offset, name, kind, *sides):
        clusters = [
            [(ids.setdefault((models[name], c.id), len(ids)), c.weight) for c in side]
            for side in sides
        ]
        events.append((offset, name, kind, *clusters))

    def end(offset, name):
        for cluster in models[name].clusters:
            tell(offset, name, "disappearance", [cluster], [])
        del last[name], models[name]

    for offset, (name, row) in enumerate(zip(names, points, strict=True)):
        if name not in models:
            if len(models) == most:
                end(offset, min(last, key=last.get))
            models[name] = EStream(rules)
        last[name] = offset
        for idle in [each for each in last if offset - last[each] >= expiry]:
            end(offset, idle)
        result = models[name].process([row])
        labels.append((name, ids.get((models[name], result.labels[0]))))
        for event in result.events:
            tell(offset, name, event.kind, event.before, event.after)
    return labels, events


@pytest.mark.parametrize(
    ("most", "expiry", "rules"),
    [(9, 10**6, "adaptive"), (4, 10**6, "adaptive"), (9, 700, "adaptive"), (5, 900, "paper")],
)
@pytest.mark.parametrize("cuts", [[], [1, 450, 451, 2000, 3300]])
def test_any_batches_give_what_one_model_for_each_key_gives(most, expiry, rules, cuts):
    names, points = devices(most)
    harness = Harness(
        PER_KEY | {"scope.max_models": most, "scope.expire_after": expiry, "model.rules": rules}
    )
    for rows in np.split(np.arange(len(points)), cuts):
        output = harness.feed(
            [point(points[row]) for row in rows],
            [names[row] and names[row].encode() for row in rows],
        )
    labels, events = record_by_record(names, points, most, expiry, rules)
    assert [(each["model"], each["cluster_id"]) for each in harness.assignments] == labels
    found = [
        (
            e["offset"],
            e["model"],
            e["kind"],
            *([(c["id"], c["weight"]) for c in e[side]] for side in ("before", "after")),
        )
        for e in harness.events
    ]
    assert found == events
    assert (
        any(kind == "disappearance" for _, _, kind, *_ in events) or expiry > len(points) > most > 6
    )
    assert [each["sequence"] for each in harness.events] == list(range(len(events)))
    assert harness.checkpoint.clusters == sum(
        len(after) - len(before) for *_, before, after in events
    )
    assert [each.key for each in output.events] == [
        e["model"] and e["model"].encode()
        for e in harness.events[len(events) - len(output.events) :]
    ]


def test_keys_become_names(tmp_path):
    harness = Harness(PER_KEY)
    harness.feed([point([1])] * 4, ["é".encode(), b"", b"\xff\0", b"k" * 70_000])
    assert [each["model"] for each in harness.assignments] == ["é", "", "0xff00"]
    schema = record("Key", tenant="string", id="long")
    (tmp_path / "key.avsc").write_text(json.dumps(schema))
    harness, key = (
        Harness(PER_KEY | {"input.key_schema": tmp_path / "key.avsc"}),
        avro(schema, {"tenant": "a", "id": 7}),
    )
    harness.feed([point([1])] * 3, [key, key + b"x", b"\x7f"])
    assert [each["model"] for each in harness.assignments] == ['{"id":7,"tenant":"a"}']
    assert [note(letter, "reason") for letter in harness.letters] == ["bad_key"] * 2


def test_the_scope_is_locked():
    harness = Harness()
    harness.feed([point([1])])
    harness.flags = PER_KEY
    with pytest.raises(FixSettingsError, match=r"scope\.per is 'key'.*estream reset"):
        harness.feed([point([1])])


def test_a_lowered_limit_takes_effect_with_the_next_new_key():
    harness = Harness(PER_KEY)
    harness.feed([point([1])] * 9, [b"%d" % n for n in range(9)])
    harness.flags = PER_KEY | {"scope.max_models": 3}
    harness.feed([point([1])], b"new")
    assert list(load_state(harness.topic).store.models) == ["7", "8", "new"]
