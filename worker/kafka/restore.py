"""Reads partitions' state in the background, so that the others keep flowing meanwhile."""

from collections.abc import Collection
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing
from threading import Event
from typing import Any

import structlog
from confluent_kafka import Consumer, KafkaException, TopicPartition

from worker.errors import EStreamError, FixSettingsError, TryAgainError
from worker.kafka.application import Application, output_topic
from worker.kafka.clients import make_consumer
from worker.kafka.cluster import Cluster, Offsets
from worker.kafka.failures import classified
from worker.kafka.reader import read
from worker.pipeline.state import Checkpoint, State, StateRecords, load_state

_log = structlog.get_logger()

_WAY_OUT = "start afresh under a new --name"


def committed_offsets(consumer: Consumer, topic: str, numbers: Collection[int]) -> Offsets:
    """The group's offsets, once no open transaction holds one. Leaves out those it lacks."""
    try:
        found = consumer.committed([TopicPartition(topic, number) for number in numbers], 1.0)
        for place in found:
            if place.error:
                raise KafkaException(place.error)
    except KafkaException as error:
        raise classified(error) from None
    return {place.partition: place.offset for place in found if place.offset >= 0}


def read_state(
    cluster: Cluster, reader: Consumer, name: str, numbers: Collection[int], cancelled: Event
) -> dict[int, StateRecords]:
    """The latest value of each key, by partition."""
    topic = output_topic(name, "state")
    cluster.require(topic)
    starts = cluster.offsets(topic, numbers, "earliest")
    # The committed end would stop at a dead owner's open transaction, and hide what follows.
    ends = cluster.log_ends(topic, numbers)
    _log.debug("reading state", ends=ends)
    latest: dict[Any, Any] = {number: {} for number in numbers}
    for messages in read(reader, topic, starts, ends):
        if cancelled.is_set():
            raise CancelledError
        for message in messages:
            latest[message.partition()][message.key()] = message.value()
    return latest


class Restore:
    def __init__(
        self, cluster: Cluster, application: Application, numbers: Collection[int]
    ) -> None:
        self.numbers = frozenset(numbers)
        self._cluster, self._application = cluster, application
        self._cancelled = Event()
        executor = ThreadPoolExecutor(1, "restore")
        self.states: Future[dict[int, State]] = executor.submit(self._keep_trying)
        executor.shutdown(wait=False)

    def cancel(self) -> None:
        self._cancelled.set()

    def _keep_trying(self) -> dict[int, State]:
        while not self._cancelled.is_set():
            try:
                with closing(
                    make_consumer(self._cluster.settings, self._application.name)
                ) as reader:
                    return self._attempt(reader)
            except TryAgainError as error:
                _log.info("restore is waiting", partitions=sorted(self.numbers), cause=str(error))
                self._cancelled.wait(0.2)
        raise CancelledError

    def _attempt(self, reader: Consumer) -> dict[int, State]:
        # The order matters. Settled offsets mean that no earlier owner can still commit; only
        # then does the end of the state topic lie past everything that was committed.
        source = self._application.input.name
        committed = committed_offsets(reader, source, self.numbers)
        records = read_state(
            self._cluster, reader, self._application.name, self.numbers, self._cancelled
        )
        if committed_offsets(reader, source, self.numbers) != committed:
            raise TryAgainError("another worker has advanced these partitions")
        return {
            number: self._checked(number, records[number], committed.get(number))
            for number in self.numbers
        }

    def _checked(self, number: int, records: StateRecords, committed: int | None) -> State:
        name, source = self._application.name, self._application.input
        try:
            state = load_state(records)
        except EStreamError as error:
            raise EStreamError(
                f"cannot use the state of {name}, partition {number}: {error}"
            ) from None
        if state is None:
            if committed is not None:
                raise FixSettingsError(
                    f"the group {name} has offsets but no state for partition {number}: another "
                    f"program uses that group, or the state topic was deleted; {_WAY_OUT}"
                )
            start = self._application.starts[number]
            return State(Checkpoint(source.id, start, first_offset=start))
        self._application.check_source(state.checkpoint)
        # Offsets expire while a group is idle, and then the state alone gives the position.
        if committed not in (None, state.checkpoint.next_offset):
            raise FixSettingsError(
                f"the group {name} was moved to offset {committed} of partition {number}, but its "
                f"state is at {state.checkpoint.next_offset}; move it back, or {_WAY_OUT}"
            )
        return state
