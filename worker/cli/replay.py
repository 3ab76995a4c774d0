"""`estream replay`."""

from pathlib import Path
from typing import Annotated

import typer

from worker.cli import options
from worker.cli.lifecycle import calm_collector, unwind_on_sigterm
from worker.errors import FixSettingsError

File = Annotated[
    options.Text, typer.Argument(metavar="[FILE]", help=options.SOURCE_HELP, show_default=False)
]
Name = Annotated[options.Text, options.option("--name", "NAME", "Reproduce this application.")]
Sweep = Annotated[
    list[str] | None, options.option("--sweep", "KEY=A,B", "A model setting's values.")
]
Key = Annotated[options.Text, options.option("--key", "FIELD", "A file's column: a model per key.")]
NoReport = Annotated[bool, options.option("--no-report", None, "Write no report.html.")]


def replay(
    context: typer.Context,
    file: File = None,
    topic: options.Topic = None,
    name: Name = None,
    output: options.Output = Path("replay"),
    overwrite: options.Overwrite = False,
    sweep: Sweep = None,
    no_report: NoReport = False,
    jobs: options.Jobs = None,
    features: options.Features = None,
    label: options.Label = None,
    id: options.Id = None,
    time: options.Time = None,
    key: Key = None,
    brokers: options.Brokers = None,
    registry: options.Registry = None,
    properties: options.Properties = None,
    schema: options.Schema = None,
    first: options.First = None,
    last: options.Last = None,
    partitions: options.Partitions = None,
    seed: options.StreamSeed = 0,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """See what a file or a topic would have given, in a report. It changes nothing in Kafka.

    Each --sweep, such as half_life=500,2000,10m or rules=adaptive,paper, multiplies the runs.
    The best one's settings come out as best.toml, for `estream run --config`.
    """
    unwind_on_sigterm()
    settings = options.settings_of(context)
    if file and any((topic, name, schema, first, last, partitions)):
        raise FixSettingsError(
            "a file is read whole; --topic, --name, --schema and ranges are for topics"
        )
    if key and not file:
        raise FixSettingsError("--key is for files; for a topic's keys, use --set scope.per=key")
    if not (file or name or settings.input.topic):
        raise FixSettingsError("name a file, a --topic, or an application's --name")

    from worker.cli.replaying import Replay
    from worker.kafka.ranges import parse_bounds

    calm_collector()
    bounds = parse_bounds(first, last, partitions)
    with Replay(settings, sweep or [], output, overwrite, file) as experiment:
        if file:
            experiment.read_file(file, key, seed)
        else:
            experiment.read_topic(bounds, name)
        experiment.run(jobs, with_report=not no_report)
    experiment.tell()
