"""Finds where the gathered records are best cut in two. `tuning` says what a cut's worth is."""

import math

import numpy as np

from worker.clustering.adaptive.layout import FACTORS, FLOOR, TINY, State
from worker.clustering.adaptive.numerics import (
    add_scaled,
    assign,
    clear,
    clip,
    dot,
    entropy,
    log,
    mean,
)
from worker.clustering.adaptive.tuning import FEWEST, RANK
from worker.clustering.adaptive.workspace import (
    DIRECTION,
    DISTANCES,
    FIRST,
    POSITIONS,
    SCORES,
    SECOND,
    SIDES,
    Workspace,
)
from worker.clustering.arrays import Floats
from worker.jit import step

_ROUNDS = 3
_BINS = 24
_SPAN = 5.0  # deviations that the bins cover
_NEGLIGIBLE = 1e-12


@step
def best_cut(state: State, work: Workspace, slot: int, count: int) -> float:
    """Try a few directions, and return the best cut's worth. SIDES gets positions from that cut.

    A direction that was chosen by these very records loses what chance would gain it.
    """
    features = len(work.gathered)
    direction = work.vectors[DIRECTION]
    flattest = _standardise(state, work, count)
    clear(direction, features)
    direction[flattest] = 1.0
    best = _cut(work, count, _project(work, count))
    assign(work.lines[SIDES], work.lines[POSITIONS], count)
    for factor in range(-1, min(RANK, features) if features > 1 else -1):
        if factor < 0:
            worth = _two_means(work, count) - min(features / count, 0.5)
        else:
            for feature in range(features):
                loading = state.vectors[slot, FACTORS + factor, feature]
                direction[feature] = loading * work.vectors[FIRST, feature]
            chance = features / state.components[slot].count
            worth = _cut(work, count, _project(work, count)) - chance
        if worth > best:
            best = worth
            assign(work.lines[SIDES], work.lines[POSITIONS], count)
    return best


@step
def _two_means(work: Workspace, count: int) -> float:
    """From the line through two records. Returns the worth of its last cut.

    Each record's own part in the direction is left out of its position. With many features that
    part alone would decide its side.
    """
    matrix = work.residuals
    positions = work.lines[POSITIONS]
    signs = work.lines[SCORES]
    lengths = work.lines[DISTANCES]
    clear(lengths, count)
    for row in matrix:
        for at in range(count):
            lengths[at] += row[at] * row[at]
    clear(signs, count)
    signs[count - 1] = 1.0
    signs[count // 2] = -1.0
    worth = 0.0
    for _ in range(_ROUNDS):
        for feature in range(len(matrix)):
            work.vectors[DIRECTION, feature] = dot(matrix[feature], signs, count)
        floor = _project(work, count)
        for at in range(count):
            positions[at] -= signs[at] * lengths[at]
        center = mean(positions, count)
        for at in range(count):
            positions[at] -= center
        worth = _cut(work, count, floor)
        for at in range(count):
            signs[at] = math.copysign(1.0, positions[at])
        center = mean(signs, count)
        for at in range(count):
            signs[at] -= center
    return worth


@step
def _standardise(state: State, work: Workspace, count: int) -> int:
    """Put z-scores in the residuals, their scales in FIRST and their floors in SECOND.

    Returns the feature that looks most like two groups: kurtosis less squared skewness is 1 for
    two points, and 3 for a Gaussian.
    """
    squares = work.lines[POSITIONS]
    flattest = 0
    least = math.inf
    for feature in range(len(work.gathered)):
        column = work.gathered[feature]
        row = work.residuals[feature]
        center = mean(column, count)
        for at in range(count):
            row[at] = column[at] - center
        floor = state.features[FLOOR, feature] + (_NEGLIGIBLE * center) ** 2
        scale = 1.0 / math.sqrt(dot(row, row, count) / count + floor)
        floor *= scale * scale
        work.vectors[FIRST, feature] = scale
        work.vectors[SECOND, feature] = floor
        for at in range(count):
            row[at] *= scale
            squares[at] = row[at] * row[at]
        kurtosis = dot(squares, squares, count) / count + 3.0 * floor * (2.0 - floor)
        bimodality = kurtosis - (dot(squares, row, count) / count) ** 2
        if bimodality < least:
            flattest = feature
            least = bimodality
    return flattest


@step
def _project(work: Workspace, count: int) -> float:
    """Put the positions along DIRECTION in POSITIONS, and return the floor of their variance."""
    direction = work.vectors[DIRECTION]
    positions = work.lines[POSITIONS]
    clear(positions, count)
    floor = 0.0
    for feature in range(len(direction)):
        if direction[feature]:
            add_scaled(positions, work.residuals[feature], direction[feature], count)
            floor += work.vectors[SECOND, feature] * direction[feature] ** 2
    return floor


@step
def _cut(work: Workspace, count: int, floor: float) -> float:
    """The worth of the best cut of the centred POSITIONS, which it then measures from that cut."""
    positions = work.lines[POSITIONS]
    variance = dot(positions, positions, count) / count
    if not variance > _NEGLIGIBLE:
        return 0.0
    counts = work.bins[0, :_BINS]
    sums = work.bins[1, :_BINS]
    clear(counts, _BINS)
    clear(sums, _BINS)
    scale = _BINS / (_SPAN * math.sqrt(variance))
    for at in range(count):
        place = np.uint64(clip(positions[at] * scale + _BINS / 2, 0.0, _BINS - 1.0))
        counts[place] += 1.0
        sums[place] += positions[at]
    cut, between, cost = _best_bin(counts, sums, count, variance, floor)
    if not cut:
        return 0.0
    for at in range(count):
        positions[at] -= (cut - _BINS / 2) / scale
    worth = _worth(variance, between, floor, cost)
    # A row of several groups shows only when both sides are cut again.
    for start, end in ((np.int64(0), cut), (cut, len(counts))):
        _, more, extra = _best_bin(counts[start:end], sums[start:end], count, math.inf, floor)
        between += more
        cost += extra
    return max(worth, _worth(variance, between, floor, cost))


@step
def _worth(variance: float, between: float, floor: float, cost: float) -> float:
    within = max(variance - between, _NEGLIGIBLE * variance)
    return log((variance + floor) / (within + floor + TINY)) / 2 / cost


@step
def _best_bin(
    counts: Floats, sums: Floats, count: int, variance: float, floor: float
) -> tuple[int, float, float]:
    """The bins below the best cut, and per record the variance that it explains and its cost.

    The best is by worth; with an infinite `variance`, by the variance explained.
    """
    whole = total = 0.0
    for place in range(len(counts)):
        whole += counts[place]
        total += sums[place]
    cut = 0
    best = below = lower = explained = share = 0.0
    for place in range(len(counts) - 1):
        below += counts[place]
        lower += sums[place]
        if counts[place] and FEWEST <= below <= whole - FEWEST:
            excess = lower - total * below / whole
            between = excess * excess * whole / (below * (whole - below) * count)
            merit = between
            if variance < math.inf:
                merit = _worth(variance, between, floor, entropy(below / whole))
            if merit > best:
                best = merit
                cut = place + 1
                explained = between
                share = below / whole
    return cut, explained, entropy(share) * whole / count if cut else 0.0
