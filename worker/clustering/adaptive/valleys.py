"""Finds where a set of points parts, at a valley along a line.

A cut's evidence is in nats: minus the logarithm of the chance of a gap so empty, if the density
there were as high as beside it.
"""

import math

import numpy as np

from worker.clustering.adaptive.layout import BINS, Work
from worker.clustering.adaptive.state import Floats
from worker.jit import hot_step, step
from worker.jit.quads import as_quads, copy_row, fill, total

REACH = 4.0  # histograms span this many standard deviations to each side
_STARTED = 1e-6  # an axis along which the points vary less is no start
_SHALLOWEST = 0.85  # a valley's density against its lower peak's


@step
def evidence(peak: float, gap: float, gap_to_peak: float) -> float:
    """For the counts in a peak, and in a gap that is `gap_to_peak` times as large."""
    expected = (peak + gap) / (1.0 + gap_to_peak)
    nats = peak * math.log(peak / expected)
    return nats + (gap * math.log(gap / (expected * gap_to_peak)) if gap > 1e-9 else 0.0)


@hot_step
def tally(bins: Floats, position: float) -> None:
    """Not beyond the reach: an edge bin that gathered the tail would look like a peak."""
    if abs(position) < REACH - 1e-9:
        bins[np.uint64(int((position + REACH) * (BINS / (2 * REACH))))] += 1.0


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
    totals[0] = so_far = 0.0
    for index in range(BINS):
        totals[index + 1] = so_far = so_far + bins[index]
    best, position = 0.5 * least, math.nan
    first, last = 0, BINS - 1  # a valley lies between bins that hold something
    while bins[first] == 0.0:
        first += 1
    while bins[last] == 0.0:
        last -= 1
    for peak_width in (1, 2, 4, 7):
        # The highest peak that ends by an edge, or starts from it.
        left[0] = right[BINS] = before = after = 0.0
        for edge in range(1, BINS + 1):
            start = BINS - edge
            before = max(before, totals[edge] - totals[max(edge - peak_width, 0)])
            after = max(after, totals[min(start + peak_width, BINS)] - totals[start])
            left[edge], right[start] = before, after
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
    points, quads = as_quads(work.points), as_quads(direction)
    for index in range(count):
        sums = points[index, 0] * quads[0]
        for at in range(1, len(quads)):
            sums += points[index, at] * quads[at]
        work.line[index] = total(sums)


@step
def valley_on_line(work: Work, count: int, least: float) -> tuple[float, float]:
    first, bins = work.line[0], work.counts[0]
    sums = squares = 0.0
    for index in range(count):
        sums += work.line[index] - first
        squares += (work.line[index] - first) ** 2
    mean, deviation = first + sums / count, math.sqrt(squares / count - (sums / count) ** 2)
    for index in range(BINS):
        bins[index] = 0.0
    for index in range(count):
        tally(bins, (work.line[index] - mean) * (1.0 / deviation))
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
    points, quads, squares = as_quads(work.points), as_quads(axis), fill(0.0)
    variance = 0.0
    for index in range(count):
        variance += work.line[index] ** 2
        if variance >= _STARTED:
            break
    for at in range(len(quads)):
        # Two sums, so that neither waits for the other.
        even, odd = memory * count * quads[at], fill(0.0)
        for index in range(1, count, 2):
            even += work.line[index - 1] * points[index - 1, at]
            odd += work.line[index] * points[index, at]
        quads[at] = even + odd if variance >= _STARTED else points[0, at] - points[count - 1, at]
        squares += quads[at] * quads[at]
    length = math.sqrt(total(squares))
    for at in range(len(quads)):
        quads[at] *= 1.0 / length if length > 0.0 else 0.0


@step
def _most_bimodal_feature(work: Work, count: int) -> int:
    """Kurtosis less squared skewness is least, at 1, for two sharp peaks of any weights."""
    points, flatness = as_quads(work.points), work.vectors[3]
    for at in range(points.shape[1]):
        second = third = fourth = fill(0.0)
        for index in range(count):
            square = points[index, at] * points[index, at]
            second += square
            third += square * points[index, at]
            fourth += square * square
        as_quads(flatness)[at] = (fourth - third * third / second) / (second * second)
    best, least = 0, math.inf
    for feature in range(work.features):
        if flatness[feature] < least:
            best, least = feature, flatness[feature]
    return best


@step
def best_line_cut(work: Work, count: int, tries: int, least: float, wide: Floats) -> float:
    """Mark the sides of the clearest valley among standardized points. Returns its evidence.

    The second try is along the widest direction, for which `wide` is a guess.
    """
    direction, best = work.vectors[2], 0.0
    for attempt in range(tries if work.features > 1 else 1):
        feature = _most_bimodal_feature(work, count) if attempt == 0 else -1
        for each in range(len(direction)):
            # Later tries join two of the points, which are often in different clusters.
            chord = work.points[0, each] - work.points[attempt % count, each]
            direction[each] = (each == feature) if attempt == 0 else chord
        if attempt == 1:
            copy_row(wide, direction)
            for _ in range(2):
                turn_to_widest(work, count, direction, 0.0)
        project(work, count, direction)
        nats, cut = valley_on_line(work, count, max(least, best))
        if nats > best:
            best = nats
            mark_sides(work, count, cut)
    return best
