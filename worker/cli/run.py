"""`estream run`."""

import typer

from worker.cli import options
from worker.cli.lifecycle import prepare, stop_on_signals


def run(
    context: typer.Context,
    topic: options.Topic = None,
    name: options.Name = None,
    brokers: options.Brokers = None,
    properties: options.Properties = None,
    schema: options.Schema = None,
    features: options.Features = None,
    label: options.Label = None,
    id: options.Id = None,
    time: options.Time = None,
    start: options.From = None,
    until_end: options.UntilEnd = False,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """Cluster a topic, exactly once. Start more workers to share its partitions.

    --from (default: earliest) places an application that has no state yet.
    """
    stop = stop_on_signals()
    settings = options.settings_of(context)

    from worker.kafka.cluster import Cluster
    from worker.kafka.service import serve
    from worker.pipeline.job import Job

    job = Job(settings)
    cluster = Cluster(settings.kafka)
    cluster.require(settings.topic)
    prepare(job)
    serve(cluster, settings, job, stop)
