"""Reads partitions' state in the background, so that the others keep flowing meanwhile."""

import time
from collections.abc import Collection
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing
from threading import Event
from typing import NamedTuple

import structlog
from confluent_kafka import Consumer, KafkaException, TopicPartition

from worker.codec.schemas import builtin_schema
from worker.errors import WAY_OUT, EStreamError, FixSettingsError, TryAgainError
from worker.kafka.application import Application, last_records
from worker.kafka.clients import make_offset_peeker, make_reader, transaction_seconds
from worker.kafka.cluster import Cluster
from worker.kafka.failures import classified
from worker.kafka.stored import ABORT_SECONDS, read_state
from worker.kafka.transaction import OFFSET_MARK
from worker.pipeline.batches import Record
from worker.pipeline.dead_letters import HEADER_PREFIX
from worker.state.checkpoint import Checkpoint
from worker.state.records import PartitionState, StateRecords, load_state

_log = structlog.get_logger()


class Committed(NamedTuple):
    offset: int
    is_own: bool  # a worker wrote it, and no other tool


def committed_offsets(
    consumer: Consumer, topic: str, numbers: Collection[int], seconds: float = 1.0
) -> dict[int, Committed]:
    """The group's offsets, once no open transaction holds one. Leaves out those it lacks."""
    try:
        found = consumer.committed([TopicPartition(topic, number) for number in numbers], seconds)
        for place in found:
            if place.error:
                raise KafkaException(place.error)
    except KafkaException as error:
        raise classified(error) from None
    return {
        place.partition: Committed(place.offset, place.metadata == OFFSET_MARK)
        for place in found
        if place.offset >= 0
    }


class Restore:
    def __init__(
        self, cluster: Cluster, application: Application, numbers: Collection[int]
    ) -> None:
        self.numbers, self.began = frozenset(numbers), time.monotonic()
        self._cluster, self._application = cluster, application
        self._cancelled = Event()
        self._held_since: float | None = None
        executor = ThreadPoolExecutor(1, "restore")
        self.states: Future[dict[int, PartitionState]] = executor.submit(self._keep_trying)
        executor.shutdown(wait=False)

    def cancel(self) -> None:
        self._cancelled.set()

    def _keep_trying(self) -> dict[int, PartitionState]:
        while not self._cancelled.is_set():
            try:
                with closing(make_reader(self._cluster.settings, self._application.name)) as reader:
                    return self._attempt(reader)
            except TryAgainError as error:
                _log.info("restore is waiting", partitions=sorted(self.numbers), cause=str(error))
                self._cancelled.wait(0.2)
        raise CancelledError

    def _attempt(self, reader: Consumer) -> dict[int, PartitionState]:
        # The order matters. Settled offsets mean that no earlier owner can still commit; only
        # then does the end of the state topic lie past everything that was committed.
        committed = self._settled_offsets(reader)
        records = read_state(
            self._cluster, reader, self._application.name, self.numbers, self._cancelled
        )
        if self._settled_offsets(reader) != committed:
            raise TryAgainError("another worker has advanced these partitions")
        return {
            number: self._checked(number, records.pop(number), committed.get(number))
            for number in self.numbers
        }

    def _settled_offsets(self, reader: Consumer) -> dict[int, Committed]:
        """A broker's restart can leave an offset held by a transaction that is long over."""
        kafka, source = self._cluster.settings, self._application.input.name
        since, self._held_since = self._held_since, None
        try:
            return committed_offsets(reader, source, self.numbers)
        except TryAgainError:
            # If this fails too, the broker is away, and the wait starts again.
            with closing(make_offset_peeker(kafka, self._application.name)) as peeker:
                found = committed_offsets(peeker, source, self.numbers, 5.0)
            self._held_since = since or time.monotonic()
            if time.monotonic() - self._held_since < 2 * transaction_seconds(kafka) + ABORT_SECONDS:
                raise
        _log.warning("ignoring a transaction that never ends", partitions=sorted(self.numbers))
        return found

    def _checked(
        self, number: int, records: StateRecords, committed: Committed | None
    ) -> PartitionState:
        name = self._application.name
        try:
            state = load_state(records)
        except EStreamError as error:
            raise EStreamError(
                f"cannot use the state of {name}, partition {number}: {error}; {WAY_OUT}"
            ) from None
        if state is None:
            if committed is not None:
                raise FixSettingsError(
                    f"the group {name} has offsets but no state for partition {number}: another "
                    f"program uses that group, or the state topic was deleted; {WAY_OUT}"
                )
            return PartitionState(self._application.new_checkpoint(number))
        self._application.check_source(state.checkpoint)
        # Offsets expire while a group is idle, and then the state alone gives the position.
        position = state.checkpoint.next_offset
        if committed is None or committed.offset == position:
            return state
        if not committed.is_own:
            raise FixSettingsError(
                f"the group {name} was moved to offset {committed.offset} of partition {number}, "
                f"but its state is at {position}; move it back, or {WAY_OUT}"
            )
        # Around a broker's restart, an aborted transaction's offset can end up committed alone.
        if self._has_published_beyond(number, state.checkpoint):
            raise EStreamError(
                f"the state of {name}, partition {number}, has lost its latest records; {WAY_OUT}"
            )
        _log.warning("ignoring an offset without output", partition=number, offset=committed.offset)
        return state

    def _has_published_beyond(self, number: int, checkpoint: Checkpoint) -> bool:
        def last(output: str) -> Record | None:
            ends = self._cluster.log_ends(self._application.topic(output), [number])
            return last_records(self._cluster, self._application.name, output, ends).get(number)

        if assignment := last("assignments"):
            record = builtin_schema("assignment").decode(assignment.value or b"")
            if (record["generation"], record["offset"]) >= (
                checkpoint.generation,
                checkpoint.next_offset,
            ):
                return True
        letter = last("dead-letters") if checkpoint.generation == 1 else None  # they name none
        notes = dict(letter.headers or ()) if letter else {}
        return int(notes.get(HEADER_PREFIX + "offset") or -1) >= checkpoint.next_offset
