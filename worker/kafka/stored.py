"""What an application has stored, for commands that only look."""

import json
from collections.abc import Iterator
from contextlib import closing
from threading import Event
from typing import Any

from worker.clustering.parameters import make_parameters
from worker.errors import FixSettingsError
from worker.kafka.application import output_topic
from worker.kafka.clients import make_reader
from worker.kafka.cluster import Cluster
from worker.kafka.restore import read_state
from worker.pipeline.models import Models
from worker.pipeline.shelf import benches_for
from worker.pipeline.state import State, StateRecords, load_state
from worker.settings import ScopeSettings


def stored_records(cluster: Cluster, name: str) -> Iterator[tuple[int, StateRecords]]:
    """A partition at a time, since all together may be more than one machine holds."""
    topic = cluster.find(output_topic(name, "state"))
    with closing(make_reader(cluster.settings, name)) as reader:
        for number in range(topic.partitions if topic else 0):
            yield number, read_state(cluster, reader, name, [number], Event())[number]


def stored_states(cluster: Cluster, name: str) -> Iterator[tuple[int, State]]:
    is_empty = True
    for number, records in stored_records(cluster, name):
        if state := load_state(records):
            is_empty = False
            yield number, state
    if is_empty:
        raise FixSettingsError(f"there is no application {name} with stored state")


def reading_of(input: bytes | None) -> dict[str, Any]:
    return dict(json.loads(input or "{}"))


def models_of(number: int, state: State) -> Models:
    settings = state.checkpoint.settings.items()
    given = {
        name.removeprefix("model."): value for name, value in settings if name.startswith("model.")
    }
    return Models(
        benches_for(make_parameters(**given)),
        ScopeSettings(),
        number,
        state.checkpoint,
        state.journal.shelf,
    )
