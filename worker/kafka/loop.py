"""The worker's loop: fetch, process, commit."""

from collections import Counter
from contextlib import suppress

import structlog
from confluent_kafka import Message

from worker.errors import FixInputError, TryAgainError
from worker.kafka.application import OUTPUTS, Application
from worker.kafka.clients import make_consumer
from worker.kafka.cluster import Cluster
from worker.kafka.messages import NO_END, between, fetch, to_batch
from worker.kafka.ownership import Ownership
from worker.kafka.restore import committed_offsets
from worker.kafka.transaction import Progress, Transactions
from worker.pipeline.batches import Output
from worker.pipeline.job import Job

_log = structlog.get_logger()

_BATCH = 50_000
_WAIT_SECONDS = 0.05
_IDLE_STEPS_TO_CHECK = 100


class Worker:
    def __init__(self, cluster: Cluster, application: Application, job: Job) -> None:
        self._cluster, self._application = cluster, application
        self._idle_steps = 0
        self._transactions = Transactions(cluster.settings, application)
        self._transactions.connect()
        self._consumer = make_consumer(cluster.settings, application.name)
        self._owned = Ownership(cluster, application, job, self._consumer)
        self.committed: Counter[str] = Counter()  # by this worker, since it started

    def step(self) -> None:
        """One fetch, and at most one transaction."""
        # Committing at once fixes a new partition's starting point, and renews expired offsets.
        outputs = {number: Output() for number in self._owned.start_restored()}
        groups, positions = fetch(self._consumer, _BATCH, _WAIT_SECONDS)
        running = self._owned.running  # a rebalance inside `fetch` may have changed it
        outputs = {number: output for number, output in outputs.items() if number in running}
        for number in running.keys() & positions.keys():
            output = self._advance(number, groups.get(number, []), positions[number])
            if output:
                outputs[number] = output
        if outputs:
            self._commit(outputs)
        self._idle_steps = 0 if outputs else self._idle_steps + 1
        if self._idle_steps % _IDLE_STEPS_TO_CHECK == _IDLE_STEPS_TO_CHECK - 1:
            with suppress(TryAgainError):
                self._cluster.check_unchanged(self._application.input)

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
            return all(reached.get(number, -1) >= ends[number] for number in others)
        return False

    def close(self) -> None:
        self._owned.cancel_restore()
        self._consumer.close()

    def _advance(self, number: int, messages: list[Message], position: int) -> Output | None:
        partition = self._owned.running[number]
        checkpoint, start = partition.checkpoint, partition.checkpoint.next_offset
        end = self._application.ends[number] if self._application.ends else NO_END
        wanted = between(messages, start, end)
        output = partition.process(to_batch(wanted)) if wanted else Output()
        if output.halt:
            return output
        # Step over markers and aborted records too, so that the group shows no lag.
        checkpoint.next_offset = max(start, min(position, end))
        if checkpoint.next_offset >= end:
            self._owned.pause(number)
        return output if checkpoint.next_offset > start else None

    def _commit(self, outputs: dict[int, Output]) -> None:
        running = self._owned.running
        progress = {
            number: Progress(output, running[number].save(), running[number].checkpoint.next_offset)
            for number, output in outputs.items()
        }
        try:
            self._cluster.check_unchanged(self._application.input)
            self._transactions.commit(self._consumer, progress)
        except TryAgainError as error:
            _log.warning("transaction failed; going back to the saved state", cause=str(error))
            for number in outputs:
                self._owned.restore_again(number)
            with suppress(TryAgainError):
                self._transactions.connect()
                for name in OUTPUTS:
                    self._cluster.require(self._application.topic(name))
            return
        for output in outputs.values():
            self.committed.update(
                assignments=len(output.assignments),
                events=len(output.events),
                dead_letters=len(output.dead_letters),
            )
        for output in outputs.values():
            if output.halt:
                raise FixInputError(output.halt)
