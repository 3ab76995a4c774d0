"""Metrics, probes, `inspect`, `reset` and security, on a real broker."""

import json
import os

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    NewPartitions,
    ResourcePatternType,
    ResourceType,
)
from prometheus_client.parser import text_string_to_metric_families

from tests.broker.jars import PASSWORD, USER
from tests.expected import assert_as_the_model_gives
from tests.site import estream, in_process, point, wait_until
from tests.streams import restless
from worker import EStream
from worker.kafka.appetite import Appetite
from worker.kafka.monitor import Monitor
from worker.settings import MetricsSettings

POINTS = restless(0, 1500)
VALUES = list(map(point, POINTS))


def inspect(site, *flags):
    shown = in_process("inspect", "--brokers", site.brokers, "--name", site.name, *flags).stdout
    return list(map(json.loads, shown.splitlines()))


def of_generation(records, generation):
    return [each for each in records if each["generation"] == generation]


def test_metrics_and_inspect_tell_what_was_committed(site):
    site.create(2)
    site.send([*VALUES, b"junk"])
    worker, model = site.start(), EStream()
    result = model.process(POINTS)

    def metrics():
        families = text_string_to_metric_families(site.probe(worker, "metrics")[1])
        return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}

    wait_until(lambda: site.committed() == [1501] and metrics().get(("estream_clusters", "0")))
    wait_until(lambda: metrics()["estream_lag", "0"] == 0)
    found = metrics()
    assert found["estream_assignments_total",] == 1500
    assert found["estream_outliers_total",] == (result.labels < 0).sum()
    assert found["estream_outlier_share",] == pytest.approx((result.labels < 0).mean(), rel=0.2)
    assert found["estream_rejects_total", "not_avro"] == 1
    assert found["estream_clusters", "0"] == len(model.clusters)
    assert found["estream_events_total", "appearance"] == sum(
        e.kind == "appearance" for e in result.events
    )
    assert found["estream_commit_seconds_count",] >= found["estream_restore_seconds_count",] == 1
    assert [site.probe(worker, path)[0] for path in ("live", "ready", "other")] == [200, 200, 404]
    assert '"host": "127.0.0.1"' in worker.log()
    assert "1 running worker" in in_process("reset", *site.flags, "--yes", status=2).stderr
    worker.terminate()
    worker.wait(60)
    site.send(VALUES[:7])
    first, second = inspect(site)
    assert [first[key] for key in ("next_offset", "lag", "assignments", "rejects")] == [
        1501,
        7,
        1500,
        1,
    ]
    assert [(c["id"], c["center"]) for c in first["clusters"]] == [
        (c.id, c.center.tolist()) for c in model.clusters
    ]
    assert (first["features"], second["clusters"]) == (["features[0]", "features[1]"], [])


def test_a_restoring_worker_is_live_and_a_stuck_one_is_not():
    now = [0.0]
    monitor = Monitor(MetricsSettings(stuck_after=60), lambda: now[0])
    now[0] = 500  # compiling
    assert (monitor.not_live, monitor.not_ready) == (None, "starting")
    for now[0] in range(500, 1000, 10):
        assert monitor.not_live is None
        monitor.turned("restoring")
    now[0] += 61
    assert monitor.not_live == "its loop has stopped turning"
    for now[0] in range(2000, 2100, 10):
        monitor.failed()
        monitor.turned("restoring")
    assert monitor.not_live == "every commit fails"
    monitor.committed([], 0.1)
    assert monitor.not_live is None


def test_slow_commits_shrink_the_batches_and_quick_ones_grow_them():
    appetite = Appetite(most=50_000, slow_seconds=2)
    appetite.after(8000, 0.2, 6)
    assert (appetite.records, appetite.wait_seconds) == (4000, 0.2)
    for _ in range(5):
        appetite.after(appetite.records, 0.001, 0.1)
    assert (appetite.records, appetite.wait_seconds) == (50_000, 0.05)


class TestReset:
    @pytest.fixture(autouse=True)
    def first_run(self, site):
        site.create(2)
        site.send(VALUES)
        site.run()

    def test_it_asks_first_and_then_starts_a_generation_with_other_settings(self, site):
        flags, latest = (
            ["reset", "--brokers", site.brokers, "--name", site.name],
            {"ESTREAM_RUN__FROM": "latest"},
        )
        refused = estream(*flags, input="")
        assert (
            refused.returncode,
            "generation 2" in refused.stderr,
            "0:0, 1:0" in refused.stderr,
        ) == (2, True, True)
        assert inspect(site)[0]["assignments"] == 1500
        assert estream(*flags, input="y\n", env=os.environ | latest).returncode == 0
        assert [
            (each["generation"], each["next_offset"], each["clusters"]) for each in inspect(site)
        ] == [(2, 0, [])] * 2
        site.run("--set", "model.half_life=300")
        outputs = site.tail("assignments"), site.tail("events")
        assert_as_the_model_gives(*(of_generation(each, 1) for each in outputs), [POINTS])
        assert_as_the_model_gives(
            *(of_generation(each, 2) for each in outputs), [POINTS], half_life=300
        )

    def test_it_is_the_way_out_of_moved_offsets_and_a_lost_state(self, site):
        consumer = site.consumer()
        consumer.commit(offsets=[TopicPartition(site.topic, 0, 5)], asynchronous=False)
        consumer.close()
        assert "estream reset" in site.run(status=2)
        site.delete(f"{site.name}.state")
        in_process("reset", *site.flags, "--from", "latest", "--yes")
        site.send(VALUES[:3])
        site.run()
        assert [each["offset"] for each in of_generation(site.tail("assignments"), 2)] == [
            1500,
            1501,
            1502,
        ]

    def test_it_is_the_way_out_of_an_input_made_anew(self, site):
        site.delete(site.topic)
        site.create(1)
        site.send(VALUES[:3])
        in_process("reset", *site.flags, "--yes")
        site.run()
        assert [(each["generation"], each["assignments"]) for each in inspect(site)] == [(2, 3)]


