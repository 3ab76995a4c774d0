"""One partition's work: records in; assignments, events, dead letters and state out."""

from itertools import compress
from typing import Any

import numpy as np

from worker.codec.assignments import Assignments, encode_assignments
from worker.codec.decoder import Reject
from worker.codec.encoders import Texts, make_texts
from worker.codec.framing import KEY_HEADER
from worker.codec.schemas import builtin_schema
from worker.pipeline.batches import Batch, Headers, Output, Record
from worker.pipeline.dead_letters import dead_letters
from worker.pipeline.job import Job
from worker.pipeline.models import EventRecord, Models
from worker.pipeline.screening import Mask, Screened, screen
from worker.release import VERSION
from worker.state.records import PartitionState, StateRecords

_LONGEST_KEY_SCHEMA_ID = 64


class Partition:
    def __init__(self, job: Job, number: int, state: PartitionState) -> None:
        self._job, self._number, self._state = job, number, state
        self.checkpoint = checkpoint = state.checkpoint
        job.check_against(checkpoint)
        checkpoint.settings = job.shaping_settings
        checkpoint.releases = sorted({*checkpoint.releases, VERSION})
        has_read = checkpoint.assignments + checkpoint.rejects > 0
        checkpoint.input_changed |= has_read and state.input != job.reading
        dimensions = sum(checkpoint.widths)
        self.models = Models(job.loaders, job.scope, number, checkpoint, state.store, dimensions)

    def process(self, batch: Batch) -> Output:
        """Take the batch, or its records before the one that reaches the limit of rejects."""
        job, limit = self._job, self._job.input.max_rejects_in_a_row
        screened = screen(job.decoder, limit, self.checkpoint, batch, job.key_names)
        output = self._cluster(batch, screened) if screened.valid.any() else Output()
        output.dead_letters = list(dead_letters(job.topic, self._number, batch, screened.rejects))
        output.reject_reasons = [reject.reason for reject in screened.rejects.values()]
        self.checkpoint.next_offset = int(batch.offsets[-1]) + 1
        if last_straw := screened.last_straw:
            self.checkpoint.next_offset = int(batch.offsets[last_straw[0]])
            output.halt = self._halt_message(last_straw[1])
        return output

    def skip_to(self, offset: int) -> None:
        """Move past offsets that hold no record. The position never goes back."""
        self.checkpoint.next_offset = max(self.checkpoint.next_offset, offset)

    def save(self) -> StateRecords:
        """What to store with the output since the last save."""
        return self._state.save(self._job.reading)

    def _halt_message(self, reject: Reject) -> str:
        return (
            f"{self.checkpoint.rejects_in_a_row + 1} records in a row were rejected on partition "
            f"{self._number}, the last at offset {self.checkpoint.next_offset}: {reject.detail}; "
            "correct --schema or --registry, or raise input.max_rejects_in_a_row"
        )

    def _cluster(self, batch: Batch, screened: Screened) -> Output:
        decoded, valid, prefixes = screened.decoded, screened.valid, self._job.prefixes
        rows: Any = slice(None) if valid.all() else np.flatnonzero(valid)
        offsets, timestamps = batch.offsets[rows], decoded.timestamps[rows]
        features = self._job.decoder.names(tuple(self.checkpoint.widths))
        labels, distances, events, names, owners = self.models.process(
            decoded.points[rows], offsets, timestamps, screened.names, features
        )
        ids, models = Texts(decoded.id_text, decoded.id_spans[rows]), make_texts(names)
        models = models._replace(spans=models.spans.take(owners, axis=0))
        origin = self._number, self.checkpoint.generation, offsets, timestamps
        assignments = Assignments(*origin, ids, models, labels, distances)
        return Output(
            encode_assignments(assignments, prefixes["assignment"]),
            batch.keys if valid.all() else list(compress(batch.keys, valid.tolist())),
            _key_schema_headers(batch, valid),
            [_event_record(event, prefixes["event"]) for event in events],
            outliers=int(np.count_nonzero(labels < 0)),
            event_kinds=[event["kind"] for event in events],
        )


def _event_record(event: EventRecord, prefix: bytes) -> Record:
    key = None if event["model"] is None else event["model"].encode()
    return Record(key, builtin_schema("event").encode(event, prefix))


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
    return name == KEY_HEADER and len(value or b"") <= _LONGEST_KEY_SCHEMA_ID
