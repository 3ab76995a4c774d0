"""`estream tail`."""

from contextlib import closing
from typing import Annotated, Literal

import typer

from worker.cli import options
from worker.cli.lifecycle import stop_on_signals

Output = Annotated[Literal["assignments", "events", "dead-letters"], typer.Argument()]


def tail(
    context: typer.Context,
    output: Output,
    topic: options.Topic = None,
    name: options.Name = None,
    brokers: options.Brokers = None,
    registry: options.Registry = None,
    properties: options.Properties = None,
    start: options.From = None,
    until_end: options.UntilEnd = False,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """Follow an output topic: a table on a terminal, JSON lines in a pipe.

    It starts at the earliest record, unless --from says otherwise.
    """
    stop = stop_on_signals()
    settings = options.settings_of(context)

    from worker.cli.display import Display
    from worker.kafka.application import output_topic
    from worker.kafka.clients import make_consumer
    from worker.kafka.cluster import Cluster
    from worker.kafka.reader import follow, read

    topic_name = output_topic(settings.name, output)
    cluster = Cluster(settings.kafka)
    numbers = range(cluster.require(topic_name).partitions)
    starts = cluster.offsets(topic_name, numbers, settings.run.start)
    ends = cluster.offsets(topic_name, numbers, "latest") if settings.run.until_end else None
    display = Display(output)
    with closing(make_consumer(settings.kafka, settings.name, len(numbers))) as consumer:
        bounded = ends and read(consumer, topic_name, starts, ends)
        for batches in bounded or follow(cluster, consumer, topic_name, starts):
            display.show(batches)
            if stop.is_set():
                break
