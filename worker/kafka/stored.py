"""What an application has stored in its state topic."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import CancelledError
from contextlib import closing
from threading import Event
from typing import Any

import structlog
from confluent_kafka import Consumer

from worker.clustering.parameters import make_parameters
from worker.errors import FixSettingsError
from worker.kafka.application import output_topic
from worker.kafka.clients import make_reader
from worker.kafka.cluster import Cluster
from worker.kafka.reader import read
from worker.pipeline.loader import loaders_for
from worker.pipeline.models import Models
from worker.settings import ScopeSettings
from worker.state.records import CHECKPOINT_KEY, PartitionState, StateRecords, load_state

_log = structlog.get_logger()

ABORT_SECONDS = 30.0  # a broker looks for transactions to abort every 10 s by default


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
    latest: dict[Any, Any] = defaultdict(dict)
    pending: dict[Any, Any] = defaultdict(dict)
    heard = time.monotonic()
    for batches in read(reader, topic, starts, ends):
        if cancelled.is_set():
            raise CancelledError
        if is_held := time.monotonic() - heard > ABORT_SECONDS:
            hint = "if this lasts, see kafka-transactions.sh find-hanging"
            _log.warning("an open transaction holds up the state", topic=topic, hint=hint)
        heard = time.monotonic() if batches or is_held else heard
        for number, batch in batches.items():
            for key, value in zip(batch.keys, batch.values, strict=True):
                pending[number][key] = value
                # Beside a running worker, the end may lie within a transaction.
                if key == CHECKPOINT_KEY:
                    latest[number] |= pending.pop(number)
    return {number: latest[number] or pending[number] for number in numbers}


def stored_records(cluster: Cluster, name: str) -> Iterator[tuple[int, StateRecords]]:
    """A partition at a time, since all together may be more than one machine holds."""
    topic = cluster.find(output_topic(name, "state"))
    with closing(make_reader(cluster.settings, name)) as reader:
        for number in range(topic.partitions if topic else 0):
            yield number, read_state(cluster, reader, name, [number], Event())[number]


def stored_states(cluster: Cluster, name: str) -> Iterator[tuple[int, PartitionState]]:
    is_empty = True
    for number, records in stored_records(cluster, name):
        if state := load_state(records):
            is_empty = False
            yield number, state
    if is_empty:
        raise FixSettingsError(f"there is no application {name} with stored state")


def reading_of(input: bytes | None) -> dict[str, Any]:
    return dict(json.loads(input or "{}"))


def models_of(number: int, state: PartitionState) -> Models:
    settings = state.checkpoint.settings.items()
    given = {
        name.removeprefix("model."): value for name, value in settings if name.startswith("model.")
    }
    return Models(
        loaders_for(make_parameters(**given)),
        ScopeSettings(),
        number,
        state.checkpoint,
        state.store,
        sum(state.checkpoint.widths),
    )
