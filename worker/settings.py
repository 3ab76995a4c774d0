"""Typed settings, gathered from a TOML file, then the environment, then flags."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, ValidationError
from pydantic_core import ErrorDetails

from worker.clustering.parameters import MAX_FEATURES, Parameters, make_parameters
from worker.errors import FixSettingsError, without_password

Start = Literal["earliest", "latest"] | datetime

_VARIABLE_PREFIX = "ESTREAM_"
_PROPERTIES = ("kafka.properties.", "registry.properties.")
_TABLES = (*_PROPERTIES, "input.fill.")  # their keys may have dots
# Any other client property may be a secret.
_SHOWN = re.compile(r".*\.(ms|k?bytes|messages|protocol|mechanisms?|location|type|id|rack|source)")


def _topic_name(name: Any) -> Any:
    if not re.fullmatch(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}", str(name)):
        raise ValueError("use 1 to 249 letters, digits, dots, dashes or underscores")
    return name


def _names(names: Any) -> Any:
    names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
    if isinstance(names, list) and len(set(map(str, names))) < len(names):
        raise ValueError("a field is named twice")
    return names


def parse_start(start: Any) -> Start:
    if start in ("earliest", "latest"):
        return "earliest" if start == "earliest" else "latest"
    try:
        moment = datetime.fromisoformat(str(start))
    except ValueError:
        raise ValueError("use earliest, latest or a time such as 2026-01-31T12:00:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _property(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


TopicName = Annotated[str, BeforeValidator(_topic_name)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class KafkaSettings(_Section):
    brokers: str = Field(default="localhost:9092", min_length=1)
    properties: dict[str, Annotated[str, BeforeValidator(_property)]] = {}


class RegistrySettings(_Section):
    url: str | None = None
    properties: dict[str, Annotated[str, BeforeValidator(_property)]] = {}


class InputSettings(_Section):
    topic: TopicName | None = None
    schema_file: Path | None = Field(default=None, alias="schema")
    key_schema: Path | None = None
    features: Annotated[tuple[str, ...], BeforeValidator(_names)] = Field(
        default=(), max_length=MAX_FEATURES
    )
    label: str | None = None
    id: str | None = None
    time: str | None = None
    fill: FiniteFloat | dict[str, FiniteFloat] | None = None
    dimensions: int | None = Field(default=None, ge=1, le=MAX_FEATURES)
    max_rejects_in_a_row: int = Field(default=1000, ge=1, lt=2**63)

    def fills(self, features: Sequence[str]) -> dict[str, float]:
        """What takes the place of a null, by feature."""
        if not isinstance(self.fill, dict):
            return {} if self.fill is None else dict.fromkeys(features, self.fill)
        names = {name.casefold(): name for name in features}  # variables have no letter case
        for name in self.fill:
            if name not in features and name.casefold() not in names:
                known = ", ".join(features)
                raise FixSettingsError(f"input.fill names {name!r}, but the features are {known}")
        return {
            name if name in features else names[name.casefold()]: value
            for name, value in self.fill.items()
        }


class RunSettings(_Section):
    name: TopicName | None = None
    start: Annotated[Start, BeforeValidator(parse_start)] = Field(default="earliest", alias="from")
    until_end: bool = False


class ScopeSettings(_Section):
    per: Literal["partition", "key"] = "partition"
    keys: Literal["auto", "string"] = "auto"
    max_models: int = Field(default=20_000, ge=1, lt=2**62)
    expire_after: int = Field(default=10_000_000, ge=1, lt=2**62)


class MetricsSettings(_Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=0, ge=0, le=65_535)
    stuck_after: FiniteFloat = Field(default=120.0, gt=0)


class LogSettings(_Section):
    level: Literal["debug", "info", "warning", "error"] = "info"


class Settings(_Section):
    kafka: KafkaSettings = KafkaSettings()
    registry: RegistrySettings = RegistrySettings()
    input: InputSettings = InputSettings()
    scope: ScopeSettings = ScopeSettings()
    metrics: MetricsSettings = MetricsSettings()
    run: RunSettings = RunSettings()
    log: LogSettings = LogSettings()
    model: dict[str, Any] = {}

    @property
    def parameters(self) -> Parameters:
        try:
            return make_parameters(**self.model)
        except FixSettingsError as error:
            raise FixSettingsError(f"in the section model: {error}") from None

    @property
    def topic(self) -> str:
        if self.input.topic is None:
            raise FixSettingsError("name the input topic with --topic")
        return self.input.topic

    @property
    def name(self) -> str:
        return self.run.name or f"{self.topic}-estream"

    def differences(self) -> dict[str, Any]:
        """From the defaults, without secrets."""
        found = dict(_flatten(self.model_dump(mode="json", by_alias=True, exclude_defaults=True)))
        for name in found:
            if name.startswith(_PROPERTIES) and not _SHOWN.fullmatch(name):
                found[name] = "(hidden)"
            elif name in ("registry.url", "kafka.brokers"):
                found[name] = without_password(found[name])
        return found

    def with_values(self, values: Mapping[str, Any]) -> "Settings":
        """`values` are named `section.key`, and give way to whatever the user has set."""
        given = dict(_flatten(self.model_dump(by_alias=True, exclude_unset=True)))
        return _validated({**values, **given})


def load_settings(
    file: Path | None = None, flags: Mapping[str, Any] = {}, ignoring: str | None = None
) -> Settings:
    """`flags` are named `section.key`; None means that one was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    standing = [*_from_file(file), *_from_environment()]
    return _validated({name: value for name, value in standing if name != ignoring} | given)


def _validated(values: Mapping[str, Any]) -> Settings:
    nested: dict[str, Any] = {}
    for name, value in values.items():
        section, _, key = name.partition(".")
        if name.startswith(_TABLES):
            table, _, key = key.partition(".")
            earlier = nested.setdefault(section, {}).get(table)
            nested[section][table] = (earlier if isinstance(earlier, dict) else {}) | {key: value}
        elif name in _known_names() or (section == "model" and key):
            nested.setdefault(section, {})[key] = value
        else:
            known = get_close_matches(name, _known_names(), n=1, cutoff=0.5) or _known_names()
            raise FixSettingsError(f"there is no setting {name}; try {', '.join(known)}")
    try:
        settings = Settings.model_validate(nested)
    except ValidationError as error:
        raise FixSettingsError(_describe(error.errors()[0])) from None
    _ = settings.parameters  # checks them
    return settings


def _known_names() -> list[str]:
    return [
        f"{section}.{field.alias or key}"
        for section, outer in Settings.model_fields.items()
        for key, field in getattr(outer.annotation, "model_fields", {}).items()
        if key != "properties"
    ]


def _from_file(file: Path | None) -> Iterator[tuple[str, Any]]:
    try:
        yield from _flatten(tomllib.loads(file.read_text("utf-8-sig")) if file else {})
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise FixSettingsError(f"cannot read the settings in {file}: {cause}") from None


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _from_environment() -> Iterator[tuple[str, str]]:
    for variable, value in os.environ.items():
        # Kubernetes injects ESTREAM_PORT and the like, so only names with `__` are settings.
        if variable.startswith(_VARIABLE_PREFIX) and "__" in variable and value:
            name = variable.removeprefix(_VARIABLE_PREFIX).lower().replace("__", ".")
            yield name.replace("_", ".") if name.startswith(_PROPERTIES) else name, value


def _describe(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"][:2]))
    cause = error["msg"].removeprefix("Value error, ")
    value = without_password(str(error["input"]))
    return f"{name} cannot be {value[:80]!r}: {cause[0].lower()}{cause[1:]}"
