"""Finds where a set of points parts, at a valley along a line.

A cut's evidence is in nats: minus the logarithm of the chance of a gap so empty, if the density
there were as high as beside it.
"""

import math

from worker.clustering.adaptive.layout import BINS, Work
from worker.clustering.state import Floats
from worker.jit import hot_step, step

REACH = 4.0  # histograms span this many standard deviations to each side
_SHALLOWEST = 0.85  # a valley's density against its lower peak's


@step
def evidence(peak: float, gap: float, gap_to_peak: float) -> float:
    """For the counts in a peak, and in a gap that is `gap_to_peak` times as large."""
    expected = (peak + gap) / (1.0 + gap_to_peak)
    nats = peak * math.log(peak / expected)
    return nats + (gap * math.log(gap / (expected * gap_to_peak)) if gap > 1e-9 else 0.0)


@hot_step
def bin_of(position: float) -> int:
    """-1 beyond the reach: an edge bin that gathered the tail would look like a peak."""
    return int((position + REACH) * (BINS / (2 * REACH))) if abs(position) < REACH - 1e-9 else -1


@step
def _may_have_valley(bins: Floats, work: Work, least: float) -> bool:
    """A quick look: how much water the smoothed histogram would hold, against its noise."""
    smooth, left = work.counts[1], work.counts[2]
    highest = 0.0
    for index in range(BINS - 2):
        smooth[index] = bins[index] + bins[index + 1] + bins[index + 2]
        left[index] = highest = max(highest, smooth[index])
    highest = water = level = 0.0
    for index in range(BINS - 3, -1, -1):
        highest = max(highest, smooth[index])
        surface = min(left[index], highest)
        if surface > smooth[index]:
            water, level = water + surface - smooth[index], level + surface
            if max(water**2 / (3 * level), (surface - smooth[index]) ** 2 / surface) > 0.8 * least:
                return True
        else:
            water = level = 0.0
    return False


@step
def best_valley(bins: Floats, work: Work, least: float) -> tuple[float, float]:
    """The evidence and position of a histogram's clearest valley, if that may reach `least`."""
    if not _may_have_valley(bins, work, least):
        return 0.0, 0.0
    totals, left, right = work.counts[1], work.counts[2], work.counts[3]
    totals[0] = 0.0
    for index in range(BINS):
        totals[index + 1] = totals[index] + bins[index]
    best, position = 0.5 * least, math.nan
    first, last = 0, BINS - 1  # a valley lies between bins that hold something
    while bins[first] == 0.0:
        first += 1
    while bins[last] == 0.0:
        last -= 1
    for peak_width in (1, 2, 4, 7):
        left[0] = right[BINS] = 0.0  # the highest peak that ends by an edge, or starts from it
        for edge in range(1, BINS + 1):
            left[edge] = max(left[edge - 1], totals[edge] - totals[max(edge - peak_width, 0)])
            start = BINS - edge
            right[start] = max(
                right[start + 1], totals[min(start + peak_width, BINS)] - totals[start]
            )
        for width in (1, 2, 3, 5, 7, 9):
            ratio = width / peak_width
            for start in range(first + 1, last - width + 1):
                peak, gap = (
                    min(left[start], right[start + width]),
                    totals[start + width] - totals[start],
                )
                deficit = peak * ratio - gap
                # The second test is a cheap bound on the evidence.
                if gap < _SHALLOWEST * peak * ratio and deficit**2 > best * peak * ratio:
                    nats = evidence(peak, gap, ratio)
                    if nats > best:
                        best, position = nats, (start + width / 2) * (2 * REACH / BINS) - REACH
    return (0.0, 0.0) if math.isnan(position) else (best, position)


@step
def project(work: Work, count: int, direction: Floats) -> None:
    for index in range(count):
        position = 0.0
        for feature in range(len(direction)):
            position += work.points[index, feature] * direction[feature]
        work.line[index] = position


@step
def valley_on_line(work: Work, count: int, least: float) -> tuple[float, float]:
    mean = variance = 0.0
    for position in work.line[:count]:
        mean += position
    mean /= count
    for position in work.line[:count]:
        variance += (position - mean) ** 2
    bins, deviation = work.counts[0], math.sqrt(variance / count)
    for index in range(BINS):
        bins[index] = 0.0
    for position in work.line[:count]:
        index = bin_of((position - mean) / deviation)
        if index >= 0:
            bins[index] += 1.0
    nats, position = best_valley(bins, work, least)
    return nats, mean + position * deviation


@step
def mark_sides(work: Work, count: int, cut: float) -> None:
    for index in range(count):
        work.sides[index] = work.line[index] - cut


@step
def turn_to_widest(work: Work, count: int, axis: Floats, memory: float) -> None:
    """One step of power iteration."""
    project(work, count, axis)
    pull, variance, length = work.vectors[3], 0.0, 0.0
    for feature in range(len(axis)):
        pull[feature] = memory * count * axis[feature]
    for index in range(count):
        variance += work.line[index] ** 2
        for feature in range(len(axis)):
            pull[feature] += work.line[index] * work.points[index, feature]
    if variance < 1e-6:  # no start yet
        for feature in range(len(axis)):
            pull[feature] = work.points[0, feature] - work.points[count - 1, feature]
    for value in pull:
        length += value * value
    for feature in range(len(axis)):
        axis[feature] = pull[feature] / math.sqrt(length) if length > 0.0 else 0.0


@step
def _most_bimodal_feature(work: Work, count: int) -> int:
    """Kurtosis less squared skewness is least, at 1, for two sharp peaks of any weights."""
    second, third, fourth = work.vectors[0], work.vectors[1], work.vectors[3]
    for feature in range(len(second)):
        second[feature] = third[feature] = fourth[feature] = 0.0
    for point in work.points[:count]:
        for feature in range(len(second)):
            square = point[feature] ** 2
            second[feature] += square
            third[feature] += square * point[feature]
            fourth[feature] += square * square
    best, least = 0, math.inf
    for feature in range(len(second)):
        index = (fourth[feature] - third[feature] ** 2 / second[feature]) / second[feature] ** 2
        if index < least:
            best, least = feature, index
    return best


@step
def best_line_cut(work: Work, count: int, tries: int, least: float) -> float:
    """Mark the sides of the clearest valley among standardized points. Returns its evidence."""
    direction, best = work.vectors[2], 0.0
    for attempt in range(tries if len(direction) > 1 else 1):
        feature = _most_bimodal_feature(work, count) if attempt == 0 else -1
        for each in range(len(direction)):
            # Later tries join two of the points, which are often in different clusters.
            chord = work.points[0, each] - work.points[attempt % count, each]
            direction[each] = (each == feature) if attempt == 0 else chord
        for _ in range(min(len(direction), 5) if attempt == 1 else 0):
            turn_to_widest(work, count, direction, 0.0)
        project(work, count, direction)
        nats, cut = valley_on_line(work, count, max(least, best))
        if nats > best:
            best = nats
            mark_sides(work, count, cut)
    return best
