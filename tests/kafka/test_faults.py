"""Exactly once, on a real broker, while workers die."""

import signal
from contextlib import closing, contextmanager
from itertools import count
from threading import Event, Thread

import pytest
from confluent_kafka import Producer

from tests.expected import assert_as_the_model_gives
from tests.site import point, wait_until
from tests.streams import restless
from worker.kafka.application import set_up
from worker.kafka.cluster import Cluster
from worker.kafka.loop import Worker
from worker.pipeline.job import Job
from worker.pipeline.partition import Partition
from worker.pipeline.warm_up import warm_up
from worker.settings import load_settings

QUICK = {"session.timeout.ms": "3000", "transaction.timeout.ms": "3000"}
QUICK_FLAGS = [flag for pair in QUICK.items() for flag in ("-X", "=".join(pair))]


@contextmanager
def load(site, streams):
    """Keeps records coming. Gives a list per partition of the points sent."""
    sent, stop = [[] for _ in streams], Event()
    values = [list(map(point, stream)) for stream in streams]

    def send():
        producer = Producer(site.config | {"enable.idempotence": True})
        for index in count():
            for number, stream in enumerate(streams):
                producer.produce(site.topic, values[number][index % len(stream)], partition=number)
                sent[number].append(stream[index % len(stream)])
            producer.poll(0)
            if index % 10 == 0 and stop.wait(0.01):
                break
        producer.flush(60)

    thread = Thread(target=send)
    thread.start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()


def test_kills_a_freeze_and_a_newcomer_change_no_output(site):
    def start():
        worker = site.start(*QUICK_FLAGS)
        wait_until(lambda: "partition restored" in worker.log())
        return worker

    def wait_for_all_partitions_to_flow():
        marks = list(map(len, sent))
        wait_until(lambda: all(a > b for a, b in zip(site.committed(4), marks, strict=True)))

    site.create(4)
    with load(site, [restless(seed, 5000, 3) for seed in range(4)]) as sent:
        workers = [start(), start()]
        for _ in range(3):
            wait_for_all_partitions_to_flow()
            workers.pop(0).kill()
            wait_for_all_partitions_to_flow()
            workers.append(start())

        frozen = workers[0]
        frozen.send_signal(signal.SIGSTOP)
        wait_for_all_partitions_to_flow()  # so its session is over, and its share has moved
        restores = frozen.log().count("partition restored")
        frozen.send_signal(signal.SIGCONT)
        wait_until(lambda: frozen.log().count("partition restored") > restores)

        workers.append(start())
        wait_for_all_partitions_to_flow()
    wait_until(lambda: site.committed(4) == list(map(len, sent)))
    for worker in workers:
        worker.terminate()
    assert [worker.wait(60) for worker in workers] == [0, 0, 0]
    site.run()  # waits out any transaction that is still open
    assert_as_the_model_gives(site.tail("assignments"), site.tail("events"), sent)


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
