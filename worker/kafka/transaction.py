"""The commit: output, state and offsets, all or nothing. docs/guarantees.md follows this file."""

import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

from worker.errors import TryAgainError
from worker.kafka.application import Application
from worker.kafka.clients import REQUEST_SECONDS, make_transactional_producer
from worker.kafka.failures import classified
from worker.kafka.sending import send
from worker.pipeline.batches import Output, Record
from worker.settings import KafkaSettings
from worker.state.records import StateRecords

OFFSET_MARK = "estream"  # as an offset's metadata


class Progress(NamedTuple):
    """What one partition adds to a transaction."""

    output: Output
    state: StateRecords
    next_offset: int | None  # None where the input has no such partition


class Transactions:
    def __init__(self, kafka: KafkaSettings, application: Application) -> None:
        self._kafka, self._application = kafka, application
        self._identity = f"{application.name}-{uuid.uuid4()}"
        self._producer: Producer | None = None

    def connect(self) -> Producer:
        """A new producer ends whatever transaction the last one left open."""
        if self._producer is None:
            producer = make_transactional_producer(self._kafka, self._identity)
            try:
                producer.init_transactions(REQUEST_SECONDS)
            except KafkaException as error:
                raise classified(error) from None
            self._producer = producer
        return self._producer

    def commit(self, consumer: Consumer, progress: Mapping[int, Progress]) -> None:
        """After a TryAgainError the outcome is unknown, and only the state topic can tell."""
        producer, source = self.connect(), self._application.input.name
        offsets = [
            TopicPartition(source, number, each.next_offset, OFFSET_MARK)
            for number, each in progress.items()
            if each.next_offset is not None
        ]
        try:
            producer.begin_transaction()
            for number, each in progress.items():
                self._write(producer, number, each)
            # This alone fences a worker that has lost its partitions without knowing it.
            group = consumer.consumer_group_metadata()
            self._send_offsets(producer, offsets, group)
            producer.commit_transaction(REQUEST_SECONDS)
        except KafkaException as error:
            self._abort(producer)
            raise classified(error) from None
        producer.poll(0)

    def _send_offsets(self, producer: Producer, offsets: list[TopicPartition], group: Any) -> None:
        """After a broker's restart this call can ignore its timeout for ever (librdkafka #5456).

        Such a producer is left behind in its thread, and the next one fences it.
        """
        outcome: Future[None] = Future()

        def send_offsets() -> None:
            try:
                producer.send_offsets_to_transaction(offsets, group, REQUEST_SECONDS)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        Thread(target=send_offsets, daemon=True).start()
        try:
            outcome.result(REQUEST_SECONDS + 1)
        except TimeoutError:
            self._producer = None
            raise TryAgainError("the client hangs in sending the offsets") from None

    def _write(self, producer: Producer, number: int, progress: Progress) -> None:
        output, topic = progress.output, self._application.topic
        partitions = [number] * len(output.assignments)
        columns = output.assignments, output.assignment_keys, partitions
        send(producer, topic("assignments"), *columns, headers=output.assignment_headers)
        state = [Record(key, value) for key, value in progress.state.items()]
        others = {"events": output.events, "dead-letters": output.dead_letters, "state": state}
        for name, records in others.items():
            if records:
                keys, values, headers = zip(*records, strict=True)
                send(producer, topic(name), values, keys, [number] * len(keys), headers=headers)

    def _abort(self, producer: Producer) -> None:
        self._producer = None
        with suppress(KafkaException):  # fenced or timed out; its successor cleans up
            producer.abort_transaction(REQUEST_SECONDS)
            self._producer = producer
