"""Where a cluster is heading. Trackers of different speeds run side by side, and the one that has
lately predicted best gives the center. The first assumes rest; the others are Holt's linear trend.
"""

import math

from worker.clustering.adaptive import distances
from worker.clustering.adaptive.layout import (
    CHAIN_END,
    LAG,
    LEVELS,
    SAMPLE,
    TRACKERS,
    TRENDS,
    VELOCITY,
)
from worker.clustering.adaptive.state import CENTER, PRECISION, RECORD, Floats, Model
from worker.jit import hot_step, step
from worker.jit.quads import as_quads, copy_row, fill, total

BLOCK = 4  # records between two updates
_CHAIN = 7
_GAINS = (0.0, 0.08, 0.22, 0.55)
_TREND_GAINS = tuple(gain**2 / (2.0 - gain) for gain in _GAINS)
_HANDICAP = 0.09  # a faster tracker must be clearly better


@step
def start(model: Model, slot: int) -> None:
    """From the cluster's center and velocity."""
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    for tracker in range(TRACKERS):
        cluster.errors[tracker] = 0.0
        for feature in range(vectors.shape[1]):
            velocity = vectors[VELOCITY, feature] * (tracker > 0)
            vectors[LEVELS + tracker, feature] = (
                vectors[CENTER, feature] - velocity * (BLOCK + 1) / 2
            )
            vectors[TRENDS + tracker, feature] = velocity * BLOCK
            vectors[LAG, feature] = 0.0


@hot_step
def update(model: Model, slot: int, resting_gain: float) -> None:
    """Take in the mean of the block that has just ended."""
    cluster, vectors = model.clusters[slot], as_quads(model.vectors[slot])
    mean, ahead = vectors[LAG], (BLOCK + 1) / 2  # from the block's middle to the next record
    for at in range(len(mean)):
        mean[at] = vectors[CENTER, at] - ahead * vectors[VELOCITY, at] + mean[at] / BLOCK
    best, least = 0, math.inf
    for tracker in range(TRACKERS):
        gain, errors = max(_GAINS[tracker], min(BLOCK * resting_gain, 0.5)), fill(0.0)
        level, trend = vectors[LEVELS + tracker], vectors[TRENDS + tracker]
        for at in range(len(mean)):
            speed = trend[at]
            miss = mean[at] - (level[at] + speed)
            level[at] += speed + gain * miss
            trend[at] = speed + _TREND_GAINS[tracker] * miss
            miss *= vectors[PRECISION, at]
            errors += miss * miss
        error = 0.8 * cluster.errors[tracker] + total(errors) * (1 + _HANDICAP * tracker)
        cluster.errors[tracker] = error
        best, least = (tracker if error < least else best), min(error, least)
    cluster.tracker = best
    for at in range(len(mean)):
        vectors[VELOCITY, at] = velocity = vectors[TRENDS + best, at] / BLOCK
        vectors[CENTER, at] = vectors[LEVELS + best, at] + ahead * velocity
        mean[at] = fill(0.0)


@hot_step
def pursue(model: Model, outlier: Floats) -> None:
    """Follow a cluster that outruns its gate: a chain of outliers leads away, at its own pace."""
    for slot in range(model.header[0].count):
        cluster, vectors = model.clusters[slot], model.vectors[slot]
        if not cluster.active:
            continue
        end = vectors[CHAIN_END if cluster.escapes else CENTER]
        distance = distances.scaled(outlier, end, vectors[PRECISION])
        scatter = cluster.median if cluster.escapes else 0.0  # the chain's end is no center
        if distance < cluster.core + scatter + 2.0 * min(cluster.core, 20.0):
            cluster.escapes += 1
            copy_row(outlier, vectors[CHAIN_END])
            if cluster.escapes == _CHAIN:
                _catch_up(model, slot)


@step
def _catch_up(model: Model, slot: int) -> None:
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    silence = model.header[0].seen - model.samples[slot, (cluster.taken - 1) % SAMPLE, RECORD]
    cluster.escapes = 0
    if 0.4 < silence / (_CHAIN * cluster.gap) < 3.0:
        for feature in range(vectors.shape[1]):
            leap = vectors[CHAIN_END, feature] - vectors[CENTER, feature]
            vectors[CENTER, feature] += leap
            vectors[VELOCITY, feature] += leap / (_CHAIN + 4)
        cluster.fresh -= cluster.fresh % BLOCK
        cluster.radius_gain = 1 / 32
        cluster.gate = cluster.core = 2.0 * cluster.gate
        start(model, slot)
