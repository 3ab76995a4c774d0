"""A real Kafka broker for tests and benchmarks. `python -m tests.broker` runs it alone."""

import os
import shutil
import subprocess
from contextlib import contextmanager, nullcontext

from tests.broker.jars import JarBroker, NoBrokerError

# One node, so nothing is replicated; and short waits, so that takeovers are quick.
SETTINGS = {
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "log.cleaner.backoff.ms": 500,
}

__all__ = ["NoBrokerError", "running_broker"]


def running_broker():
    """A context that gives `host:port`. Raises NoBrokerError where none can be had."""
    if address := os.environ.get("ESTREAM_TEST_BROKERS"):
        return nullcontext(address)
    return _container() if _docker_runs() else JarBroker(SETTINGS, secure=True)


def _docker_runs():
    docker = shutil.which("docker")
    return docker and subprocess.run([docker, "info"], capture_output=True).returncode == 0


@contextmanager
def _container():
    from testcontainers.kafka import KafkaContainer

    container = KafkaContainer("confluentinc/cp-kafka:7.9.0").with_kraft()
    for name, value in SETTINGS.items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), str(value))
    with container:
        yield container.get_bootstrap_server()
