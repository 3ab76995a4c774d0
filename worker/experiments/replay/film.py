"""What a report keeps of a partition: a bounded number of frames, and its clusters' lives."""

from collections import deque
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.experiments.replay.playback import Step
from worker.experiments.replay.source import Part
from worker.experiments.replay.view import View
from worker.pipeline.models import EventRecord

MOST_FILMS = 8
_FRAMES = 200  # over all films
_RECENT, _POINTS = 1000, 240  # each frame shows so many of so many latest records
_LIVES = 1000
_CLUSTERS = 100  # in a frame


class Frame(NamedTuple):
    offset: int
    timestamp: int | None
    outlier_share: float  # since the frame before
    points: Floats  # on the view's axes
    cluster_ids: Integers
    clusters: list[tuple[int, float, Floats, Floats, float]]  # id, weight and outline


@dataclass
class Life:
    id: int
    start: int  # an offset
    began: str | None = None  # the event's kind, or None if it was there before
    parent: int | None = None
    end: int | None = None
    merged_into: int | None = None


class Film:
    def __init__(self, part: Part, films: int) -> None:
        self.part, self.view = part, View(part)
        count = min(_FRAMES // max(films, 2), max(part.reported // 25, 1))
        shares = np.arange(1, count + 1) * part.reported // count
        self.stops: list[int] = (part.unreported + shares).tolist()
        self.frames: list[Frame] = []
        self.span = [0, 0]  # the first and the last offset
        self._ended: list[Life] = []
        self._living: dict[int, Life] = {}
        self._recent: tuple[Floats, Integers] = (
            np.empty((0, len(self.view.names))),
            np.empty(0, np.int64),
        )
        self._outliers, self._framed = 0, part.unreported

    @property
    def lives(self) -> list[Life]:
        return [*self._ended, *self._living.values()]

    def see(self, step: Step) -> None:
        rows: Any = step.rows
        if step.end == self.part.unreported:
            self._living = {
                each.id: Life(each.id, 0) for each in chain(*step.models.clusters().values())
            }
        if step.end <= self.part.unreported:
            return
        if step.end - len(rows) == self.part.unreported:
            self.span[0] = int(rows.offsets[0])
        self.span[1] = int(rows.offsets[-1])
        for event in step.clustered.events:
            self._follow(event)
        ids = step.clustered.cluster_ids
        self._outliers += int(np.count_nonzero(ids < 0))
        self._recent = (
            np.concatenate([self._recent[0], self.view.place(rows.points[-_RECENT:])])[-_RECENT:],
            np.concatenate([self._recent[1], ids[-_RECENT:]])[-_RECENT:],
        )
        if step.end == self.stops[len(self.frames)]:
            self._take_frame(step)

    def _take_frame(self, step: Step) -> None:
        since, (points, ids) = step.end - self._framed, self._recent
        latest = np.arange(len(ids))[-max(since, _POINTS) :]
        shown = np.random.default_rng(0).permutation(latest)[:_POINTS]
        latest_models = islice(reversed(step.models.store.models), _CLUSTERS)
        clusters = islice(chain(*step.models.clusters(latest_models).values()), _CLUSTERS)
        times = step.rows.timestamps
        self.frames.append(
            Frame(
                self.span[1],
                None if times is None else int(times[-1]),
                self._outliers / since,
                points[shown],
                ids[shown],
                [(each.id, each.weight, *self.view.outline(each)) for each in clusters],
            )
        )
        self._outliers, self._framed = 0, step.end

    def _follow(self, event: EventRecord) -> None:
        before, after = ([each["id"] for each in event[side]] for side in ("before", "after"))
        for id in set(after) - set(before):
            self._living[id] = Life(id, event["offset"], event["kind"], *before[:1])
        for id in set(before) - set(after):
            life = self._living.pop(id)
            life.end, life.merged_into = event["offset"], next(iter(after), None)
            self._ended.append(life)
        if len(self._ended) > 2 * _LIVES:
            self._ended.sort(key=lambda life: life.start - (life.end or 0))
            del self._ended[_LIVES:]


class Highlights:
    """All events if they are few, or else the first and the last, with the least room for drift."""

    def __init__(self, most: int) -> None:
        self._most, self._first = most, list[EventRecord]()
        self._last = deque[EventRecord](maxlen=most // 2)

    def see(self, step: Step) -> None:
        for event in step.clustered.events:
            if len(self._first) < self._most // 2:
                self._first.append(event)
                continue
            if len(self._last) == self._last.maxlen:
                drifts = (
                    at for at, each in enumerate(self._last) if each["kind"] == "self_evolution"
                )
                del self._last[next(drifts, 0)]
            self._last.append(event)

    @property
    def events(self) -> list[EventRecord]:
        return [*self._first, *self._last]
