"""Avro schemas: the project's own, and the user's file."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

from worker.errors import FixInputError, FixSettingsError

SINGLE_OBJECT_MARKER = b"\xc3\x01"
PREFIX_BYTES = 5  # of a registry's framing: a zero, and the schema's id

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the schemas inside the package; a checkout has them beside it.
_FOLDER = _PACKAGE / "schemas" if (_PACKAGE / "schemas").is_dir() else _PACKAGE.parent / "schemas"


@dataclass(frozen=True)
class Schema:
    """A parsed schema. Its methods take one record at a time, so they stay off the hot path."""

    definition: Any  # as in its JSON
    parsed: Any
    named: dict[str, Any]  # the definitions that `parsed` refers to by name
    header: bytes  # of Avro's single-object encoding

    def encode(self, record: Any, prefix: bytes | None = None) -> bytes:
        buffer = io.BytesIO()
        buffer.write(prefix or self.header)
        fastavro.schemaless_writer(buffer, self.parsed, record)
        return buffer.getvalue()

    def decode(self, message: bytes) -> Any:
        """A registry's id is taken on trust."""
        if not message.startswith((self.header, b"\0")):
            raise FixInputError(f"not an Avro record of {self.parsed['name']}")
        payload = message[PREFIX_BYTES:] if message[0] == 0 else message[len(self.header) :]
        return fastavro.schemaless_reader(io.BytesIO(payload), self.parsed)


def parse_schema(definition: Any, referenced: Sequence[Any] = ()) -> Schema:
    named: dict[str, Any] = {}
    for each in referenced:
        fastavro.parse_schema(each, named)
    parsed = fastavro.parse_schema(definition, named)
    digest = fingerprint(to_parsing_canonical_form(parsed), "CRC-64-AVRO")
    return Schema(definition, parsed, named, SINGLE_OBJECT_MARKER + bytes.fromhex(digest))


def load_schema(path: Path) -> Schema:
    try:
        return parse_schema(json.loads(path.read_bytes()))
    except OSError as error:
        raise FixSettingsError(f"cannot read the schema {path}: {error.strerror}") from None
    except Exception as error:  # fastavro raises whatever a malformed schema runs into
        cause = f"{type(error).__name__}: {error}"
        raise FixSettingsError(f"{path} is not an Avro schema ({cause})") from None


@cache
def builtin_schema(name: str) -> Schema:
    return load_schema(_FOLDER / f"{name}.avsc")
