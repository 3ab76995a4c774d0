"""All the Gaussian arithmetic.

A component's covariance is a diagonal D plus a few factors: D + F'F. With few features that is
the full covariance, and with many its cost stays linear in their number.
"""

import math

from worker.clustering.adaptive import tuning
from worker.clustering.adaptive.layout import (
    FACTORS,
    FLOOR,
    INVERSE_SD,
    MEAN,
    PROJECTIONS,
    SPREAD,
    TINY,
    VARIANCE,
    WANDER,
    WITHIN,
    State,
)
from worker.clustering.adaptive.numerics import add_scaled, clear, dot, log, mean
from worker.clustering.adaptive.tuning import FEWEST, RANK
from worker.clustering.adaptive.workspace import (
    DIRECTION,
    GAPS,
    LANES,
    POOLED,
    SCORES,
    SOLVED,
    Workspace,
)
from worker.clustering.arrays import Floats
from worker.jit import hot_step, step
from worker.jit.quads import WIDTH, Quad, as_quads, fill

_FARTHEST = 1e300
_ROUNDING = 1e-14  # of a value; a smaller deviation would be its rounding error
_LEAST_REST = 1e-9  # of a variance stays in D, which keeps Woodbury's subtraction accurate
_POWER_ROUNDS = 4


@hot_step
def floor(state: State, slot: int, feature: int) -> float:
    """The variance that a component has beyond its records' own: more while it has few."""
    young = 1.0 / state.components[slot].count
    rows = state.features
    wander = rows[WANDER, feature] * (1.0 + tuning.RECENT * young)
    rounding = _ROUNDING * state.vectors[slot, MEAN, feature]
    return float(rows[FLOOR, feature] + wander + rows[WITHIN, feature] * young + rounding**2)


