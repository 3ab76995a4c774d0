"""Remembered records: gathering them, putting them in a standard scale, and forming a cluster."""

import math

from worker.clustering.adaptive import motion, tracking
from worker.clustering.adaptive.layout import ANCHOR, AXIS, GRAIN, POOL, SAMPLE, VELOCITY, Work
from worker.clustering.adaptive.state import AGE, CENTER, RECORD, VARIANCE, Floats, Model
from worker.jit import hot_step, step
from worker.jit.quads import Quad, as_quads, copy_row, fill, floor, total

CLAIMED = -1.0  # in a pool row's RECORD, once a cluster has it
_LONGEST_CARRY = 128.0  # of a cluster's own records
_FAR = 1e9


@hot_step
def _ring_place(model: Model, slot: int, back: int) -> int:
    return int((model.clusters[slot].taken - 1 - back) % SAMPLE)


@hot_step
def stamp(model: Model, slot: int, back: int, column: int) -> float:
    """The RECORD or AGE of the cluster's record that is `back` before its latest."""
    return float(model.samples[slot, _ring_place(model, slot, back), column])


@hot_step
def _place(model: Model, slot: int, back: int, target: Floats) -> None:
    """A sample row where it would be now, had it moved with its cluster."""
    _carry(model, slot, model.samples[slot, _ring_place(model, slot, back)], target, 1.0)


@hot_step
def _carry(model: Model, slot: int, row: Floats, target: Floats, direction: float) -> None:
    steps = min((model.header[0].seen - row[RECORD]) / model.clusters[slot].gap, _LONGEST_CARRY)
    old, new, velocity = as_quads(row), as_quads(target), as_quads(model.vectors[slot, VELOCITY])
    new[len(new) - 1] = old[len(new) - 1]  # the stamps
    for at in range(len(velocity)):
        new[at] = old[at] + direction * steps * velocity[at]


@step
def gather(model: Model, work: Work, slot: int, most: int) -> int:
    count = min(most, model.clusters[slot].taken)
    for back in range(count):
        _place(model, slot, back, work.rows[back])
    return int(count)


@step
def gather_in_place(model: Model, work: Work, slot: int, most: int) -> int:
    """As `gather`, but each record stays where it fell."""
    count = min(most, model.clusters[slot].taken)
    for back in range(count):
        copy_row(model.samples[slot, _ring_place(model, slot, back)], work.rows[back])
    return int(count)


@step
def gather_pair(model: Model, work: Work, first: int, second: int, most: int) -> int:
    """Both samples, newest first, as far back as both reach: so their counts compare."""
    taken = model.clusters[first].taken, model.clusters[second].taken
    one = other = 0
    while one + other < most and max(one, other) < SAMPLE and (one < taken[0] or other < taken[1]):
        times = stamp(model, first, one, RECORD), stamp(model, second, other, RECORD)
        if other == taken[1] or (one < taken[0] and times[0] > times[1]):
            _place(model, first, one, work.rows[one + other])
            one += 1
        else:
            _place(model, second, other, work.rows[one + other])
            other += 1
    return one + other


@step
def gather_pool(model: Model, work: Work, most: int, oldest: float) -> int:
    pooled, count = model.header[0].pooled, 0
    for back in range(min(pooled, POOL)):
        place = (pooled - 1 - back) % POOL
        if count == most or model.pool[place, AGE] < oldest:
            break
        if model.pool[place, RECORD] != CLAIMED:
            copy_row(model.pool[place], work.rows[count])
            work.origins[count] = place
            count += 1
    return count


@step
def rescale(model: Model, work: Work, count: int, center: Floats, precision: Floats) -> None:
    """Rows to points. A discrete value is spread over its grain, or each step would be a valley."""
    rows, points, phases = as_quads(work.rows), as_quads(work.points), as_quads(work.phases)
    for at in range(len(phases)):
        middle, scale = as_quads(center)[at], as_quads(precision)[at]
        grain = as_quads(model.scales)[GRAIN, at]
        is_discrete = total(grain) > 0.0
        for index in range(count):
            offset = rows[index, at] - middle
            if is_discrete:
                offset += grain * _jitter(int(work.rows[index, RECORD]), phases[at])
            points[index, at] = min(max(offset * scale, -_FAR), _FAR)


