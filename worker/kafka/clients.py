"""Kafka clients. Users may change the tuning, but not what the guarantees rest on."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from worker.errors import FixSettingsError
from worker.settings import KafkaSettings

Client = TypeVar("Client")

REQUEST_SECONDS = 10.0
TRANSACTION_MS = 5000

_log = structlog.get_logger()

_TUNING = {"client.id": "estream", "retry.backoff.ms": 10, "socket.nagle.disable": True}
_TUNING |= {"reconnect.backoff.max.ms": 1000}
_CONSUMER_TUNING = {
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 500,
    "fetch.queue.backoff.ms": 5,  # the default, a second, starves a fast consumer
    "fetch.wait.max.ms": 100,
}
# Unpacked, small records take 20 times their size. A limit on the whole fetch would be simpler,
# but then the first partitions' backlog would keep the others waiting.
_FETCH_BYTES = 6 * 2**20
_PRODUCER_TUNING = {
    "partitioner": "murmur2_random",  # as in Java
    "compression.type": "lz4",
    "queue.buffering.max.messages": 1_000_000,
    "queue.buffering.max.kbytes": 131_072,
}
_CONSUMER_GUARANTEES = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "group.protocol": "classic",
    "partition.assignment.strategy": "cooperative-sticky",
}
_PRODUCER_GUARANTEES = {"enable.idempotence": True, "delivery.report.only.error": True}
_RESERVED = {*_CONSUMER_GUARANTEES, *_PRODUCER_GUARANTEES, "transactional.id", "group.id"}
_RESERVED |= {
    "bootstrap.servers",
    "metadata.broker.list",
    "auto.commit.enable",
    "test.mock.num.brokers",
}


def make_admin(kafka: KafkaSettings, on_error: Callable[[KafkaError], None]) -> AdminClient:
    fixed = {"error_cb": on_error, "allow.auto.create.topics": False}
    return _make(AdminClient, kafka, {}, fixed, logging.DEBUG)


def make_consumer(kafka: KafkaSettings, group: str, partitions: int = 1) -> Consumer:
    """It joins the group only if it subscribes."""
    return _make_consumer(kafka, group, _share(partitions), {})


def make_reader(kafka: KafkaSettings, group: str, partitions: int = 1) -> Consumer:
    """For records that are there already. A wait for more would hold up its next request."""
    return _make_consumer(kafka, group, {**_share(partitions), "fetch.wait.max.ms": 10}, {})


def make_offset_peeker(kafka: KafkaSettings, group: str) -> Consumer:
    """It gets the group's offsets even while a transaction holds newer ones."""
    return _make_consumer(kafka, group, {}, {"isolation.level": "read_uncommitted"})


def _share(partitions: int) -> dict[str, Any]:
    """A broker still sends a larger batch, but only one in each fetch."""
    return {"max.partition.fetch.bytes": min(max(_FETCH_BYTES // partitions, 2**15), 2**20)}


def _make_consumer(
    kafka: KafkaSettings, group: str, tuning: dict[str, Any], fixed: dict[str, Any]
) -> Consumer:
    fixed = {**_CONSUMER_GUARANTEES, "group.id": group, **fixed}
    return _make(Consumer, kafka, _CONSUMER_TUNING | tuning, fixed)


def transaction_seconds(kafka: KafkaSettings) -> float:
    return float(kafka.properties.get("transaction.timeout.ms", TRANSACTION_MS)) / 1000


def make_producer(kafka: KafkaSettings, on_failure: Callable[[KafkaError, Any], None]) -> Producer:
    tuning = {**_PRODUCER_TUNING, "message.timeout.ms": 30_000}
    return _make(Producer, kafka, tuning, {**_PRODUCER_GUARANTEES, "on_delivery": on_failure})


def make_transactional_producer(kafka: KafkaSettings, identity: str) -> Producer:
    # A dead worker's open transaction holds up its partitions until it times out.
    tuning = {**_PRODUCER_TUNING, "transaction.timeout.ms": TRANSACTION_MS}
    # The commit sends at once. Sending sooner makes the client's threads wait for each other.
    tuning["linger.ms"] = 200
    return _make(Producer, kafka, tuning, {**_PRODUCER_GUARANTEES, "transactional.id": identity})


def _make(
    kind: Callable[[dict[str, Any]], Client],
    kafka: KafkaSettings,
    tuning: Mapping[str, Any],
    fixed: Mapping[str, Any],
    loudest: int = logging.WARNING,
) -> Client:
    for name in sorted(_RESERVED & {name.removeprefix("topic.") for name in kafka.properties}):
        raise FixSettingsError(f"estream sets the client property {name} itself; leave it out")
    own = {"bootstrap.servers": kafka.brokers, "logger": _ClientLog(loudest), **fixed}
    try:
        return kind({**_TUNING, **tuning, **kafka.properties, **own})
    except KafkaException as error:
        raise FixSettingsError(f"bad client property: {error.args[0].str()}") from None
    except (TypeError, ValueError) as error:
        raise FixSettingsError(f"bad client property: {error}") from None


class _ClientLog:
    """Passes librdkafka's own lines to the log."""

    def __init__(self, loudest: int) -> None:
        self._loudest = loudest

    def log(self, level: int, template: str, facility: str, client: str, text: str) -> None:
        # One set of properties serves consumers and producers, and each warns of the other's.
        level = logging.DEBUG if facility == "CONFWARN" else min(level, self._loudest)
        _log.log(level, "kafka client", facility=facility, detail=text)
