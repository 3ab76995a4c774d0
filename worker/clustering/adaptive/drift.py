"""When a live cluster has clearly moved or changed size: its self-evolution."""

import math

from worker.clustering import changelog
from worker.clustering.adaptive import samples, tracking
from worker.clustering.adaptive.layout import ANCHOR, LEAST_VARIANCE
from worker.clustering.changelog import Changelog
from worker.clustering.state import (
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    Model,
)
from worker.jit import step

_SETTLED = 128  # records


@step
def review(model: Model, log: Changelog, slot: int) -> None:
    """A change must be clear against both what was announced and what the cluster settled to."""
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    moved = min(_shift(model, slot, ANCHOR), _shift(model, slot, ANNOUNCED_CENTER))
    growth = min(abs(cluster.size - cluster.anchor_size), abs(_growth_since_announced(model, slot)))
    changed = moved > 4.0 or growth > math.log(1.6)
    cluster.change_votes = cluster.change_votes + 1 if changed else 0
    # A cluster that may be parting gets longer, so that a split is not first told as a swelling.
    confirmed = cluster.change_votes >= (5 if cluster.fresh <= cluster.alert else 2)
    if confirmed:
        changelog.announce_self_evolution(model, log, slot)
    # A young cluster's first shape is only a guess, so refining it is no change.
    if confirmed or cluster.fresh <= _SETTLED:
        cluster.anchor_size, cluster.change_votes = cluster.size, 0
        samples.copy_row(vectors[CENTER], vectors[ANCHOR])


@step
def _shift(model: Model, slot: int, row: int) -> float:
    """The squared distance from an earlier center, less what the tracker's wobble explains."""
    moved = tracking.squared_distance(model, slot, model.vectors[slot, row])
    return float(moved - model.vectors.shape[2] * (model.clusters[slot].tracker + 1) / 24)


@step
def _growth_since_announced(model: Model, slot: int) -> float:
    size = 0.0
    for feature, radius in enumerate(model.vectors[slot, ANNOUNCED_RADIUS]):
        size += math.log(radius**2 + model.scales[LEAST_VARIANCE, feature]) / 2
    return float(model.clusters[slot].size - size / model.vectors.shape[2])
