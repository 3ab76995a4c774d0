import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest

from tests.codec.test_decoder import array, record
from worker.errors import FixInputError, FixSettingsError
from worker.files import avro

PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
SALE = record(
    "Sale",
    ID="long",
    timestamp=["null", {"type": "long", "logicalType": "timestamp-micros"}],
    shop="string",
    paid="boolean",
    item=record("Item", price=["null", PRICE], size=array("float")),
)


def sale(n, **changes):
    item = {"price": Decimal(n) / 4, "size": [n, 2]}
    return {
        "ID": n,
        "timestamp": datetime.fromtimestamp(n, UTC),
        "shop": "é",
        "paid": True,
        "item": item,
    } | changes


def container(records, codec="null"):
    file = io.BytesIO()
    fastavro.writer(file, SALE, records, codec, sync_interval=100)
    return file.getvalue()


def lines(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_a_container_has_a_tables_defaults(read, codec, monkeypatch):
    monkeypatch.setattr(avro, "BATCH_RECORDS", 7)
    result = read(container(map(sale, range(30)), codec))
    assert result.table.features == ["item.price", "item.size[0]", "item.size[1]"]
    assert result.table.left_out == ["shop", "paid"]
    assert result.points == [[n / 4, n, 2] for n in range(30)]
    assert result.rows.ids == list(map(str, range(30)))
    assert result.rows.timestamps.tolist() == list(range(0, 30_000, 1000))


def test_a_containers_bad_records_are_rejected_by_offset(read):
    gap, short = {"price": None, "size": [1, 2]}, {"price": Decimal(1), "size": []}
    content = container(
        [sale(0), sale(1, item=gap), sale(2, item=short), sale(3, timestamp=None), sale(4)]
    )
    result = read(content, key="shop", label="paid")
    assert result.table.rejects.counts == {"null_feature": 1, "wrong_dimensions": 1, "bad_time": 1}
    assert (result.rows.offsets.tolist(), result.rows.keys, result.rows.labels) == (
        [0, 4],
        ["é"] * 2,
        ["true"] * 2,
    )
    assert read(content, features="item.price,paid", fill=9).points[1] == [9, 1]
    with pytest.raises(FixSettingsError, match=r"no numeric field 'price'.*item\.price"):
        read(content, features="price")


def test_a_damaged_container_is_refused(read):
    whole = container(map(sale, range(30)))
    for damaged in (whole[:20], whole[:-5], whole[:-40] + b"\xff" * 12 + whole[-28:]):
        with pytest.raises(FixInputError, match=r"damaged or cut short|not Avro of the file's"):
            read(damaged)


def test_json_lines_are_a_table_of_paths(read):
    rows = [
        {"Id": 7.50, "f": [n, 2], "load": {"amps": 0.1}, "on": n > 0, "note": "hi"}
        for n in range(3)
    ]
    content = "\ufeff" + lines(*rows).replace("\n", "\r\n\n")
    result = read(content)
    assert (result.table.features, result.table.left_out) == (
        ["f[0]", "f[1]", "load.amps"],
        ["on", "note"],
    )
    assert (result.points[2], result.rows.ids) == ([2, 2, 0.1], ["7.5"] * 3)
    assert read(content, features="on,f").points[:2] == [[0, 0, 2], [1, 1, 2]]


def test_bad_json_lines_are_rejected_by_line(read):
    good = {"f": [1, 2], "label": "a"}
    odd = [
        {"f": [1]},
        {"f": [1, 2, 3]},
        {"f": None},
        [1],
        {"f": [1, float("nan")]},
        good | {"label": "\ud800"},
    ]
    result = read(lines(*[good] * 9, *odd, good) + '{"f": [1,')
    assert result.points == [[1, 2]] * 10
    assert result.rejects == [
        (10, "f[1]"),
        (11, None),
        (12, "f[0]"),
        (13, None),
        (14, "f[1]"),
        (15, None),
        (17, None),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps([{"x": 1}, {"x": 2}]), "one whole object on each line"),
        (json.dumps({"x": 1, "y": 2}, indent=1), "one whole object on each line"),
        ("{}\n", "no numeric column"),
        (b"PK\x03\x04\x14", "a workbook"),
    ],
)
def test_other_kinds_of_file_are_named(read, content, cause):
    with pytest.raises(FixInputError, match=cause):
        read(content)


def test_json_paths_and_fills_mean_what_they_do_in_avro(read):
    def row(*volts):
        return {"after": {"x": None}, "R": [{"v": each} for each in volts]}

    content = lines(*[row(1, None)] * 5, row(1, 2) | {"after": None}, row(1), row(1, 2, 3))
    result = read(content, features="after.x,r.v", fill=9)
    assert (result.points, result.rejects) == ([[9, 1, 9]] * 5, [(6, None), (7, None), (8, None)])
