"""Where a set of points parts: at a valley along a line, or at a moat around a ball.

A cut's evidence is in nats: minus the logarithm of the chance of a gap so empty, if the density
there were as high as beside it.
"""

import math

from worker.clustering.adaptive.layout import BINS, Work
from worker.clustering.state import Floats
from worker.jit import hot_step, step

REACH = 4.0  # histograms span this many standard deviations to each side
_SHALLOWEST = 0.85  # a valley's density against its lower peak's
_RINGS = 160  # around a ball, four to each doubling of the radius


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
            if max(water**2 / (3 * level), (surface - smooth[index]) ** 2 / surface) > 0.6 * least:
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
    best, position = 0.0, 0.0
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
            for start in range(1, BINS - width):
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
    return best, position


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


@step
def _count_rings(work: Work, count: int, center: Floats) -> None:
    """Puts each point's ring on the line. The first row of counts gets how many lie within each."""
    within = work.counts[0]
    for ring in range(_RINGS + 16):
        within[ring] = 0.0
    for index in range(count):
        fraction, exponent = math.frexp(_square_between(work.points[index], center) + 1e-12)
        ring = min(2 * exponent + (fraction > 0.7071) + 80, _RINGS - 1)
        work.line[index] = ring
        within[ring] += 1.0
    for ring in range(1, _RINGS + 16):
        within[ring] += within[ring - 1]


@step
def _climb(work: Work, count: int, center: Floats, neighbours: int) -> None:
    """Move the center to the mean of its nearest points."""
    _count_rings(work, count, center)
    within, ring = work.counts[0], 0
    while within[ring] < min(neighbours, count):
        ring += 1
    for feature in range(len(center)):
        center[feature] = 0.0
    for index in range(count):
        if work.line[index] <= ring:
            for feature in range(len(center)):
                center[feature] += work.points[index, feature] / within[ring]


@step
def first_moat(
    work: Work, count: int, seed: int, neighbours: int, enough: float, beyond: int
) -> tuple[float, float]:
    """The innermost clear moat near a seed, or else the best: its evidence and its ring."""
    center = work.vectors[2]
    for feature in range(len(center)):
        center[feature] = work.points[seed, feature]
    for _ in range(2):
        _climb(work, count, center, neighbours)
    _count_rings(work, count, center)
    within = work.counts[0]
    # Points may lie on a line or a sheet, so a ball's volume is not trusted to grow any faster.
    growth = 0.25 * (1.0 if len(center) == 1 else 1.5)
    best, cut = 0.0, 0.0
    for ring in range(_RINGS):
        core, nats = within[ring], 0.0
        if core < 3 or (core == within[ring - 1] and ring > 0):
            continue
        for width in (2, 4, 6, 10):
            moat, ratio = within[ring + width] - core, 2.0 ** (growth * width) - 1.0
            if moat <= core * min(0.25, ratio / 8) and count - core - moat >= beyond * (
                1 + moat / 4
            ):
                nats = max(nats, evidence(core, moat, ratio))
        if best >= enough and nats < 0.8 * best:
            break
        if nats > best:
            best, cut = nats, ring + 0.5
        if best >= enough and within[ring + 2] - core <= core / 64:
            break
    return best, cut


@step
def is_lumpy(work: Work, count: int) -> bool:
    """In one cluster, midway between two points is no emptier than at a point. Among many it is."""
    middle, trials, emptier = work.vectors[2], 48, 0
    for trial in range(trials):
        one, other = trial % count, (trial + 1 + (trial * 7) % (count - 1)) % count
        for feature in range(len(middle)):
            middle[feature] = (work.points[one, feature] + work.points[other, feature]) / 2
        at_middle = at_point = math.inf
        for index in range(count):
            if index != one and index != other:
                at_middle = min(at_middle, _square_between(middle, work.points[index]))
                at_point = min(at_point, _square_between(work.points[one], work.points[index]))
        emptier += at_middle > at_point
    return emptier > 0.6 * trials


@hot_step
def _square_between(one: Floats, other: Floats) -> float:
    square = 0.0
    for feature in range(len(one)):
        square += (one[feature] - other[feature]) ** 2
    return square
