"""`estream demo`."""

import sys

import typer

from worker.cli import options
from worker.cli.lifecycle import prepare, stop_on_signals


def demo(
    context: typer.Context,
    brokers: options.Brokers = None,
    properties: options.Properties = None,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """Run the paper's stream through a worker, and print its events. Needs no Kafka.

    With --brokers it uses that cluster, and leaves its topics there, named estream-demo-*.
    """
    stop = stop_on_signals()
    settings = options.settings_of(context)

    from worker.cli.display import Display
    from worker.cli.logs import configure_logs
    from worker.experiments.demo import Demo

    show = Demo(settings, embedded=brokers is None)
    if "level" not in settings.log.model_fields_set:
        configure_logs("warning")  # the events are the show
    print("The paper's stream: 8,000 points in eight intervals.", file=sys.stderr)
    display = Display("events")
    for batches in show.events(stop, prepare):
        display.show(batches)
