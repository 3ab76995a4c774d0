"""Carries out and announces what the reviews have decided."""

from worker.clustering.adaptive import changelog, clusters, origins, samples
from worker.clustering.adaptive.changelog import APPEARANCE, MERGE, SPLIT, Changelog
from worker.clustering.adaptive.layout import SAMPLE, Work
from worker.clustering.adaptive.state import (
    Model,
)
from worker.jit import step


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
    if origins.is_newcomer(model, work, slot, new, old):
        old, new = new, old
    arrived = origins.is_newcomer(model, work, slot, old, new)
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
