"""Folds an application's events into its live clusters, and joins each assignment to its cluster.

    python examples/consumer.py localhost:9092 points-estream [KEY=VALUE, as for -X]...

It reads what the topics hold now, and prints a line for each assignment. It needs only
confluent-kafka and fastavro.
"""

import io
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastavro
from confluent_kafka import Consumer, TopicPartition

SCHEMAS = Path(__file__).parents[1] / "schemas"


def read(consumer: Consumer, topic: str, ends: dict[int, int], kind: str) -> Iterator[Any]:
    schema = fastavro.schema.load_schema(str(SCHEMAS / f"{kind}.avsc"))
    for number, end in ends.items():
        first = consumer.get_watermark_offsets(TopicPartition(topic, number), 30)[0]
        consumer.assign([TopicPartition(topic, number, first)])
        # Transactions' markers leave gaps, so the end is a position, not a record.
        while first < end and consumer.position([TopicPartition(topic, number)])[0].offset < end:
            if (message := consumer.poll(0.2)) is None or message.offset() >= end:
                continue
            if message.error():
                raise SystemExit(message.error().str())
            value = message.value()
            prefix = 5 if value[0] == 0 else 10  # a registry's id, or a single-object header
            yield fastavro.schemaless_reader(io.BytesIO(value[prefix:]), schema)


def ends_of(consumer: Consumer, topic: str) -> dict[int, int]:
    numbers = sorted(consumer.list_topics(topic, 30).topics[topic].partitions)
    return {n: consumer.get_watermark_offsets(TopicPartition(topic, n), 30)[1] for n in numbers}


def main(brokers: str, name: str, *properties: str) -> None:
    settings = {"isolation.level": "read_committed", "enable.auto.commit": False}
    settings |= dict(each.split("=", 1) for each in properties)
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "example", **settings})
    # The assignments' end is taken first, so that the events that they need lie before the other.
    assignments_end = ends_of(consumer, f"{name}.assignments")
    events_end = ends_of(consumer, f"{name}.events")
    pending, live = defaultdict(deque), defaultdict(dict)  # by generation and partition
    for event in read(consumer, f"{name}.events", events_end, "event"):
        pending[event["generation"], event["partition"]].append(event)
    for assignment in read(consumer, f"{name}.assignments", assignments_end, "assignment"):
        source = assignment["generation"], assignment["partition"]
        events, clusters = pending[source], live[source]
        # The events at an offset apply after that offset's assignment.
        while events and events[0]["offset"] < assignment["offset"]:
            event = events.popleft()
            for cluster in event["before"]:
                del clusters[cluster["id"]]
            clusters.update((cluster["id"], cluster) for cluster in event["after"])
        id = assignment["cluster_id"]
        where = "outlier" if id is None else f"cluster {id} at {clusters[id]['center']}"
        print(*source, assignment["offset"], where)
    consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
