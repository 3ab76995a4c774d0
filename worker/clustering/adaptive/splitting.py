"""When a live cluster has become two."""

import math

from worker.clustering.adaptive import histograms, moats, samples, tracking, valleys
from worker.clustering.adaptive.histograms import REVIEW_EVERY
from worker.clustering.adaptive.layout import AXIS, SAMPLE, VELOCITY, Work
from worker.clustering.adaptive.state import CENTER, PRECISION, Model
from worker.jit import step

LEAST_PART = 8


@step
def find(model: Model, work: Work, slot: int) -> int:
    """How many of its latest records have their sides marked, or 0 where they do not part.

    A short window sees a split soonest, and a long one a faint split. A cluster that has shown
    signs of parting is searched at every review.
    """
    fresh, alert = model.clusters[slot].fresh, model.clusters[slot].alert
    parted = _find_in_histograms(model, work, slot) if fresh % REVIEW_EVERY == 0 else 0
    beat = 4 * REVIEW_EVERY if tracking.is_calm(model, slot) else REVIEW_EVERY
    if fresh <= alert:
        windows = (48, 0) if fresh % 32 else (80, 0) if fresh % 64 else (80, 160)
    else:
        windows = (96 if fresh % beat == 0 else 0, 0)
    if fresh % (128 if fresh < 512 else 8 * beat) == 64:
        windows = (windows[0], SAMPLE)
    for window in windows:
        if window and not parted:
            parted = _find_in_sample(model, work, slot, window)
    return parted


@step
def _needed_evidence(taken: int) -> float:
    """More for an older cluster, which has had more chances of a fluke."""
    return min(19.0, 8.0 + math.log(taken))


@step
def _find_in_sample(model: Model, work: Work, slot: int, most: int) -> int:
    count = samples.gather(model, work, slot, most)
    if _parts(model, work, slot, count):
        return count
    # Two parts that take turns can look like one that darts about, and that blurs the valley.
    if (
        model.clusters[slot].tracker >= 2
        and most < SAMPLE
        and _parts(model, work, slot, samples.gather_in_place(model, work, slot, most))
        and _mixing(work, count) == 1.0
    ):
        for feature in range(work.features):
            model.vectors[slot, VELOCITY, feature] = 0.0
        return count
    return 0


@step
def _parts(model: Model, work: Work, slot: int, count: int) -> bool:
    cluster = model.clusters[slot]
    samples.standardize(model, work, count)
    # Radii that have grown are evidence of their own.
    needed = _needed_evidence(cluster.taken) - 4.0 * (cluster.size - cluster.anchor_size > 0.2)
    directions = 8 if count > 160 else 2
    least, axis = needed * (0.6 if count <= 96 else 1.0), model.vectors[slot, AXIS]
    nats = valleys.best_line_cut(work, count, directions, least, axis)
    if nats < needed and count > 160:
        nats, ring = moats.first_moat(work, count, 0, 8, needed, LEAST_PART)
        valleys.mark_sides(work, count, ring)
    if nats > 0.6 * needed and count <= 96:
        cluster.alert = max(cluster.alert, cluster.fresh + 32)
    return bool(nats >= needed and nats * _mixing(work, count) >= needed)


@step
def _find_in_histograms(model: Model, work: Work, slot: int) -> int:
    """A long memory shows valleys that are too shallow for the sample."""
    cluster, vectors, bins = model.clusters[slot], model.vectors[slot], model.bins[slot]
    on_axis = cluster.fresh // REVIEW_EVERY % 2
    histogram = work.features if on_axis else histograms.due_feature(work, cluster.fresh)
    # Faded counts vary less than plain ones, so they say more.
    needed = _needed_evidence(cluster.taken) / (
        1.0 + min(cluster.fresh / histograms.MEMORY, 1.0) / 2
    )
    nats, cut = valleys.best_valley(bins[histogram], work, needed)
    if nats < needed:
        return 0
    count = samples.gather(model, work, slot, SAMPLE)
    samples.rescale(model, work, count, vectors[CENTER], vectors[PRECISION])
    if on_axis:
        valleys.project(work, count, vectors[AXIS])
    else:
        for index in range(count):
            work.line[index] = work.points[index, histogram]
    valleys.mark_sides(work, count, cut)
    return count if _mixing(work, count) > 0.5 else 0


@step
def _mixing(work: Work, count: int) -> float:
    """1 if the sides take turns as independent records would. Runs of records say less."""
    below = turns = last_turn = 0
    for index in range(count):
        below += work.sides[index] < 0.0
        if index > 0 and (work.sides[index] < 0.0) != (work.sides[index - 1] < 0.0):
            turns += 1
            last_turn += index < count // 3
    # A cluster that has jumped also has two sides, but only one of them is still fed.
    if min(below, count - below) < LEAST_PART or last_turn < 4:
        return 0.0
    return math.sqrt(min(1.0, 0.7 * turns * count / (below * (count - below))))
