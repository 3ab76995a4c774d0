"""`estream inspect`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from worker.cli import options

if TYPE_CHECKING:
    from worker.kafka.cluster import Cluster
    from worker.state.records import PartitionState

Model = Annotated[options.Text, options.option("--model", "KEY", "Only this key's clusters.")]

_POSITION = (
    "partition",
    "generation",
    "next_offset",
    "lag",
    "models",
    "assignments",
    "events",
    "rejects",
)
_MOST_SHOWN = 100


def inspect(
    context: typer.Context,
    topic: options.Topic = None,
    name: options.Name = None,
    brokers: options.Brokers = None,
    registry: options.Registry = None,
    properties: options.Properties = None,
    model: Model = None,
    config: options.Config = None,
    overrides: options.Set = None,
) -> None:
    """Show today's clusters and each partition's position: tables, or JSON lines in a pipe."""
    settings = options.settings_of(context)

    from worker.kafka.cluster import Cluster
    from worker.kafka.stored import stored_states

    cluster = Cluster(settings.kafka)
    found = (_describe(cluster, *each, model) for each in stored_states(cluster, settings.name))
    if sys.stdout.isatty():
        _print_tables(list(found))
    else:
        sys.stdout.writelines(json.dumps(each) + "\n" for each in found)


def _describe(
    cluster: "Cluster", number: int, state: "PartitionState", model: str | None
) -> dict[str, Any]:
    from worker.codec.decoder import feature_names
    from worker.kafka.stored import models_of, reading_of
    from worker.pipeline.models import cluster_record

    checkpoint, name = state.checkpoint, reading_of(state.input).get("input.topic")
    topic = cluster.find(name) if name else None
    lag = None
    if topic and topic.id == checkpoint.topic_id:
        lag = max(
            cluster.offsets(topic.name, [number], "latest")[number] - checkpoint.next_offset, 0
        )
    figures = vars(checkpoint) | {
        "partition": number,
        "lag": lag,
        "models": len(state.store.models),
    }
    by_model = models_of(number, state).clusters(None if model is None else [model])
    clusters = [
        {"model": key, **cluster_record(each)} for key in by_model for each in by_model[key]
    ]
    return {key: figures[key] for key in _POSITION} | {
        "features": feature_names(checkpoint.settings.get("input.features", ()), checkpoint.widths),
        "clusters": sorted(clusters, key=lambda each: each["id"]),
    }


def _print_tables(partitions: list[dict[str, Any]]) -> None:
    from worker.cli.display import brief
    from worker.cli.terminal import print_table, printable

    positions = [
        ["-" if each[key] is None else f"{each[key]:,}" for key in _POSITION] for each in partitions
    ]
    print_table([[key.replace("_", " ").capitalize() for key in _POSITION], *positions])
    rows = [
        [
            f"{each['partition']}:{cluster['id']}",
            cluster["model"] or "-",
            f"{cluster['weight']:,.0f}",
            brief(cluster["center"]),
            brief(cluster["radius"]),
        ]
        for each in partitions
        for cluster in each["clusters"]
    ]
    features = max((each["features"] for each in partitions), key=len)
    listed = ", ".join(features[:20]) + (", …" if features[20:] else "")
    print(f"\nFeatures: {printable(listed) or 'none yet'}\n")
    print_table([["Partition:id", "Model", "Weight", "Center", "Radius"], *rows[:_MOST_SHOWN]])
    if rows[_MOST_SHOWN:]:
        print(f"and {len(rows) - _MOST_SHOWN:,} more; use --model, or a pipe for all as JSON")
