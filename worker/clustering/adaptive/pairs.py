"""How two clusters stand to each other."""

import math

from worker.clustering.adaptive import cuts, samples, tracking
from worker.clustering.adaptive.layout import SAMPLE, VELOCITY, Work
from worker.clustering.state import CENTER, NO_SLOT, PRECISION, RECORD, VARIANCE, Model
from worker.jit import step

_FAR_WIDER = 5.0
_SOME_VALLEY = 5.0  # nats


@step
def separation(model: Model, first: int, second: int) -> float:
    """The distance between their centers, in their pooled radii."""
    one, other, total = model.vectors[first], model.vectors[second], 0.0
    for feature in range(one.shape[1]):
        variance = (one[PRECISION, feature] ** -2 + other[PRECISION, feature] ** -2) / 2
        total += (one[CENTER, feature] - other[CENTER, feature]) ** 2 / variance
    return math.sqrt(total)


@step
def nearest(model: Model, slot: int, active: bool) -> tuple[int, float]:
    """Among the live clusters, or else the dormant."""
    best, least = NO_SLOT, math.inf
    for other in range(model.header[0].count):
        if other != slot and model.clusters[other].active == active:
            distance = separation(model, slot, other)
            if distance < least:
                best, least = other, distance
    return best, least


@step
def wider_by(model: Model, first: int, second: int) -> float:
    """The typical ratio of their radii, over the features in which either varies."""
    one, other, total, varying = model.vectors[first], model.vectors[second], 0.0, 0
    for feature in range(one.shape[1]):
        if one[VARIANCE, feature] > 0.0 or other[VARIANCE, feature] > 0.0:
            total += math.log(other[PRECISION, feature] / one[PRECISION, feature])
            varying += 1
    return math.exp(total / max(varying, 1))


@step
def line_up(model: Model, work: Work, first: int, second: int, count: int) -> None:
    """Put the rows on the line that best tells the two apart: `first` at 0, `second` at 1."""
    one, other = model.vectors[first], model.vectors[second]
    precision, direction, length = work.vectors[0], work.vectors[1], 1e-300
    for feature in range(len(direction)):
        precision[feature] = (
            one[PRECISION, feature] ** -2 + other[PRECISION, feature] ** -2
        ) ** -0.5
        direction[feature] = (other[CENTER, feature] - one[CENTER, feature]) * precision[feature]
        length += direction[feature] ** 2
    for feature in range(len(direction)):
        direction[feature] /= length
    samples.rescale(model, work, count, one[CENTER], precision)
    cuts.project(work, count, direction)


@step
def oneness(model: Model, work: Work, first: int, second: int) -> float:
    """By how many of their latest records the middle is denser than it would be between two."""
    distance, ratio = separation(model, first, second), wider_by(model, first, second)
    thinner = model.clusters[first].gap / model.clusters[second].gap
    ratio, thinner = (ratio, thinner) if ratio > 1.0 else (1 / ratio, 1 / thinner)
    if distance**2 < 2.25 + 0.08 * model.vectors.shape[2]:
        return 12.0 if ratio < _FAR_WIDER else -math.inf
    # A tight cluster may sit on a wide one's slope; but a wide and thin one is only a tail.
    if distance > 7.0 or (ratio > 2.0 and thinner < 2.5):
        return -math.inf
    line_up(model, work, first, second, samples.gather_pair(model, work, first, second, 64))
    at_first = between = at_second = 0
    for position in work.line[
        : min(64, model.clusters[first].taken + model.clusters[second].taken)
    ]:
        at_first += abs(position) < 0.25
        between += abs(position - 0.5) < 0.25
        at_second += abs(position - 1.0) < 0.25
    return between - 0.9 * max(min(at_first, at_second), 2)


@step
def have_a_valley(model: Model, work: Work, first: int, second: int) -> bool:
    count = samples.gather_pair(model, work, first, second, 2 * SAMPLE)
    line_up(model, work, first, second, count)
    if cuts.valley_on_line(work, count, _SOME_VALLEY)[0] > _SOME_VALLEY:
        return True
    samples.standardize(model, work, count)  # or they would only split again, another way
    return cuts.best_line_cut(work, count, 4, 2 * _SOME_VALLEY) > 2 * _SOME_VALLEY


