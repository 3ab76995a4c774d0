"""`estream run` against a real broker."""

import json
import signal
import subprocess
from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import ConfigResource, NewPartitions

from tests.expected import assert_as_the_model_gives
from tests.site import ESTREAM, avro, estream, point, wait_until
from tests.streams import restless
from worker.kafka.transaction import OFFSET_MARK

POINTS = restless(0)
VALUES = list(map(point, POINTS))


def offsets(records):
    return [record["offset"] for record in records]


def test_kdd99_through_produce_two_workers_and_tail(site, shared_data):
    file = shared_data / "streams" / "kdd99.csv.gz"
    site.create(4)
    workers = [site.start(), site.start()]
    wait_until(lambda: all("partition restored" in worker.log() for worker in workers))
    site.command("produce", file)
    wait_until(lambda: sum(site.committed(4)) == 200_000)
    for worker in workers:
        worker.terminate()
        assert worker.wait() == 0
        assert json.loads(worker.log().splitlines()[-1])["assignments"] > 0
    points = np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(34))
    by_partition = [points[number::4] for number in range(4)]
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), by_partition)


def test_workers_with_until_end_leave_nothing_between_them(site):
    site.create(3)
    site.send(VALUES, 0)
    site.send(VALUES[:1000], 1)
    workers = [site.start("--until-end") for _ in range(2)]
    assert [worker.wait(120) for worker in workers] == [0, 0]
    assert_as_the_model_gives(
        site.tail("assignments"), site.tail("events"), [POINTS, POINTS[:1000]]
    )


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_worker_goes_on_where_it_was(site, stop):
    site.create()
    site.send(VALUES[:1700])
    worker = site.start()
    wait_until(lambda: site.committed() == [1700])
    worker.send_signal(stop)
    assert worker.wait(60) == 0
    assert all("event" in json.loads(line) for line in worker.log().splitlines())
    site.send(VALUES[1700:])
    site.run("--from", "latest")
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [POINTS])


def test_outputs_are_created_to_suit_the_input(site):
    site.create(3, {"retention.ms": "86400000", "cleanup.policy": "compact"})
    site.run()
    wanted = {
        "assignments": ("delete", "86400000"),
        "dead-letters": ("delete", "86400000"),
        "events": ("delete", "-1"),
        "state": ("compact", "604800000"),
    }
    for output, values in wanted.items():
        resource = ConfigResource("topic", f"{site.name}.{output}")
        config = site.admin.describe_configs([resource])[resource].result()
        assert (config["cleanup.policy"].value, config["retention.ms"].value) == values
        assert site.partitions(resource.name) == 3


@pytest.mark.parametrize(("start", "first"), [("latest", 20), ("2026-01-01T00:00:01Z", 10)])
def test_from_places_a_new_application_once(site, start, first):
    site.create(config={"retention.ms": "-1"})
    site.send(VALUES[:10], timestamp=1_767_225_600_000)
    site.send(VALUES[:10], timestamp=1_767_225_602_000)
    site.run("--from", start)
    site.send(VALUES[:10])
    site.run("--from", start)
    assert offsets(site.tail("assignments")) == list(range(first, 30))


def test_only_committed_input_is_read_and_no_lag_remains(site):
    site.create()
    producer = Producer(site.config | {"transactional.id": site.topic})
    producer.init_transactions(30)
    for end in (producer.commit_transaction, producer.abort_transaction) * 2:
        producer.begin_transaction()
        producer.produce(site.topic, VALUES[0])
        producer.flush(30)
        end(30)
    site.run()
    assert offsets(site.tail("assignments")) == [0, 4]
    assert site.committed() == [8]


def test_bad_records_become_dead_letters(site):
    site.create(config={"max.message.bytes": "10000000"})
    huge = np.random.default_rng(0).bytes(3_000_000)
    headers = [("__key_schema_id", b"\1"), ("trace", b"7")]
    site.send([VALUES[0], b"junk", None, point([1]), huge, VALUES[1]], key=b"k", headers=headers)
    site.run()
    letters = site.tail("dead-letters")
    assert [
        (letter["offset"], letter["reason"], letter.get("truncated")) for letter in letters
    ] == [
        (1, "not_avro", None),
        (3, "wrong_dimensions", None),
        (4, "not_avro", "value"),
    ]
    letter = site.messages(f"{site.name}.dead-letters")[0]
    assert (letter.key(), letter.value(), letter.headers()[:2]) == (b"k", b"junk", headers)
    assigned = site.messages(f"{site.name}.assignments")
    assert [(each.key(), each.headers()) for each in assigned] == [(b"k", headers[:1])] * 2


def test_a_wrong_schema_stops_the_worker_until_it_is_corrected(site):
    schema = {"type": "record", "name": "Reading", "fields": [{"name": "volts", "type": "float"}]}
    file = site.folder / "reading.avsc"
    file.write_text(json.dumps(schema))
    site.create()
    site.send([avro(schema, {"volts": number}) for number in range(1500)])
    for _ in range(2):
        assert "1000 records in a row were rejected" in site.run(status=2)
    site.run("--schema", file, "--features", "volts")
    assert offsets(site.tail("dead-letters")) == list(range(999))
    assert offsets(site.tail("assignments")) == list(range(999, 1500))


