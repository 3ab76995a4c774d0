"""A real broker and a real schema registry."""

import io
import json
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Barrier

import fastavro
import numpy as np
import pytest
from fastavro.utils import generate_many

from tests.codec.test_decoder import record
from tests.expected import assert_as_the_model_gives
from tests.registry import guid_header
from tests.site import avro, estream, in_process, wait_until
from tests.streams import restless
from worker import EStream
from worker.codec import registry as client
from worker.codec.schemas import builtin_schema

POINTS = restless(0, 1200)
OLD = record("Reading", x="double", old_y="double")
NEW = record("Reading", note="string", y="double", x="double", z="int")
NEW["fields"][0]["default"], NEW["fields"][1]["aliases"], NEW["fields"][3]["default"] = (
    "none",
    ["old_y"],
    7,
)


def old(row):
    return avro(OLD, {"x": row[0], "old_y": row[1]})


def new(row):
    return avro(NEW, {"note": "hi", "x": row[0], "y": row[1], "z": 7})


def test_versions_and_framings_mix_in_one_batch(site, registry):
    first, second = (registry.register(f"{site.topic}-value", each) for each in (OLD, NEW))
    site.create()
    site.send(
        [first + old(row) if at % 2 else second + new(row) for at, row in enumerate(POINTS[:600])]
    )
    site.send(map(old, POINTS[600:900]), headers=[("__value_schema_id", first)])
    site.send(
        map(new, POINTS[900:]), headers=[("__value_schema_id", guid_header(int.from_bytes(second)))]
    )
    site.run("--registry", registry.url, "--features", "x,y,z", "--id", "note")
    assignments = site.tail("assignments")
    assert_as_the_model_gives(assignments, site.tail("events"), [[[*row, 7] for row in POINTS]])
    assert [each["record_id"] for each in assignments[:2]] == ["hi", "none"]
    for output in ("assignments", "events"):  # as any consumer would read them
        value = site.messages(f"{site.name}.{output}")[0].value()
        stored = registry.client.get(f"/subjects/{site.name}.{output}-value/versions/latest").json()
        assert value[:5] == b"\0" + stored["id"].to_bytes(4)
        assert (
            fastavro.schemaless_reader(io.BytesIO(value[5:]), json.loads(stored["schema"]))[
                "generation"
            ]
            == 1
        )
    flags = (
        "--brokers",
        site.brokers,
        "--name",
        site.name,
        "--no-report",
        "--output",
        site.folder / "replay",
    )
    assert "add --registry" in in_process("replay", *flags, status=2).stderr
    assert "came out as stored" in in_process("replay", *flags, "--registry", registry.url).stderr


@pytest.mark.parametrize("outage", [0, 404, 503])
def test_a_schema_changes_during_an_outage_and_nothing_is_rejected(site, registry, outage):
    site.create()
    first = registry.register(f"{site.topic}-value", OLD)
    site.send(first + old(row) for row in POINTS[:500])
    registry.outage = outage
    worker = site.start("--registry", registry.url, "--features", "x,old_y")
    wait_until(lambda: "waiting for the registry" in worker.log())
    registry.outage = None
    wait_until(lambda: site.committed() == [500])
    registry.outage, registry.refused = outage, 0
    second = registry.register(f"{site.topic}-value", NEW)
    site.send(second + new(row) for row in POINTS[500:])
    wait_until(lambda: registry.refused > 1)
    assert (site.committed(), site.probe(worker, "live")[0], site.probe(worker, "ready")[0]) == (
        [500],
        200,
        503,
    )
    registry.outage = None
    wait_until(lambda: site.committed() == [1200])
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [POINTS])


def test_a_later_default_does_not_change_a_running_application(site, registry):
    first, later = registry.register(f"{site.topic}-value", OLD), json.loads(json.dumps(NEW))
    later["fields"][3]["default"] = 100
    site.create()
    for schema, rows in ((NEW, POINTS[:600]), (later, POINTS[600:])):
        registry.register(f"{site.topic}-value", schema)
        site.send(first + old(row) for row in rows)
        site.run("--registry", registry.url, "--features", "x,y,z")
    assert_as_the_model_gives(
        site.tail("assignments"), site.tail("events"), [[[*row, 7] for row in POINTS]]
    )


