"""A partition's models at work: valid records in, labels and events out. Replay shares this."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from structlog.contextvars import bound_contextvars

from worker.clustering.results import Cluster, Event
from worker.codec.wire import Floats, Integers
from worker.pipeline.routing import Routes, by_key, to_one_model
from worker.pipeline.shelf import Bench, Benches, Name, Resting, Shelf
from worker.pipeline.state import Checkpoint
from worker.settings import ScopeSettings

EventRecord = dict[str, Any]  # as in event.avsc


class Clustered(NamedTuple):
    cluster_ids: Integers  # -1 for an outlier
    distances: Floats
    events: list[EventRecord]
    names: list[Name]  # of the models that took records
    owners: Integers  # for each record, a position in `names`


class _Happening(NamedTuple):
    row: int
    model: Resting
    event: Event


class Models:
    """It keeps the checkpoint's counts of assignments, events, clusters and ids."""

    def __init__(
        self,
        benches: Benches,
        scope: ScopeSettings,
        number: int,
        checkpoint: Checkpoint,
        shelf: Shelf,
    ) -> None:
        self._benches, self._scope, self._number = benches, scope, number
        self.checkpoint, self.shelf = checkpoint, shelf
        self._advised: str | None = None

    @property
    def advice(self) -> str | None:
        """Only a partition's one model gives any; thousands would drown the log."""
        has_one = self._scope.per == "partition" and self.shelf.models
        return self._bench.take(self.shelf.models[None]).advice if has_one else None

    def clusters(self, names: Iterable[Name] | None = None) -> dict[Name, list[Cluster]]:
        models = self.shelf.models
        wanted = list(models) if names is None else [name for name in names if name in models]
        return {name: self._bench.take(models[name]).clusters for name in wanted}

    def process(
        self,
        points: Floats,
        offsets: Integers,
        timestamps: Integers | None,
        names: Sequence[Name] | None,
        features: list[str],
    ) -> Clustered:
        checkpoint, seen = self.checkpoint, self.checkpoint.assignments
        checkpoint.widths = checkpoint.widths or [points.shape[1]]
        if self._scope.per == "key":
            routes = by_key(self.shelf, self._scope, names or [None] * len(points), seen)
        else:
            routes = to_one_model(self.shelf, len(points), seen)
        first_id = checkpoint.next_id
        labels, distances, happenings = self._learn(routes, points, timestamps)
        happenings = sorted([*self._end(routes), *happenings], key=lambda each: each.row)
        events = [
            self._record(each, int(offsets[each.row]), timestamps, features) for each in happenings
        ]
        self._number_in_order(first_id, happenings, events, labels)
        checkpoint.assignments += len(points)
        return Clustered(
            labels, distances, events, [each.name for each in routes.models], routes.owners
        )

    @property
    def _bench(self) -> Bench:
        return self._benches(sum(self.checkpoint.widths))

    def _learn(
        self, routes: Routes, points: Floats, timestamps: Integers | None
    ) -> tuple[Integers, Floats, list[_Happening]]:
        bench, counts = self._bench, np.bincount(routes.owners).tolist()
        rows = np.arange(len(points))
        if is_mixed := len(counts) > 1:
            # The smallest type that holds the numbers sorts fastest.
            rows = np.argsort(routes.owners.astype(np.min_scalar_type(len(counts))), kind="stable")
        points = points.take(rows, axis=0) if is_mixed else np.require(points, float, ["C", "W"])
        times = np.zeros(0) if timestamps is None else timestamps[rows].astype(float)
        labels, distances = np.empty(len(points), np.int64), np.empty(len(points))
        happenings, start, next_id = [], 0, self.checkpoint.next_id
        for resting, count in zip(routes.models, counts, strict=True):
            model, own = bench.take(resting), slice(start, start := start + count)
            bench.next_id = next_id
            if events := model.learn(points[own], times[own], labels[own], distances[own]):
                first = own.stop - model.records_seen
                happenings += [_Happening(rows[first + e.index], resting, e) for e in events]
                next_id = bench.next_id
            bench.put_back(resting)
            self.shelf.touched[resting.name] = None
        self.checkpoint.next_id = next_id
        if self._scope.per == "partition":
            with bound_contextvars(partition=self._number):  # for the model's own log
                self._advised = bench.model.advise(self._advised)
        if is_mixed:
            labels[rows], distances[rows] = labels.copy(), distances.copy()
        return labels, distances, happenings

    def _end(self, routes: Routes) -> Iterable[_Happening]:
        for row, resting in routes.endings:
            self.shelf.touched[resting.name] = None
            for cluster in self._bench.take(resting).clusters:
                yield _Happening(row, resting, Event("disappearance", 0, [cluster], []))

    def _number_in_order(
        self, first: int, happenings: list[_Happening], events: list[EventRecord], labels: Integers
    ) -> None:
        """New ids were given out model by model. They must follow the records instead."""
        owners: dict[int, Resting] = {}
        for _, resting, event in happenings:
            for id in sorted(each.id for each in event.after if each.id >= first):
                owners.setdefault(id, resting)
        if list(owners) == sorted(owners):
            return
        final = first + np.argsort(list(owners))

        def renumber(ids: Integers) -> None:
            ids[ids >= first] = final[ids[ids >= first] - first]

        renumber(labels)
        for cluster in (each for event in events for each in event["before"] + event["after"]):
            if cluster["id"] >= first:
                cluster["id"] = int(final[cluster["id"] - first])
        for resting in set(owners.values()):
            arrays = self._bench.take(resting).arrays
            for name in ("id", "split_from"):
                renumber(arrays.clusters[name][: arrays.header["count"][0]])
            self._bench.put_back(resting)

    def _record(
        self, happening: _Happening, offset: int, timestamps: Integers | None, features: list[str]
    ) -> EventRecord:
        (row, resting, event), checkpoint = happening, self.checkpoint
        checkpoint.events += 1
        checkpoint.clusters += len(event.after) - len(event.before)
        return {
            "kind": event.kind,
            "generation": checkpoint.generation,
            "model": resting.name,
            "sequence": checkpoint.events - 1,
            "partition": self._number,
            "offset": offset,
            "timestamp": None if timestamps is None else int(timestamps[row]),
            "features": features,
            "before": list(map(cluster_record, event.before)),
            "after": list(map(cluster_record, event.after)),
        }


def cluster_record(cluster: Cluster) -> dict[str, Any]:
    shape = {"center": cluster.center.tolist(), "radius": cluster.radius.tolist()}
    return {"id": cluster.id, "weight": cluster.weight, **shape}
