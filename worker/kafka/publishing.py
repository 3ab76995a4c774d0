"""Sends rows to a topic, as records of point.avsc."""

import time
from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Any

from confluent_kafka import KafkaError

from worker.codec.encoders import encode_points
from worker.errors import EStreamError, FixInputError
from worker.files.rows import Rows
from worker.kafka.clients import make_producer
from worker.kafka.cluster import Cluster, Topic
from worker.kafka.sending import send
from worker.settings import KafkaSettings

_BY_KEY = -1
_AHEAD = "message.timestamp.after.max.ms"


def destination(
    cluster: Cluster, name: str, partitions: int, time_span: tuple[int, int] | None = None
) -> Topic:
    """Find or create the topic. Rows' times become timestamps, which the topic must not expire."""
    if time_span is None:
        return cluster.find(name) or cluster.create(name, partitions, {})
    now, (earliest, latest) = time.time() * 1000, time_span
    if earliest <= 0:
        raise FixInputError(
            "Kafka takes only times after 1970; leave out --time, or rename the column timestamp"
        )
    config = {"retention.ms": "-1"} | ({_AHEAD: str(2**63 - 1)} if latest > now else {})
    topic = cluster.find(name) or cluster.create(name, partitions, config)
    config = cluster.config(name)
    if 0 <= int(config["retention.ms"]) < now - earliest:
        raise FixInputError(
            f"{name} would delete rows this old at once; raise its retention.ms, or use a new topic"
        )
    if latest - now > int(config.get(_AHEAD, 2**63)):
        raise FixInputError(
            f"{name} refuses times this far ahead; raise its {_AHEAD}, or use a new topic"
        )
    return topic


def publish(
    kafka: KafkaSettings,
    topic: Topic,
    batches: Iterable[Rows],
    advance: Callable[[int], None] = lambda _: None,
    prefix: bytes = b"",
) -> int:
    """Rows without a key go round-robin. Returns the count, once the brokers have them all."""
    failures: list[KafkaError] = []

    def on_failure(error: KafkaError, _: Any) -> None:
        failures.append(error)

    producer, turns, sent = make_producer(kafka, on_failure), cycle(range(topic.partitions)), 0
    try:
        for rows in batches:
            values = encode_points(rows.points, rows.ids, rows.labels)
            values = [prefix + value for value in values] if prefix else values
            keys = [
                None if key is None else key.encode() for key in rows.keys or [None] * len(values)
            ]
            partitions = [next(turns) if key is None else _BY_KEY for key in keys]
            timestamps = [] if rows.timestamps is None else rows.timestamps.tolist()
            send(producer, topic.name, values, keys, partitions, timestamps)
            sent += len(values)
            advance(len(values))
            producer.poll(0)
            if failures:
                break
    except KeyboardInterrupt:  # whoever sends again must know what is there already
        unconfirmed = producer.flush(5) + len(failures)
        raise EStreamError(
            f"stopped after about {sent - unconfirmed:,} records went to {topic.name}"
        ) from None
    while producer.flush(0.2):  # in short waits, so that Ctrl-C is heard
        pass
    if failures:
        confirmed, cause = sent - len(failures), failures[0].str()
        raise EStreamError(f"Kafka confirmed only {confirmed} records for {topic.name}: {cause}")
    return sent
