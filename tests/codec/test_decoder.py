import io
import math
import struct
from decimal import Decimal
from itertools import count
from types import SimpleNamespace

import fastavro
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.site import POINT, avro, point
from worker.codec.decoder import Decoder
from worker.codec.paths import Fields
from worker.codec.scan import NO_ID, VALID
from worker.codec.schemas import builtin_schema, load_schema, parse_schema
from worker.errors import FixSettingsError

POINTS = Decoder(builtin_schema("point"), Fields(("features",), "id"))
FINITE = st.floats(allow_nan=False, allow_infinity=False)
LONGS = st.integers(-(2**63), 2**63 - 1)
NUMBERS = {
    "boolean": st.booleans(),
    "int": st.integers(-(2**31), 2**31 - 1),
    "long": LONGS,
    "float": st.floats(allow_nan=False, allow_infinity=False, width=32),
    "double": FINITE,
}
PRIMITIVES = NUMBERS | {"null": st.none(), "string": st.text(), "bytes": st.binary()}


def explain(decoder, message, widths):
    return decoder.explain(decoder.decode([message], np.zeros(1, int), widths), 0, message)


def widths_of(decoder, message):
    return decoder.first_widths(decoder.decode([message], np.zeros(1, int), ()), np.arange(1))[1]


def record(name, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": n, "type": t} for n, t in fields.items()],
    }


def array(items):
    return {"type": "array", "items": items}


def long(value):
    return avro("long", value)


def read(decoder, messages, widths):
    """For each message: its features and id, or None where it is rejected."""
    decoded = decoder.decode(messages, np.zeros(len(messages), np.int64), widths)
    return [
        (row.tolist(), None if start == NO_ID else decoded.id_text[start:end].tobytes().decode())
        if fault == VALID
        else None
        for row, (start, end), fault in zip(
            decoded.points, decoded.id_spans, decoded.faults, strict=True
        )
    ]


def any_type(draw, names, depth=0):
    """A schema, and a strategy for its values."""
    kinds = ["enum", "fixed", *(["array", "map", "union", "record"] * 2 if depth < 3 else [])]
    kind, name = draw(st.sampled_from([*PRIMITIVES, *kinds])), f"T{next(names)}"
    if kind in PRIMITIVES:
        return kind, PRIMITIVES[kind]
    if kind == "enum":
        return {"type": kind, "name": name, "symbols": ["a", "b", "c"]}, st.sampled_from("abc")
    if kind == "fixed":
        size = draw(st.integers(1, 5))
        return {"type": kind, "name": name, "size": size}, st.binary(min_size=size, max_size=size)
    inner, values = any_type(draw, names, depth + 1)
    if kind == "array":
        return array(inner), st.lists(values, max_size=3)
    if kind == "map":
        return {"type": kind, "values": inner}, st.dictionaries(st.text(), values, max_size=3)
    pair = st.fixed_dictionaries({"a": values, "b": LONGS})
    if kind == "record":
        return record(name, a=inner, b="long"), pair
    return ["null", record(name, a=inner, b="long")], st.none() | pair


@st.composite
def cases(draw):
    """Wanted fields of any numeric type, among unwanted ones of any type at all."""
    names = count()
    (head, heads), (middle, middles), (tail, tails) = (any_type(draw, names) for _ in range(3))
    scalar, item = draw(st.sampled_from(list(NUMBERS))), draw(st.sampled_from(list(NUMBERS)))
    key = draw(st.sampled_from(["string", "int", "long"]))
    inner = record("Inner", middle=middle, x=["null", scalar], key=[key, "null"])
    schema = record("Outer", head=head, inner=[inner, "null"], row=array(item), tail=tail)
    inners = {"middle": middles, "x": NUMBERS[scalar], "key": PRIMITIVES[key] | st.none()}
    rows = st.lists(NUMBERS[item], min_size=2, max_size=2)
    outers = {"head": heads, "inner": st.fixed_dictionaries(inners), "row": rows, "tail": tails}
    records = draw(st.lists(st.fixed_dictionaries(outers), min_size=1, max_size=4))
    decoder = Decoder(parse_schema(schema), Fields(("row", "inner.x"), "inner.key"))
    return schema, decoder, [avro(schema, each) for each in records]


