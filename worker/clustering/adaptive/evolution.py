"""The changes that are announced, and the reviews of a live cluster that lead to them."""

import math

from worker.clustering import changelog, clusters
from worker.clustering.adaptive import pairs, samples, tracking
from worker.clustering.adaptive.layout import ANCHOR, LEAST_VARIANCE, SAMPLE, Work
from worker.clustering.changelog import APPEARANCE, MERGE, SPLIT, Changelog
from worker.clustering.state import (
    AGE,
    ANNOUNCED_CENTER,
    ANNOUNCED_RADIUS,
    CENTER,
    NO_SLOT,
    RECORD,
    Model,
)
from worker.jit import step

_SILENT_GAPS = 30.0  # three records take this many usual gaps less than once in 1e10
_SILENT_AGE = 0.5  # half-lives
_SETTLED = 128  # records


@step
def forget_oldest(model: Model, maximum_cluster: int) -> None:
    """Keep no more dormant clusters than there may be live ones."""
    while True:
        dormant, oldest, least = 0, 0, math.inf
        for slot in range(model.header[0].count):
            if not model.clusters[slot].active:
                dormant += 1
                if samples.stamp(model, slot, 0, RECORD) < least:
                    oldest, least = slot, samples.stamp(model, slot, 0, RECORD)
        if dormant <= maximum_cluster:
            return
        clusters.remove(model, oldest)


@step
def has_room(model: Model, maximum_cluster: int) -> bool:
    header, live = model.header[0], 0
    for slot in range(header.count):
        live += model.clusters[slot].active
    if live >= maximum_cluster:
        header.crowded_at = header.seen
    return live < maximum_cluster


@step
def announce_split(model: Model, log: Changelog, parent: int, child: int) -> None:
    """The caller has described the parent as it was. The heavier part keeps its id."""
    one, other = model.clusters[parent], model.clusters[child]
    if other.weight > one.weight:
        one.id, other.id = other.id, one.id
        parent, child = child, parent
    changelog.announce(model, log, SPLIT, parent)
    changelog.announce(model, log, SPLIT, child)


@step
def split(model: Model, work: Work, log: Changelog, slot: int, count: int) -> None:
    """Part the latest `count` records of a cluster by their marked sides."""
    weight, parts = model.clusters[slot].weight, (clusters.blank(model), clusters.blank(model))
    for part in parts:
        samples.gather(model, work, slot, count)
        kept = samples.sort_by_side(work, count, part == parts[0])
        samples.form(model, part, work.rows[:kept], slot)
        model.clusters[part].weight = weight * kept / count
    old, new = parts
    if pairs.is_newcomer(model, work, slot, new, old):
        old, new = new, old
    arrived = pairs.is_newcomer(model, work, slot, old, new)
    if not arrived:
        changelog.describe(model, log, SPLIT, slot)
    samples.gather(model, work, old, SAMPLE)
    samples.form(model, slot, work.rows[: model.clusters[old].taken], old)
    model.clusters[slot].weight = model.clusters[old].weight
    if arrived:
        changelog.announce(model, log, APPEARANCE, new)
    else:
        announce_split(model, log, slot, new)
    clusters.remove(model, old)


@step
def dissolve(model: Model, log: Changelog, slot: int) -> None:
    changelog.announce_disappearance(model, log, slot)
    clusters.remove(model, slot)


@step
def absorb(model: Model, work: Work, slot: int, other: int) -> None:
    count = samples.gather_pair(model, work, slot, other, SAMPLE)
    samples.form(model, slot, work.rows[:count], slot)
    model.clusters[slot].weight += model.clusters[other].weight


@step
def merge(model: Model, work: Work, log: Changelog, first: int, second: int) -> None:
    if model.clusters[second].weight > model.clusters[first].weight:
        first, second = second, first
    changelog.describe(model, log, MERGE, first)
    changelog.describe(model, log, MERGE, second)
    absorb(model, work, first, second)
    changelog.announce(model, log, MERGE, first)
    clusters.remove(model, second)


@step
def review_merge(model: Model, work: Work, log: Changelog, slot: int) -> bool:
    cluster = model.clusters[slot]
    other, distance = pairs.nearest(model, slot, cluster.active)
    if other == NO_SLOT:
        return False
    cluster.merge_votes = max(cluster.merge_votes + pairs.oneness(model, work, slot, other), 0.0)
    cluster.clearance = max(0.998 * cluster.clearance, distance)
    # Neighbours that have not come closer are probably as distinct as they were.
    needed = 40.0 if distance < 0.5 * cluster.clearance else 150.0
    if cluster.merge_votes < needed or pairs.have_a_valley(model, work, slot, other):
        return False
    merge(model, work, log, slot, other)
    return True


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


@step
def review_change(model: Model, log: Changelog, slot: int) -> None:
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
def review_silence(model: Model, work: Work, log: Changelog) -> None:
    """It goes by a cluster's third latest record, as noise may still stray in."""
    header = model.header[0]
    for slot in range(header.count):
        cluster, third = model.clusters[slot], samples.stamp(model, slot, 2, RECORD)
        silent = header.seen - third > max(_SILENT_GAPS * cluster.gap, 3.0 * cluster.absences[1])
        if (
            cluster.active
            and silent
            and header.age - samples.stamp(model, slot, 2, AGE) > _SILENT_AGE
        ):
            other, _ = pairs.nearest(model, slot, cluster.active)
            fed = other != NO_SLOT and samples.stamp(model, other, 2, RECORD) > third
            if fed and pairs.ran_into(model, slot, other):
                merge(model, work, log, slot, other)  # its records go on, in its neighbour
                return
            changelog.announce_disappearance(model, log, slot)
