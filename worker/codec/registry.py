"""A schema registry. Only its lasting word that a schema does not exist rejects a record."""

import json
import time
import uuid
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Any
from urllib.parse import unquote

from worker.codec.schemas import PREFIX_BYTES, Schema, parse_schema
from worker.errors import FixSettingsError, RegistryWaitError, without_password

GRACE_SECONDS = 10.0  # a replica may learn of a schema after the records that use it

_ASK_AGAIN_SECONDS = 60.0  # an id that is unknown today may be given out tomorrow
_PATIENCE_SECONDS = 0.5
_NO_SUBJECT, _NO_SCHEMA = 40401, 40403
_FIRST_GUID_ID = 2**31  # no real id is as high
_DEFAULTS = {"timeout": 5, "max.retries": 0}  # the caller tries again


class Registry:
    def __init__(self, url: str, properties: Mapping[str, str]) -> None:
        from confluent_kafka import schema_registry  # it takes a while to load

        self._library: Any = schema_registry
        self.address = without_password(url)
        numeric = (".ms", ".sec", "timeout", "retries", "capacity")
        if not self.address.startswith(("http://", "https://")):
            raise FixSettingsError("the registry's URL must start with http:// or https://")
        # The client would show a login in its errors, and misread one with a slash.
        login = unquote(url.partition("://")[2].rpartition("@")[0])
        given = {"url": self.address} | ({"basic.auth.user.info": login} if login else {})
        try:
            typed = {k: int(v) if k.endswith(numeric) else v for k, v in properties.items()}
            self._client = self._library.SchemaRegistryClient({**_DEFAULTS, **typed, **given})
        except (TypeError, ValueError, OSError) as error:
            raise FixSettingsError(f"bad registry setting: {error}") from None
        self._asking: Thread | None = None
        self._trouble: RegistryWaitError | None = None
        self.schemas: dict[int, Schema] = {}  # by id
        self.faults: dict[int, str] = {}  # why an id is of no use
        self._missed_at: dict[int, float] = {}
        self._guids: dict[int, str] = {}

    def prefix_for(self, header: bytes | None) -> bytes:
        """What would start the payload, were the id not in this header. Empty if it is no id."""
        if header and len(header) == 17 and header[0] == 1:
            id = _FIRST_GUID_ID | zlib.crc32(header)
            self._guids[id] = str(uuid.UUID(bytes=header[1:]))
            return b"\0" + id.to_bytes(4)
        return header if header and len(header) == PREFIX_BYTES and header[0] == 0 else b""

    def look_up(self, ids: Collection[int]) -> None:
        """Puts each id among the schemas or the faults, or raises RegistryWaitError."""
        for id in self.faults.keys() & self._missed_at.keys() & set(ids):
            if time.monotonic() - self._missed_at[id] > _ASK_AGAIN_SECONDS:
                del self.faults[id], self._missed_at[id]
        # In a thread, so that a registry that hangs holds up only the partitions that need it.
        if (pending := self._unsettled(ids)) and not (self._asking and self._asking.is_alive()):
            self._asking = Thread(target=self._settle_all, args=(pending,), daemon=True)
            self._asking.start()
            self._asking.join(_PATIENCE_SECONDS)
        if pending := self._unsettled(pending):
            raise (
                self._trouble.with_traceback(None)
                if self._trouble
                else RegistryWaitError(f"{self.address} does not know the schema {pending[0]} yet")
            )

    def versions(self, subject: str, preferred: int | None) -> Iterator[tuple[int, Schema]]:
        """The Avro ones, newest first after the `preferred`."""
        numbers = self._ask(lambda: self._client.get_versions(subject), _NO_SUBJECT) or ()
        for number in sorted(numbers, key=lambda each: (each != preferred, -each)):
            with suppress(ValueError):
                yield number, self._parsed(self._version(subject, number))

    def register(self, subject: str, schema: Schema) -> bytes:
        """The prefix for its records."""
        new = self._library.Schema(json.dumps(schema.definition), "AVRO")
        request = partial(self._client.register_schema, subject, new)
        try:
            id: int = self._ask(request, refusals=(409, 422))
        except FixSettingsError:  # as Apicurio answers workers that create a subject together
            id = self._ask(request, refusals=(409, 422))
        return b"\0" + id.to_bytes(4)

    def _unsettled(self, ids: Collection[int]) -> list[int]:
        return [id for id in ids if id not in self.schemas and id not in self.faults]

    def _settle_all(self, ids: list[int]) -> None:
        try:
            for id in ids:
                self._settle(id)
            self._trouble = None
        except RegistryWaitError as error:
            self._trouble = error
            for id in self._unsettled(ids):  # an outage does not count towards the grace
                self._missed_at.pop(id, None)

    def _settle(self, id: int) -> None:
        if id in self._guids:
            found = self._ask(lambda: self._client.get_schema_by_guid(self._guids[id]), _NO_SCHEMA)
        elif 0 < id < _FIRST_GUID_ID:
            found = self._ask(lambda: self._client.get_schema(id), _NO_SCHEMA)
        else:
            found, self._missed_at[id] = None, time.monotonic() - GRACE_SECONDS
        name = self._guids.get(id, id)
        if found:
            self._missed_at.pop(id, None)
            try:
                self.schemas[id] = self._parsed(found)
            except ValueError as error:
                self.faults[id] = f"the schema {name} is of no use: {error}"
        elif time.monotonic() - self._missed_at.setdefault(id, time.monotonic()) >= GRACE_SECONDS:
            self.faults[id] = f"the registry has no schema {name}"

    def _parsed(self, stored: Any) -> Schema:
        if (stored.schema_type or "AVRO") != "AVRO":
            raise ValueError(f"it is {stored.schema_type}, not Avro")
        referenced = list(self._referenced(stored, set()))
        try:
            return parse_schema(json.loads(stored.schema_str), list(map(json.loads, referenced)))
        except Exception as error:  # fastavro raises whatever a malformed schema runs into
            raise ValueError(repr(error)) from None

    def _referenced(self, stored: Any, seen: set[tuple[str, int]]) -> Iterator[str]:
        """Each comes after those that it refers to."""
        for reference in stored.references or ():
            if (place := (reference.subject, reference.version)) not in seen:
                seen.add(place)
                inner = self._version(*place)
                yield from self._referenced(inner, seen)
                yield inner.schema_str

    def _version(self, subject: str, version: int) -> Any:
        return self._ask(lambda: self._client.get_version(subject, version, deleted=True)).schema

    def _ask(
        self, request: Callable[[], Any], absent: int | None = None, refusals: tuple[int, ...] = ()
    ) -> Any:
        """The answer, or None for the error code `absent`."""
        try:
            return request()
        except self._library.SchemaRegistryError as error:
            if absent and error.error_code == absent:
                return None
            text = f"the registry at {self.address} says: {str(error.error_message)[:200]}"
            text += f" (HTTP {error.http_status_code})"
            if error.http_status_code in refusals:
                raise FixSettingsError(text) from None
            raise RegistryWaitError(text, is_refusal=error.http_status_code in (401, 403)) from None
        except Exception as error:  # whatever the network, or a proxy's page, causes in the client
            cause = f"{type(error).__name__}: {error}"[:200]
            raise RegistryWaitError(
                f"cannot reach the registry at {self.address} ({cause})"
            ) from None