def test_references_avro_keys_and_a_password(site, registry):
    place = record("geo.Place", x="double", y="double")
    registry.register(f"{site.topic}-place", place)
    reference = {"name": "geo.Place", "subject": f"{site.topic}-place", "version": 1}
    prefix = registry.register(f"{site.topic}-value", record("Visit", at="geo.Place"), [reference])
    key_schema = record("Key", id="int")
    key_prefix, key = (
        registry.register(f"{site.topic}-key", key_schema),
        avro(key_schema, {"id": 3}),
    )
    values = [prefix + avro(place, {"x": x, "y": y}) for x, y in POINTS]
    site.create()
    site.send(values[:600], key=key_prefix + key)
    site.send(values[600:], key=key, headers=[("__key_schema_id", key_prefix)])
    registry.login = "bob:s3cret"
    flags = "--features", "at.x,at.y", "--set", "scope.per=key", "--registry"
    done = estream("run", *site.flags, *flags, registry.url.replace("//", "//bob:wr0ng/a b@"))
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert ("Unauthorized" in done.stderr, "wr0ng" in done.stderr) == (True, False)
    login = "--set", "registry.properties.basic.auth.user.info=bob:s3cret"
    assert "s3cret" not in site.command("run", "--until-end", *flags, registry.url, *login).stderr
    assignments = site.tail("assignments")
    assert_as_the_model_gives(assignments, site.tail("events"), [POINTS])
    assert {each["model"] for each in assignments} == {'{"id":3}'}


def test_only_the_registrys_lasting_word_rejects_a_record(site, registry, monkeypatch):
    table = site.folder / "rows.csv"
    table.write_text("x\n1\n")
    in_process("produce", table, *site.flags, "--registry", registry.url)
    other = registry.register(f"{site.topic}-other", record("Other", x="double"))
    site.send([b"\0\x7f\0\0\0data", b"\0\xff\0\0\0data", b"plain", other + bytes(8)])
    monkeypatch.setattr(client, "GRACE_SECONDS", 0.2)
    said = in_process(
        "replay", *site.flags, "--registry", registry.url, "--no-report", "--output", site.folder
    ).stderr
    assert "does not know the schema 2130706432 yet" in said
    rejects = json.loads((site.folder / "summary.json").read_text())["rejects"]
    assert rejects == {"unknown_schema": 2, "not_avro": 1, "null_feature": 1}


SHARED = {
    "datagen_purchase.avsc": (
        "price_per_unit,quantity",
        lambda r: [r["price_per_unit"], r["quantity"]],
    ),
    "datagen_orders.avsc": (
        "orderunits,address.zipcode",
        lambda r: [r["orderunits"], r["address"]["zipcode"]],
    ),
    "debezium_mysql_envelope.avsc": (
        "after.weight,after.id",
        lambda r: [r["after"]["weight"], r["after"]["id"]],
    ),
    "weather.avro": ("temp", lambda r: [r["temp"]]),
    "nested_records.avro": (
        "f1.f1_3.f1_3_1,f2[0].f2_2",
        lambda r: [r["f1"]["f1_3"]["f1_3_1"], r["f2"][0]["f2_2"]],
    ),
    "timestamp_logical_types.avro": ("id,ts_nanos", lambda r: [r["id"], r["ts_nanos"]]),
    "fixed_length_decimal.avro": ("value", lambda r: [r["value"]]),
}


@pytest.mark.parametrize("with_registry", [False, True])
@pytest.mark.parametrize("name", SHARED)
def test_public_schemas_work_from_a_topic(site, registry, shared_data, name, with_registry):
    path, (features, pick) = shared_data / "avro" / name, SHARED[name]
    if path.suffix == ".avsc":
        schema = json.loads(path.read_text())
        random.seed(0)
        records = list(generate_many(schema, 60))
        for each in records:  # generated decimals pass their precision, and fastavro rounds those
            if "price_per_unit" in each:
                each["price_per_unit"] = Decimal(random.randrange(10_000)) / 100
    else:
        reader = fastavro.reader(io.BytesIO(path.read_bytes()))
        schema, records = json.loads(reader.metadata["avro.schema"]), list(reader)
    values, rows = [], []
    for each in records * (600 // len(records)):
        values.append(avro(schema, each))
        try:
            rows.append(
                list(map(float, pick(fastavro.schemaless_reader(io.BytesIO(values[-1]), schema))))
            )
        except TypeError:  # a null, such as `after` in a deletion
            rows.append(None)
    (site.folder / "schema.avsc").write_text(json.dumps(schema))
    prefix = registry.register(f"{site.topic}-value", schema) if with_registry else b""
    site.create()
    site.send(prefix + value for value in values)
    source = (
        ("--registry", registry.url) if with_registry else ("--schema", site.folder / "schema.avsc")
    )
    site.run(*source, "--features", features)
    assignments = site.tail("assignments")
    assert [each["offset"] for each in assignments] == [at for at, row in enumerate(rows) if row]
    distances = EStream().process([row for row in rows if row]).distances
    np.testing.assert_array_equal(
        np.array([each["distance"] for each in assignments], float), distances
    )


def test_workers_that_register_a_new_subject_together_all_get_its_id(site, registry):
    def register(number):
        own = client.Registry(registry.url, {})
        together.wait()
        return own.register(f"{site.topic}-{number // 4}", builtin_schema("event"))

    together = Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        prefixes = list(pool.map(register, range(40)))
    assert all(len(set(prefixes[at : at + 4])) == 1 for at in range(0, 40, 4))
