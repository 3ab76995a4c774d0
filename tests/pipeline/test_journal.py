import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from worker.errors import EStreamError
from worker.pipeline.journal import PART_BYTES
from worker.pipeline.state import Checkpoint, State, load_state


def new_state():
    return State(Checkpoint("topic-id", 0))


@given(
    st.lists(
        st.dictionaries(st.sampled_from([None, "a", "b"]), st.binary(max_size=300)), min_size=1
    ),
    st.data(),
)
def test_the_latest_values_give_the_latest_models(saves, data):
    state, topic, wanted = new_state(), {}, {}
    for changed in saves:
        topic |= state.save(changed)
        wanted = {name: saved for name, saved in (wanted | changed).items() if saved}
        restored = load_state(topic)
        assert restored.journal.models == wanted
        state = restored if data.draw(st.booleans()) else state


def test_writes_follow_the_changes_and_the_topic_stays_bounded():
    rng, state = np.random.default_rng(0), new_state()
    models = {str(number): bytearray(rng.bytes(2000)) for number in range(1000)}
    topic = state.save({name: bytes(model) for name, model in models.items()})
    assert len(topic) > 4
    written = most_stored = 0
    for _ in range(3000):
        names = list(map(str, rng.integers(1000, size=10)))
        for name in names:
            models[name][rng.integers(2000)] ^= 1
        records = state.save({name: bytes(models[name]) for name in names})
        assert max(len(value or b"") for value in records.values()) <= PART_BYTES
        written += sum(len(value or b"") for value in records.values())
        topic |= records
        most_stored = max(most_stored, sum(map(len, filter(None, topic.values()))))
    assert written / 30_000 < 250  # bytes for each change, with 2 MB of models
    assert most_stored < 2.5 * 2_000_000
    assert None in topic.values()
    assert load_state(topic).journal.models == models


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda topic: topic | {b"part/0": None}, "damaged or incomplete"),
        (lambda topic: topic | {b"checkpoint": None}, "damaged or missing"),
        (lambda topic: topic | {b"checkpoint": b"[]"}, "damaged or missing"),
        (lambda topic: topic | {b"checkpoint": b'{"version": 2}'}, "format 2"),
    ],
)
def test_spoilt_state_is_refused(spoil, message):
    with pytest.raises(EStreamError, match=message):
        load_state(spoil(new_state().save({None: b"model"})))
