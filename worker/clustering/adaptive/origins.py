"""What a new group is: noise, the edge of a cluster, a part of one, or one that has moved."""

import math

from worker.clustering.adaptive import pairs, samples, tracking
from worker.clustering.adaptive.layout import SAMPLE, Work
from worker.clustering.adaptive.state import (
    CENTER,
    RECORD,
    Model,
)
from worker.jit import step


@step
def is_background(model: Model, slot: int) -> bool:
    """Noise is a thin, steady group that spreads around, or up to, a much tighter cluster."""
    cluster, features = model.clusters[slot], model.header[0].features
    if cluster.gap < (8.0 if cluster.active else 3.0) or _comes_in_runs(model, slot):
        return False
    reach = 3.5 * features + (4.0 if cluster.active else 20.0)
    # The more of the stream it has, the wider it must be to count as noise.
    wider = max(40.0 / cluster.gap, pairs.FAR_WIDER if cluster.active else 2.5)
    for other in range(model.header[0].count):
        if model.clusters[other].active and other != slot:
            distance = tracking.squared_distance(model, slot, model.vectors[other, CENTER])
            if distance < reach and pairs.wider_by(model, slot, other) > wider:
                return True
    return False


@step
def _comes_in_runs(model: Model, slot: int) -> bool:
    adjacent = 0
    for back in range(11):
        pause = samples.stamp(model, slot, back, RECORD) - samples.stamp(
            model, slot, back + 1, RECORD
        )
        adjacent += pause == 1
    return adjacent >= 9


@step
def is_fringe(model: Model, candidate: int, slot: int) -> bool:
    """A long cluster's tip or a skewed one's tail is dense among the outliers.

    But it is rare beside the cluster, and it starts at the cluster's edge.
    """
    found, cluster = model.clusters[candidate], model.clusters[slot]
    if found.gap < 5.0 * cluster.gap:
        return False
    for index in range(found.taken):
        row = model.samples[candidate, index]
        if tracking.squared_distance(model, slot, row) < 1.2 * cluster.gate:
            return True
    return False


@step
def has_outrun(model: Model, slot: int, candidate: int) -> bool:
    """Whether a candidate is the cluster itself: it begins where and when the cluster stops."""
    cluster, found = model.clusters[slot], model.clusters[candidate]
    stopped = samples.stamp(model, slot, 1, RECORD) < samples.stamp(model, candidate, 5, RECORD)
    alike = 1 / 3 < found.gap / cluster.gap < 3
    return bool(stopped and alike and _began_near(model, slot, candidate))


@step
def left_a_trail(model: Model, work: Work, parent: int, child: int) -> bool:
    """Whether the parent's recent records stretch towards the child, or the child moves away."""
    count = samples.gather_in_place(model, work, parent, 96)
    pairs.line_up(model, work, parent, child, count)
    reach = math.sqrt(tracking.squared_distance(model, parent, model.vectors[child, CENTER]))
    edge = min(2.5 / reach, 0.5)
    towards = away = 0
    for position in work.line[:count]:
        towards += position > edge
        away += position < -edge
    if towards >= 5 + 3 * away:
        return True
    count, outwards = samples.gather(model, work, child, SAMPLE), 0.0
    pairs.line_up(model, work, parent, child, count)
    third = count // 3
    for index in range(third):
        outwards += (work.line[index] - work.line[count - 1 - index]) / third
    standard_errors = outwards * pairs.separation(model, parent, child) * math.sqrt(third / 2)
    least = 0.5 if towards >= 2 + away else 2.0
    return standard_errors > least and _began_near(model, parent, child)


@step
def _began_near(model: Model, slot: int, candidate: int) -> bool:
    gate, near = model.clusters[slot].gate, 0
    for index in range(5):
        distance = tracking.squared_distance(model, slot, model.samples[candidate, index])
        near += distance < gate + 2.0 * min(gate, 30.0)
    return near >= 2


@step
def is_newcomer(model: Model, work: Work, parent: int, old: int, new: int) -> bool:
    """Whether one part of a cluster came out of nowhere, rather than out of the other."""
    count = samples.gather_in_place(model, work, parent, SAMPLE)
    pairs.line_up(model, work, old, new, count)
    first_seen = between = at_old = 0
    for index in range(count):
        if work.line[index] > 0.7:
            first_seen = index
    for index in range(count):
        between += 0.35 < work.line[index] <= 0.7
        between -= -0.35 > work.line[index] >= -0.7  # the old part's own tail
        at_old += index > first_seen and abs(work.line[index]) < 0.35
    return between <= 2 and at_old >= 48 and pairs.separation(model, old, new) > 7.5
