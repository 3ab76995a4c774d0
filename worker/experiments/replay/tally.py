"""Counts and scores of a run. Scores come from windows of records, so memory stays bounded."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.experiments import scores
from worker.experiments.replay.playback import Step
from worker.experiments.replay.source import Part

MOST_WINDOWS = 250  # over all partitions; beyond that, they are spread evenly
NOISE = "noise"
MEASURES = ("ari", "purity", "f_measure", "silhouette")


class Window(NamedTuple):
    offset: int  # of its last record
    progress: float  # from 0 to 1
    counts: bool  # an empty model's first window does not
    clusters: int
    scores: dict[str, float]


@dataclass
class Tally:
    records: int = 0
    outliers: int = 0
    events: Counter[str] = field(default_factory=Counter)
    clusters_at_end: int = 0
    most_clusters: int = 0  # at once, in one partition
    windows: list[Window] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)

    @property
    def scores(self) -> dict[str, float]:
        found = {
            name: [
                each.scores[name] for each in self.windows if each.counts and name in each.scores
            ]
            for name in MEASURES
        }
        return {name: float(np.mean(values)) for name, values in found.items() if values}


def total(tallies: Sequence[Tally]) -> Tally:
    return Tally(
        sum(each.records for each in tallies),
        sum(each.outliers for each in tallies),
        sum((each.events for each in tallies), Counter()),
        sum(each.clusters_at_end for each in tallies),
        max(each.most_clusters for each in tallies),
        [window for each in tallies for window in each.windows],
        sorted({advice for each in tallies for advice in each.advice}),
    )


class Tallier:
    def __init__(self, part: Part, partitions: int) -> None:
        self.tally, self._part, self._live = Tally(), part, 0
        self._size = min(scores.WINDOW, max(part.reported // 4, 1))
        whole = part.reported // self._size
        chosen = np.linspace(0, whole - 1, min(whole, max(MOST_WINDOWS // partitions, 10)))
        self._starts = (part.unreported + self._size * chosen.round().astype(int)).tolist()[::-1]
        self._pieces: list[tuple[Floats, Integers, Sequence[str | None]]] = []

    def see(self, step: Step) -> None:
        tally, is_reported = self.tally, step.end > self._part.unreported
        live = [self._live]
        for event in step.clustered.events:
            live.append(live[-1] + len(event["after"]) - len(event["before"]))
        self._live = tally.clusters_at_end = live[-1]
        if step.end == self._part.rows.count and (advice := step.models.advice):
            tally.advice = [advice]
        if is_reported:
            tally.records += len(step.rows)
            tally.outliers += int(np.count_nonzero(step.clustered.cluster_ids < 0))
            tally.events.update(event["kind"] for event in step.clustered.events)
            tally.most_clusters = max(tally.most_clusters, *live)
            self._fill_windows(step)

    def _fill_windows(self, step: Step) -> None:
        first = step.end - len(step.rows)
        while self._starts and (start := self._starts[-1]) < step.end:
            piece = slice(max(start - first, 0), start + self._size - first)
            rows: Any = step.rows[piece]
            labels = rows.labels or [None] * len(rows)
            self._pieces.append((rows.points, step.clustered.cluster_ids[piece], labels))
            if start + self._size > step.end:
                return
            points, ids, labels = zip(*self._pieces, strict=True)
            cluster_ids = np.concatenate(ids)
            found = _score(np.concatenate(points), cluster_ids, chain(*labels))
            progress = (start + self._size - self._part.unreported) / self._part.reported
            clusters = len(np.unique(cluster_ids[cluster_ids >= 0]))
            window = Window(int(rows.offsets[-1]), progress, start > 0, clusters, found)
            self.tally.windows.append(window)
            self._starts.pop()
            self._pieces.clear()


def _score(points: Floats, ids: Integers, labels: Iterable[str | None]) -> dict[str, float]:
    """Unlabelled records are left out. A window of one class cannot tell runs apart."""
    numbers: dict[str | None, int] = {None: -2, "": -2, NOISE: -1}
    truth = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    found = {"silhouette": scores.centroid_silhouette(points, ids)}
    truth, ids = truth[truth != -2], ids[truth != -2]
    if len(truth) and np.ptp(truth):
        found["ari"] = scores.adjusted_rand_index(truth, ids)
        found["purity"], found["f_measure"] = (
            scores.purity(truth, ids),
            scores.f_measure(truth, ids),
        )
    return found
