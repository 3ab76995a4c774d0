"""Where a cluster is heading. Trackers of different speeds run side by side, and the one that has
lately predicted best gives the center. The first assumes rest; the others are Holt's linear trend.
"""

from worker.clustering.adaptive.layout import (
    CHAIN_END,
    LAG,
    LEVELS,
    SAMPLE,
    TRACKERS,
    TRENDS,
    VELOCITY,
)
from worker.clustering.state import CENTER, PRECISION, RECORD, Floats, Model
from worker.jit import hot_step, step

BLOCK = 4  # records between two updates
_CHAIN = 7
_GAINS = (0.0, 0.08, 0.22, 0.55)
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
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    mean, ahead = vectors[LAG], (BLOCK + 1) / 2  # from the block's middle to the next record
    for feature in range(len(mean)):
        middle = vectors[CENTER, feature] - ahead * vectors[VELOCITY, feature]
        mean[feature] = middle + mean[feature] / BLOCK
    best = 0
    for tracker in range(TRACKERS):
        gain, error = max(_GAINS[tracker], min(BLOCK * resting_gain, 0.5)), 0.0
        trend_gain = _GAINS[tracker] ** 2 / (2.0 - _GAINS[tracker])
        level, trend = vectors[LEVELS + tracker], vectors[TRENDS + tracker]
        for feature in range(len(mean)):
            miss = mean[feature] - (level[feature] + trend[feature])
            level[feature] += trend[feature] + gain * miss
            trend[feature] += trend_gain * miss
            error += (miss * vectors[PRECISION, feature]) ** 2
        cluster.errors[tracker] = 0.8 * cluster.errors[tracker] + error * (1 + _HANDICAP * tracker)
        if cluster.errors[tracker] < cluster.errors[best]:
            best = tracker
    cluster.tracker = best
    for feature in range(len(mean)):
        vectors[VELOCITY, feature] = vectors[TRENDS + best, feature] / BLOCK
        vectors[CENTER, feature] = (
            vectors[LEVELS + best, feature] + ahead * vectors[VELOCITY, feature]
        )
        mean[feature] = 0.0


@hot_step
def pursue(model: Model, outlier: Floats) -> None:
    """Follow a cluster that outruns its gate: a chain of outliers leads away, at its own pace."""
    for slot in range(model.header[0].count):
        cluster, vectors = model.clusters[slot], model.vectors[slot]
        end, distance = vectors[CHAIN_END if cluster.escapes else CENTER], 0.0
        if not cluster.active:
            continue
        for feature in range(len(outlier)):
            distance += ((outlier[feature] - end[feature]) * vectors[PRECISION, feature]) ** 2
        scatter = cluster.median if cluster.escapes else 0.0  # the chain's end is no center
        if distance < cluster.core + scatter + 2.0 * min(cluster.core, 20.0):
            cluster.escapes += 1
            for feature in range(len(outlier)):
                vectors[CHAIN_END, feature] = outlier[feature]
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
