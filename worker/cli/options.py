"""The flags that commands share, and how they become settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worker.errors import FixSettingsError

if TYPE_CHECKING:
    from worker.settings import Settings


def option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


SOURCE_HELP = "CSV, JSON lines or Avro; - for standard input; or paper, random or still."

Text = str | None
Brokers = Annotated[Text, option("--brokers", "HOST:PORT", "Default: localhost:9092.")]
Registry = Annotated[Text, option("--registry", "URL", "A schema registry.")]
Properties = Annotated[list[str] | None, option("-X", "KEY=VALUE", "A librdkafka property.")]
Topic = Annotated[Text, option("--topic", "TOPIC", "The input topic.")]
Name = Annotated[Text, option("--name", "NAME", "The application. Default: TOPIC-estream.")]
Schema = Annotated[Path | None, option("--schema", "FILE", "The input's Avro schema.")]
Features = Annotated[Text, option("--features", "A,B.C", "The fields to cluster on.")]
Label = Annotated[Text, option("--label", "FIELD", "A known class; the model never sees it.")]
Id = Annotated[Text, option("--id", "FIELD", "The record's id.")]
Time = Annotated[Text, option("--time", "FIELD", "The record's time.")]
From = Annotated[Text, option("--from", "earliest|latest|TIME", "Where to start.")]
UntilEnd = Annotated[bool, option("--until-end", None, "Stop at the end seen at the start.")]
First = Annotated[Text, option("--from", "OFFSET|TIME", "The range's start. Or 0:15,1:40.")]
Last = Annotated[Text, option("--to", "OFFSET|TIME", "The first record beyond the range.")]
Partitions = Annotated[Text, option("--partitions", "0,1", "Default: all.")]
Output = Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")]
Overwrite = Annotated[bool, option("--overwrite", None, "Replace earlier results there.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: one for each core.")]
StreamSeed = Annotated[int, typer.Option(min=0, help="For a built-in stream.")]
Config = Annotated[Path | None, option("--config", "FILE", "Settings, in TOML.")]
Set = Annotated[list[str] | None, option("--set", "SECTION.KEY=VALUE", "One setting.")]

_SETTING_OF = {
    "brokers": "kafka.brokers",
    "registry": "registry.url",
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


def settings_of(context: typer.Context, ignoring: str | None = None) -> "Settings":
    """The settings that the running command's flags give. It also sets up the log.

    The setting `ignoring` comes from a flag or not at all, never from a worker's file or variables.
    """
    from worker.cli.logs import configure_logs
    from worker.settings import load_settings

    given = context.params
    flags = _pairs("--set", given["overrides"])
    flags |= {f"kafka.properties.{k}": v for k, v in _pairs("-X", given["properties"]).items()}
    for flag, setting in _SETTING_OF.items():
        if given.get(flag) not in (None, False):
            flags[setting] = given[flag]
    settings = load_settings(given["config"] and Path(given["config"]), flags, ignoring)
    configure_logs(settings.log.level)
    return settings


def _pairs(flag: str, texts: list[str] | None) -> dict[str, Any]:
    pairs = [text.partition("=") for text in texts or ()]
    if not all(key and equals for key, equals, _ in pairs):
        raise FixSettingsError(f"{flag} takes KEY=VALUE")  # not echoed, as it may be a secret
    return {key.strip(): value for key, _, value in pairs}
