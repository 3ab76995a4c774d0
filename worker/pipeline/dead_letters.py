"""A rejected record, wrapped so that it says where it came from and why."""

from collections.abc import Iterator

from worker.codec.decoder import Reject
from worker.codec.keys import MAX_KEY_BYTES
from worker.pipeline.batches import UNREADABLE, Batch, Headers, Record

HEADER_PREFIX = "estream."
_TOPIC, _PARTITION, _OFFSET, _TIMESTAMP, _REASON, _DETAIL = (
    HEADER_PREFIX + name
    for name in ("topic", "partition", "offset", "timestamp", "reason", "detail")
)
_MAX_BYTES = 990_000  # leaves room, within a message of 1,000,000 bytes, for the added headers
_MAX_HEADER_BYTES = 65_536  # in a letter that is too large
_HEADER_OVERHEAD = 10


def dead_letters(
    topic: str, partition: int, batch: Batch, rejects: dict[int, Reject]
) -> Iterator[Record]:
    origin = (_TOPIC, topic.encode()), (_PARTITION, b"%d" % partition)
    all_headers = batch.headers() if rejects else ()
    for row, reject in rejects.items():
        key, value, headers = batch.keys[row], batch.values[row] or b"", all_headers[row]
        notes: Headers = [
            *origin,
            (_OFFSET, b"%d" % batch.offsets.item(row)),
            (_TIMESTAMP, b"%d" % batch.timestamps.item(row)),
            (_REASON, reject.reason.encode()),
            (_DETAIL, reject.detail[:1000].encode()),
        ]
        whole = key, value, headers or []
        letter = _fit(*whole)
        if letter != whole or headers is UNREADABLE:
            changed = zip(Record._fields, letter, whole, strict=True)
            cut = [name for name, new, old in changed if new != old]
            cut += ["headers"] * (headers is UNREADABLE)
            notes.append((HEADER_PREFIX + "truncated", ",".join(cut).encode()))
        yield Record(letter[0], letter[1], letter[2] + notes)


def _fit(key: bytes | None, value: bytes, headers: Headers) -> tuple[bytes | None, bytes, Headers]:
    if len(key or b"") + len(value) + _size(headers) <= _MAX_BYTES:
        return key, value, headers
    key = key and key[:MAX_KEY_BYTES]
    headers = headers if _size(headers) <= _MAX_HEADER_BYTES else []
    return key, value[: _MAX_BYTES - len(key or b"") - _size(headers)], headers


def _size(headers: Headers) -> int:
    return sum(
        [len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD for name, value in headers]
    )
