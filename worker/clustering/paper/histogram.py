"""One feature's histogram (the paper's section 2.2). Weight lies evenly inside each bin."""

from worker.clustering.arrays import Floats
from worker.jit import hot_step, step

Valley = tuple[int, float, float]  # its bin, depth and chi squared

BINS = 10  # the paper's alpha
_ROUNDING = 1e-9


@hot_step
def bin_of(value: float, low: float, high: float) -> int:
    if high <= low:
        return 0
    return min(int((value - low) / (high - low) * BINS), BINS - 1)


@step
def take(bins: Floats, spare: Floats) -> None:
    """Move the weights to `spare`, leaving `bins` empty."""
    for index in range(BINS):
        spare[index] = bins[index]
        bins[index] = 0.0


@step
def pour(source: Floats, target: Floats, offset: float, stretch: float) -> None:
    """Add `source` to `target`, where source bin i starts at target bin `offset + i * stretch`."""
    for index in range(BINS):
        start = offset + index * stretch
        end = start + stretch
        if end <= start:
            target[min(int(start), BINS - 1)] += source[index]
            continue
        for into in range(max(int(start), 0), min(int(end) + 1, BINS)):
            overlap = min(end, into + 1.0) - max(start, float(into))
            target[into] += source[index] * max(overlap, 0.0) / (end - start)


@step
def pour_between(
    source: Floats, old: tuple[float, float], target: Floats, new: tuple[float, float]
) -> None:
    """Add `source`, over the range `old`, to `target`, whose range `new` contains it."""
    span = new[1] - new[0]
    if span <= 0.0:
        pour(source, target, 0.0, 0.0)
    else:
        pour(source, target, (old[0] - new[0]) / span * BINS, (old[1] - old[0]) / span)


@hot_step
def deepest_valley(bins: Floats, least_chi_squared: float) -> Valley:
    """The significant valley that is lowest against its peaks.

    Depth runs from 0, where there is no valley, to 1 for an empty bin. The test is O-Cluster's.
    """
    top = 0
    for index in range(1, BINS):
        if bins[index] > bins[top]:
            top = index
    best = (0, 0.0, 0.0)
    # The tallest bin is one of the two peaks, so the lower peak is the tallest on the far side.
    for start, direction in ((0, 1), (BINS - 1, -1)):
        peak = 0.0
        for index in range(start, top, direction):
            peak = max(peak, bins[index])
            drop, total = peak - bins[index], peak + bins[index]
            if drop > 0.0 and drop * drop >= least_chi_squared * total:
                found = (index, drop / peak, drop * drop / total)
                if is_deeper(found, best):
                    best = found
    return best


@hot_step
def is_deeper(valley: Valley, other: Valley) -> bool:
    """Widening a range leaves bins equal but for rounding, which must not decide."""
    if abs(valley[1] - other[1]) > _ROUNDING:
        return valley[1] > other[1]
    return valley[2] > other[2] * (1.0 + _ROUNDING)


@step
def total(bins: Floats) -> float:
    weight = 0.0
    for index in range(BINS):
        weight += bins[index]
    return weight


@step
def moments(bins: Floats, low: float, high: float) -> tuple[float, float]:
    """The mean and the variance."""
    weight, mean, variance = total(bins), 0.0, 1.0 / 12.0
    for index in range(BINS):
        mean += bins[index] / weight * (index + 0.5)
    for index in range(BINS):
        variance += bins[index] / weight * (index + 0.5 - mean) ** 2
    width = (high - low) / BINS
    return low + mean * width, variance * width * width
