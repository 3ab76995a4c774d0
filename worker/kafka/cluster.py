"""What the commands ask of the cluster, beside reading and writing records."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from confluent_kafka import (
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import ConfigResource, NewPartitions, NewTopic, OffsetSpec, ResourceType

from worker.errors import WAY_OUT, EStreamError, FixSettingsError, TryAgainError
from worker.kafka.clients import REQUEST_SECONDS, make_admin
from worker.kafka.failures import classified
from worker.kafka.waiting import wait_for
from worker.settings import KafkaSettings, Start

Offsets = dict[int, int]  # by partition

_CONNECT_SECONDS = 4.0


@dataclass(frozen=True)
class Topic:
    name: str
    id: str
    partitions: int


class Cluster:
    def __init__(self, kafka: KafkaSettings) -> None:
        """Fails within seconds where no broker answers."""
        self.settings = kafka
        self._last_error, self._is_refused = "no answer", False
        self._admin = make_admin(kafka, self._remember)
        try:
            self._admin.list_topics(timeout=_CONNECT_SECONDS)
        except KafkaException:
            self._admin.poll(0)
            if self._is_refused:
                raise FixSettingsError(f"Kafka refuses the login: {self._last_error}") from None
            raise EStreamError(
                f"cannot reach Kafka at {kafka.brokers}: {self._last_error}"
            ) from None

    def find(self, name: str) -> Topic | None:
        asked = self._admin.describe_topics(
            TopicCollection([name]), request_timeout=REQUEST_SECONDS
        )
        found = _result(asked[name], KafkaError.UNKNOWN_TOPIC_OR_PART)
        return found and Topic(name, str(found.topic_id), len(found.partitions))

    def require(self, name: str) -> Topic:
        if topic := self.find(name):
            return topic
        raise FixSettingsError(f"the topic {name} does not exist at {self.settings.brokers}")

    def check_unchanged(self, topic: Topic) -> Topic:
        """A client follows a topic's name, and would take a new topic for the old one."""
        found = self.find(topic.name)
        if found is None or found.id != topic.id:
            raise EStreamError(f"the topic {topic.name} was deleted; {WAY_OUT}")
        return found

    def count_members(self, group: str) -> int:
        asked = self._admin.describe_consumer_groups([group], request_timeout=REQUEST_SECONDS)
        found = _result(asked[group], KafkaError.GROUP_ID_NOT_FOUND)
        return len(found.members) if found else 0

    def config(self, name: str) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, name)
        asked = self._admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)
        return {key: entry.value for key, entry in _result(asked[resource]).items()}

    def create(self, name: str, partitions: int, config: Mapping[str, str]) -> Topic:
        """Another process may be creating the same topic, with its own partition count."""
        topic = NewTopic(name, partitions, config=dict(config))
        asked = self._admin.create_topics([topic], request_timeout=REQUEST_SECONDS)
        _result(asked[name], KafkaError.TOPIC_ALREADY_EXISTS)
        return wait_for(lambda: self.find(name), f"the topic {name} to appear")

    def grow(self, name: str, partitions: int) -> None:
        growth = NewPartitions(name, partitions)
        asked = self._admin.create_partitions([growth], request_timeout=REQUEST_SECONDS)
        _result(asked[name], KafkaError.INVALID_PARTITIONS)  # another worker came first
        wait_for(lambda: self.require(name).partitions >= partitions, f"{name} to grow")

    def offsets(self, topic: str, partitions: Iterable[int], at: Start) -> Offsets:
        """Where a reader of committed records would be placed."""
        if not isinstance(at, datetime):
            spec = OffsetSpec.earliest() if at == "earliest" else OffsetSpec.latest()
            return self._list(topic, partitions, spec, IsolationLevel.READ_COMMITTED)
        ends = self.offsets(topic, partitions, "latest")
        spec = OffsetSpec.for_timestamp(max(0, round(at.timestamp() * 1000)))
        found = self._list(topic, ends, spec, IsolationLevel.READ_COMMITTED)
        return {
            number: found[number] if found[number] >= 0 else end for number, end in ends.items()
        }

    def log_ends(self, topic: str, partitions: Iterable[int]) -> Offsets:
        """Past every record written so far, those of open transactions included."""
        return self._list(topic, partitions, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED)

    def _list(
        self, topic: str, numbers: Iterable[int], spec: Any, level: IsolationLevel
    ) -> Offsets:
        request = {TopicPartition(topic, number): spec for number in numbers}

        def ask() -> Offsets:
            asked = self._admin.list_offsets(
                request, isolation_level=level, request_timeout=REQUEST_SECONDS
            )
            try:
                return {place.partition: _result(asked[place]).offset for place in asked}
            except TryAgainError:
                self.find(topic)  # the client would keep a stale leader epoch for ever
                raise

        return wait_for(ask, f"the offsets of {topic}")

    def _remember(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN and not self._is_refused:
            self._last_error = error.str().partition(" (after ")[0]
            self._is_refused = error.code() == KafkaError._AUTHENTICATION


def _result(future: Any, *harmless: int) -> Any:
    """The answer, or None after a harmless error."""
    try:
        return future.result()
    except KafkaException as error:
        if error.args[0].code() in harmless:
            return None
        raise classified(error) from None
