"""A rejected record, wrapped so that it says where it came from and why."""

from worker.codec.decoder import Reject
from worker.codec.keys import MAX_KEY_BYTES
from worker.pipeline.batches import UNREADABLE, Batch, Headers, Record

HEADER_PREFIX = "estream."
_MAX_BYTES = 990_000  # leaves room, within a message of 1,000,000 bytes, for the added headers
_MAX_HEADER_BYTES = 65_536  # in a letter that is too large
_HEADER_OVERHEAD = 10


def dead_letter(topic: str, partition: int, batch: Batch, row: int, reject: Reject) -> Record:
    key, value, headers = batch.keys[row], batch.values[row] or b"", batch.headers()[row]
    notes = {
        "topic": topic,
        "partition": partition,
        "offset": batch.offsets[row],
        "timestamp": batch.timestamps[row],
        "reason": reject.reason,
        "detail": reject.detail[:1000],
    }
    whole = Record(key, value, headers or [])
    letter = _fit(key, value, headers or [])
    cut = [name for name, old, new in zip(Record._fields, whole, letter, strict=True) if old != new]
    if headers is UNREADABLE:
        cut.append("headers")
    if cut:
        notes["truncated"] = ",".join(cut)
    added: Headers = [(HEADER_PREFIX + name, str(note).encode()) for name, note in notes.items()]
    return letter._replace(headers=[*(letter.headers or []), *added])


def _fit(key: bytes | None, value: bytes, headers: Headers) -> Record:
    if len(key or b"") + len(value) + _size(headers) <= _MAX_BYTES:
        return Record(key, value, headers)
    key = key and key[:MAX_KEY_BYTES]
    headers = headers if _size(headers) <= _MAX_HEADER_BYTES else []
    return Record(key, value[: _MAX_BYTES - len(key or b"") - _size(headers)], headers)


def _size(headers: Headers) -> int:
    return sum(len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD for name, value in headers)
