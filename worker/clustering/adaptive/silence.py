"""When a live cluster has gone, and how long it is remembered."""

import math

from worker.clustering.adaptive import changelog, clusters, evolution, pairs, samples
from worker.clustering.adaptive.changelog import Changelog
from worker.clustering.adaptive.layout import VELOCITY, Work
from worker.clustering.adaptive.state import (
    AGE,
    CENTER,
    NO_SLOT,
    PRECISION,
    RECORD,
    Model,
)
from worker.jit import step

REVIEW_EVERY = 32  # records of the whole stream
_SILENT_GAPS = 30.0  # three records take this many usual gaps less than once in 1e10
_SILENT_AGE = 0.5  # half-lives


@step
def review(model: Model, work: Work, log: Changelog) -> None:
    for slot in range(model.header[0].count):
        active = model.clusters[slot].active
        if active and _is_silent(model, slot):
            other, _ = pairs.nearest(model, slot, active)
            if other != NO_SLOT and _ran_into(model, slot, other):
                evolution.merge(model, work, log, slot, other)
                return  # the slots have moved
            changelog.announce_disappearance(model, log, slot)


@step
def _is_silent(model: Model, slot: int) -> bool:
    """It goes by the third latest record, as noise may still stray in."""
    header, cluster = model.header[0], model.clusters[slot]
    patience = max(_SILENT_GAPS * cluster.gap, 3.0 * cluster.absences[1])
    records = header.seen - samples.stamp(model, slot, 2, RECORD)
    return bool(
        records > patience and header.age - samples.stamp(model, slot, 2, AGE) > _SILENT_AGE
    )


@step
def _ran_into(model: Model, slot: int, other: int) -> bool:
    """Whether a silent cluster's last course led into another, which now takes its records."""
    if samples.stamp(model, other, 2, RECORD) < samples.stamp(model, slot, 2, RECORD):
        return False
    one, target = model.vectors[slot], model.vectors[other]
    distance = closing = speed = 0.0
    for feature in range(model.header[0].features):
        variance = (one[PRECISION, feature] ** -2 + target[PRECISION, feature] ** -2) / 2
        gap = target[CENTER, feature] - one[CENTER, feature]
        distance += gap * gap / variance
        closing += gap * one[VELOCITY, feature] / variance
        speed += one[VELOCITY, feature] ** 2 / variance
    steps = min(max(closing / speed, -32.0), 64.0) if speed > 0.0 else 0.0
    closest = distance - 2 * steps * closing + steps * steps * speed
    return bool(closest < 20.0 + 0.3 * model.header[0].features)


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
