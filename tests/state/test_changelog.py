import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.errors import EStreamError
from worker.state import blocks, changelog
from worker.state.changelog import PART_BYTES
from worker.state.checkpoint import Checkpoint
from worker.state.records import PartitionState, load_state
from worker.state.store import StoredModel


def new_state():
    return PartitionState(Checkpoint("topic-id", 0))


def write(state, name, sections, record=0):
    """Changes the store as the models do. No sections remove the model."""
    store = state.store
    store.touched[name] = None
    if not sections:
        store.models.pop(name, None)
        return
    model = store.models.setdefault(name, StoredModel(name))
    sections = tuple(np.asarray(each, np.uint32) for each in sections)
    sizes = np.array([each.nbytes for each in sections])
    if not np.array_equal(sizes, model.sizes):
        model.resize(sizes)
    blocks.write(model.words, model.sizes, sections, model.changed)
    model.version = 2
    model.last_record = record
    copies = tuple(map(np.ones_like, sections))
    blocks.read(model.words, model.sizes, copies)
    assert all(map(np.array_equal, copies, sections))


def contents(state):
    return {
        each.name: (each.version, each.sizes.tolist(), each.words.tolist(), each.last_record)
        for each in state.store.models.values()
    }


# Runs of 6 words, so that sections end inside blocks, and at times on their edges.
SECTION = st.lists(st.integers(0, 2), max_size=12).map(lambda runs: np.repeat(runs, 6))
WRITE = st.tuples(st.sampled_from([None, "a", "b", "c"]), st.just(()) | st.tuples(SECTION, SECTION))


@settings(max_examples=300)
@given(st.lists(st.lists(WRITE, max_size=6), min_size=1, max_size=25), st.data())
def test_the_latest_values_give_the_latest_models(saves, data):
    state, topic = new_state(), {}
    with pytest.MonkeyPatch.context() as patch:  # so that models span parts
        patch.setattr(changelog, "_MOST_BLOCKS", 2)
        patch.setattr(changelog, "PART_BYTES", 300)
        for record, changed in enumerate(saves):
            for name, sections in changed:
                write(state, name, sections, record)
            topic |= state.save(b"{}")
            restored = load_state(topic)
            assert contents(restored) == contents(state)
            first, end, _ = state.changelog.extent
            assert sum(value is not None for value in topic.values()) == end - first + 2
            state = restored if data.draw(st.booleans()) else state


def test_writes_follow_the_changes_and_the_topic_stays_bounded():
    rng, state = np.random.default_rng(0), new_state()
    models = {str(number): rng.integers(2**32, size=512) for number in range(1000)}
    for name, words in models.items():
        write(state, name, [words])
    topic, largest_write, most_stored = state.save(None), 0, 0
    assert max(map(len, topic.values())) <= PART_BYTES < sum(map(len, topic.values())) / 3
    for _ in range(3000):
        for name in map(str, rng.integers(500, size=10)):  # half of them stay idle
            models[name][rng.integers(512)] ^= 1
            write(state, name, [models[name]])
        records = state.save(None)
        largest_write = max(largest_write, sum(len(value or b"") for value in records.values()))
        topic = {key: value for key, value in (topic | records).items() if value}
        most_stored = max(most_stored, sum(map(len, topic.values())))
    assert largest_write < 4000  # for ten changes, among 2 MB of models
    assert most_stored < 4 * 2_000_000
    assert contents(load_state(topic)) == contents(state)


def test_a_section_that_grows_rewrites_no_other():
    state = new_state()
    large = np.arange(1, 100_000)
    write(state, None, [[1] * 10, large])
    topic = state.save(None)
    write(state, None, [[1] * 40, large])
    records = state.save(None)
    assert len(records[b"part/%d" % (state.changelog.extent.end - 1)]) < 300
    assert contents(load_state(topic | records)) == contents(state)


def saved():
    state = new_state()
    write(state, None, [range(16)])
    state.store.layout = b"{}"
    return state.save(None)


@pytest.mark.parametrize(
    ("spoilt", "message"),
    [
        ({b"part/0": None}, "damaged or incomplete"),
        ({b"checkpoint": None}, "damaged or missing"),
        ({b"checkpoint": b"[]"}, "damaged or missing"),
        ({b"checkpoint": b'{"version": 3}'}, "format 3"),
        ({b"layout": None}, "damaged or missing"),
    ],
)
def test_spoilt_state_is_refused(spoilt, message):
    with pytest.raises(EStreamError, match=message):
        load_state(saved() | spoilt)
