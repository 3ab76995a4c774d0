"""One partition's work: records in; assignments, events, dead letters and state out."""

from itertools import compress
from typing import Any

import numpy as np

from worker.codec.decoder import Decoded, Reject
from worker.codec.encoders import Assignments, Texts, encode_assignments
from worker.codec.schemas import builtin_schema
from worker.pipeline.batches import Batch, Headers, Output, Record
from worker.pipeline.dead_letters import dead_letter
from worker.pipeline.job import Job
from worker.pipeline.models import Models
from worker.pipeline.screening import Mask, screen
from worker.pipeline.state import State, StateRecords
from worker.release import VERSION

_KEY_SCHEMA_HEADER = "__key_schema_id"
_LONGEST_KEY_SCHEMA_ID = 64


class Partition:
    def __init__(self, job: Job, number: int, state: State) -> None:
        self._job, self._number, self._state = job, number, state
        self.checkpoint = state.checkpoint
        job.check_against(self.checkpoint)
        self.checkpoint.settings = job.shaping_settings
        self.checkpoint.releases = sorted({*self.checkpoint.releases, VERSION})
        saved = state.journal.models.get(None)
        self._models = Models(job.parameters, number, self.checkpoint, saved)
        self._saved_assignments = self.checkpoint.assignments

    def process(self, batch: Batch) -> Output:
        """Take the batch, or its records before the one that reaches the limit of rejects."""
        decoder, limit = self._job.decoder, self._job.input.max_rejects_in_a_row
        decoded, valid, rejects, last_straw = screen(decoder, limit, self.checkpoint, batch)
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
        changed = {None: self._models.model.to_bytes()} if learnt else {}
        return self._state.save(changed, self._job.reading)  # type: ignore[arg-type]

    def _halt_message(self, reject: Reject) -> str:
        return (
            f"{self.checkpoint.rejects_in_a_row + 1} records in a row were rejected on partition "
            f"{self._number}, the last at offset {self.checkpoint.next_offset}: {reject.detail}; "
            "correct --schema, or raise input.max_rejects_in_a_row"
        )

    def _cluster(self, batch: Batch, decoded: Decoded, valid: Mask) -> Output:
        rows: Any = slice(None) if valid.all() else np.flatnonzero(valid)
        offsets, timestamps = batch.offsets[rows], decoded.timestamps[rows]
        features = self._job.decoder.names(tuple(self.checkpoint.widths))
        clustered = self._models.process(decoded.points[rows], offsets, timestamps, features)
        ids = Texts(decoded.id_text, decoded.id_spans[rows])
        origin = self._number, self.checkpoint.generation, offsets, timestamps
        assignments = Assignments(*origin, ids, clustered.cluster_ids, clustered.distances)
        keys = batch.keys if valid.all() else list(compress(batch.keys, valid.tolist()))
        events = [Record(None, builtin_schema("event").encode(each)) for each in clustered.events]
        return Output(
            encode_assignments(assignments), keys, _key_schema_headers(batch, valid), events
        )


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