def oracle(schema, message):
    buffer = io.BytesIO(message)
    found = fastavro.schemaless_reader(buffer, schema, handle_unicode_errors="replace")
    assert buffer.tell() == len(message)
    key = found["inner"]["key"]
    return [*map(float, found["row"]), float(found["inner"]["x"])], None if key is None else str(
        key
    )


@settings(max_examples=300)
@given(cases())
def test_any_schema_reads_as_fastavro_reads_it(case):
    schema, decoder, messages = case
    wanted = [oracle(schema, message) for message in messages]
    assert read(decoder, messages, (2, 1)) == wanted
    header = parse_schema(schema).header
    assert read(decoder, [header + message for message in messages], (2, 1)) == wanted


@given(cases(), st.binary(min_size=1))
def test_a_cut_or_overlong_message_costs_only_itself(case, extra):
    schema, decoder, (whole, *_) = case
    spoilt = [whole[:length] for length in range(len(whole))] + [whole + extra]
    found = read(decoder, [message for bad in spoilt for message in (bad, whole)], (2, 1))
    assert found == [None, oracle(schema, whole)] * len(spoilt)


@given(cases(), st.integers(0, 2**32))
def test_scrambled_messages_are_survived(case, seed):
    schema, decoder, (whole, *_) = case
    rng, copies = np.random.default_rng(seed), np.tile(np.frombuffer(whole, np.uint8), (300, 1))
    noisy = np.where(rng.random(copies.shape) < 0.15, rng.integers(256, size=copies.shape), copies)
    messages = [row.tobytes() for row in noisy.astype(np.uint8)]
    together = read(decoder, [*messages, whole], (2, 1))
    assert together == [read(decoder, [each], (2, 1))[0] for each in messages] + [
        oracle(schema, whole)
    ]


def test_whatever_is_accepted_fastavro_reads_alike():
    rng, whole, messages = np.random.default_rng(0), point([1.5, -2], "zoë€😀"), []
    for _ in range(30_000):
        message = bytearray(whole)
        for place in rng.integers(len(whole), size=rng.integers(1, 4)):
            message[place] = rng.integers(256)
        messages += [bytes(message), rng.bytes(rng.integers(40))]
    found = read(POINTS, messages, (2,))
    accepted = [pair for pair in zip(messages, found, strict=True) if pair[1]]
    assert 1000 < len(accepted) < 30_000
    for message, result in accepted:
        wanted = fastavro.schemaless_reader(io.BytesIO(message), POINT)
        assert result == (wanted["features"], wanted["id"])


@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from(b"a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xef\xf0\xf4\xf5"), max_size=4
    )
)
def test_an_id_must_be_what_python_calls_utf8(raw):
    text = bytes(raw).decode(errors="ignore")
    (found,) = read(POINTS, [long(1) + avro("bytes", bytes(raw)) + point([1])[1:]], (1,))
    assert found == (([1], text) if text.encode() == bytes(raw) else None)


def test_arrays_may_come_in_blocks_with_sizes():
    blocks = (
        long(-1) + long(8) + struct.pack("<d", 1) + long(2) + struct.pack("<2d", 2, 3) + long(0)
    )
    assert read(POINTS, [long(0) + blocks + long(0)], (3,)) == [([1, 2, 3], None)]


@pytest.mark.parametrize("items", [2**62, -(2**63), 2**63 - 1])
def test_huge_counts_return_at_once(items):
    decoder = Decoder(parse_schema(record("R", a=array("null"), x="int")), Fields(("x",)))
    wanted = ([7], None) if items > 0 else None
    assert read(decoder, [long(items) + long(0) + long(7)], (1,)) == [wanted]
    assert read(POINTS, [long(0) + long(items) + bytes(17)], (2,)) == [None]


