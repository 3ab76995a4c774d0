"""What all partitions of an application share: the settings, made ready for use."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from worker.codec.decoder import Decoder
from worker.codec.keys import KeyNames
from worker.codec.paths import Fields, list_fields
from worker.codec.plan import Planner
from worker.codec.registry import Registry
from worker.codec.schemas import Schema, builtin_schema, load_schema, parse_schema
from worker.errors import WAY_OUT, FixSettingsError
from worker.pipeline.loader import loaders_for
from worker.settings import InputSettings, Settings
from worker.state.checkpoint import Checkpoint

SCHEMA_VERSION = "input.schema_version"  # the reader's, in the registry
SCHEMAS = ("input.schema", "input.key_schema")
OUTPUT_SCHEMAS = {"assignments": "assignment", "events": "event"}


class Job:
    """With a registry, making one may raise RegistryWaitError."""

    def __init__(self, settings: Settings, stored: Mapping[str, Any] = {}) -> None:
        """`stored` has definitions for those of SCHEMAS that the settings give no file for,
        and the SCHEMA_VERSION to keep to."""
        self.input, self.scope = given, scope = settings.input, settings.scope
        self.topic, self.name, self.parameters = settings.topic, settings.name, settings.parameters
        self.loaders = loaders_for(self.parameters)
        self.registry = registry = registry_of(settings)
        fixed = _fixed_schema(given.schema_file, stored.get("input.schema"))
        pinned = stored.get(SCHEMA_VERSION)
        version, self.schema = (
            (None, fixed) if fixed else _usual_schema(given, self.topic, registry, pinned)
        )
        self.fields = fields = input_fields(self.schema, given)
        Planner(self.schema, fields)  # checks the label's path, which only experiments read
        self.decoder = Decoder(self.schema, replace(fields, label=None), given.dimensions, registry)
        self.key_schema = key_schema = _fixed_schema(
            given.key_schema, stored.get("input.key_schema")
        )
        key_registry = registry if scope.keys == "auto" else None
        self.key_names = KeyNames(key_schema, key_registry) if scope.per == "key" else None
        self.prefixes = {name: builtin_schema(name).header for name in OUTPUT_SCHEMAS.values()}
        # Stored state means something else once one of these changes.
        self.shaping_settings: dict[str, Any] = {
            "input.features": list(fields.features),
            "input.fill": dict(fields.fills) or None,
            **{f"model.{name}": value for name, value in vars(self.parameters).items()},
            "scope.per": scope.per,
            SCHEMA_VERSION: version,
        }
        if self.parameters.fading[1]:
            self.shaping_settings["input.time"] = fields.time
        if scope.per == "key":
            self.shaping_settings["scope.keys"] = scope.keys
            self.shaping_settings["input.key_fingerprint"] = key_schema and key_schema.header.hex()
        # These may change, but a replay needs them. A registry keeps its schemas itself.
        reading: dict[str, Any] = {
            "input.topic": self.topic,
            "input.id": fields.id,
            "input.time": fields.time,
        }
        reading["input.dimensions"] = given.dimensions
        reading["input.schema"] = None if registry and not fixed else self.schema.definition
        if scope.per == "key":
            reading["input.key_schema"] = key_schema and key_schema.definition
            reading |= {
                "scope.max_models": scope.max_models,
                "scope.expire_after": scope.expire_after,
            }
        self.reading = json.dumps(reading).encode()

    def labelling_decoder(self, group: str | None = None) -> Decoder:
        return Decoder(
            self.schema, replace(self.fields, group=group), self.input.dimensions, self.registry
        )

    def register_outputs(self) -> None:
        for output, kind in OUTPUT_SCHEMAS.items() if self.registry else ():
            assert self.registry
            subject = f"{self.name}.{output}-value"
            self.prefixes[kind] = self.registry.register(subject, builtin_schema(kind))

    def check_against(self, checkpoint: Checkpoint) -> None:
        """Until a record has been learnt, a corrected schema may bring other fields."""
        stored, wanted = checkpoint.settings, self.shaping_settings
        if dimensions := sum(checkpoint.widths):
            stored = stored | {"input.dimensions": dimensions}
            wanted = wanted | {"input.dimensions": self.input.dimensions or dimensions}
        for name, value in wanted.items():
            if (
                name == SCHEMA_VERSION
            ):  # it moves only when the paths or the registry leave no choice
                continue
            if (
                stored
                and stored.get(name) != value
                and (dimensions or not name.startswith("input."))
            ):
                raise FixSettingsError(
                    f"{name} is {value!r}, but the stored state was built with "
                    f"{stored.get(name)!r}; set it back, or {WAY_OUT}"
                )


def registry_of(settings: Settings) -> Registry | None:
    url = settings.registry.url
    return Registry(url, settings.registry.properties) if url else None


def _fixed_schema(file: Path | None, definition: Any) -> Schema | None:
    return load_schema(file) if file else parse_schema(definition) if definition else None


def _usual_schema(
    given: InputSettings, topic: str, registry: Registry | None, pinned: int | None
) -> tuple[int | None, Schema]:
    """A registry's first version that has all the fields. Its defaults shape the results."""
    newest = None
    for version, schema in registry.versions(f"{topic}-value", pinned) if registry else ():
        newest = newest or schema
        with suppress(FixSettingsError):
            Planner(schema, input_fields(schema, given))
            return version, schema
    if registry and not newest and given.features:
        raise FixSettingsError(
            f"{registry.address} has no Avro subject {topic}-value; give the schema as --schema"
        )
    return None, newest or builtin_schema("point")


def input_fields(schema: Schema, given: InputSettings) -> Fields:
    features, id, label = given.features, given.id, given.label
    if schema.header == builtin_schema("point").header:
        features, id, label = features or ("features",), id or "id", label or "label"
    if not features:
        raise FixSettingsError(f"this schema needs --features; {list_fields(schema, 'features')}")
    return Fields(features, id, given.time, label, fills=given.fills(features))