def test_with_a_model_per_key_added_partitions_stop_the_worker(site):
    site.create()
    site.send(VALUES, key=b"a")
    worker = site.start("--set", "scope.per=key")
    wait_until(lambda: site.committed() == [1500])
    site.admin.create_partitions([NewPartitions(site.topic, 2)])[site.topic].result()
    assert worker.wait(60) == 2
    assert "keys have moved" in worker.log()
    dead = Producer(site.config | {"transactional.id": site.topic})
    dead.init_transactions(30)
    dead.begin_transaction()
    for _ in range(100):
        dead.produce(f"{site.name}.state", b"aborted", b"part/0")
    dead.flush(30)
    dead.abort_transaction(30)
    assert "keys have moved" in site.run("--set", "scope.per=key", status=2)
    assert {each["model"] for each in inspect(site, "--model", "a")[0]["clusters"]} == {"a"}
    flags = "--brokers", site.brokers, "--name", site.name, "--output", site.folder / "replay"
    assert "came out as stored" in in_process("replay", *flags).stderr
    in_process("reset", *site.flags, "--yes")
    site.run("--set", "scope.per=key")
    assert [each["generation"] for each in inspect(site)] == [2, 2]


def grant_what_the_manual_lists(site):
    kinds, patterns = ResourceType, ResourcePatternType
    rights = {
        (kinds.TOPIC, site.topic, patterns.LITERAL): "READ DESCRIBE_CONFIGS",
        (kinds.TOPIC, f"{site.name}.", patterns.PREFIXED): "READ WRITE CREATE DESCRIBE_CONFIGS",
        (kinds.GROUP, site.name, patterns.LITERAL): "READ",
        (kinds.TRANSACTIONAL_ID, f"{site.name}-", patterns.PREFIXED): "WRITE",
    }
    bindings = [
        AclBinding(*resource, f"User:{USER}", "*", AclOperation[name], AclPermissionType.ALLOW)
        for resource, names in rights.items()
        for name in names.split()
    ]
    for granted in site.admin.create_acls(bindings).values():
        granted.result()


def test_sasl_ssl_and_acls_work_and_no_secret_gets_out(site, broker):
    if not hasattr(broker, "secure_address"):
        pytest.skip("only the broker from Kafka's jars has a secure listener")
    site.create()
    site.send(VALUES)
    config = site.folder / "secure.toml"
    config.write_text(
        f'[kafka.properties]\nsecurity.protocol = "SASL_SSL"\n'
        f'ssl.ca.location = "{broker.certificate}"'
    )
    flags = ["--brokers", broker.secure_address, "--topic", site.topic, "--config", config]
    flags += ["-X", "sasl.mechanism=PLAIN", "-X", f"sasl.username={USER}"]

    def attempt(password, *arguments):
        return estream(
            *arguments,
            *flags,
            env=os.environ | {"ESTREAM_KAFKA__PROPERTIES__SASL_PASSWORD": password},
        )

    wrong = attempt("wr0ng", "run")
    assert (wrong.returncode, len(wrong.stderr.splitlines())) == (2, 1)
    assert ("Invalid username or password" in wrong.stderr, "wr0ng" in wrong.stderr) == (
        True,
        False,
    )
    assert "authorization failed" in attempt(PASSWORD, "run").stderr.lower()
    grant_what_the_manual_lists(site)
    done = attempt(PASSWORD, "run", "--until-end", "--set", "log.level=debug")
    assert '"kafka.properties.security.protocol": "SASL_SSL"' in done.stderr
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [POINTS])
    output = site.folder / "replay"
    assert (
        attempt(PASSWORD, "replay", "--sweep", "half_life=500", "--output", output).returncode == 0
    )
    assert [attempt(PASSWORD, *each).returncode for each in (["inspect"], ["reset", "--yes"])] == [
        0,
        0,
    ]
    written = [done.stderr.encode(), *(path.read_bytes() for path in output.iterdir())]
    written += [message.value() or b"" for message in site.messages(f"{site.name}.state")]
    assert not [each for each in written if PASSWORD.encode() in each]
