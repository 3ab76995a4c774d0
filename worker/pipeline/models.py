"""A partition's model at work: valid records in, labels and events out. Replay shares this."""

from dataclasses import asdict
from typing import Any, NamedTuple

from structlog.contextvars import bound_contextvars

from worker.clustering.model import EStream
from worker.clustering.parameters import Parameters
from worker.clustering.results import Cluster, Event
from worker.codec.wire import Floats, Integers
from worker.pipeline.state import Checkpoint

EventRecord = dict[str, Any]  # as in event.avsc


class Clustered(NamedTuple):
    cluster_ids: Integers  # -1 for an outlier
    distances: Floats
    events: list[EventRecord]


class Models:
    """It keeps the checkpoint's counts of assignments and events."""

    def __init__(
        self,
        parameters: Parameters,
        number: int,
        checkpoint: Checkpoint,
        saved: bytes | None = None,
    ) -> None:
        self._number, self._checkpoint = number, checkpoint
        self.model = EStream.from_bytes(saved) if saved else EStream(**asdict(parameters))

    def process(
        self, points: Floats, offsets: Integers, timestamps: Integers | None, features: list[str]
    ) -> Clustered:
        first_index = self.model.records_seen
        with bound_contextvars(partition=self._number):  # for the model's own log
            result = self.model.process(points, timestamps)
        self._checkpoint.assignments += len(points)
        events = []
        for event in result.events:
            row = event.index - first_index
            timestamp = None if timestamps is None else int(timestamps[row])
            events.append(self._record(event, int(offsets[row]), timestamp, features))
        return Clustered(result.labels, result.distances, events)

    def _record(
        self, event: Event, offset: int, timestamp: int | None, features: list[str]
    ) -> EventRecord:
        self._checkpoint.events += 1
        return {
            "kind": event.kind,
            "generation": self._checkpoint.generation,
            "model": None,
            "sequence": self._checkpoint.events - 1,
            "partition": self._number,
            "offset": offset,
            "timestamp": timestamp,
            "features": features,
            "before": list(map(cluster_record, event.before)),
            "after": list(map(cluster_record, event.after)),
        }


def cluster_record(cluster: Cluster) -> dict[str, Any]:
    shape = {"center": cluster.center.tolist(), "radius": cluster.radius.tolist()}
    return {"id": cluster.id, "weight": cluster.weight, **shape}
