"""What each feature is like, which stands in for the scaling and cleaning that a user would do."""

import math

from worker.clustering.adaptive import dependence, gaussian, samples, tuning
from worker.clustering.adaptive.layout import (
    COUNTS,
    FACTORS,
    FAR_CHANGES,
    FLOOR,
    HIGH,
    LAG,
    LARGEST_VALUE,
    LOW,
    MEAN,
    NEAR_CHANGES,
    POSITIVE_LOG,
    POSITIVE_SUM,
    POSITIVES,
    PREVIOUS,
    RISES,
    STEADY,
    TINY,
    UNIT,
    VARIANCE,
    VELOCITY,
    WANDER,
    WITHIN,
    State,
)
from worker.clustering.adaptive.numerics import asinh, assign, clip, dot, exp, log, mean, sinh
from worker.clustering.adaptive.tuning import BLOCK, FEWEST, RANK, SAMPLE
from worker.clustering.adaptive.workspace import POSITIONS, Workspace
from worker.jit import hot_step, step

PAIRS = BLOCK // 2  # that a block adds to a profile; the far ones are also this far apart
_NEGLIGIBLE = 1e-14


@step
def read_block(state: State) -> None:
    """Note the range of the block's raw values, and then bend them."""
    rows = state.features
    features = rows.shape[1]
    low = rows[LOW]
    high = rows[HIGH]
    assign(rows[PREVIOUS], state.block[BLOCK - 1], features)
    for point in state.block:
        for feature in range(features):
            value = clip(point[feature], -LARGEST_VALUE, LARGEST_VALUE)
            point[feature] = value
            low[feature] = min(low[feature], value)
            high[feature] = max(high[feature], value)
    for feature in range(features):
        for at in range(BLOCK if rows[UNIT, feature] else 0):
            state.block[at, feature] = asinh(state.block[at, feature] / rows[UNIT, feature])


@step
def observe(state: State) -> None:
    """Add the block to the profiles. Sizes count by their logarithms, which a wild value spares."""
    header = state.header[0]
    rows = state.features
    features = rows.shape[1]
    header.profiled = min(header.profiled + 1.0, SAMPLE)
    for row in rows[NEAR_CHANGES:]:
        for feature in range(features):
            row[feature] *= 1.0 - 1.0 / header.profiled
    share = 1.0 / header.profiled / PAIRS
    for at in range(PAIRS):
        point = state.block[at]
        later = state.block[at + PAIRS]
        for changes, other in ((NEAR_CHANGES, state.block[at + 1]), (FAR_CHANGES, later)):
            counts = rows[changes]
            logs = rows[changes + 1]
            for feature in range(features):
                change = abs(other[feature] - point[feature])
                counted = share if change > 0.0 else 0.0
                counts[feature] += counted
                logs[feature] += counted * log(change + TINY)
        for feature in range(features):
            counted = share if point[feature] > 0.0 else 0.0
            rows[POSITIVES, feature] += counted
            rows[POSITIVE_SUM, feature] += counted * point[feature]
            rows[POSITIVE_LOG, feature] += counted * log(abs(point[feature]) + TINY)
            rows[RISES, feature] += share if later[feature] > point[feature] else 0.0


@step
def measure(state: State, work: Workspace) -> None:
    """Set every feature's floors, and bend those that have turned out to be skewed."""
    header = state.header[0]
    rows = state.features
    features = rows.shape[1]
    header.measured_at = header.time
    header.log_size = header.wandering = 0.0
    header.counters = 0
    taken = autocorrelation = TINY
    for component in state.components[: header.components]:
        taken += component.taken
        autocorrelation += component.taken * component.autocorrelation
    # Values also last where clusters come in bursts, but then nothing wanders within a cluster.
    inside = clip(autocorrelation / taken / tuning.WHITE, 0.0, 1.0)
    # Few features need none, and many have chance gaps in every direction.
    blur_share = tuning.STREAM_FLOOR * clip((features - RANK) / (4 * RANK), 0.0, 1.0) ** 2
    for feature in range(features):
        _bend_if_skewed(state, work, feature)
        within, whole = _variances(state, feature)
        wanders, grain = _changes(state, feature)
        wanders *= inside
        rows[STEADY, feature] = 1.0 - wanders
        rows[WITHIN, feature] = within
        wander = min(tuning.WANDER_FLOOR * whole, tuning.FLOOR_CAP * within)
        rows[WANDER, feature] = wanders * wander
        blur = min(blur_share * whole, tuning.FLOOR_CAP * within)
        rows[FLOOR, feature] = grain * grain + blur + _NEGLIGIBLE * within + TINY
        rows[COUNTS, feature] = counts = _only_rises_or_falls(state, feature)
        header.counters += counts
        header.wandering += wanders / features
        header.log_size += log(whole + rows[FLOOR, feature]) / 2
    for slot in range(header.components):
        gaussian.prepare(state, work, slot)


