"""What happens for every record: finding its cluster, and moving that cluster with it."""

import math

from worker.clustering.adaptive import distances, motion
from worker.clustering.adaptive.layout import LAG, LEAST_VARIANCE, SAMPLE, VELOCITY
from worker.clustering.adaptive.state import (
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
from worker.jit.quads import all_below, as_quads, sqrt

TUNE_EVERY = 16
_FREEDOM = 10.0
_TINY = 1e-284  # adding and removing it rounds off subnormal numbers, which are slow
_SLOWEST_SMALL = 0.01  # a rare cluster still averages over 100 records


@hot_step
def squared_distance(model: Model, slot: int, point: Floats) -> float:
    """In the cluster's own radii."""
    vectors = model.vectors[slot]
    return distances.scaled(point, vectors[CENTER], vectors[PRECISION])


@hot_step
def likeliest(model: Model, point: Floats) -> tuple[int, float]:
    """Among the live clusters whose gate the point is inside; and its squared distance."""
    candidates, last = 0, NO_SLOT
    # There is mostly one, and this finds it with no branch that the processor could guess wrong.
    for slot in range(model.header[0].count):
        may_take = _may_take(model, slot, point)
        candidates, last = candidates + may_take, slot if may_take else last
    best, best_distance = NO_SLOT, 0.0
    for slot in range(0 if candidates > 1 else max(last, 0), last + 1):
        if model.clusters[slot].active and (candidates == 1 or _may_take(model, slot, point)):
            distance = squared_distance(model, slot, point)
            if distance < model.clusters[slot].gate and (
                best == NO_SLOT or _cost(model, slot, distance) < _cost(model, best, best_distance)
            ):
                best, best_distance = slot, distance
    return best, best_distance


@hot_step
def _may_take(model: Model, slot: int, point: Floats) -> bool:
    """The first four features rule out most clusters."""
    vectors = as_quads(model.vectors)
    gaps = (as_quads(point)[0] - vectors[slot, CENTER, 0]) * vectors[slot, PRECISION, 0]
    return all_below(gaps * gaps, model.clusters[slot].gate)


@hot_step
def _cost(model: Model, slot: int, distance: float) -> float:
    """By Student's t: by the normal law, a wide cluster would take its neighbours' tails."""
    features = model.header[0].features
    spread = 2 * features * model.clusters[slot].size
    return float(spread + (features + _FREEDOM) * math.log(_FREEDOM + distance))


@hot_step
def learn(model: Model, slot: int, point: Floats, distance: float) -> None:
    header, cluster, vectors = model.header[0], model.clusters[slot], as_quads(model.vectors[slot])
    since = header.seen - model.samples[slot, (cluster.taken - 1) % SAMPLE, RECORD]
    row = model.samples[slot, cluster.taken % SAMPLE]
    cluster.taken += 1
    cluster.weight += header.unit
    cluster.fresh += 1
    young = 1.0 / cluster.taken
    note_absence(model, slot, since)
    cluster.gap += max(young, 1 / 64) * (since - cluster.gap)

    usual = max(young, min(header.unit / cluster.weight, _SLOWEST_SMALL))
    gain = max(usual, cluster.radius_gain)
    quads, kept = as_quads(point), as_quads(row)
    for at in range(len(quads)):
        offset, kept[at] = quads[at] - vectors[CENTER, at], quads[at]
        vectors[LAG, at] += offset
        vectors[CENTER, at] += vectors[VELOCITY, at]
        vectors[VARIANCE, at] += gain * (offset * offset - vectors[VARIANCE, at])
    row[RECORD], row[AGE] = header.seen, header.age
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


@hot_step
def is_calm(model: Model, slot: int) -> bool:
    """Settled, and no longer along its axis than its radii say. Parting would stretch it."""
    return bool(model.clusters[slot].fresh > 512 and model.clusters[slot].stretch < 1.3)


@step
def tune(model: Model, slot: int) -> None:
    """Let the radii change faster while more records than usual fall far out."""
    cluster = model.clusters[slot]
    if cluster.surprise >= 5:
        cluster.radius_gain = min(max(2.0 * cluster.radius_gain, 1 / 64), 1 / 16)
        if cluster.surprise > 5 or not is_calm(model, slot):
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
    cluster, vectors = model.clusters[slot], as_quads(model.vectors[slot])
    least = as_quads(model.scales[LEAST_VARIANCE])
    for at in range(len(least)):
        vectors[VARIANCE, at] = vectors[VARIANCE, at] + _TINY - _TINY
        vectors[PRECISION, at] = 1.0 / sqrt(vectors[VARIANCE, at] + least[at])
    cluster.size = -_mean_logarithm(model.vectors[slot, PRECISION][: model.header[0].features])
    cluster.median = max(cluster.median, 0.25)
    cluster.high = max(cluster.high, 1.1 * cluster.median)
    # The gate extends the step from the median to the 90th percentile, and so follows the tail.
    reach, doubt = 1.5 * cluster.high / cluster.median, 1.0 + 8.0 / cluster.taken
    cluster.gate = max(cluster.high * min(reach, 10.0) * doubt, 9.0)
    cluster.core = max(cluster.high * min(reach, 2.6) * doubt, 9.0)


@hot_step
def _mean_logarithm(values: Floats) -> float:
    """A logarithm is slow, so it is taken only when a product might next overflow."""
    logarithm, product = 0.0, 1.0
    for value in values:
        product *= value
        if not 1e-150 < product < 1e150:
            logarithm, product = logarithm + math.log(product), 1.0
    return (logarithm + math.log(product)) / len(values)
