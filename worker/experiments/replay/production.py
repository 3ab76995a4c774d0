"""What a running application has stored, and whether a replay reproduces it."""

import json
from typing import Any, NamedTuple

from worker.clustering.parameters import Parameters
from worker.errors import FixSettingsError
from worker.experiments.replay.playback import Step
from worker.kafka.cluster import Cluster, Offsets
from worker.kafka.ranges import Range
from worker.kafka.stored import models_of, reading_of, stored_states
from worker.pipeline.job import SCHEMA_VERSION, SCHEMAS, Job
from worker.release import VERSION
from worker.settings import Settings

_NO_SETTINGS = (*SCHEMAS, SCHEMA_VERSION, "input.key_fingerprint")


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
        if not (checked := ", ".join(map(str, self.checked_partitions))):
            return (
                f"This reproduces {self.name}, but ends too early to be checked against its state."
            )
        return (
            f"This reproduces {self.name}. Its models came out as stored in partitions {checked}."
        )


class Production:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self.name, self._cluster = name, cluster
        self.checkpoints, self._clusters = {}, {}
        self._stored: dict[str, Any] = {}
        for number, state in stored_states(cluster, name):
            self.checkpoints[number] = state.checkpoint
            self._clusters[number] = models_of(number, state).clusters()
            if state.checkpoint.settings and (state.checkpoint.assignments or not self._stored):
                self._stored = state.checkpoint.settings | reading_of(state.input)
        if not self._stored:
            raise FixSettingsError(f"{name} has not run since it was reset; use --topic alone")
        self._obstacles: list[str] = []
        self._due: set[int] = set()  # partitions that are read up to their stored position
        self._matched: set[int] = set()

    def job(self, settings: Settings) -> Job:
        """The stored settings, under those that the user gave."""
        values = {name: value for name, value in self._stored.items() if name not in _NO_SETTINGS}
        if settings.model.get("rules") not in (None, values["model.rules"]):
            values = {
                name: value for name, value in values.items() if not name.startswith("model.")
            }
        if self._stored["input.schema"] is None and not settings.registry.url:
            raise FixSettingsError(f"{self.name} reads through a schema registry; add --registry")
        return Job(settings.with_values(values), self._stored)

    def start_from(self, reported: Range) -> Offsets:
        """Where each model began, as far as the topic still holds that."""
        topic, found = reported.topic, self._obstacles
        starts = self._cluster.offsets(topic.name, reported.starts, "earliest")
        for number in sorted(starts.keys() & self.checkpoints.keys()):
            checkpoint, oldest = self.checkpoints[number], starts[number]
            if checkpoint.topic_id != topic.id:
                found.append(f"its state comes from another topic than today's {topic.name}")
                continue
            if (first := checkpoint.first_offset) < oldest:
                found.append(f"offsets {first} to {oldest - 1} of partition {number} are deleted")
            if others := [release for release in checkpoint.releases if release != VERSION]:
                found.append(f"it ran on release {', '.join(others)}, and this is {VERSION}")
            if checkpoint.input_changed:
                found.append("the settings of its input or scope changed while it ran")
            if (
                checkpoint.assignments
                and reported.starts[number] < reported.ends[number] >= checkpoint.next_offset
            ):
                self._due.add(number)
            starts[number] = min(max(oldest, first), reported.ends[number])
        return starts

    def stops(self, number: int) -> list[int]:
        return [self.checkpoints[number].assignments] if number in self._due else []

    def check(self, number: int, step: Step) -> None:
        if step.end in self.stops(number):
            stored = self._clusters[number], self.checkpoints[number].events
            if stored == (step.models.clusters(), step.models.counts.events):
                self._matched.add(number)

    def fidelity(self, job: Job, parameters: Parameters, played: set[int]) -> Fidelity:
        """Once those partitions have been played."""
        used = job.shaping_settings | json.loads(job.reading)
        used |= {f"model.{name}": value for name, value in vars(parameters).items()}
        causes = self._obstacles + [
            f"{name} differs" if name in SCHEMAS else f"{name} is {used[name]!r}, not {value!r}"
            for name, value in self._stored.items()
            if used.get(name, value) != value
        ]
        if not causes and (unlike := sorted(self._due & played - self._matched)):
            causes.append(
                f"the models of partitions {unlike} do not come out as stored, perhaps because "
                "compaction has removed records"
            )
        return Fidelity(self.name, not causes, list(dict.fromkeys(causes)), sorted(self._matched))
