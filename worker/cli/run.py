"""`estream run`."""

import typer

from worker.cli import options
from worker.cli.lifecycle import prepare, stop_on_signals


def run(
    context: typer.Context,
    topic: options.Topic = None,
    name: options.Name = None,
    brokers: options.Brokers = None,
    registry: options.Registry = None,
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

    from worker.kafka.application import latest_checkpoints
    from worker.kafka.cluster import Cluster
    from worker.kafka.monitor import Monitor
    from worker.kafka.service import serve
    from worker.kafka.waiting import with_registry
    from worker.pipeline.job import Job

    monitor = Monitor(settings.metrics)
    patience = None if settings.run.until_end else stop
    with monitor.serving():
        job = with_registry(lambda: Job(settings), patience)
        cluster = Cluster(settings.kafka)
        cluster.require(settings.topic)
        if job.registry:  # the reader's schema must stay the one that the models began with
            learnt = [each for each in latest_checkpoints(cluster, job.name) if each.widths]
            job = (
                with_registry(lambda: Job(settings, learnt[0].settings), patience)
                if learnt
                else job
            )
        with_registry(job.register_outputs, patience)
        prepare(job)
        serve(cluster, settings, job, monitor, stop)
