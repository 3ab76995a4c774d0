"""When a live cluster has clearly moved or changed size: its self-evolution."""

import math

from worker.clustering.adaptive import changelog, tracking
from worker.clustering.adaptive.changelog import Changelog
from worker.clustering.adaptive.layout import ANCHOR, LEAST_VARIANCE
from worker.clustering.adaptive.state import (
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    Model,
)
from worker.jit import step
from worker.jit.quads import copy_row

_SETTLED = 128  # records
_CLEAR_GROWTH = math.log(1.6)


@step
def review(model: Model, log: Changelog, slot: int) -> None:
    """A change must be clear against both what was announced and what the cluster settled to."""
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    moved = min(_shift(model, slot, ANCHOR), _shift(model, slot, ANNOUNCED_CENTER))
    changed = moved > 4.0 or (
        abs(cluster.size - cluster.anchor_size) > _CLEAR_GROWTH
        and abs(_growth_since_announced(model, slot)) > _CLEAR_GROWTH
    )
    cluster.change_votes = cluster.change_votes + 1 if changed else 0
    # A cluster that may be parting gets longer, so that a split is not first told as a swelling.
    confirmed = cluster.change_votes >= (5 if cluster.fresh <= cluster.alert else 2)
    if confirmed:
        changelog.announce_self_evolution(model, log, slot)
    # A young cluster's first shape is only a guess, so refining it is no change.
    if confirmed or cluster.fresh <= _SETTLED:
        cluster.anchor_size, cluster.change_votes = cluster.size, 0
        copy_row(vectors[CENTER], vectors[ANCHOR])


@step
def _shift(model: Model, slot: int, row: int) -> float:
    """The squared distance from an earlier center, less what the tracker's wobble explains."""
    moved = tracking.squared_distance(model, slot, model.vectors[slot, row])
    return float(moved - model.header[0].features * (model.clusters[slot].tracker + 1) / 24)


@step
def _growth_since_announced(model: Model, slot: int) -> float:
    size = 0.0
    for feature in range(model.header[0].features):
        radius = model.vectors[slot, ANNOUNCED_RADIUS, feature]
        size += math.log(radius**2 + model.scales[LEAST_VARIANCE, feature]) / 2
    return float(model.clusters[slot].size - size / model.header[0].features)
