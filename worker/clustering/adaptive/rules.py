"""The order of the steps for one record."""

from typing import Any, NamedTuple

import numpy as np

from worker.clustering import clock
from worker.clustering.adaptive import (
    clusters,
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
from worker.clustering.adaptive.changelog import ROWS_PER_CLUSTER, Changelog, is_full
from worker.clustering.adaptive.layout import Work, new_work
from worker.clustering.adaptive.state import (
    AGE,
    BY_SLOT,
    CENTER,
    NO_ID,
    NO_SLOT,
    RECORD,
    VARIANCE,
    Floats,
    Integers,
    Model,
    new_model,
)
from worker.clustering.advice import about_clusters
from worker.clustering.clock import Fading, make_fading
from worker.clustering.parameters import AdaptiveParameters
from worker.clustering.results import Cluster
from worker.jit import kernel, step
from worker.jit.quads import pad_row


class Rules(NamedTuple):
    maximum_cluster: int
    fading: Fading
    work: Work


def new_workspace(parameters: AdaptiveParameters, features: int) -> Rules:
    fading = make_fading(*parameters.fading)
    return Rules(parameters.maximum_cluster, fading, new_work(features))


ROWS_IN_USE = dict.fromkeys(BY_SLOT, "count")


def new_state(parameters: AdaptiveParameters, features: int) -> Model:
    return new_model(layout.sizes(parameters.maximum_cluster), features)


def event_rows(parameters: AdaptiveParameters) -> int:
    return ROWS_PER_CLUSTER * (layout.sizes(parameters.maximum_cluster).slots + 1)


def live_clusters(state: Model) -> list[Cluster]:
    header = state.header[0]
    vectors = state.vectors[..., : header["features"]]
    live = [
        Cluster(
            int(state.clusters["id"][slot]),
            float(state.clusters["weight"][slot] / header["unit"]),
            vectors[slot, CENTER].copy(),
            np.sqrt(vectors[slot, VARIANCE]),
        )
        for slot in np.flatnonzero(state.clusters["active"][: header["count"]])
    ]
    return sorted(live, key=lambda cluster: cluster.id)


def known_ids(state: Model) -> Integers:
    ids = state.clusters["id"][: state.header["count"][0]]
    return np.asarray(ids[ids != NO_ID], np.int64)


def advice(state: Model, parameters: AdaptiveParameters, names: Any) -> str | None:
    header = state.header
    has_live = any(state.clusters["active"][: header["count"].item()].tolist())
    limit = parameters.maximum_cluster
    return about_clusters(header["seen"].item(), header["crowded_at"].item(), has_live, limit)


def from_format_1(old: dict[str, Any], parameters: AdaptiveParameters) -> Model:
    count, _, features = old["vectors"].shape
    state = new_state(parameters, features)
    for name, records in (("header", state.header), ("clusters", state.clusters[:count])):
        records[:] = old[name][list(records.dtype.names or ())]
    for name in ("scales", "glimpses", "pool", "vectors", "samples"):
        getattr(state, name)[: len(old[name]), ..., :features] = old[name]
    for name, rows in (("pool", state.pool), ("sample", state.samples[:count])):
        rows[..., RECORD] = old[f"{name}_records"]
        rows[..., AGE] = old[f"{name}_ages"]
    state.bins[:count] = old["bins"]
    if state.scales[layout.LEAST_VARIANCE, 0]:
        state.scales[layout.LEAST_VARIANCE, features:] = np.inf
    return state


@kernel
def process(
    state: Model,
    workspace: Rules,
    points: Floats,
    timestamps: Floats,
    labels: Integers,
    distances: Floats,
    events: Changelog,
) -> int:
    """Label and learn points until they end or the changelog is full. Returns how many."""
    header, work, point = state.header[0], workspace.work, workspace.work.point
    for index in range(len(points)):
        if is_full(state, events):
            return index
        pad_row(points[index], point)
        slot, distance = tracking.likeliest(state, point)
        if slot == NO_SLOT:
            labels[index], distances[index] = NO_ID, clusters.closest_active(state, point)[1]
        else:
            labels[index] = state.clusters[slot].id
            distances[index] = clusters.point_distance(state, slot, point)
        if scales.is_repeat(state, point):
            if slot != NO_SLOT:
                state.clusters[slot].weight += header.unit
        elif slot != NO_SLOT and distance < state.clusters[slot].core:
            scales.glimpse(state, point)
            tracking.learn(state, slot, point, distance)
            if state.clusters[slot].fresh % tracking.TUNE_EVERY == 0:
                _review(state, work, events, slot, workspace.maximum_cluster)
        elif clusters.is_learnable(point):
            scales.glimpse(state, point)
            discovery.remember(state, point)
            motion.pursue(state, point)
            if header.pooled % discovery.SEARCH_EVERY == 0:
                age = 512 if discovery.is_busy(state) else 4096
                _measure_if_older(state, work, min(header.measured_at // 2, age))
                discovery.search(state, work, events, workspace.maximum_cluster)
        if header.seen % silence.REVIEW_EVERY == 0:
            _measure_if_older(state, work, min(header.measured_at, 16_384))
            silence.review(state, work, events)
            silence.forget_oldest(state, workspace.maximum_cluster)
        if clock.tick(
            header, workspace.fading, timestamps[index] if workspace.fading.by_time else 0.0
        ):
            for each in range(header.count):
                state.clusters[each].weight /= clock.RESCALE_AT
        header.seen += 1
    return len(points)


@kernel
def predict(state: Model, workspace: Rules, points: Floats, labels: Integers) -> None:
    for index in range(len(points)):
        pad_row(points[index], workspace.work.point)
        slot, _ = tracking.likeliest(state, workspace.work.point)
        labels[index] = NO_ID if slot == NO_SLOT else state.clusters[slot].id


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
