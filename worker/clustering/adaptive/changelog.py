"""How kernels announce evolutions. Ids are given out here and nowhere else."""

import math

from worker.clustering import events
from worker.clustering.adaptive.state import (
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    NO_ID,
    VARIANCE,
    Model,
)
from worker.jit import hot_step, step

APPEARANCE, MERGE, SPLIT = events.APPEARANCE, events.MERGE, events.SPLIT
DISAPPEARANCE, SELF_EVOLUTION = events.DISAPPEARANCE, events.SELF_EVOLUTION
Changelog = events.EventBuffer
ROWS_PER_CLUSTER = 24  # more than one record can write, were the cluster to split first


@hot_step
def is_full(model: Model, log: Changelog) -> bool:
    return bool(log.length[0] + ROWS_PER_CLUSTER * (model.header[0].count + 1) > len(log.rows))


@step
def _next_row(model: Model, log: Changelog, kind: int, slot: int, weight: float) -> int:
    return events.add(log, model.header[0].seen, kind, model.clusters[slot].id, weight)


@step
def describe(model: Model, log: Changelog, kind: int, slot: int) -> int:
    """Write the cluster as it is now."""
    weight = model.clusters[slot].weight / model.header[0].unit
    position = _next_row(model, log, kind, slot, weight)
    for feature in range(log.centers.shape[1]):
        log.centers[position, feature] = model.vectors[slot, CENTER, feature]
        log.radii[position, feature] = math.sqrt(model.vectors[slot, VARIANCE, feature])
    return position


@step
def announce(model: Model, log: Changelog, kind: int, slot: int) -> None:
    """Write the cluster as one of an event's `after`, which makes it live."""
    cluster = model.clusters[slot]
    cluster.active = True
    if cluster.id == NO_ID:
        cluster.id = model.header[0].next_id
        model.header[0].next_id += 1
    position = describe(model, log, kind, slot)
    cluster.announced_weight = log.rows[position].weight
    for feature in range(log.centers.shape[1]):
        model.vectors[slot, ANNOUNCED_CENTER, feature] = log.centers[position, feature]
        model.vectors[slot, ANNOUNCED_RADIUS, feature] = log.radii[position, feature]


@step
def announce_disappearance(model: Model, log: Changelog, slot: int) -> None:
    describe(model, log, DISAPPEARANCE, slot)
    model.clusters[slot].active = False


@step
def announce_self_evolution(model: Model, log: Changelog, slot: int) -> None:
    position = _next_row(model, log, SELF_EVOLUTION, slot, model.clusters[slot].announced_weight)
    for feature in range(log.centers.shape[1]):
        log.centers[position, feature] = model.vectors[slot, ANNOUNCED_CENTER, feature]
        log.radii[position, feature] = model.vectors[slot, ANNOUNCED_RADIUS, feature]
    announce(model, log, SELF_EVOLUTION, slot)
