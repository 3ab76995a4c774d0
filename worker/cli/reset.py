"""`estream reset`."""

import sys
from typing import Annotated

import typer

from worker.cli import options
from worker.errors import FixSettingsError

Yes = Annotated[bool, options.option("--yes", None, "Do not ask first.")]


def reset(
    context: typer.Context,
    topic: options.Topic = None,
    name: options.Name = None,
    brokers: options.Brokers = None,
    registry: options.Registry = None,
    properties: options.Properties = None,
    start: options.From = None,
    yes: Yes = False,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """Drop an application's models, and start a new generation. No output is deleted.

    It starts at the earliest record, unless --from says otherwise. Stop the workers first.
    """
    settings = options.settings_of(context, ignoring="run.from")

    from worker.cli.terminal import say
    from worker.kafka.cluster import Cluster
    from worker.kafka.reset import Reset

    change = Reset(Cluster(settings.kafka), settings)
    say(*change.plan)
    if not yes:
        print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise FixSettingsError("nothing was reset; answer y, or add --yes")
    change.carry_out()
    say("Done. The next worker may have other settings.")
