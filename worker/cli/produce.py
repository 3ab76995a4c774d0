"""`estream produce`."""

from contextlib import ExitStack
from typing import Annotated

import typer

from worker.cli import options
from worker.cli.lifecycle import unwind_on_sigterm
from worker.errors import FixInputError, FixSettingsError

Source = Annotated[str, typer.Argument(metavar="SOURCE", help=options.SOURCE_HELP)]
Key = Annotated[options.Text, options.option("--key", "FIELD", "The message key.")]
Partitions = Annotated[int, typer.Option(min=1, help="For a topic that does not exist yet.")]
Rate = Annotated[float | None, options.option("--rate", "N", "Records a second.")]
Speed = Annotated[
    float | None, options.option("--speed", "X", "By the records' times, X times as fast.")
]


def produce(
    context: typer.Context,
    source: Source,
    topic: options.Topic = None,
    partitions: Partitions = 1,
    brokers: options.Brokers = None,
    registry: options.Registry = None,
    properties: options.Properties = None,
    features: options.Features = None,
    label: options.Label = None,
    id: options.Id = None,
    time: options.Time = None,
    key: Key = None,
    rate: Rate = None,
    speed: Speed = None,
    seed: options.StreamSeed = 0,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """Send a file, or a built-in stream, to a topic."""
    unwind_on_sigterm()
    settings = options.settings_of(context)
    paces = [pace for pace in (rate, speed) if pace is not None]
    if paces[1:] or not all(pace > 0 for pace in paces):
        raise FixSettingsError("give either --rate or --speed, as a number above 0")

    from worker.cli.terminal import progress, say
    from worker.codec.schemas import builtin_schema
    from worker.experiments.inputs import open_input
    from worker.files.layout import Columns
    from worker.kafka.cluster import Cluster
    from worker.kafka.pacing import at_rate, by_times, paced
    from worker.kafka.publishing import destination, publish
    from worker.kafka.waiting import with_registry
    from worker.pipeline.job import registry_of

    name = settings.topic
    with ExitStack() as stack:
        with progress("Reading", None) as advance:
            table = stack.enter_context(
                open_input(source, Columns.of(settings.input, key), seed, advance)
            )
        say(*table.remarks, *table.doubts)
        if speed and table.rows.time_span is None:
            raise FixInputError("--speed needs the records' times; name their column with --time")
        cluster = Cluster(settings.kafka)
        prefix = b""
        if schemas := registry_of(settings):
            prefix = with_registry(
                lambda: schemas.register(f"{name}-value", builtin_schema("point"))
            )
        target = destination(cluster, name, partitions, table.rows.time_span)
        schedule = (
            at_rate(table.rows, rate) if rate else by_times(table.rows, speed) if speed else None
        )
        with progress("Sending", table.rows.count) as advance:
            sent = publish(
                settings.kafka, target, paced(schedule) if schedule else table.rows, advance, prefix
            )
    say(f"Sent {sent:,} records to {name}.")
