"""Arithmetic that gives the same bits on every machine, which the C library's does not."""

import math
from typing import Any

import numpy as np

from worker.clustering.arrays import Floats
from worker.jit import hot_step, step
from worker.jit.quads import WIDTH, as_quads, fill, total

_LOG_2 = 0.6931471805599453
_ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of the square root of a half
_FRACTION_BITS = 52
_EXPONENT_BIAS = 1023


@hot_step
def log(value: float) -> float:
    """Of a positive, normal number, to ten digits. Loops over it use the vector units."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> _FRACTION_BITS
    rest = np.int64(bits - (exponent << _FRACTION_BITS)).view(np.float64)
    ratio = (rest - 1.0) / (rest + 1.0)
    square = ratio * ratio
    series = 1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9 + square * (1 / 11))))
    return float(np.int32(exponent) * _LOG_2 + 2.0 * ratio * (1.0 + square * series))


@step
def exp(value: float) -> float:
    value = clip(value, -700.0, 700.0)
    exponent = math.floor(value / _LOG_2 + 0.5)
    rest = value - exponent * _LOG_2
    result = 1.0
    for order in range(10, 0, -1):
        result = 1.0 + result * rest / order
    return float(result * np.int64((exponent + _EXPONENT_BIAS) << _FRACTION_BITS).view(np.float64))


@hot_step
def asinh(value: float) -> float:
    size = min(abs(value), 1e150)
    return math.copysign(log(size + math.sqrt(size * size + 1.0)), value)


@step
def sinh(value: float) -> float:
    growth = exp(value)
    return (growth - 1.0 / growth) / 2


@hot_step
def entropy(share: float) -> float:
    """Of a choice between two, in nats."""
    return -share * log(share) - (1.0 - share) * log(1.0 - share)


@hot_step
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


# The following work on the first `count` numbers of their arrays.


@hot_step
def dot(one: Floats, other: Floats, count: int) -> float:
    ones = as_quads(one)
    others = as_quads(other)
    sums = fill(0.0)
    for at in range(count // WIDTH):
        sums += ones[at] * others[at]
    result = total(sums)
    for at in range(count - count % WIDTH, count):
        result += one[at] * other[at]
    return result


@hot_step
def mean(values: Floats, count: int) -> float:
    """Measured from the first value, so that equal values give just that value."""
    quads = as_quads(values)
    sums = fill(0.0)
    for at in range(count // WIDTH):
        sums += quads[at] - values[0]
    result = total(sums)
    for at in range(count - count % WIDTH, count):
        result += values[at] - values[0]
    return float(values[0] + result / count)


@hot_step
def add_scaled(target: Floats, source: Floats, factor: float, count: int) -> None:
    for at in range(count):
        target[at] += factor * source[at]


@hot_step
def assign(target: Any, source: Any, count: int) -> None:
    for at in range(count):
        target[at] = source[at]


@hot_step
def clear(target: Any, count: int) -> None:
    for at in range(count):
        target[at] = 0
