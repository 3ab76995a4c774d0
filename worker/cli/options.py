"""The flags that commands share, and how they become settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worker.errors import FixSettingsError

if TYPE_CHECKING:
    from worker.settings import Settings


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Text = str | None
Brokers = Annotated[Text, _option("--brokers", "HOST:PORT", "Default: localhost:9092.")]
Properties = Annotated[list[str] | None, _option("-X", "KEY=VALUE", "A librdkafka property.")]
Topic = Annotated[Text, _option("--topic", "TOPIC", "The input topic.")]
Name = Annotated[Text, _option("--name", "NAME", "The application. Default: TOPIC-estream.")]
Schema = Annotated[Path | None, _option("--schema", "FILE", "The input's Avro schema.")]
Features = Annotated[Text, _option("--features", "A,B.C", "The fields to cluster on.")]
Label = Annotated[Text, _option("--label", "FIELD", "A known class; the model never sees it.")]
Id = Annotated[Text, _option("--id", "FIELD", "The record's id.")]
Time = Annotated[Text, _option("--time", "FIELD", "The record's time.")]
From = Annotated[Text, _option("--from", "earliest|latest|TIME", "Where to start.")]
UntilEnd = Annotated[bool, _option("--until-end", None, "Stop at the end seen at the start.")]
Config = Annotated[Path | None, _option("--config", "FILE", "Settings, in TOML.")]
Set = Annotated[list[str] | None, _option("--set", "SECTION.KEY=VALUE", "One setting.")]

_SETTING_OF = {
    "brokers": "kafka.brokers",
    "topic": "input.topic",
    "schema": "input.schema",
    "features": "input.features",
    "label": "input.label",
    "id": "input.id",
    "time": "input.time",
    "name": "run.name",
    "start": "run.from",
    "until_end": "run.until_end",
}


def settings_of(context: typer.Context) -> "Settings":
    """The settings that the running command's flags give. It also sets up the log."""
    from worker.cli.logs import configure_logs
    from worker.settings import load_settings

    given = context.params
    flags = _pairs("--set", given["overrides"])
    flags |= {f"kafka.properties.{k}": v for k, v in _pairs("-X", given["properties"]).items()}
    for flag, setting in _SETTING_OF.items():
        if given.get(flag) not in (None, False):
            flags[setting] = given[flag]
    settings = load_settings(given["config"] and Path(given["config"]), flags)
    configure_logs(settings.log.level)
    return settings


def _pairs(flag: str, texts: list[str] | None) -> dict[str, Any]:
    pairs = [text.partition("=") for text in texts or ()]
    if not all(key and equals for key, equals, _ in pairs):
        raise FixSettingsError(f"{flag} takes KEY=VALUE")  # not echoed, as it may be a secret
    return {key.strip(): value for key, _, value in pairs}
