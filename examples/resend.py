"""Sends an application's dead letters back to their topic, each through `repair`.

    python examples/resend.py localhost:9092 points-estream [KEY=VALUE, as for -X]...

Its consumer group remembers how far it got, in the same transactions, so that running it again
sends nothing twice.
"""

import sys

from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition


def repair(value: bytes, reason: str) -> bytes | None:
    """Put your fix here. None skips a letter for good; this sends each as it was."""
    return value


def main(brokers: str, name: str, *properties: str) -> None:
    topic, group = f"{name}.dead-letters", f"{name}-resend"
    cluster = {"bootstrap.servers": brokers} | dict(each.split("=", 1) for each in properties)
    producer = Producer(cluster | {"transactional.id": group})
    producer.init_transactions(30)
    reading = {"group.id": group, "auto.offset.reset": "earliest", "enable.partition.eof": True}
    consumer = Consumer(cluster | reading | {"enable.auto.commit": False})
    # The ends are fixed first, since a letter that is rejected again comes back.
    numbers = consumer.list_topics(topic, 30).topics[topic].partitions
    ends = {n: consumer.get_watermark_offsets(TopicPartition(topic, n), 30)[1] for n in numbers}
    for number, end in ends.items():
        consumer.assign([TopicPartition(topic, number)])
        while True:
            letter = consumer.poll()
            if letter.error() and letter.error().code() != KafkaError._PARTITION_EOF:
                raise SystemExit(letter.error().str())
            if letter.error() or letter.offset() >= end:
                break
            notes = dict(letter.headers())
            own = [header for header in letter.headers() if not header[0].startswith("estream.")]
            producer.begin_transaction()
            if "estream.truncated" in notes:
                print(f"offset {notes['estream.offset'].decode()} was cut short; send the original")
            elif value := repair(letter.value(), notes["estream.reason"].decode()):
                source, time = notes["estream.topic"].decode(), int(notes["estream.timestamp"])
                producer.produce(source, value, letter.key(), number, timestamp=time, headers=own)
            done = [TopicPartition(topic, number, letter.offset() + 1)]
            producer.send_offsets_to_transaction(done, consumer.consumer_group_metadata(), 30)
            producer.commit_transaction(30)
    consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
