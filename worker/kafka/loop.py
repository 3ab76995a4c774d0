"""The worker's loop: fetch, process, commit."""

import time
from collections import Counter
from contextlib import suppress

import structlog

from worker.errors import FixInputError, InputGrewError, RegistryWaitError, TryAgainError
from worker.kafka.appetite import Appetite
from worker.kafka.application import OUTPUTS, Application
from worker.kafka.clients import TRANSACTION_MS, make_consumer, transaction_seconds
from worker.kafka.cluster import Cluster
from worker.kafka.messages import fetch
from worker.kafka.monitor import Monitor
from worker.kafka.ownership import Ownership
from worker.kafka.restore import committed_offsets
from worker.kafka.transaction import Progress, Transactions
from worker.pipeline.batches import NO_END, Batch, Output
from worker.pipeline.job import Job
from worker.settings import MetricsSettings

_log = structlog.get_logger()

_BATCH = {"partition": 50_000, "key": 400_000}
_LOOK_SECONDS = 1.0
_IDLE_LOOKS_TO_CHECK = 5
_REGISTRY_PAUSE_SECONDS = 0.5


class Worker:
    def __init__(
        self, cluster: Cluster, application: Application, job: Job, monitor: Monitor | None = None
    ) -> None:
        self._cluster, self._application = cluster, application
        self._monitor = monitor or Monitor(MetricsSettings())
        self._next_look, self._idle_looks = 0.0, 0
        self._waits: dict[int, str] = {}  # why partitions wait for the registry
        self._transactions = Transactions(cluster.settings, application)
        self._transactions.connect()
        timeout = min(transaction_seconds(cluster.settings), TRANSACTION_MS / 1000)
        self._appetite = Appetite(_BATCH[job.scope.per], timeout / 3)
        self._consumer = make_consumer(
            cluster.settings, application.name, application.input.partitions
        )
        self._owned = Ownership(cluster, application, job, self._consumer, self._monitor)
        self.committed: Counter[str] = Counter()  # by this worker, since it started

    def step(self) -> None:
        """One fetch, and at most one transaction."""
        # Committing at once fixes a new partition's starting point, and renews expired offsets.
        outputs = {number: Output() for number in self._owned.start_restored()}
        batches, positions = fetch(
            self._consumer, self._appetite.records, self._appetite.wait_seconds
        )
        began, running = time.monotonic(), self._owned.running  # a rebalance may have changed it
        outputs = {number: output for number, output in outputs.items() if number in running}
        for number in running.keys() & positions.keys():
            try:
                if output := self._advance(number, batches.get(number), positions[number]):
                    outputs[number] = output
                self._waits.pop(number, None)
            except RegistryWaitError as error:
                self._wait_for_registry(number, str(error))
        seconds = self._commit(outputs) if outputs else 0.0
        records = sum(map(len, batches.values()))
        self._appetite.after(records, time.monotonic() - began - seconds, seconds)
        wait = next((cause for number, cause in self._waits.items() if number in running), None)
        self._monitor.turned(wait if self._owned.is_settled else "joining or restoring")
        if wait and not outputs:
            time.sleep(_REGISTRY_PAUSE_SECONDS)
        if time.monotonic() > self._next_look:
            self._look_around()

    def _wait_for_registry(self, number: int, cause: str) -> None:
        if cause != self._waits.get(number):
            _log.warning("waiting for the registry", partition=number, cause=cause)
        self._waits[number] = cause
        self._owned.rewind(number)

    def _look_around(self) -> None:
        self._next_look, self._idle_looks = time.monotonic() + _LOOK_SECONDS, self._idle_looks + 1
        self._monitor.show(self._owned.running, self._owned.end_of)
        if self._idle_looks % _IDLE_LOOKS_TO_CHECK == 0:
            with suppress(TryAgainError):
                self._check_input()

    def _check_input(self) -> None:
        source = self._application.input
        if self._cluster.check_unchanged(source).partitions > source.partitions:
            raise InputGrewError

    def is_at_end(self) -> bool:
        """Whether the whole group has reached the end: another worker's share may yet come here."""
        ends, running = self._application.ends, self._owned.running
        if ends is None or not self._owned.is_settled:
            return False
        if any(running[number].checkpoint.next_offset < ends[number] for number in running):
            return False
        others = ends.keys() - running.keys()
        with suppress(TryAgainError):
            source = self._application.input.name
            reached = committed_offsets(self._consumer, source, others) if others else {}
            return all(n in reached and reached[n].offset >= ends[n] for n in others)
        return False

    def close(self) -> None:
        self._owned.cancel_restore()
        self._consumer.close()

    def _advance(self, number: int, batch: Batch | None, position: int) -> Output | None:
        partition = self._owned.running[number]
        checkpoint, start = partition.checkpoint, partition.checkpoint.next_offset
        end = self._application.ends[number] if self._application.ends else NO_END
        wanted = batch and batch.between(start, end)
        output = partition.process(wanted) if wanted else Output()
        if output.halt:
            return output
        # Step over markers and aborted records too, so that the group shows no lag.
        partition.skip_to(min(position, end))
        if checkpoint.next_offset >= end:
            self._owned.pause(number)
        return output if checkpoint.next_offset > start else None

    def _commit(self, outputs: dict[int, Output]) -> float:
        """Returns how many seconds it took."""
        running = self._owned.running
        progress = {
            number: Progress(output, running[number].save(), running[number].checkpoint.next_offset)
            for number, output in outputs.items()
        }
        began, self._idle_looks = time.monotonic(), 0
        try:
            self._check_input()
            self._transactions.commit(self._consumer, progress)
        except TryAgainError as error:
            _log.warning("transaction failed; going back to the saved state", cause=str(error))
            self._monitor.failed()
            seconds = time.monotonic() - began
            for number in outputs:
                self._owned.restore_again(number)
            with suppress(TryAgainError):
                self._transactions.connect()
                for name in OUTPUTS:
                    self._cluster.require(self._application.topic(name))
            return seconds
        seconds = time.monotonic() - began
        self._monitor.committed(outputs.values(), seconds)
        for output in outputs.values():
            self.committed.update(
                assignments=len(output.assignments),
                events=len(output.events),
                dead_letters=len(output.dead_letters),
            )
        for output in outputs.values():
            if output.halt:
                raise FixInputError(output.halt)
        return seconds