@hot_step
def _jitter(record: int, phases: Quad) -> Quad:
    """Even between -0.5 and 0.5, and a function of its arguments alone."""
    bits = record * 0x2C1B3C6D & 0x7FFFFFFF
    turns = phases * float((bits ^ bits >> 15) * 0x297A2D39 & 0x7FFFFFFF)
    return turns - floor(turns) - 0.5


@step
def moments(rows: Floats, features: int, mean: Floats, variance: Floats) -> None:
    quads = as_quads(rows)
    for at in range(len(as_quads(mean))):
        first, sums, squares = quads[0, at], fill(0.0), fill(0.0)
        for index in range(len(rows)):
            offset = quads[index, at] - first  # so that a constant stays exact, and little cancels
            sums += offset
            squares += offset * offset
        shift = sums / len(rows)
        as_quads(mean)[at] = first + shift
        as_quads(variance)[at] = max(squares / len(rows) - shift * shift, 0.0)
    for padding in range(features, len(mean)):
        mean[padding] = variance[padding] = 0.0


@step
def standardize(model: Model, work: Work, count: int) -> None:
    """Rows to points with a mean of 0 and a variance of 1."""
    mean, scale = work.vectors[0], work.vectors[1]
    moments(work.rows[:count], work.features, mean, scale)
    for feature in range(len(mean)):
        variance = scale[feature] + model.scales[GRAIN, feature] ** 2 / 12
        scale[feature] = 1.0 / math.sqrt(variance) if variance > 1e-300 else 0.0
    rescale(model, work, count, mean, scale)


@step
def sort_by_side(work: Work, count: int, side: bool) -> int:
    """Keep the rows whose `sides` is negative, or else the others. Returns how many."""
    kept = 0
    for index in range(count):
        if (work.sides[index] < 0.0) == side:
            copy_row(work.rows[index], work.rows[kept])
            work.origins[kept] = work.origins[index]
            kept += 1
    return kept


@step
def form(model: Model, slot: int, rows: Floats, like: int) -> None:
    """Give a slot the rows' shape, and the motion of `like`. Its id and weight are the caller's."""
    cluster, vectors, sample = model.clusters[slot], model.vectors[slot], model.samples[slot]
    count, varying = min(len(rows), SAMPLE), 0.0
    moments(rows[:count], model.header[0].features, vectors[CENTER], vectors[VARIANCE])
    gap = max((rows[0, RECORD] - rows[count - 1, RECORD]) / (count - 1), 1.0)
    pace = gap / max(model.clusters[like].gap, 1.0)
    for feature in range(vectors.shape[1]):
        vectors[VELOCITY, feature] = pace * model.vectors[like, VELOCITY, feature]
        vectors[AXIS, feature], vectors[ANCHOR, feature] = 0.0, vectors[CENTER, feature]
        varying += vectors[VARIANCE, feature] > 0.0
    cluster.taken, cluster.fresh, cluster.alert, cluster.gap = count, 0, 64, gap
    for back in range(count):
        _carry(model, slot, rows[back], sample[count - 1 - back], -1.0)
    for histogram in model.bins[slot]:
        for index in range(len(histogram)):
            histogram[index] = 0.0
    cluster.median, cluster.high = varying * 0.9, varying + 2.2 * math.sqrt(varying)
    cluster.surprise = cluster.radius_gain = cluster.clearance = cluster.stretch = 0.0
    cluster.merge_votes = cluster.change_votes = cluster.escapes = 0
    motion.start(model, slot)
    tracking.refresh(model, slot)
    cluster.anchor_size = cluster.size
