"""Exactly once, on a real broker, while workers die."""

from contextlib import closing
from threading import Event

import pytest
from confluent_kafka import Producer, TopicPartition
from structlog.testing import capture_logs

from tests.campaign.run import OUTPUTS, campaign
from tests.expected import assert_as_the_model_gives
from tests.site import point, wait_until
from tests.streams import restless
from worker.kafka import restore, transaction
from worker.kafka.application import set_up
from worker.kafka.cluster import Cluster
from worker.kafka.loop import Worker
from worker.pipeline.job import Job
from worker.pipeline.partition import Partition
from worker.pipeline.warm_up import warm_up
from worker.settings import load_settings

QUICK = {"session.timeout.ms": "3000", "transaction.timeout.ms": "3000"}


@pytest.mark.parametrize(
    ("scope", "faults"),
    [
        ("partition", ["poison", "kill", "freeze", "rolling_restart", "registry_outage"]),
        (
            "key",
            ["poison", "join_or_leave", "kill_during_restore", "compact", "kill"],
        ),
    ],
)
def test_a_short_fault_campaign_changes_no_output(site, registry, broker, scope, faults):
    counts = campaign(site, registry, broker, scope, faults, seed=1)
    assert min(counts[output] for output in OUTPUTS) > 0


@pytest.fixture
def worker(site):
    """A worker in this process, which a test can hold at an exact point."""
    site.create()
    flags = {"input.topic": site.topic, "kafka.brokers": site.brokers}
    properties = QUICK | {"max.poll.interval.ms": "3000"}
    settings = load_settings(
        None, flags | {f"kafka.properties.{k}": v for k, v in properties.items()}
    )
    cluster, job = Cluster(settings.kafka), Job(settings)
    warm_up(job)
    with closing(Worker(cluster, set_up(cluster, settings, job), job)) as worker:
        yield worker


def step_until(worker, condition):
    wait_until(lambda: worker.step() or condition())


def test_a_worker_that_lost_its_partition_mid_batch_commits_nothing(site, worker, monkeypatch):
    points, process = restless(0), Partition.process

    def stall(partition, batch):
        monkeypatch.undo()
        site.run()  # another worker takes over, and finishes the same records
        return process(partition, batch)

    site.send(map(point, points[:1000]))
    step_until(worker, lambda: worker.committed["assignments"] == 1000)
    monkeypatch.setattr(Partition, "process", stall)
    site.send(map(point, points[1000:2000]))
    step_until(worker, lambda: Partition.process is process)
    site.send(map(point, points[2000:]))
    step_until(worker, lambda: site.committed() == [3000])
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [points])


def test_a_client_that_hangs_is_left_behind(site, worker, monkeypatch):
    class Hanging:
        def __getattr__(self, name):
            hangs = name == "send_offsets_to_transaction"
            return (lambda *_: released.wait()) if hangs else getattr(producer, name)

    points, released, producer = restless(0), Event(), worker._transactions.connect()
    monkeypatch.setattr(transaction, "REQUEST_SECONDS", 1.0)
    worker._transactions._producer = Hanging()
    site.send(map(point, points))
    step_until(worker, lambda: site.committed() == [3000])
    released.set()
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [points])


def test_an_offset_that_is_held_for_too_long_blocks_no_restore(site, worker, monkeypatch):
    site.send(map(point, points := restless(0)))
    holder, outsider = Producer(site.config | {"transactional.id": site.topic}), site.consumer()
    holder.init_transactions(30)
    holder.begin_transaction()
    stray = [TopicPartition(site.topic, 0, 5)]
    holder.send_offsets_to_transaction(stray, outsider.consumer_group_metadata(), 30)
    monkeypatch.setattr(restore, "ABORT_SECONDS", -5)
    with capture_logs() as logs:
        step_until(worker, lambda: worker.committed["assignments"] == 3000)
    assert "ignoring a transaction that never ends" in [line["event"] for line in logs]
    holder.abort_transaction(30)
    outsider.close()
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [points])


def test_an_open_transaction_hides_no_state_from_the_next_owner(site):
    points = restless(0)
    site.create()
    site.send(map(point, points[:1000]))
    site.run()
    dead = Producer(site.config | {"transactional.id": site.topic})
    worker = site.start()
    wait_until(lambda: "partition restored" in worker.log())
    dead.init_transactions(30)
    dead.begin_transaction()
    dead.produce(f"{site.name}.state", b"never committed", b"checkpoint", 0)
    dead.flush(30)
    site.send(map(point, points[1000:2000]))  # its state lands behind the open transaction
    wait_until(lambda: site.committed() == [2000])
    worker.terminate()
    assert worker.wait(60) == 0

    site.send(map(point, points[2000:]))
    successor = site.start("--until-end", "--set", "log.level=debug")
    wait_until(lambda: "reading state" in successor.log())
    dead.abort_transaction(30)
    assert successor.wait(60) == 0
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), [points])
