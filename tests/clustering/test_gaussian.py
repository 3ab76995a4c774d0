"""The Gaussian arithmetic against dense matrices from numpy and scipy."""

import math

import numpy as np
import pytest
from scipy import stats

from worker.clustering.adaptive import gaussian, layout, numerics
from worker.clustering.adaptive.tuning import FEWEST, RANK, SAMPLE
from worker.clustering.adaptive.workspace import DIRECTION, DISTANCES, POSITIONS, new_workspace
from worker.clustering.parameters import AdaptiveParameters
from worker.jit import kernel

PARAMETERS = AdaptiveParameters(maximum_cluster=1)
WIDTHS = [1, 2, 3, 4, 5, 11, 40]
FIT, MEASURE, COMPARE, ABSORB = range(4)


def operate(operation, state, work, slot, count, share):
    """All in one kernel, which compiles once."""
    if operation == FIT:
        gaussian.fit(state, work, slot, work.gathered, count)
    elif operation == MEASURE:
        gaussian.squared_distances(state, slot, work.gathered, count, work.lines[DISTANCES])
        gaussian.log_likelihoods(state, slot, work.lines[DISTANCES], count, work.lines[POSITIONS])
    elif operation == ABSORB:
        gaussian.absorb(state, work, slot, slot + 1, share)
    else:
        gap, loss = gaussian.compare(state, work, slot, slot + 1, share)
        direction = work.vectors[DIRECTION]
        length = gaussian.squared_length(state, work, slot, direction)
        return gap, loss, gaussian.sd_along(state, slot, direction), length
    return numerics.log(share), numerics.exp(share), numerics.asinh(share), numerics.sinh(share)


operate.__module__ = gaussian.__name__  # so that its cached code follows that package's source
operate = kernel(operate)


class Pair:
    """Two components, fitted to groups that have the same two strong factors."""

    def __init__(self, features):
        self.state = layout.new_state(PARAMETERS, features)
        self.work = new_workspace(PARAMETERS, features)
        random = np.random.default_rng(features)
        units = 10 ** random.uniform(-3, 3, features)
        loadings = random.normal(0, 2, (2, features))
        self.groups = []
        for slot in range(2):
            shared = random.normal(size=(SAMPLE - 1, 2)) @ loadings
            self.groups.append((shared + random.normal(3 * slot, 1, shared.shape)) * units)
            self.run(FIT, slot, self.groups[slot])

    def run(self, operation, slot=0, points=(), share=0.5):
        if len(points):
            self.work.gathered[:, : len(points)] = points.T
        return operate(operation, self.state, self.work, slot, len(points), share)

    def mean(self, slot):
        return self.state.vectors[slot, layout.MEAN]

    def covariance(self, slot):
        component = self.state.components[slot]
        vectors = self.state.vectors[slot]
        factors = component["shrinkage"][:, None] * vectors[layout.FACTORS : layout.PROJECTIONS]
        factors = factors[: component["rank"]]
        return np.diag(vectors[layout.INVERSE_SD] ** -2) + factors.T @ factors


def half_log_determinant(matrix):
    return np.linalg.slogdet(matrix)[1] / 2


def correlation_error(found, wanted):
    deviations = np.sqrt(np.diag(wanted))
    return np.abs((found - wanted) / np.outer(deviations, deviations)).max()


@pytest.mark.parametrize("features", WIDTHS)
def test_a_fit_has_the_records_moments(features):
    pair = Pair(features)
    wanted = np.atleast_2d(np.cov(pair.groups[0].T, bias=True))
    np.testing.assert_allclose(pair.mean(0), pair.groups[0].mean(axis=0))
    np.testing.assert_allclose(np.diag(pair.covariance(0)), np.diag(wanted))
    assert correlation_error(pair.covariance(0), wanted) < (0.1 if features <= RANK else 0.3)


def test_independent_features_get_no_factors():
    pair = Pair(40)
    assert pair.state.components["rank"][0] >= 2
    pair.run(FIT, 0, np.random.default_rng(0).normal(size=(SAMPLE, 40)))
    assert pair.state.components["rank"][0] == 0


@pytest.mark.parametrize("features", WIDTHS)
@pytest.mark.parametrize("count", [1, 17, SAMPLE - 1])
def test_distances_are_mahalanobis_and_likelihoods_students(features, count):
    pair = Pair(features)
    points = pair.groups[1][:count]
    pair.run(MEASURE, 0, points)
    offsets = points - pair.mean(0)
    wanted = (offsets * np.linalg.solve(pair.covariance(0), offsets.T).T).sum(axis=1)
    np.testing.assert_allclose(pair.work.lines[DISTANCES, :count], wanted, rtol=1e-7)
    deviations = np.sqrt(np.diag(pair.covariance(0)))
    shape = pair.covariance(0) / np.outer(deviations, deviations)
    densities = stats.multivariate_t(shape=shape, df=FEWEST).logpdf(offsets / deviations)
    power = (features + FEWEST) / 2
    constant = math.lgamma(power) - math.lgamma(FEWEST / 2) + power * math.log(FEWEST)
    constant -= features / 2 * math.log(FEWEST * math.pi)
    found = pair.work.lines[POSITIONS, :count] + constant
    np.testing.assert_allclose(found, densities - np.log(deviations).sum(), atol=1e-6)


@pytest.mark.parametrize("features", WIDTHS)
def test_two_components_are_compared_by_their_pooled_covariance(features):
    pair = Pair(features)
    gap, loss, deviation, length = pair.run(COMPARE, share=0.3)
    one, other = map(pair.covariance, range(2))
    offset = pair.mean(1) - pair.mean(0)
    pooled = 0.7 * one + 0.3 * other
    direction = np.linalg.solve(pooled, offset)
    both = half_log_determinant(pooled + 0.7 * 0.3 * np.outer(offset, offset))
    apart = 0.7 * half_log_determinant(one) + 0.3 * half_log_determinant(other)
    np.testing.assert_allclose(pair.work.vectors[DIRECTION], direction, rtol=1e-6)
    assert gap == pytest.approx(offset @ direction)
    assert loss == pytest.approx(both - apart)
    assert deviation**2 == pytest.approx(direction @ one @ direction)
    assert length == pytest.approx(direction @ np.linalg.solve(one, direction))


@pytest.mark.parametrize("features", WIDTHS)
def test_absorbing_gives_the_moments_of_both_groups(features):
    pair = Pair(features)
    pair.run(ABSORB, share=0.5)
    both = np.vstack(pair.groups)
    wanted = np.atleast_2d(np.cov(both.T, bias=True))
    np.testing.assert_allclose(pair.mean(0), both.mean(axis=0))
    np.testing.assert_allclose(np.diag(pair.covariance(0)), np.diag(wanted))
    assert correlation_error(pair.covariance(0), wanted) < (0.1 if features <= RANK else 0.3)


@pytest.mark.parametrize("value", [1e-300, 1e-5, 0.7, 1.0, 1.42, 30.0, 690.0])
def test_elementary_functions_agree_with_the_c_library(value):
    wanted = math.log(value), math.exp(value), math.asinh(value), math.sinh(value)
    assert Pair(1).run(FIT, 0, np.ones((5, 1)), value) == pytest.approx(wanted, 1e-9, 1e-10)
