"""What all partitions of an application share: the settings, made ready for use."""

from dataclasses import asdict, replace
from typing import Any

from worker.clustering.model import EStream
from worker.codec.decoder import Decoder
from worker.codec.plan import Fields, list_fields
from worker.codec.schemas import Schema, builtin_schema, load_schema
from worker.errors import FixSettingsError
from worker.pipeline.state import Checkpoint
from worker.settings import InputSettings, Settings


class Job:
    def __init__(self, settings: Settings) -> None:
        given = settings.input
        schema, fields = input_format(given)
        fields = replace(fields, label=None)
        self.topic = settings.topic
        self.input = given
        self.decoder = Decoder(schema, fields, given.dimensions)
        self._parameters = asdict(settings.parameters)
        # Stored state means something else once one of these changes.
        self.shaping_settings: dict[str, Any] = {
            "input.features": list(fields.features),
            **{f"model.{name}": value for name, value in self._parameters.items()},
        }
        if settings.parameters.fading[1]:
            self.shaping_settings["input.time"] = fields.time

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

    def new_model(self) -> EStream:
        return EStream(**self._parameters)


def input_format(given: InputSettings) -> tuple[Schema, Fields]:
    schema = load_schema(given.schema_file) if given.schema_file else builtin_schema("point")
    if schema.header == builtin_schema("point").header:
        features = given.features or ("features",)
        return schema, Fields(features, given.id or "id", given.time, given.label or "label")
    if not given.features:
        raise FixSettingsError(f"this schema needs --features; {list_fields(schema, 'features')}")
    return schema, Fields(given.features, given.id, given.time, given.label)