@step
def _changes(state: State, feature: int) -> tuple[float, float]:
    """Whether a feature wanders, and how much of a coarse one's steps is mere quantisation.

    A flag or a count that changes from record to record must not part clusters by each of its
    values. A set point that stays where it is put must.
    """
    rows = state.features
    near = rows[NEAR_CHANGES, feature]
    far = rows[FAR_CHANGES, feature]
    if min(near, far) < _NEGLIGIBLE:
        return 0.0, 0.0
    near_size = exp(rows[NEAR_CHANGES + 1, feature] / near)
    far_size = exp(rows[FAR_CHANGES + 1, feature] / far)
    fleeting = min(near * near_size / (far * far_size), 1.0)
    lasting = 1.0 - fleeting * (1.0 + 1.0 / math.sqrt(state.header[0].profiled))
    return dependence.beyond_white(lasting), (1.0 - far) ** 2 * near_size * fleeting


@step
def _only_rises_or_falls(state: State, feature: int) -> bool:
    """But for a few changes, such as a counter's resets."""
    profiled = state.header[0].profiled
    changes = state.features[FAR_CHANGES, feature]
    rises = state.features[RISES, feature]
    is_known = profiled >= SAMPLE / 2 and changes * profiled * PAIRS > SAMPLE
    return bool(is_known and min(rises, changes - rises) < tuning.SMALLEST * changes)


@step
def _variances(state: State, feature: int) -> tuple[float, float]:
    """Within the components, and over them all. Outliers are in neither."""
    count = center = within = between = 0.0
    for slot in range(state.header[0].components):
        count += state.components[slot].taken
        share = state.components[slot].taken / count
        gap = state.vectors[slot, MEAN, feature] - center
        center += share * gap
        between = (1.0 - share) * (between + share * gap * gap)
        within += share * (state.vectors[slot, VARIANCE, feature] - within)
    return within, within + between


@step
def _bend_if_skewed(state: State, work: Workspace, feature: int) -> None:
    """A wandering feature is left alone: a few thousand records do not show its distribution."""
    rows = state.features
    positives = rows[POSITIVES, feature]
    # A rare negative value, such as -1 for a failed reading, does not make a feature signed.
    is_signed = rows[LOW, feature] < 0.0 and positives < 1.0 - tuning.SMALLEST
    if rows[UNIT, feature] or rows[STEADY, feature] <= 0.5 or is_signed:
        return
    if positives * state.header[0].profiled * PAIRS < FEWEST:
        return
    typical = exp(rows[POSITIVE_LOG, feature] / positives)
    limit = tuning.SKEW if positives > 0.5 else math.sqrt(tuning.SKEW)  # zeros add to the skew
    if rows[POSITIVE_SUM, feature] / positives > limit * typical:
        rows[UNIT, feature] = typical / 4
        for changes in (NEAR_CHANGES, FAR_CHANGES):
            rows[changes + 1, feature] -= rows[changes, feature] * log(typical)
        for point in state.pool[: state.header[0].pooled]:
            point[feature] = asinh(point[feature] / rows[UNIT, feature])
        for slot in range(state.header[0].components):
            _bend_component(state, work, slot, feature)


@step
def _bend_component(state: State, work: Workspace, slot: int, feature: int) -> None:
    """Its moments in the new scale come from its sample. Its correlations stay."""
    vectors = state.vectors[slot]
    unit = state.features[UNIT, feature]
    count = samples.size(state, slot)
    values = work.lines[POSITIONS]
    for place in range(count):
        values[place] = asinh(max(samples.value(state, slot, place, feature), 0.0) / unit)
    before = vectors[VARIANCE, feature]
    if count >= FEWEST:
        vectors[MEAN, feature] = center = mean(values, count)
        vectors[VARIANCE, feature] = max(dot(values, values, count) / count - center * center, 0.0)
    else:
        vectors[VARIANCE, feature] /= unit**2 + vectors[MEAN, feature] ** 2 + before
        vectors[MEAN, feature] = asinh(vectors[MEAN, feature] / unit)
    scale = math.sqrt(vectors[VARIANCE, feature]) / math.sqrt(before + TINY)
    for factor in range(RANK):
        vectors[FACTORS + factor, feature] *= scale
    vectors[VELOCITY, feature] = vectors[LAG, feature] = 0.0
    samples.rewrite(state, slot, feature, values[:count])


@hot_step
def unbend(state: State, feature: int, center: float, variance: float) -> tuple[float, float]:
    """A mean and a variance in the input's units, from the values one deviation to each side."""
    unit = state.features[UNIT, feature]
    if not unit:
        return center, variance
    low = clip(unit * sinh(center - math.sqrt(variance)), -LARGEST_VALUE, LARGEST_VALUE)
    high = clip(unit * sinh(center + math.sqrt(variance)), -LARGEST_VALUE, LARGEST_VALUE)
    return (low + high) / 2, (high - low) ** 2 / 4
