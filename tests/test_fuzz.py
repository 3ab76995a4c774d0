"""Mutated bytes through the readers, with bounds checks on. ESTREAM_FUZZ multiplies them."""

import io
import os

import fastavro
import numpy as np
import pytest

from tests.codec.test_decoder import METER, meter
from tests.pipeline.test_partition import Harness
from tests.site import point
from tests.streams import restless
from worker.codec.decoder import Decoder
from worker.codec.paths import Fields
from worker.codec.scan import VALID
from worker.errors import EStreamError
from worker.state.records import load_state

ROUNDS = int(os.environ.get("ESTREAM_FUZZ", "1"))


def mutated(data, random):
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        at, length = random.integers(len(data) + 1), random.integers(3)
        data[at : at + length] = [random.bytes(random.integers(3)), b"\xff" * 9 + b"\1", b"\1"][
            random.integers(3)
        ]
    return bytes(data)


def test_the_avro_pass_accepts_only_what_fastavro_reads_alike():
    random, whole = np.random.default_rng(0), meter([1, None, 3], last={"at": 5, "volts": 2})
    fields = Fields(("readings[2].volts", "grid[1]"), "readings[0].at", "last.at", "last.volts")
    decoder, accepted = Decoder(METER, fields), 0
    for _ in range(ROUNDS):
        messages = [mutated(whole, random) for _ in range(20_000)]
        decoded = decoder.decode(messages, np.zeros(len(messages), np.int64), (1, 2))
        decoder.texts("label", messages, decoded)
        for message, row, fault in zip(messages, decoded.points, decoded.faults, strict=True):
            if fault == VALID:
                record = fastavro.schemaless_reader(io.BytesIO(message), METER.parsed)
                assert row.tolist() == [record["readings"][2]["volts"], *record["grid"][1]]
                accepted += 1
        for message in messages[:2000]:
            try:
                assert b"".join(decoder.split(message + whole, 2)) == message + whole
            except EStreamError:
                continue
    assert 1000 < accepted / ROUNDS < 10_000


@pytest.mark.parametrize("scope", ["partition", "key"])
def test_damaged_state_is_refused_or_else_unchanged(scope):
    harness, random = Harness({"scope.per": scope}), np.random.default_rng(0)
    for number, piece in enumerate(np.split(restless(0, 900), 6)):
        harness.feed(list(map(point, piece)), b"%d" % (number % 2))
    topic = {key: value for key, value in harness.topic.items() if value and key != b"input"}

    def contents(records):
        state = load_state(records)
        models = state.store.models.values()
        stored = [(each.name, each.sizes.tolist(), each.words.tobytes()) for each in models]
        return state.checkpoint, state.store.layout, stored

    wanted, refused = contents(topic), 0
    for _ in range(2000 * ROUNDS):
        key = list(topic)[random.integers(len(topic))]
        try:
            assert contents(topic | {key: mutated(topic[key], random)}) == wanted
        except EStreamError:
            refused += 1
    assert refused > 1900 * ROUNDS
