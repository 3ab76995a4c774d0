"""The partitions that this worker owns: each is paused until its state is restored."""

import time

import structlog
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from worker.errors import InputGrewError
from worker.kafka.application import Application
from worker.kafka.cluster import Cluster
from worker.kafka.monitor import Monitor
from worker.kafka.restore import Restore
from worker.pipeline.job import Job
from worker.pipeline.partition import Partition

_log = structlog.get_logger()


class Ownership:
    """No transaction is open while a rebalance calls in, so giving up is only forgetting."""

    def __init__(
        self,
        cluster: Cluster,
        application: Application,
        job: Job,
        consumer: Consumer,
        monitor: Monitor,
    ) -> None:
        self._cluster, self._application, self._job = cluster, application, job
        self._consumer, self._monitor = consumer, monitor
        self.running: dict[int, Partition] = {}
        self._has_joined = False
        self._waiting: set[int] = set()
        self._restore: Restore | None = None
        consumer.subscribe([application.input.name], self._on_assign, self._on_revoke)

    @property
    def is_settled(self) -> bool:
        return self._has_joined and not self._waiting

    def start_restored(self) -> list[int]:
        """Move the restore along, and return the partitions that it has just finished."""
        if any(number >= self._application.input.partitions for number in self._waiting):
            raise InputGrewError
        if self._restore is None and self._waiting:
            self._restore = Restore(self._cluster, self._application, self._waiting)
        if self._restore is None or not self._restore.states.done():
            return []
        seconds = time.monotonic() - self._restore.began
        self._monitor.restore.observe(seconds)
        states, self._restore = self._restore.states.result(), None
        for number, state in states.items():
            self.running[number] = Partition(self._job, number, state)
            self._waiting.remove(number)
            place = self._place(number, state.checkpoint.next_offset)
            self._consumer.resume([place])
            self._consumer.seek(place)
            _log.info(
                "partition restored",
                partition=number,
                offset=place.offset,
                seconds=round(seconds, 2),
            )
        return list(states)

    def rewind(self, number: int) -> None:
        """To fetch again what could not be processed."""
        self._consumer.seek(self._place(number, self.running[number].checkpoint.next_offset))

    def end_of(self, number: int) -> int:
        """As the last fetch saw it."""
        return int(self._consumer.get_watermark_offsets(self._place(number), cached=True)[1])

    def pause(self, number: int) -> None:
        self._consumer.pause([self._place(number)])

    def restore_again(self, number: int) -> None:
        self.pause(number)
        del self.running[number]
        self._waiting.add(number)

    def cancel_restore(self) -> None:
        if self._restore:
            self._restore.cancel()
            self._restore = None

    def _on_assign(self, consumer: Consumer, places: list[TopicPartition]) -> None:
        # Any valid position will do until the state gives the real one.
        places = [self._place(place.partition) for place in places]
        consumer.incremental_assign(places)
        consumer.pause(places)
        self._has_joined = True
        self._waiting |= {place.partition for place in places}

    def _on_revoke(self, _: Consumer, places: list[TopicPartition]) -> None:
        numbers = {place.partition for place in places}
        if self._restore and self._restore.numbers & numbers:
            self.cancel_restore()
        self._waiting -= numbers
        for number in numbers:
            self.running.pop(number, None)
        _log.info("partitions given up", partitions=sorted(numbers))

    def _place(self, number: int, offset: int = OFFSET_BEGINNING) -> TopicPartition:
        return TopicPartition(self._application.input.name, number, offset)
