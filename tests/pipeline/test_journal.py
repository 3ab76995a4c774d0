import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.errors import EStreamError
from worker.pipeline import journal
from worker.pipeline.journal import PART_BYTES
from worker.pipeline.shelf import BLOCK_WORDS, Resting
from worker.pipeline.state import Checkpoint, State, load_state


def new_state():
    return State(Checkpoint("topic-id", 0))


def write(state, name, words, record=0):
    """Changes the shelf as the models do. No words remove the model."""
    shelf, words = state.journal.shelf, np.asarray(words, np.int64)
    shelf.touched[name] = None
    if not len(words):
        shelf.models.pop(name, None)
        return
    resting = shelf.models.setdefault(name, Resting(name))
    if len(words) != len(resting.words):
        resting.resize(len(words) // BLOCK_WORDS)
    resting.changed |= (words != resting.words).reshape(-1, BLOCK_WORDS).any(axis=1)
    resting.words[:], resting.last_record = words, record


def contents(state):
    models = state.journal.shelf.models.values()
    return {each.name: (each.words.tolist(), each.last_record) for each in models}


WORDS = st.lists(st.integers(0, 2), max_size=5).map(lambda blocks: np.repeat(blocks, BLOCK_WORDS))


@settings(max_examples=300)
@given(
    st.lists(
        st.dictionaries(st.sampled_from([None, "a", "b", "c"]), WORDS), min_size=1, max_size=25
    ),
    st.data(),
)
def test_the_latest_values_give_the_latest_models(saves, data):
    state, topic = new_state(), {}
    with pytest.MonkeyPatch.context() as patch:  # so that models span parts
        patch.setattr(journal, "_MOST_BLOCKS", 2)
        patch.setattr(journal, "PART_BYTES", 300)
        for record, changed in enumerate(saves):
            for name, words in changed.items():
                write(state, name, words, record)
            topic |= state.save(b"{}")
            restored = load_state(topic)
            assert contents(restored) == contents(state)
            first, end, _ = state.journal.extent
            assert sum(value is not None for value in topic.values()) == end - first + 2
            state = restored if data.draw(st.booleans()) else state


def test_writes_follow_the_changes_and_the_topic_stays_bounded():
    rng, state = np.random.default_rng(0), new_state()
    models = {str(number): rng.integers(2**62, size=256) for number in range(1000)}
    for name, words in models.items():
        write(state, name, words)
    topic, largest_write, most_stored = state.save(None), 0, 0
    assert max(map(len, topic.values())) <= PART_BYTES < sum(map(len, topic.values())) / 3
    for _ in range(3000):
        for name in map(str, rng.integers(500, size=10)):  # half of them stay idle
            models[name][rng.integers(256)] ^= 1
            write(state, name, models[name])
        records = state.save(None)
        largest_write = max(largest_write, sum(len(value or b"") for value in records.values()))
        topic = {key: value for key, value in (topic | records).items() if value}
        most_stored = max(most_stored, sum(map(len, topic.values())))
    assert largest_write < 4000  # for ten changes, among 2 MB of models
    assert most_stored < 4 * 2_000_000
    assert contents(load_state(topic)) == contents(state)


def saved():
    state = new_state()
    write(state, None, range(16))
    return state.save(None)


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        ({b"part/0": None}, "damaged or incomplete"),
        ({b"checkpoint": None}, "damaged or missing"),
        ({b"checkpoint": b"[]"}, "damaged or missing"),
        ({b"checkpoint": b'{"version": 2}'}, "format 2"),
    ],
)
def test_spoilt_state_is_refused(spoilt, message):
    with pytest.raises(EStreamError, match=message):
        load_state(saved() | spoilt)
