"""`estream produce`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worker.cli import options
from worker.errors import FixInputError

if TYPE_CHECKING:
    from worker.files.table import Table

Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A CSV file, or paper, random or still.")
]
Key = Annotated[str | None, typer.Option("--key", metavar="FIELD", help="The message key.")]
Partitions = Annotated[int, typer.Option(min=1, help="For a topic that does not exist yet.")]
Seed = Annotated[int, typer.Option(min=0, help="For a built-in stream.")]


def produce(
    context: typer.Context,
    source: Source,
    topic: options.Topic = None,
    partitions: Partitions = 1,
    brokers: options.Brokers = None,
    properties: options.Properties = None,
    features: options.Features = None,
    label: options.Label = None,
    id: options.Id = None,
    time: options.Time = None,
    key: Key = None,
    seed: Seed = 0,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """Send a table, or a built-in stream, to a topic."""
    settings = options.settings_of(context)

    from worker.experiments.random_scenarios import BUILT_IN
    from worker.files.table import open_table
    from worker.kafka.cluster import Cluster
    from worker.kafka.publishing import destination, publish

    given, name = settings.input, settings.topic
    if source in BUILT_IN:
        cluster = Cluster(settings.kafka)
        sent = publish(
            settings.kafka, destination(cluster, name, partitions), [BUILT_IN[source](seed).rows()]
        )
    else:
        if not Path(source).exists():
            raise FixInputError(f"{source} is neither a file nor one of {', '.join(BUILT_IN)}")
        cluster = Cluster(settings.kafka)
        roles = {"label": given.label, "id": given.id, "time": given.time, "key": key}
        with open_table(Path(source), features=given.features, **roles) as table:
            _report(table)
            target = destination(cluster, name, partitions, table.time_span)
            sent = publish(settings.kafka, target, table.batches())
    print(f"Sent {sent:,} records to {name}.", file=sys.stderr)


def _report(table: "Table") -> None:
    lines = [f"Features: {', '.join(table.features)}"]
    if table.left_out:
        lines.append(f"Left out: {', '.join(table.left_out)}")
    if table.reject_count:
        lines.append(f"Rejected rows: {table.reject_count:,}")
        lines += [f"  {reject}" for reject in table.rejects]
    print(*lines, sep="\n", file=sys.stderr)
