"""What a running application has stored, and whether a replay can reproduce it."""

import json
from contextlib import closing
from threading import Event
from typing import Any, NamedTuple

from worker.clustering.model import EStream
from worker.clustering.parameters import Parameters
from worker.codec.schemas import parse_schema
from worker.errors import FixSettingsError
from worker.experiments.replay.playback import Step
from worker.experiments.replay.source import Source
from worker.kafka.application import output_topic
from worker.kafka.clients import make_consumer
from worker.kafka.cluster import Cluster, Offsets
from worker.kafka.ranges import Range
from worker.kafka.restore import read_state
from worker.pipeline.job import Job
from worker.pipeline.state import State, load_state
from worker.release import VERSION
from worker.settings import InputSettings, Settings


class Fidelity(NamedTuple):
    name: str
    reproduced: bool
    cold_start_causes: list[str]
    checked_partitions: list[int]  # whose clusters and count of events came out as stored

    @property
    def text(self) -> str:
        if not self.reproduced:
            causes = "; ".join(self.cold_start_causes[:8])
            return f"This is a cold start, and may differ from what {self.name} gave: {causes}."
        checked = ", ".join(map(str, self.checked_partitions))
        proof = f"Its stored models came out the same in partitions {checked}."
        return f"This reproduces {self.name}. " + (
            proof if checked else "The range ends too early to check that against its state."
        )


class Production:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self.name, self._cluster = name, cluster
        topic = cluster.find(output_topic(name, "state"))
        with closing(make_consumer(cluster.settings, name)) as reader:
            stored = (
                read_state(cluster, reader, name, range(topic.partitions), Event()) if topic else {}
            )
        self.states: dict[int, State] = {
            number: state for number, records in stored.items() if (state := load_state(records))
        }
        if not self.states:
            raise FixSettingsError(
                f"there is no application {name} with stored state; use --topic alone"
            )
        busiest = max(self.states.values(), key=lambda state: state.checkpoint.assignments)
        self._settings, self._reading = (
            busiest.checkpoint.settings,
            json.loads(busiest.input or "{}"),
        )
        self._matches: dict[int, bool] = {}  # for each partition that the replay could check
        self._obstacles: list[str] = []
        self._events = dict.fromkeys(self.states, 0)

    def job(self, settings: Settings) -> Job:
        """The stored settings, under those that the user gave."""
        stored: dict[str, dict[str, Any]] = {"model": {}, "input": dict(self._reading)}
        for name, value in self._settings.items():
            section, _, key = name.partition(".")
            stored[section][key] = value
        schema = stored["input"].pop("schema", None)
        same_rules = settings.model.get("rules") in (None, stored["model"]["rules"])
        given = settings.input.model_dump(by_alias=True, exclude_unset=True)
        merged = {
            "model": (stored["model"] if same_rules else {}) | settings.model,
            "input": InputSettings(**stored["input"] | given),
        }
        own_schema = parse_schema(schema) if schema and "schema" not in given else None
        return Job(settings.model_copy(update=merged), own_schema)

    def start_from(self, reported: Range) -> Offsets:
        """Where each model began, as far as the topic still holds that."""
        topic, starts = (
            reported.topic,
            self._cluster.offsets(reported.topic.name, reported.starts, "earliest"),
        )
        for number in sorted(starts.keys() & self.states.keys()):
            checkpoint = self.states[number].checkpoint
            if checkpoint.topic_id != topic.id:
                self._obstacles.append(
                    f"its state comes from another topic than today's {topic.name}"
                )
                continue
            if (first := checkpoint.first_offset or 0) < starts[number]:
                self._obstacles.append(
                    f"offsets {first} to {starts[number] - 1} of partition {number} are deleted"
                )
            starts[number] = min(max(starts[number], first), reported.ends[number])
            if others := [release for release in checkpoint.releases if release != VERSION]:
                self._obstacles.append(
                    f"it ran on release {', '.join(others)}, and this is {VERSION}"
                )
            if checkpoint.input_changed:
                self._obstacles.append("its schema, id, time or dimensions changed while it ran")
            if checkpoint.assignments and reported.ends[number] >= checkpoint.next_offset:
                self._matches[number] = False
        return starts

    def follow(self, source: Source) -> None:
        parts = {part.number: part for part in source.parts}
        for number in parts.keys() & self.states.keys():
            parts[number].generation = self.states[number].checkpoint.generation
        self._matches = dict.fromkeys(self._matches.keys() & parts.keys(), False)

    def fidelity(self, job: Job, parameters: Parameters) -> Fidelity:
        """Once the replay has run."""
        stored = {f"input.{name}": value for name, value in self._reading.items()} | self._settings
        used = {f"input.{name}": value for name, value in json.loads(job.reading).items()}
        used |= job.shaping_settings | {
            f"model.{name}": value for name, value in vars(parameters).items()
        }
        causes = self._obstacles + [
            f"{name} differs"
            if name == "input.schema"
            else f"{name} is {used[name]!r}, not {value!r}"
            for name, value in stored.items()
            if used.get(name, value) != value
        ]
        if not causes and (unlike := sorted(n for n, same in self._matches.items() if not same)):
            causes.append(
                f"the models of partitions {unlike} do not come out as stored, perhaps because "
                "compaction has removed records"
            )
        checked = sorted(number for number, same in self._matches.items() if same)
        return Fidelity(self.name, not causes, list(dict.fromkeys(causes)), checked)

    def stops(self, number: int) -> list[int]:
        return [self.states[number].checkpoint.assignments] if number in self._matches else []

    def check(self, number: int, step: Step) -> None:
        if number not in self._matches:
            return
        state = self.states[number]
        self._events[number] += len(step.clustered.events)
        if step.end == state.checkpoint.assignments:
            stored = (
                EStream.from_bytes(state.journal.models[None]).clusters,
                state.checkpoint.events,
            )
            self._matches[number] = stored == (step.model.clusters, self._events[number])
