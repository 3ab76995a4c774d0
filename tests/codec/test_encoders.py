import io
import math

import fastavro
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tests.site import POINT, avro
from worker.codec.assignments import Assignments, decode_assignments, encode_assignments
from worker.codec.encoders import encode_points, make_texts
from worker.codec.schemas import builtin_schema, parse_schema

LONGS = st.integers(-(2**63), 2**63 - 1)
INTS = st.integers(0, 2**31 - 1)
TEXTS = st.none() | st.text()
ROWS = st.tuples(LONGS, LONGS, TEXTS, st.integers(-1, 2**63 - 1), st.floats())


@given(INTS, INTS, st.lists(ROWS, min_size=1))
def test_assignments_read_back_with_fastavro(partition, generation, rows):
    offsets, timestamps, ids, labels, distances = zip(*rows, strict=True)
    columns = (
        np.array(offsets),
        np.array(timestamps),
        make_texts(ids),
        make_texts(ids[::-1]),
        np.array(labels),
    )
    schema = builtin_schema("assignment")
    messages = encode_assignments(
        Assignments(partition, generation, *columns, np.array(distances)), schema.header
    )
    for message, model, (offset, timestamp, id, label, distance) in zip(
        messages, ids[::-1], rows, strict=True
    ):
        buffer = io.BytesIO(message)
        assert buffer.read(10) == schema.header
        assert fastavro.schemaless_reader(buffer, schema.parsed) == {
            "partition": partition,
            "offset": offset,
            "timestamp": timestamp,
            "record_id": id,
            "generation": generation,
            "model": model,
            "cluster_id": None if label < 0 else label,
            "distance": None if math.isnan(distance) else distance,
        }
        assert buffer.read() == b""
    wanted = list(map(schema.decode, messages))
    assert list(decode_assignments(messages)) == wanted
    framed_and_extended = [b"\0\0\0\0\7" + message[10:] + b"more" for message in messages]
    assert list(decode_assignments(framed_and_extended)) == wanted


def test_a_broken_assignment_is_refused_after_those_before_it():
    record = {"partition": 1, "offset": 300, "timestamp": 5, "generation": 1, "cluster_id": 2}
    whole = builtin_schema("assignment").encode(record | {"record_id": "é", "distance": 0.5})
    cut_short = [whole[:length] for length in range(len(whole))]
    for broken in (*cut_short, b"{}", whole.replace("é".encode(), b"\xff\xff")):
        records = decode_assignments([whole, broken, whole])
        assert next(records)["record_id"] == "é"
        with pytest.raises(ValueError, match=r"not an Avro record|utf-8"):
            next(records)


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=70)), TEXTS, TEXTS)
def test_points_are_the_bytes_that_fastavro_writes(points, id, label):
    wanted = [avro(POINT, {"id": id, "features": row, "label": label}) for row in points.tolist()]
    assert encode_points(points, [id] * len(points), [label] * len(points)) == wanted


def test_the_single_object_header_is_the_specifications():
    # Apache Avro's own test data gives this fingerprint for "int".
    assert parse_schema("int").header == b"\xc3\x01" + (8247732601305521295).to_bytes(8, "little")
