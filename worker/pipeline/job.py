"""What all partitions of an application share: the settings, made ready for use."""

import json
from dataclasses import asdict, replace
from typing import Any

from worker.codec.decoder import Decoder
from worker.codec.paths import Fields, list_fields
from worker.codec.plan import make_plan
from worker.codec.schemas import Schema, builtin_schema, load_schema
from worker.errors import FixSettingsError
from worker.pipeline.state import Checkpoint
from worker.settings import InputSettings, Settings


class Job:
    def __init__(self, settings: Settings, schema: Schema | None = None) -> None:
        self.input = given = settings.input
        self.topic, self.parameters = settings.topic, settings.parameters
        self.schema = schema or input_schema(given)
        self.fields = fields = input_fields(self.schema, given)
        make_plan(self.schema, fields)  # checks the label's path, which only experiments read
        self.decoder = Decoder(self.schema, replace(fields, label=None), given.dimensions)
        # Stored state means something else once one of these changes.
        self.shaping_settings: dict[str, Any] = {
            "input.features": list(fields.features),
            "input.fill": dict(fields.fills) or None,
            **{f"model.{name}": value for name, value in asdict(self.parameters).items()},
        }
        if self.parameters.fading[1]:
            self.shaping_settings["input.time"] = fields.time
        # These may change, but a replay needs them.
        reading = {"topic": self.topic, "id": fields.id, "time": fields.time}
        reading |= {"dimensions": given.dimensions, "schema": self.schema.definition}  # type: ignore[dict-item]
        self.reading = json.dumps(reading).encode()

    def check_against(self, checkpoint: Checkpoint) -> None:
        """Until a record has been learnt, a corrected schema may bring other fields."""
        stored, wanted = checkpoint.settings, self.shaping_settings
        if dimensions := sum(checkpoint.widths):
            stored = stored | {"input.dimensions": dimensions}
            wanted = wanted | {"input.dimensions": self.input.dimensions or dimensions}
        for name, value in wanted.items():
            if stored and stored.get(name) != value and (dimensions or name.startswith("model.")):
                raise FixSettingsError(
                    f"{name} is {value!r}, but the stored state was built with "
                    f"{stored.get(name)!r}; set it back, or start afresh under a new --name"
                )


def input_schema(given: InputSettings) -> Schema:
    return load_schema(given.schema_file) if given.schema_file else builtin_schema("point")


def input_fields(schema: Schema, given: InputSettings) -> Fields:
    features, id, label = given.features, given.id, given.label
    if schema.header == builtin_schema("point").header:
        features, id, label = features or ("features",), id or "id", label or "label"
    if not features:
        raise FixSettingsError(f"this schema needs --features; {list_fields(schema, 'features')}")
    return Fields(features, id, given.time, label, fills=given.fills(features))
