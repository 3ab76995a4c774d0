"""The Kafka client's own limit: copy a topic's keys and values in transactions, and do no more."""

import gc
import sys
from collections import deque
from itertools import repeat

from confluent_kafka import Message, TopicPartition

from worker.kafka.clients import make_consumer, make_transactional_producer
from worker.settings import KafkaSettings


def copy(brokers: str, source: str, target: str, count: int) -> None:
    """With the worker's own client settings and batch size, on one partition."""
    kafka = KafkaSettings(brokers=brokers)
    consumer, producer = make_consumer(kafka, target), make_transactional_producer(kafka, target)
    producer.init_transactions(30)
    start = [TopicPartition(source, 0, 0)]
    consumer.subscribe([source], lambda *_: consumer.incremental_assign(start))
    gc.disable()
    position = 0
    while position < count:
        messages = consumer.consume(50_000, 0.05)
        if any(map(Message.error, messages)):
            messages = [message for message in messages if not message.error()]
        if not messages:
            continue
        position = messages[-1].offset() + 1
        producer.begin_transaction()
        values, keys = map(Message.value, messages), map(Message.key, messages)
        deque(map(producer.produce, repeat(target), values, keys, repeat(0)), maxlen=0)
        offsets = [TopicPartition(source, 0, position)]
        producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata(), 30)
        producer.commit_transaction(30)
    consumer.close()


if __name__ == "__main__":
    copy(*sys.argv[1:4], int(sys.argv[4]))