@step
def squared_distances(state: State, slot: int, columns: Floats, count: int, result: Floats) -> None:
    """Mahalanobis, by Woodbury's identity: the distance by D alone, less a few projections."""
    vectors = state.vectors[slot]
    quads = as_quads(columns)
    results = as_quads(result)
    # Four quads at a time, which stay in registers.
    for at in range(0, (count + WIDTH - 1) // WIDTH, LANES // WIDTH):
        a = b = c = d = fill(0.0)
        for feature in range(len(columns)):
            center = vectors[MEAN, feature]
            scale = vectors[INVERSE_SD, feature]
            a += _square((quads[feature, at] - center) * scale)
            b += _square((quads[feature, at + 1] - center) * scale)
            c += _square((quads[feature, at + 2] - center) * scale)
            d += _square((quads[feature, at + 3] - center) * scale)
        for factor in range(state.components[slot].rank):
            e = f = g = h = fill(0.0)
            for feature in range(len(columns)):
                center = vectors[MEAN, feature]
                scale = vectors[PROJECTIONS + factor, feature]
                e += (quads[feature, at] - center) * scale
                f += (quads[feature, at + 1] - center) * scale
                g += (quads[feature, at + 2] - center) * scale
                h += (quads[feature, at + 3] - center) * scale
            a -= e * e
            b -= f * f
            c -= g * g
            d -= h * h
        # An overflow gives NaN, for which `min` takes its second argument.
        results[at] = min(abs(a), _FARTHEST)
        results[at + 1] = min(abs(b), _FARTHEST)
        results[at + 2] = min(abs(c), _FARTHEST)
        results[at + 3] = min(abs(d), _FARTHEST)


@hot_step
def _square(quad: Quad) -> Quad:
    return quad * quad


@step
def squared_length(state: State, work: Workspace, slot: int, offsets: Floats) -> float:
    """The squared Mahalanobis length of one offset."""
    vectors = state.vectors[slot]
    solved = work.vectors[SOLVED]
    _solve(vectors[INVERSE_SD], vectors[PROJECTIONS:], state.components[slot].rank, offsets, solved)
    return max(dot(offsets, solved, len(offsets)), 0.0)


@hot_step
def log_likelihoods(state: State, slot: int, distances: Floats, count: int, result: Floats) -> None:
    """By Student's t, less a constant. By the normal law one odd feature would decide."""
    power = (state.vectors.shape[2] + FEWEST) / 2
    log_size = state.components[slot].log_size
    for at in range(count):
        result[at] = -log_size - power * log(FEWEST + distances[at])


@step
def fit(state: State, work: Workspace, slot: int, columns: Floats, count: int) -> None:
    """Give a component the moments of these records."""
    vectors = state.vectors[slot]
    for feature in range(len(columns)):
        center = mean(columns[feature], count)
        vectors[MEAN, feature] = center
        for at in range(count):
            work.residuals[feature, at] = columns[feature, at] - center
    state.components[slot].count = count
    blend(state, work, slot, count, 1.0 / count, 0.0)


@step
def absorb(state: State, work: Workspace, slot: int, other: int, share: float) -> None:
    """Give a component the moments of its mixture with another, which has `share` of it."""
    vectors = state.vectors[slot]
    others = state.vectors[other]
    for feature in range(vectors.shape[1]):
        gap = others[MEAN, feature] - vectors[MEAN, feature]
        vectors[MEAN, feature] += share * gap
        work.residuals[feature, RANK] = math.sqrt(1.0 - share) * gap
        rest = others[VARIANCE, feature]
        for factor in range(RANK):
            work.residuals[feature, factor] = others[FACTORS + factor, feature]
            rest -= others[FACTORS + factor, feature] ** 2
        vectors[VARIANCE, feature] += share / (1.0 - share) * max(rest, 0.0)
    blend(state, work, slot, RANK + 1, share, 1.0 - share)


@step
def blend(state: State, work: Workspace, slot: int, count: int, each: float, kept: float) -> None:
    """The covariance becomes `kept` of itself, plus `each` of every residual's outer product.

    The new factors are the widest directions of the old ones and the residuals together.
    """
    vectors = state.vectors[slot]
    matrix = work.residuals
    deviations = work.vectors[POOLED]
    for feature in range(len(matrix)):
        row = matrix[feature]
        vectors[VARIANCE, feature] = kept * vectors[VARIANCE, feature] + each * dot(row, row, count)
        deviations[feature] = math.sqrt(vectors[VARIANCE, feature] + floor(state, slot, feature))
        inverse = 1.0 / deviations[feature]
        scale = math.sqrt(each) * inverse
        for at in range(count):
            row[at] *= scale
        for factor in range(RANK):
            row[count + factor] = math.sqrt(kept) * inverse * vectors[FACTORS + factor, feature]
    rounds = 1 if kept > 0.5 else _POWER_ROUNDS  # mostly the old factors are nearly right
    for factor in range(min(RANK, len(matrix))):
        loadings = vectors[FACTORS + factor]
        for feature in range(len(matrix)):
            # A little of a residual, in case there is no old factor to start from.
            loadings[feature] = matrix[feature, count + factor] + 1e-3 * matrix[feature, factor]
        _take_factor(work, count + RANK, rounds, loadings)
        for feature in range(len(matrix)):
            loadings[feature] *= deviations[feature]
    prepare(state, work, slot)


@step
def _take_factor(work: Workspace, count: int, rounds: int, loadings: Floats) -> None:
    """Take the widest direction out of the residuals, by power iteration from `loadings`."""
    matrix = work.residuals
    scores = work.lines[SCORES]
    for _ in range(rounds):
        clear(scores, count)
        for feature in range(len(matrix)):
            add_scaled(scores, matrix[feature], loadings[feature], count)
        scale = 1.0 / math.sqrt(dot(scores, scores, count) + TINY)
        for at in range(count):
            scores[at] *= scale
        for feature in range(len(matrix)):
            loadings[feature] = dot(matrix[feature], scores, count)
    for feature in range(len(matrix)):
        add_scaled(matrix[feature], scores, -loadings[feature], count)


@step
def prepare(state: State, work: Workspace, slot: int) -> None:
    """Derive what distances need from a component's moments and floors."""
    component = state.components[slot]
    vectors = state.vectors[slot]
    for feature in range(vectors.shape[1]):
        vectors[SPREAD, feature] = vectors[VARIANCE, feature] + floor(state, slot, feature)
    _shrink(state, slot)
    for feature in range(vectors.shape[1]):
        rest = vectors[VARIANCE, feature]
        for factor in range(component.rank):
            loading = component.shrinkage[factor] * vectors[FACTORS + factor, feature]
            vectors[PROJECTIONS + factor, feature] = loading
            rest -= loading * loading
        rest = max(rest, _LEAST_REST * vectors[VARIANCE, feature])
        vectors[INVERSE_SD, feature] = 1.0 / math.sqrt(rest + floor(state, slot, feature))
    component.log_size = _invert(work, vectors[INVERSE_SD], vectors[PROJECTIONS:], component.rank)


@step
def _shrink(state: State, slot: int) -> None:
    """Probabilistic PCA: a factor counts by how far it stands above the other directions.

    One that chance could have given, by the Marchenko-Pastur law, does not count at all.
    """
    component = state.components[slot]
    vectors = state.vectors[slot]
    features = vectors.shape[1]
    strengths = component.shrinkage
    clear(strengths, RANK)
    rest = 0.0
    for feature in range(features):
        scale = 1.0 / vectors[SPREAD, feature]
        rest += vectors[VARIANCE, feature] * scale
        for factor in range(RANK):
            strengths[factor] += vectors[FACTORS + factor, feature] ** 2 * scale
    by_chance = (1.0 + (math.sqrt(features) + 1.0) / math.sqrt(component.count)) ** 2
    rank = min(RANK, features - 1)
    for factor in range(rank):
        rest -= strengths[factor]
    while rank and strengths[rank - 1] <= by_chance * rest / (features - rank):
        rank -= 1
        rest += strengths[rank]
    component.rank = rank
    usual = max(rest, 0.0) / (features - rank)
    for factor in range(RANK):
        strengths[factor] = math.sqrt(max(1.0 - usual / (strengths[factor] + TINY), 0.0))


@step
def _invert(work: Workspace, inverse_sd: Floats, factors: Floats, rank: int) -> float:
    """Turn F into P, so that the inverse of D + F'F is 1/D - P'P. Returns half the log-determinant.

    It applies Sherman and Morrison's formula once for each factor.
    """
    features = len(inverse_sd)
    solved = work.vectors[SOLVED]
    for feature in range(features):
        solved[feature] = log(inverse_sd[feature])
    log_size = -features * mean(solved, features)
    for factor in range(rank):
        loadings = factors[factor]
        _solve(inverse_sd, factors, factor, loadings, solved)
        growth = 1.0 + max(dot(loadings, solved, features), 0.0)
        log_size += log(growth) / 2
        scale = 1.0 / math.sqrt(growth)
        for feature in range(features):
            loadings[feature] = solved[feature] * scale
    return log_size


@hot_step
def _solve(inverse_sd: Floats, projections: Floats, rank: int, vector: Floats, out: Floats) -> None:
    """The inverse covariance times a vector."""
    features = len(vector)
    for feature in range(features):
        out[feature] = vector[feature] * inverse_sd[feature] * inverse_sd[feature]
    for factor in range(rank):
        along = dot(projections[factor], vector, features)
        add_scaled(out, projections[factor], -along, features)


@step
def compare(
    state: State, work: Workspace, one: int, other: int, share: float
) -> tuple[float, float]:
    """Two components, of which `other` has `share` of the records, by their pooled covariance.

    Returns the squared distance between their means, and the log-likelihood per record that one
    Gaussian would lose against the two. Fisher's direction is left in DIRECTION; along it, the
    means are that squared distance apart.
    """
    features = state.vectors.shape[2]
    inverse_sd = work.vectors[POOLED]
    gaps = work.vectors[GAPS]
    clear(inverse_sd, features)
    rank = 0
    loss = 0.0
    for slot, part in ((one, 1.0 - share), (other, share)):
        component = state.components[slot]
        vectors = state.vectors[slot]
        loss -= part * component.log_size
        for feature in range(features):
            inverse_sd[feature] += part / vectors[INVERSE_SD, feature] ** 2
        for factor in range(component.rank):
            scale = math.sqrt(part) * component.shrinkage[factor]
            for feature in range(features):
                work.factors[rank, feature] = scale * vectors[FACTORS + factor, feature]
            rank += 1
    for feature in range(features):
        inverse_sd[feature] = 1.0 / math.sqrt(inverse_sd[feature])
        gaps[feature] = state.vectors[other, MEAN, feature] - state.vectors[one, MEAN, feature]
    loss += _invert(work, inverse_sd, work.factors, rank)
    _solve(inverse_sd, work.factors, rank, gaps, work.vectors[DIRECTION])
    gap = dot(gaps, work.vectors[DIRECTION], features)
    gap = max(gap, TINY) if gap < _FARTHEST else _FARTHEST
    return gap, loss + log(1.0 + share * (1.0 - share) * gap) / 2


@step
def sd_along(state: State, slot: int, direction: Floats) -> float:
    """The standard deviation of the product of a component's records with `direction`."""
    component = state.components[slot]
    vectors = state.vectors[slot]
    variance = TINY
    for feature in range(len(direction)):
        variance += (direction[feature] / vectors[INVERSE_SD, feature]) ** 2
    for factor in range(component.rank):
        along = dot(vectors[FACTORS + factor], direction, len(direction))
        variance += (component.shrinkage[factor] * along) ** 2
    return math.sqrt(variance)


@step
def project(columns: Floats, count: int, origin: Floats, direction: Floats, out: Floats) -> None:
    """Each record's position along a direction."""
    clear(out, count)
    for feature in range(len(columns)):
        column = columns[feature]
        center = origin[feature]
        scale = direction[feature]
        for at in range(count):
            out[at] += (column[at] - center) * scale
