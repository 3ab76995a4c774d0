"""A partition's models at work: valid records in, labels and events out. Replay shares this."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from structlog.contextvars import bound_contextvars

from worker.clustering.advice import log_if_new
from worker.clustering.arrays import Floats, Integers
from worker.clustering.results import Cluster, Event
from worker.pipeline.ids import NewIds, public_clusters
from worker.pipeline.loader import Loader, Loaders
from worker.pipeline.routing import Routes, by_key, to_one_model
from worker.settings import ScopeSettings
from worker.state.checkpoint import OutputCounts
from worker.state.store import ModelStore, Name, StoredModel

EventRecord = dict[str, Any]  # as in event.avsc
_Spans = dict[StoredModel, slice]  # where each model's records lie, once they are sorted by model


class Clustered(NamedTuple):
    cluster_ids: Integers  # -1 for an outlier
    distances: Floats
    events: list[EventRecord]
    names: list[Name]  # of the models that took records
    owners: Integers  # for each record, a position in `names`


class _Happening(NamedTuple):
    row: int
    model: StoredModel
    event: Event  # with local ids


class Models:
    def __init__(
        self,
        loaders: Loaders,
        scope: ScopeSettings,
        number: int,
        counts: OutputCounts,
        store: ModelStore,
        dimensions: int = 0,
    ) -> None:
        """It keeps the `counts` up to date. `dimensions` is needed if the `store` has models."""
        self._loaders = loaders
        self._scope = scope
        self._number = number
        self.counts = counts
        self.store = store
        self._dimensions = dimensions
        # Only a partition's one model gives any; thousands would drown the log.
        self.advice: str | None = None

    def clusters(self, names: Iterable[Name] | None = None) -> dict[Name, list[Cluster]]:
        """The live ones, with their public ids."""
        models = self.store.models
        wanted = list(models) if names is None else [name for name in names if name in models]
        return {
            name: public_clusters(models[name], self._loader.load(models[name]).clusters)
            for name in wanted
        }

    def process(
        self,
        points: Floats,
        offsets: Integers,
        timestamps: Integers | None,
        names: Sequence[Name] | None,
        features: list[str],
    ) -> Clustered:
        self._dimensions = points.shape[1]
        seen = self.counts.assignments
        if self._scope.per == "key":
            routes = by_key(self.store, self._scope, names or [None] * len(points), seen)
        else:
            routes = to_one_model(self.store, len(points), seen)
        rows, spans = _by_model(routes)
        labels, distances, happenings = self._learn(spans, rows, points, timestamps)
        happenings = sorted([*self._end(routes), *happenings], key=lambda each: each.row)
        happenings = self._with_public_ids(happenings, spans, labels)
        if len(spans) > 1:
            labels[rows] = labels.copy()
            distances[rows] = distances.copy()
        events = [
            self._record(each, int(offsets[each.row]), timestamps, features) for each in happenings
        ]
        self.counts.assignments += len(points)
        if self._scope.per == "partition":
            self._advise(features)
        return Clustered(labels, distances, events, [each.name for each in spans], routes.owners)

    @cached_property
    def _loader(self) -> Loader:
        loader = self._loaders(self._dimensions)
        loader.check_layout(self.store)
        return loader

    def _learn(
        self, spans: _Spans, rows: Integers, points: Floats, timestamps: Integers | None
    ) -> tuple[Integers, Floats, list[_Happening]]:
        """The labels and distances come in the order of `rows`."""
        is_mixed = len(spans) > 1
        points = points.take(rows, axis=0) if is_mixed else np.require(points, float, ["C", "W"])
        times = np.zeros(0) if timestamps is None else timestamps[rows].astype(float)
        labels = np.empty(len(points), np.int64)
        distances = np.empty(len(points))
        happenings = []
        for model, own in spans.items():
            runner = self._loader.load(model)
            if events := runner.process(points[own], times[own], labels[own], distances[own]):
                first = own.stop - runner.records_seen
                happenings += [_Happening(rows[first + e.index], model, e) for e in events]
            self._loader.store(model)
            self.store.touched[model.name] = None
        return labels, distances, happenings

    def _end(self, routes: Routes) -> Iterable[_Happening]:
        for row, model in routes.endings:
            self.store.touched[model.name] = None
            for cluster in self._loader.load(model).clusters:
                yield _Happening(row, model, Event("disappearance", 0, [cluster], []))

    def _with_public_ids(
        self, happenings: list[_Happening], spans: _Spans, labels: Integers
    ) -> list[_Happening]:
        """It changes the `labels` in place."""
        ids = NewIds(self.counts)
        public = [_Happening(row, m, ids.public_event(m, event)) for row, m, event in happenings]
        for model, own in spans.items():
            ids.make_labels_public(model, labels[own])
        ids.store(lambda model: self._loader.load(model).known_ids)
        return public

    def _advise(self, features: list[str]) -> None:
        advice = self._loader.load(self.store.models[None]).advice(features)
        with bound_contextvars(partition=self._number):
            log_if_new(advice, self.advice)
        self.advice = advice

    def _record(
        self, happening: _Happening, offset: int, timestamps: Integers | None, features: list[str]
    ) -> EventRecord:
        row, model, event = happening
        self.counts.events += 1
        self.counts.clusters += len(event.after) - len(event.before)
        return {
            "kind": event.kind,
            "generation": self.counts.generation,
            "model": model.name,
            "sequence": self.counts.events - 1,
            "partition": self._number,
            "offset": offset,
            "timestamp": None if timestamps is None else int(timestamps[row]),
            "features": features,
            "before": list(map(cluster_record, event.before)),
            "after": list(map(cluster_record, event.after)),
        }


def _by_model(routes: Routes) -> tuple[Integers, _Spans]:
    """The rows in the order of their models, and each model's share of them."""
    bounds = [0, *np.bincount(routes.owners).cumsum().tolist()]
    spans = dict(zip(routes.models, map(slice, bounds, bounds[1:]), strict=True))
    if len(spans) == 1:
        return np.arange(len(routes.owners)), spans
    # The smallest type that holds the numbers sorts fastest.
    return np.argsort(routes.owners.astype(np.min_scalar_type(len(spans))), kind="stable"), spans


def cluster_record(cluster: Cluster) -> dict[str, Any]:
    shape = {"center": cluster.center.tolist(), "radius": cluster.radius.tolist()}
    return {"id": cluster.id, "weight": cluster.weight, **shape}
