"""The paper's stream through the real loop, on an embedded broker or a real one."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from threading import Event

from confluent_kafka import Producer

from worker.experiments.scenarios import eight_intervals
from worker.kafka.application import OUTPUTS, Application, output_topic, set_up
from worker.kafka.clients import REQUEST_SECONDS, make_consumer
from worker.kafka.cluster import Cluster, Topic
from worker.kafka.loop import Worker
from worker.kafka.publishing import destination, publish
from worker.kafka.reader import read
from worker.pipeline.batches import Batch
from worker.pipeline.job import Job
from worker.settings import (
    InputSettings,
    KafkaSettings,
    RegistrySettings,
    RunSettings,
    ScopeSettings,
    Settings,
)


class Demo:
    def __init__(self, settings: Settings, embedded: bool) -> None:
        name = f"estream-demo-{uuid.uuid4().hex[:8]}"
        own = {
            "input": InputSettings(topic=name),
            "run": RunSettings(name=name, until_end=True),
            "registry": RegistrySettings(),
            "scope": ScopeSettings(),
        }
        self._settings, self._embedded = settings.model_copy(update=own), embedded
        self._job, self._rows = Job(self._settings), eight_intervals().rows()

    def events(self, stop: Event, prepare: Callable[[Job], None]) -> Iterator[dict[int, Batch]]:
        """The event topic's records, as the worker commits them."""
        stage = self._on_embedded_broker if self._embedded else self._on_real_broker
        with (
            stage() as (cluster, application),
            closing(Worker(cluster, application, self._job)) as worker,
            closing(make_consumer(cluster.settings, application.name)) as consumer,
        ):
            # Meanwhile the broker takes 3 s to admit the worker. The embedded one chooses the
            # partition count itself, so all but the first stay empty.
            publish(cluster.settings, replace(application.input, partitions=1), [self._rows])
            prepare(self._job)
            arrivals, shown = read(consumer, application.topic("events"), {0: 0}), 0
            while not stop.is_set():
                worker.step()
                batches = next(arrivals)
                shown += sum(map(len, batches.values()))
                yield batches
                if worker.is_at_end() and shown >= worker.committed["events"]:
                    return

    @contextmanager
    def _on_real_broker(self) -> Iterator[tuple[Cluster, Application]]:
        cluster = Cluster(self._settings.kafka)
        destination(cluster, self._settings.topic, 1)
        application = set_up(cluster, self._settings, self._job)
        yield cluster, replace(application, ends={0: len(self._rows)})

    @contextmanager
    def _on_embedded_broker(self) -> Iterator[tuple[Cluster, Application]]:
        host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = host.list_topics(timeout=REQUEST_SECONDS).brokers.values()
        cluster, name = (
            _Embedded(KafkaSettings(brokers=f"{broker.host}:{broker.port}"), host),
            self._settings.name,
        )
        for output in OUTPUTS:
            cluster.require(output_topic(name, output))
        source = cluster.require(name)
        starts = dict.fromkeys(range(source.partitions), 0)
        yield cluster, Application(name, source, starts, starts | {0: len(self._rows)})


class _Embedded(Cluster):
    """librdkafka's mock cluster describes no topic, but creates one when first asked about it."""

    def __init__(self, kafka: KafkaSettings, host: Producer) -> None:
        super().__init__(kafka)
        self._host = host

    def find(self, name: str) -> Topic:
        found = self._host.list_topics(name, REQUEST_SECONDS).topics[name]
        return Topic(name, "embedded", len(found.partitions))
