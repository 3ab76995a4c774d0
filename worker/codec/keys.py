"""Message keys as the names of models."""

import io
import json
from collections.abc import Sequence

import fastavro

from worker.codec.framing import KEY_HEADER, Headers, schema_id, with_prefixes
from worker.codec.registry import Registry
from worker.codec.schemas import PREFIX_BYTES, Schema

MAX_KEY_BYTES = 65_536
_MOST_REMEMBERED = 200_000
_MOST_REMEMBERED_BYTES = 64 * 2**20


class KeyNames:
    """A key is UTF-8, Avro of `schema`, or Avro that names its schema in the `registry`."""

    def __init__(self, schema: Schema | None, registry: Registry | None) -> None:
        self._schema, self._registry = schema, registry
        self._names: dict[bytes | None, str | None] = {None: None}
        self._bytes = 0

    def __call__(
        self, keys: Sequence[bytes | None], headers: Sequence[Headers | None]
    ) -> tuple[list[str | None], dict[int, str]]:
        """A name for each key, and by row what is wrong with those that have none."""
        if self._registry and any(headers):
            framed = with_prefixes(
                self._registry, [key or b"" for key in keys], headers, KEY_HEADER
            )
            keys = [None if key is None else new for key, new in zip(keys, framed, strict=True)]
        if len(self._names) > _MOST_REMEMBERED or self._bytes > _MOST_REMEMBERED_BYTES:
            self._names, self._bytes = {None: None}, 0
        new = [key for key in set(keys) if key is not None and key not in self._names]
        if self._registry:
            self._registry.look_up({id for id in map(schema_id, new) if id > 0})
        faults: dict[bytes | None, str] = {}
        for key in new:
            try:
                self._names[key] = self._name(key)
                self._bytes += len(key)
            except ValueError as error:
                faults[key] = str(error)
        by_row = (
            {row: faults[key] for row, key in enumerate(keys) if key in faults} if faults else {}
        )
        return list(map(self._names.get, keys)), by_row

    def _name(self, key: bytes) -> str:
        if self._registry and (id := schema_id(key)) > 0:
            if id in self._registry.faults:
                raise ValueError(f"for the key, {self._registry.faults[id]}")
            return _spelt(self._registry.schemas[id], key[PREFIX_BYTES:])
        if self._schema:
            return _spelt(self._schema, key.removeprefix(self._schema.header))
        try:
            return key.decode()
        except UnicodeDecodeError:
            return "0x" + key.hex()


def _spelt(schema: Schema, payload: bytes) -> str:
    buffer = io.BytesIO(payload)
    try:
        value = fastavro.schemaless_reader(buffer, schema.parsed)
    except Exception as error:  # fastavro raises whatever broken bytes run into
        raise ValueError(f"the key is not Avro of its schema ({type(error).__name__})") from None
    if buffer.tell() < len(payload):
        raise ValueError("the key is longer than its schema says")
    if isinstance(value, dict | list | bool | None):
        name = json.dumps(
            value, separators=(",", ":"), sort_keys=True, ensure_ascii=False, default=str
        )
    else:
        name = "0x" + value.hex() if isinstance(value, bytes) else str(value)
    if len(name.encode()) > 2 * MAX_KEY_BYTES:
        raise ValueError(f"the key spells out to more than {2 * MAX_KEY_BYTES} bytes")
    return name