def test_a_recursive_schema_is_read_to_a_stated_depth():
    decoder = Decoder(parse_schema(record("Node", next=["null", "Node"], x="int")), Fields(("x",)))
    chain = {depth: long(1) * depth + long(0) + long(5) * depth + long(9) for depth in (200, 300)}
    assert read(decoder, list(chain.values()), (1,)) == [([9], None), None]
    assert explain(decoder, chain[300], (1,)).reason == "too_deep"


@pytest.mark.parametrize("text", ["-12345.67", "0.01", "-0.01", "1.28", "-1.28", "0"])
def test_decimals_and_times_are_scaled(text):
    price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    schema = record(
        "R", price=price, at=["null", {"type": "long", "logicalType": "timestamp-micros"}]
    )
    decoder = Decoder(parse_schema(schema), Fields(("price",), time="at"))
    messages = [avro(schema, {"price": Decimal(text), "at": at}) for at in (5_000_999, None)]
    decoded = decoder.decode(messages, np.array([1, 2]), (1,))
    assert decoded.points.tolist() == [[float(text)]] * 2
    assert decoded.timestamps.tolist() == [5000, 2]


@pytest.mark.parametrize(
    ("message", "reason", "detail"),
    [
        (b'{"features": [1, 2]}', "not_avro", "looks like JSON"),
        (b"\0\0\0\0\7" + point([1, 2]), "not_avro", "schema registry"),
        (b"\xc3\x01" + bytes(8) + point([1, 2]), "not_avro", "another schema"),
        (b"", "not_avro", "not Avro"),
        (point([1, math.nan]), "not_finite", "features has a NaN"),
        (point([-math.inf, 1]), "not_finite", "infinite"),
        (point([1, 2, 3]), "wrong_dimensions", "3 values, not 2"),
        (point([]), "wrong_dimensions", "0 values, not 2"),
        (point([1, 2], "x" * 70_000), "id_too_long", "65536"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_reject_has_its_reason(message, reason, detail):
    assert read(POINTS, [message], (2,)) == [None]
    reject = explain(POINTS, message, (2,))
    assert reject.reason == reason
    assert detail in reject.detail


def test_a_null_on_the_way_to_a_feature_rejects_the_record():
    schema = record("R", after=["null", record("Row", x=["null", "double", "string"])])
    decoder = Decoder(parse_schema(schema), Fields(("after.x",)))
    for after in (None, {"x": None}, {"x": "text"}):
        assert explain(decoder, avro(schema, {"after": after}), (1,)).reason == "null_feature"


def test_a_wrong_path_lists_the_numeric_fields(shared_data):
    schema = load_schema(shared_data / "avro" / "debezium_mysql_envelope.avsc")
    with pytest.raises(FixSettingsError, match=r"'after.wait'.*before.id.*after.weight"):
        Decoder(schema, Fields(("after.wait",)))


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("string", "naïve", "naïve"),
        ("boolean", True, "true"),
        ("long", -7, "-7"),
        ("float", 0.1, "0.1"),
        ("double", math.nan, None),
        ({"type": "enum", "name": "E", "symbols": ["a", "b"]}, "b", "b"),
        (
            {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2},
            Decimal("1.50"),
            "1.50",
        ),
        ({"type": "long", "logicalType": "timestamp-millis"}, 2**62, str(2**62)),
    ],
)
def test_labels_and_groups_of_any_type_become_text(kind, value, text):
    schema = parse_schema(record("R", x="int", inner=record("I", y=["null", kind])))
    decoder = Decoder(schema, Fields(("x",), label="inner.y", group="x"))
    messages = [avro(schema.parsed, {"x": 3, "inner": {"y": y}}) for y in (value, None)] + [b"\2\2"]
    decoded = decoder.decode(messages, np.zeros(3, np.int64), (1,))
    assert decoder.texts("label", messages, decoded) == [text, None, None]
    assert decoder.texts("group", messages, decoded) == ["3", "3", None]


READING = record("Reading", at="long", volts=["null", "float"])
METER = parse_schema(
    record("Meter", readings=array(READING), grid=array(array("double")), last=["null", "Reading"])
)


def meter(volts, grid=((1, 2), (3, 4)), last=None):
    readings = [{"at": 10 + at, "volts": each} for at, each in enumerate(volts)]
    return avro(METER.parsed, {"readings": readings, "grid": grid, "last": last})


def test_paths_pick_items_of_arrays():
    fields = Fields(
        ("readings[2].volts", "grid[1]", "readings.at", "grid.0.1"), id="readings[1].at"
    )
    decoder, whole, short = Decoder(METER, fields), meter([5, None, 7]), meter([5, 6])
    widths = widths_of(decoder, whole)
    assert read(decoder, [whole, short], widths) == [([7, 3, 4, 10, 11, 12, 2], "11"), None]
    assert decoder.names(widths)[:3] == ["readings[2].volts", "grid[1][0]", "grid[1][1]"]
    assert widths_of(decoder, short) == ()
    assert "readings[2].volts is beyond the end" in explain(decoder, short, widths).detail
    with pytest.raises(FixSettingsError, match="one value twice"):
        Decoder(METER, Fields(("grid", "grid[0][0]")))


def test_a_null_number_is_filled_but_not_a_null_record():
    fills = {"readings.volts": -1.0, "last.volts": 9.0}
    decoder, gap = Decoder(METER, Fields(tuple(fills), fills=fills)), {"at": 0, "volts": None}
    assert read(decoder, [meter([None, 2], last=gap), meter([1, 2])], (2, 1)) == [
        ([-1, 2, 9], None),
        None,
    ]


def test_ids_of_any_type_become_text():
    kind = {"type": "enum", "name": "E", "symbols": ["a"]}
    schema = parse_schema(record("R", x="int", id=["null", "long", "double", "boolean", kind]))
    messages = [avro(schema.parsed, {"x": 1, "id": id}) for id in (None, 7, 1.5, True, "a")]
    found = read(Decoder(schema, Fields(("x",), "id")), messages, (1,))
    assert [id for _, id in found] == [None, "7", "1.5", "true", "a"]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("int", 1_706_659_200),
        ("long", 1_706_659_200),
        ("long", 1_706_659_200_000),
        ("long", 1_706_659_200_000_000),
        ("double", 1_706_659_200.0),
        ({"type": "int", "logicalType": "date"}, 19_753),
        ({"type": "long", "logicalType": "timestamp-nanos"}, 1_706_659_200_000_000_000),
    ],
)
def test_a_time_may_be_any_number(kind, value):
    schema = parse_schema(record("R", x="int", at=kind))
    decoder, message = (
        Decoder(schema, Fields(("x",), time="at")),
        avro(schema.parsed, {"x": 1, "at": value}),
    )
    assert decoder.decode([message], np.zeros(1, np.int64), (1,)).timestamps.tolist() == [
        1_706_659_200_000
    ]


PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}


def test_a_huge_decimal_id_is_rejected():
    decoder = Decoder(parse_schema(record("R", x="int", id=PRICE)), Fields(("x",), "id"))
    message = long(1) + avro("bytes", b"\1" * 450_000)
    assert read(decoder, [message], (1,)) == [None]
    assert explain(decoder, message, (1,)).reason == "id_too_long"


def test_a_writer_gets_the_readers_defaults_and_cannot_stop_the_worker():
    reader, twin = record("R", a="int", b=PRICE, c=array("int")), record("R", a="int")
    reader["fields"][1]["default"], reader["fields"][2]["default"] = "\xff", [4, 5]
    twin["fields"][0]["aliases"] = ["b"]
    schemas = {1: parse_schema(record("R", a="long")), 2: parse_schema(twin)}
    registry = SimpleNamespace(schemas=schemas, look_up=lambda _: None)
    decoder = Decoder(parse_schema(reader), Fields(("a", "b", "c")), registry=registry)
    messages = decoder.prepare([bytes([0, 0, 0, 0, id, 6]) for id in schemas], lambda: [None] * 2)
    assert read(decoder, messages, (1, 1, 2)) == [([3, -0.01, 4, 5], None), None]
