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
        values, keys = [], []
        for _ in range(50):  # handfuls stay in the processor's cache
            messages = consumer.consume(1000, 0.05)
            if any(map(Message.error, messages)):
                messages = [message for message in messages if not message.error()]
            if not messages:
                break
            position = messages[-1].offset() + 1
            values += map(Message.value, messages)
            keys += map(Message.key, messages)
        if not values:
            continue
        producer.begin_transaction()
        deque(map(producer.produce, repeat(target), values, keys, repeat(0)), maxlen=0)
        offsets = [TopicPartition(source, 0, position)]
        producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata(), 30)
        producer.commit_transaction(30)
    consumer.close()


if __name__ == "__main__":
    copy(*sys.argv[1:4], int(sys.argv[4]))
