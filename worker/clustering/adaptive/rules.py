"""The order of the steps for one record."""

from typing import NamedTuple

from worker.clustering import clock, clusters
from worker.clustering.adaptive import (
    discovery,
    drift,
    evolution,
    histograms,
    layout,
    merging,
    motion,
    origins,
    scales,
    silence,
    splitting,
    tracking,
)
from worker.clustering.adaptive.layout import Work, new_work
from worker.clustering.changelog import Changelog, is_full
from worker.clustering.clock import Fading, make_fading
from worker.clustering.parameters import AdaptiveParameters
from worker.clustering.state import NO_ID, NO_SLOT, Floats, Integers, Model, Sizes
from worker.jit import kernel, step
from worker.jit.quads import pad_row


class Rules(NamedTuple):
    maximum_cluster: int
    fading: Fading
    work: Work


def make_rules(parameters: AdaptiveParameters, features: int) -> Rules:
    fading = make_fading(*parameters.fading)
    return Rules(parameters.maximum_cluster, fading, new_work(features))


def sizes(parameters: AdaptiveParameters) -> Sizes:
    return layout.sizes(parameters.maximum_cluster)


@kernel
def process(
    model: Model,
    rules: Rules,
    points: Floats,
    timestamps: Floats,
    labels: Integers,
    distances: Floats,
    log: Changelog,
) -> int:
    """Label and learn points until they end or the changelog is full. Returns how many."""
    header, work, point = model.header[0], rules.work, rules.work.point
    for index in range(len(points)):
        if is_full(model, log):
            return index
        pad_row(points[index], point)
        slot, distance = tracking.likeliest(model, point)
        if slot == NO_SLOT:
            labels[index], distances[index] = NO_ID, clusters.closest_active(model, point)[1]
        else:
            labels[index] = model.clusters[slot].id
            distances[index] = clusters.point_distance(model, slot, point)
        if scales.is_repeat(model, point):
            if slot != NO_SLOT:
                model.clusters[slot].weight += header.unit
        elif slot != NO_SLOT and distance < model.clusters[slot].core:
            scales.glimpse(model, point)
            tracking.learn(model, slot, point, distance)
            if model.clusters[slot].fresh % tracking.TUNE_EVERY == 0:
                _review(model, work, log, slot, rules.maximum_cluster)
        elif clusters.is_learnable(point):
            scales.glimpse(model, point)
            discovery.remember(model, point)
            motion.pursue(model, point)
            if header.pooled % discovery.SEARCH_EVERY == 0:
                age = 512 if discovery.is_busy(model) else 4096
                _measure_if_older(model, work, min(header.measured_at // 2, age))
                discovery.search(model, work, log, rules.maximum_cluster)
        if header.seen % silence.REVIEW_EVERY == 0:
            _measure_if_older(model, work, min(header.measured_at, 16_384))
            silence.review(model, work, log)
            silence.forget_oldest(model, rules.maximum_cluster)
        clock.tick(model, rules.fading, timestamps[index] if rules.fading.by_time else 0.0)
        header.seen += 1
    return len(points)


@kernel
def predict(model: Model, rules: Rules, points: Floats, labels: Integers) -> None:
    for index in range(len(points)):
        pad_row(points[index], rules.work.point)
        slot, _ = tracking.likeliest(model, rules.work.point)
        labels[index] = NO_ID if slot == NO_SLOT else model.clusters[slot].id


@step
def _measure_if_older(model: Model, work: Work, records: int) -> None:
    header = model.header[0]
    if header.glimpsed and header.seen - header.measured_at > records:
        scales.measure(model, work)
        for slot in range(header.count):
            tracking.refresh(model, slot)


@step
def _review(model: Model, work: Work, log: Changelog, slot: int, maximum_cluster: int) -> None:
    """Each test has its own beat, in the cluster's records, and ends the review if it acts."""
    fresh = model.clusters[slot].fresh
    tracking.tune(model, slot)
    histograms.update(model, work, slot)
    if fresh % merging.REVIEW_EVERY == 0 and merging.review(model, work, log, slot):
        return
    if fresh % histograms.REVIEW_EVERY == 0:
        if origins.is_background(model, slot):
            evolution.dissolve(model, log, slot)
            return
        drift.review(model, log, slot)
    parted = splitting.find(model, work, slot)
    if parted and evolution.has_room(model, maximum_cluster):
        evolution.split(model, work, log, slot, parted)