def test_a_small_producer_queue_loses_nothing(site):
    site.create()
    site.send(VALUES)
    site.run("-X", "queue.buffering.max.messages=100")
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [POINTS])


def test_added_partitions_are_read_from_their_start(site):
    site.create()
    worker = site.start("--from", "latest", "-X", "topic.metadata.refresh.interval.ms=200")
    wait_until(lambda: "partition restored" in worker.log())
    tail = subprocess.Popen([*ESTREAM, "tail", "assignments", *site.flags], stdout=subprocess.PIPE)
    site.send(VALUES, 0)
    assert tail.stdout.readline()
    site.admin.create_partitions([NewPartitions(site.topic, 2)])[site.topic].result()
    wait_until(lambda: site.partitions(site.topic) == 2)
    site.send(VALUES, 1)
    with tail:
        lines = list(islice(tail.stdout, 5999))
        tail.terminate()
    assert [json.loads(line)["partition"] for line in lines].count(1) == 3000
    wait_until(lambda: site.committed(2) == [3000, 3000])
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [POINTS, POINTS])


def test_a_group_that_another_program_has_used_is_refused(site):
    site.create()
    site.send(VALUES[:100])
    with closing(site.consumer()) as consumer:
        offset = [TopicPartition(site.topic, 0, 100)]
        consumer.commit(offsets=offset, asynchronous=False)
    assert "no state" in site.run(status=2)


def test_a_second_worker_with_other_settings_never_joins(site):
    site.create(2)
    site.run()
    line = site.command("run", "--set", "model.maximum_cluster=7", status=2).stderr
    assert line.startswith("estream: model.maximum_cluster is 7")


def test_a_queue_too_small_for_one_record_is_named(site):
    site.create()
    site.send(VALUES)
    assert "max.kbytes" in site.run("-X", "queue.buffering.max.kbytes=1", status=2)


class TestAfterAFirstRun:
    @pytest.fixture(autouse=True)
    def first_run(self, site):
        site.create()
        site.send(VALUES[:1000])
        site.run()
        site.send(VALUES[1000:])

    def test_other_model_settings_are_refused(self, site):
        line = site.run("--set", "model.maximum_cluster=7", status=2)
        assert "model.maximum_cluster is 7" in line
        assert "new --name" in line

    def test_another_input_is_refused_before_anything_grows(self, site):
        site.create(3, topic=f"{site.topic}-other")
        flags = ["--brokers", site.brokers, "--topic", f"{site.topic}-other", "--name", site.name]
        done = estream("run", *flags)
        assert (done.returncode, "another topic" in done.stderr) == (2, True)
        assert site.partitions(f"{site.name}.assignments") == 1

    def test_an_input_recreated_under_a_worker_stops_it(self, site):
        worker = site.start()
        wait_until(lambda: site.committed() == [3000])
        worker.send_signal(signal.SIGSTOP)
        site.delete(site.topic)
        site.create()
        site.send(VALUES * 2)
        worker.send_signal(signal.SIGCONT)
        assert worker.wait(60) == 1
        assert "was deleted" in worker.log()
        assert len(site.tail("assignments")) == 3000

    def test_lost_offsets_are_taken_from_the_state(self, site):
        site.admin.delete_consumer_groups([site.name])[site.name].result()
        site.run()
        assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [POINTS])

    def test_moved_offsets_are_refused(self, site):
        with closing(site.consumer()) as consumer:
            consumer.commit(offsets=[TopicPartition(site.topic, 0, 5)], asynchronous=False)
        assert "was moved to offset 5" in site.run(status=2)

    def test_an_offset_that_was_committed_without_its_transaction_is_ignored(self, site):
        producer = Producer(site.config | {"transactional.id": site.topic})
        producer.init_transactions(30)
        producer.begin_transaction()
        for _ in range(700):
            producer.produce(f"{site.name}.assignments", b"aborted")
        producer.flush(30)
        producer.abort_transaction(30)
        with closing(site.consumer()) as consumer:
            stray = TopicPartition(site.topic, 0, 1700, OFFSET_MARK)
            consumer.commit(offsets=[stray], asynchronous=False)
        site.run()
        assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [POINTS])

    def test_a_state_that_lags_behind_the_output_is_refused(self, site):
        older = {each.key(): each.value() for each in site.messages(f"{site.name}.state")}
        site.run()
        producer = Producer(site.config)
        for key, value in older.items():
            producer.produce(f"{site.name}.state", value, key)
        producer.flush(30)
        assert "has lost its latest records" in site.run(status=1)

    def test_deleted_input_is_not_skipped(self, site):
        (deletion,) = site.admin.delete_records([TopicPartition(site.topic, 0, 2000)]).values()
        deletion.result()
        assert "deleted before they were read" in site.run(status=1)

    @pytest.mark.parametrize(
        ("suffix", "message"), [("", "another topic"), ("-estream.state", "no state")]
    )
    def test_a_recreated_topic_is_noticed(self, site, suffix, message):
        topic = site.topic + suffix
        site.delete(topic)
        site.create(topic=topic, config={"cleanup.policy": "compact"})
        assert message in site.run(status=2)
