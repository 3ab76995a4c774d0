"""Maps each model's local ids to the partition's public ones.

A model's map is its first stored section: the local ids in order, and then their public ids.
"""

from collections.abc import Callable

import numpy as np

from worker.clustering.arrays import Integers
from worker.clustering.results import Cluster, Event
from worker.jit import kernel
from worker.state.checkpoint import OutputCounts
from worker.state.store import StoredModel

IdMap = dict[int, int]  # from local to public


class NewIds:
    """Gives out the public ids of one batch. It must see the events in their records' order."""

    def __init__(self, counts: OutputCounts) -> None:
        self._counts = counts
        self._grown: dict[StoredModel, IdMap] = {}

    def public_event(self, model: StoredModel, event: Event) -> Event:
        ids = self._grown.get(model) or read_map(model)
        for local in sorted({cluster.id for cluster in event.after} - ids.keys()):
            ids[local] = self._counts.next_id
            self._counts.next_id += 1
            self._grown[model] = ids
        return Event(event.kind, event.index, _public(event.before, ids), _public(event.after, ids))

    def make_labels_public(self, model: StoredModel, labels: Integers) -> None:
        """In place, and after the batch's last event."""
        ids = self._grown.get(model)
        _translate(_as_array(ids) if ids else model.first_section.view(np.int64), labels)

    def store(self, known_ids: Callable[[StoredModel], Integers]) -> None:
        """A map keeps only the ids that its model may use again, and so stays bounded."""
        for model, ids in self._grown.items():
            write_map(model, {local: ids[local] for local in known_ids(model).tolist()})


def public_clusters(model: StoredModel, clusters: list[Cluster]) -> list[Cluster]:
    return _public(clusters, read_map(model))


def read_map(model: StoredModel) -> IdMap:
    local, public = model.first_section.view(np.int64).reshape(2, -1).tolist()
    return dict(zip(local, public, strict=True))


def write_map(model: StoredModel, ids: IdMap) -> None:
    model.replace_first_section(_as_array(ids).view(np.uint32))


def _as_array(ids: IdMap) -> Integers:
    local = sorted(ids)
    return np.array(local + [ids[each] for each in local], np.int64)


def _public(clusters: list[Cluster], ids: IdMap) -> list[Cluster]:
    return [Cluster(ids[each.id], each.weight, each.center, each.radius) for each in clusters]


@kernel
def _translate(ids: Integers, labels: Integers) -> None:
    count = len(ids) // 2
    differs = False
    for at in range(count):
        differs |= ids[at] != ids[count + at]
    for row in range(len(labels) if differs else 0):  # a partition's only model never does
        if labels[row] >= 0:
            labels[row] = ids[count + np.searchsorted(ids[: count - 1], labels[row])]
