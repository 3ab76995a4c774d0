"""Starts an application afresh, in a new generation. It deletes no output."""

import json
from contextlib import closing, suppress
from dataclasses import dataclass

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from worker.codec.schemas import builtin_schema
from worker.errors import EStreamError, FixSettingsError, TryAgainError
from worker.kafka.application import Application, create_outputs, last_records
from worker.kafka.clients import make_consumer
from worker.kafka.cluster import Cluster
from worker.kafka.stored import reading_of, stored_records
from worker.kafka.transaction import Progress, Transactions
from worker.kafka.waiting import wait_for
from worker.pipeline.batches import Output
from worker.pipeline.job import OUTPUT_SCHEMAS
from worker.settings import Settings
from worker.state.checkpoint import load_checkpoint
from worker.state.records import CHECKPOINT_KEY, INPUT_KEY, PartitionState, StateRecords

_JOIN_SECONDS = 30.0


@dataclass(frozen=True)
class _Stored:
    keys: dict[int, list[bytes]]  # by partition
    generation: int
    topic: str | None


class Reset:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._cluster, name = cluster, settings.name
        self._refuse_members(name)
        stored = _survey(cluster, name)
        if not stored.keys and not stored.generation:
            raise FixSettingsError(f"there is no application {name} to reset")
        source = cluster.require(settings.input.topic or stored.topic or settings.topic)
        starts = cluster.offsets(source.name, range(source.partitions), settings.run.start)
        self.application = Application(name, source, starts, generation=stored.generation + 1)

    @property
    def plan(self) -> list[str]:
        application = self.application
        places = ", ".join(
            f"{number}:{offset}" for number, offset in sorted(application.starts.items())
        )
        return [
            f"This drops the models of {application.name}. No output is deleted.",
            f"Its workers will read {application.input.name} from partition:offset {places}.",
            f"They will publish from there on, again, as generation {application.generation}.",
        ]

    def carry_out(self) -> None:
        """As the group's only member, so that a worker that starts meanwhile fences it."""
        application, cluster = self.application, self._cluster
        self._refuse_members(application.name)
        create_outputs(cluster, application)
        with closing(make_consumer(cluster.settings, application.name)) as consumer:
            self._take_every_partition(consumer)
            stored = _survey(cluster, application.name)
            if stored.generation >= application.generation:
                raise EStreamError(f"{application.name} has been reset meanwhile")
            progress = {number: self._afresh(number, keys) for number, keys in stored.keys.items()}
            Transactions(cluster.settings, application).commit(consumer, progress)

    def _afresh(self, number: int, keys: list[bytes]) -> Progress:
        gone: StateRecords = dict.fromkeys(key for key in keys if key != CHECKPOINT_KEY)
        if number not in self.application.starts:  # the input was made anew, with fewer partitions
            return Progress(Output(), gone | {CHECKPOINT_KEY: None}, None)
        checkpoint = self.application.new_checkpoint(number)
        reading = json.dumps({"input.topic": self.application.input.name}).encode()
        return Progress(
            Output(), gone | PartitionState(checkpoint).save(reading), checkpoint.next_offset
        )

    def _refuse_members(self, name: str) -> None:
        if count := self._cluster.count_members(name):
            raise FixSettingsError(
                f"{name} has {count} running worker{'s' * (count > 1)}; stop them first "
                "(one that was killed counts until its session ends, in 10 s)"
            )

    def _take_every_partition(self, consumer: Consumer) -> None:
        def hold(_: Consumer, places: list[TopicPartition]) -> None:
            places = [
                TopicPartition(each.topic, each.partition, OFFSET_BEGINNING) for each in places
            ]
            consumer.incremental_assign(places)
            consumer.pause(places)

        def holds_all() -> bool:
            consumer.poll(0.05)
            return len(consumer.assignment()) == source.partitions

        source = self.application.input
        consumer.subscribe([source.name], hold)
        try:
            wait_for(holds_all, "every partition", _JOIN_SECONDS)
        except TryAgainError:
            raise EStreamError("a worker has started meanwhile; nothing was reset") from None


def _survey(cluster: Cluster, name: str) -> _Stored:
    """The state may be damaged or gone, so the outputs are asked for the generation too."""
    keys, generations, topic = {}, [0], None
    for number, records in stored_records(cluster, name):
        keys[number] = [key for key, value in records.items() if value is not None]
        with suppress(EStreamError, ValueError, TypeError):
            topic = topic or reading_of(records.get(INPUT_KEY)).get("input.topic")
            generations.append(load_checkpoint(records.get(CHECKPOINT_KEY)).checkpoint.generation)
    for output, kind in OUTPUT_SCHEMAS.items():
        for record in last_records(cluster, name, output).values():
            with suppress(ValueError, EOFError, IndexError):  # someone else's record
                generations.append(builtin_schema(kind).decode(record.value or b"")["generation"])
    return _Stored(keys, max(generations), topic)
