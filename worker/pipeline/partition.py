"""One partition's work: records in; assignments, events, dead letters and state out."""

from itertools import compress
from typing import Any

import numpy as np
from structlog.contextvars import bound_contextvars

from worker.clustering.model import EStream
from worker.clustering.results import Cluster, Event
from worker.codec.decoder import Decoded, Reject
from worker.codec.encoders import Assignments, Texts, encode_assignments
from worker.codec.schemas import builtin_schema
from worker.pipeline.batches import Batch, Headers, Output, Record
from worker.pipeline.dead_letters import dead_letter
from worker.pipeline.job import Job
from worker.pipeline.screening import Mask, screen
from worker.pipeline.state import State, StateRecords

_KEY_SCHEMA_HEADER = "__key_schema_id"
_LONGEST_KEY_SCHEMA_ID = 64


class Partition:
    def __init__(self, job: Job, number: int, state: State) -> None:
        self._job, self._number, self._state = job, number, state
        self.checkpoint = state.checkpoint
        job.check_against(self.checkpoint)
        self.checkpoint.settings = job.shaping_settings
        saved = state.journal.models.get(None)
        self._model = EStream.from_bytes(saved) if saved else job.new_model()
        self._saved_assignments = self.checkpoint.assignments

    def process(self, batch: Batch) -> Output:
        """Take the batch, or its records before the one that reaches the limit of rejects."""
        decoded, valid, rejects, last_straw = screen(self._job, self.checkpoint, batch)
        output = self._cluster(batch, decoded, valid) if valid.any() else Output()
        for row, reject in rejects.items():
            letter = dead_letter(self._job.topic, self._number, batch, row, reject)
            output.dead_letters.append(letter)
        self.checkpoint.next_offset = int(batch.offsets[-1]) + 1
        if last_straw:
            self.checkpoint.next_offset = int(batch.offsets[last_straw[0]])
            output.halt = self._halt_message(last_straw[1])
        return output

    def save(self) -> StateRecords:
        """What to store with the output since the last save."""
        learnt = self.checkpoint.assignments > self._saved_assignments
        self._saved_assignments = self.checkpoint.assignments
        return self._state.save({None: self._model.to_bytes()} if learnt else {})

    def _halt_message(self, reject: Reject) -> str:
        return (
            f"{self.checkpoint.rejects_in_a_row + 1} records in a row were rejected on partition "
            f"{self._number}, the last at offset {self.checkpoint.next_offset}: {reject.detail}; "
            "correct --schema, or raise input.max_rejects_in_a_row"
        )

    def _cluster(self, batch: Batch, decoded: Decoded, valid: Mask) -> Output:
        rows: Any = slice(None) if valid.all() else np.flatnonzero(valid)
        offsets, timestamps = batch.offsets[rows], decoded.timestamps[rows]
        first_index = self._model.records_seen
        with bound_contextvars(partition=self._number):  # for the model's own log
            result = self._model.process(decoded.points[rows], timestamps)
        ids = Texts(decoded.id_text, decoded.id_spans[rows])
        origin = self._number, self.checkpoint.generation, offsets, timestamps
        assignments = Assignments(*origin, ids, result.labels, result.distances)
        keys = batch.keys if valid.all() else list(compress(batch.keys, valid.tolist()))
        output = Output(encode_assignments(assignments), keys, _key_schema_headers(batch, valid))
        self.checkpoint.assignments += len(offsets)
        for event in result.events:
            row = event.index - first_index
            output.events.append(self._event(event, int(offsets[row]), int(timestamps[row])))
        return output

    def _event(self, event: Event, offset: int, timestamp: int) -> Record:
        record = {
            "kind": event.kind,
            "generation": self.checkpoint.generation,
            "model": None,
            "sequence": self.checkpoint.events,
            "partition": self._number,
            "offset": offset,
            "timestamp": timestamp,
            "features": self._job.decoder.names(tuple(self.checkpoint.widths)),
            "before": list(map(_cluster_record, event.before)),
            "after": list(map(_cluster_record, event.after)),
        }
        self.checkpoint.events += 1
        return Record(None, builtin_schema("event").encode(record))


def _cluster_record(cluster: Cluster) -> dict[str, Any]:
    shape = {"center": cluster.center.tolist(), "radius": cluster.radius.tolist()}
    return {"id": cluster.id, "weight": cluster.weight, **shape}


def _key_schema_headers(batch: Batch, valid: Mask) -> list[Headers | None]:
    """A key that names its schema in a header cannot be read without that header."""
    if not any(batch.keys):
        return []
    headers = list(compress(batch.headers(), valid.tolist()))
    if not any(headers):
        return []
    return [
        [header for header in each or () if _names_key_schema(*header)][-1:] for each in headers
    ]


def _names_key_schema(name: str, value: bytes | None) -> bool:
    return name == _KEY_SCHEMA_HEADER and len(value or b"") <= _LONGEST_KEY_SCHEMA_ID
