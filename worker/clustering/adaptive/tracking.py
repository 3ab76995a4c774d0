"""What happens for every record: finding its cluster, and moving that cluster with it."""

import math

from worker.clustering.adaptive import motion
from worker.clustering.adaptive.layout import LAG, LEAST_VARIANCE, SAMPLE, VELOCITY
from worker.clustering.state import (
    AGE,
    CENTER,
    NO_SLOT,
    PRECISION,
    RECORD,
    VARIANCE,
    Floats,
    Model,
)
from worker.jit import hot_step, step

TUNE_EVERY = 16
_FREEDOM = 10.0
_SLOWEST_SMALL = 0.01  # a rare cluster still averages over 100 records


@hot_step
def squared_distance(model: Model, slot: int, point: Floats) -> float:
    """In the cluster's own radii."""
    vectors, total = model.vectors[slot], 0.0
    for feature in range(vectors.shape[1]):
        total += ((point[feature] - vectors[CENTER, feature]) * vectors[PRECISION, feature]) ** 2
    return total


@hot_step
def likeliest(model: Model, point: Floats) -> tuple[int, float]:
    """Among the live clusters whose gate the point is inside; and its squared distance."""
    best, best_distance = NO_SLOT, 0.0
    for slot in range(model.header[0].count):
        if model.clusters[slot].active:
            distance = squared_distance(model, slot, point)
            if distance < model.clusters[slot].gate and (
                best == NO_SLOT or _cost(model, slot, distance) < _cost(model, best, best_distance)
            ):
                best, best_distance = slot, distance
    return best, best_distance


@hot_step
def _cost(model: Model, slot: int, distance: float) -> float:
    """By Student's t: by the normal law, a wide cluster would take its neighbours' tails."""
    features = model.vectors.shape[2]
    spread = 2 * features * model.clusters[slot].size
    return float(spread + (features + _FREEDOM) * math.log(_FREEDOM + distance))


@hot_step
def learn(model: Model, slot: int, point: Floats, distance: float) -> None:
    header, cluster, vectors = model.header[0], model.clusters[slot], model.vectors[slot]
    since = header.seen - model.samples[slot, (cluster.taken - 1) % SAMPLE, RECORD]
    row = model.samples[slot, cluster.taken % SAMPLE]
    row[RECORD], row[AGE] = header.seen, header.age
    cluster.taken += 1
    cluster.weight += header.unit
    cluster.fresh += 1
    young = 1.0 / cluster.taken
    note_absence(model, slot, since)
    cluster.gap += max(young, 1 / 64) * (since - cluster.gap)

    usual = max(young, min(header.unit / cluster.weight, _SLOWEST_SMALL))
    gain = max(usual, cluster.radius_gain)
    for feature in range(len(point)):
        offset = point[feature] - vectors[CENTER, feature]
        row[feature] = point[feature]
        vectors[LAG, feature] += offset
        vectors[CENTER, feature] += vectors[VELOCITY, feature]
        vectors[VARIANCE, feature] += gain * (offset * offset - vectors[VARIANCE, feature])
    if cluster.fresh % motion.BLOCK == 0:
        motion.update(model, slot, usual)

    pace = max(0.02, 2.0 * young)
    cluster.median *= 1.0 + pace * ((distance > cluster.median) - 0.5)
    cluster.high *= 1.0 + 2.0 * pace * ((distance > cluster.high) - 0.1)
    cluster.surprise += distance > cluster.high
    cluster.escapes = 0


@hot_step
def note_absence(model: Model, slot: int, records: float) -> None:
    """Two long absences make a habit: such a cluster comes in bursts."""
    longest = model.clusters[slot].absences
    longest[0], longest[1] = max(longest[0], records), max(longest[1], min(longest[0], records))


@step
def tune(model: Model, slot: int) -> None:
    """Let the radii change faster while more records than usual fall far out."""
    cluster = model.clusters[slot]
    if cluster.surprise >= 5:
        cluster.radius_gain = min(max(2.0 * cluster.radius_gain, 1 / 64), 1 / 16)
        cluster.alert = cluster.fresh + 96
    else:
        cluster.radius_gain = 0.8 * cluster.radius_gain if cluster.radius_gain > 1e-3 else 0.0
    cluster.surprise = 0.0
    for rank in range(2):
        cluster.absences[rank] *= 0.995
    refresh(model, slot)


@step
def refresh(model: Model, slot: int) -> None:
    """Bring what derives from a cluster's moments up to date."""
    cluster, vectors = model.clusters[slot], model.vectors[slot]
    features, size = vectors.shape[1], 0.0
    for feature in range(features):
        if vectors[VARIANCE, feature] < 1e-300:  # subnormal numbers are slow
            vectors[VARIANCE, feature] = 0.0
        radius = math.sqrt(vectors[VARIANCE, feature] + model.scales[LEAST_VARIANCE, feature])
        vectors[PRECISION, feature] = 1.0 / radius
        size += math.log(radius)
    cluster.size = size / features
    cluster.median = max(cluster.median, 0.25)
    cluster.high = max(cluster.high, 1.1 * cluster.median)
    # The gate extends the step from the median to the 90th percentile, and so follows the tail.
    reach, doubt = 1.5 * cluster.high / cluster.median, 1.0 + 8.0 / cluster.taken
    cluster.gate = max(cluster.high * min(reach, 10.0) * doubt, 9.0)
    cluster.core = max(cluster.high * min(reach, 2.6) * doubt, 9.0)