@step
def left_a_trail(model: Model, work: Work, parent: int, child: int) -> bool:
    """Whether the parent's recent records stretch towards the child, or the child moves away."""
    count = samples.gather_in_place(model, work, parent, 96)
    line_up(model, work, parent, child, count)
    reach = math.sqrt(tracking.squared_distance(model, parent, model.vectors[child, CENTER]))
    edge = min(2.5 / reach, 0.5)
    towards = away = 0
    for position in work.line[:count]:
        towards += position > edge
        away += position < -edge
    if towards >= 5 + 3 * away:
        return True
    count, outwards = samples.gather(model, work, child, SAMPLE), 0.0
    line_up(model, work, parent, child, count)
    third = count // 3
    for index in range(third):
        outwards += (work.line[index] - work.line[count - 1 - index]) / third
    standard_errors = outwards * separation(model, parent, child) * math.sqrt(third / 2)
    began_near = 0
    for row in model.samples[child, :5]:
        began_near += (
            tracking.squared_distance(model, parent, row) < 3.0 * model.clusters[parent].gate
        )
    return began_near >= 2 and standard_errors > (0.5 if towards >= 2 + away else 2.0)


@step
def is_background(model: Model, slot: int) -> bool:
    """Noise is a thin group that spreads around, or up to, a much tighter cluster."""
    features = model.vectors.shape[2]
    if model.clusters[slot].gap < 3.0:
        return False
    reach, wider = (4.0, _FAR_WIDER) if model.clusters[slot].active else (20.0, 2.5)
    for other in range(model.header[0].count):
        if model.clusters[other].active and other != slot:
            distance = tracking.squared_distance(model, slot, model.vectors[other, CENTER])
            if distance < 3.5 * features + reach and wider_by(model, slot, other) > wider:
                return True
    return False


@step
def is_newcomer(model: Model, work: Work, parent: int, old: int, new: int) -> bool:
    """Whether one part of a cluster came out of nowhere, rather than out of the other."""
    count = samples.gather_in_place(model, work, parent, SAMPLE)
    line_up(model, work, old, new, count)
    first_seen = between = at_old = 0
    for index in range(count):
        if work.line[index] > 0.7:
            first_seen = index
    for index in range(count):
        between += 0.35 < work.line[index] <= 0.7
        between -= -0.35 > work.line[index] >= -0.7  # the old part's own tail
        at_old += index > first_seen and abs(work.line[index]) < 0.35
    return between <= 2 and at_old >= 48 and separation(model, old, new) > 7.5


@step
def ran_into(model: Model, slot: int, other: int) -> bool:
    """Whether a silent cluster's last course led into another, which now takes its records."""
    one, target = model.vectors[slot], model.vectors[other]
    distance = closing = speed = 0.0
    for feature in range(one.shape[1]):
        variance = (one[PRECISION, feature] ** -2 + target[PRECISION, feature] ** -2) / 2
        gap = target[CENTER, feature] - one[CENTER, feature]
        distance += gap * gap / variance
        closing += gap * one[VELOCITY, feature] / variance
        speed += one[VELOCITY, feature] ** 2 / variance
    steps = min(max(closing / speed, -32.0), 64.0) if speed > 0.0 else 0.0
    closest = distance - 2 * steps * closing + steps * steps * speed
    return bool(closest < 16.0 + 0.2 * one.shape[1])


@step
def is_fringe(model: Model, candidate: int, slot: int) -> bool:
    """A long cluster's tip or a skewed one's tail is dense among the outliers, but rare."""
    at_tip = tracking.squared_distance(model, slot, model.vectors[candidate, CENTER])
    at_tail = tracking.squared_distance(model, candidate, model.vectors[slot, CENTER])
    rare = model.clusters[candidate].gap > 6.0 * model.clusters[slot].gap
    return bool(rare and (at_tip < 2.0 * model.clusters[slot].gate or at_tail < 12.0))


@step
def has_outrun(model: Model, slot: int, candidate: int) -> bool:
    """Whether a candidate is the cluster itself, which was on the move and then lost nearby."""
    cluster, found = model.clusters[slot], model.clusters[candidate]
    stopped = samples.stamp(model, slot, 1, RECORD) < samples.stamp(model, candidate, 5, RECORD)
    moving = cluster.tracker >= 2 or cluster.radius_gain > 0.01 or cluster.surprise >= 3
    alike = 1 / 3 < found.gap / cluster.gap < 3
    reach = 25.0 if moving else 10.0
    return bool(stopped and alike and separation(model, slot, candidate) < reach)
