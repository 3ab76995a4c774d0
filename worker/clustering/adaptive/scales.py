"""Each feature's spread and grain over the whole stream, which stand in for the user's units."""

import math

from worker.clustering.adaptive.layout import (
    GLIMPSES,
    GRAIN,
    LEAST_VARIANCE,
    POOL,
    PREVIOUS,
    SPREAD,
    Work,
)
from worker.clustering.adaptive.state import Floats, Model
from worker.jit import hot_step, step
from worker.jit.quads import WIDTH, Quads, as_quads, copy_row, fill, total

_GLIMPSE_EVERY = 8
_FROM_POOL = 64


@hot_step
def is_repeat(model: Model, point: Floats) -> bool:
    """A reading that is sent again is no new evidence. A long run of them is, slowly."""
    header, quads, previous = model.header[0], as_quads(point), as_quads(model.scales[PREVIOUS])
    changes = fill(0.0)
    for at in range(len(quads)):
        changes += abs(quads[at] - previous[at])
        previous[at] = quads[at]
    same = header.seen > 0 and total(changes) == 0.0
    header.repeats = header.repeats + 1 if same else 0
    return bool(header.repeats > 0 and (header.repeats < 128 or header.repeats % 8 != 0))


@hot_step
def glimpse(model: Model, point: Floats) -> None:
    header = model.header[0]
    # An irregular beat, which no cycle in the stream can keep in step with.
    if header.glimpsed < GLIMPSES or (header.seen * 40503 >> 13) % _GLIMPSE_EVERY == 0:
        copy_row(point, model.glimpses[header.glimpsed % GLIMPSES])
        header.glimpsed += 1


@step
def measure(model: Model, work: Work) -> None:
    """The latest outliers count too: a feature that was constant shows its first changes there."""
    header = model.header[0]
    header.measured_at = header.seen
    glimpsed = min(header.glimpsed, GLIMPSES)
    pooled = min(header.pooled, _FROM_POOL) if header.seen > 8 * GLIMPSES else 0
    values, four = work.line[: glimpsed + pooled], work.sorting[: glimpsed + pooled]
    for feature in range(work.features, model.scales.shape[1]):
        model.scales[LEAST_VARIANCE, feature] = math.inf  # so the padding's precision is 0
    for feature in range(work.features):
        if feature % WIDTH == 0:
            _gather_sorted(model, feature // WIDTH, glimpsed, as_quads(four)[:, 0])
        for index in range(len(values)):
            values[index] = four[index, feature % WIDTH]
        grain, commonest = _grain(values)
        spread = _spread(values)
        if spread > 0.0:  # a feature that is constant for now says nothing new
            # Where one value prevails, the rare others are its tail, not outliers each.
            model.scales[GRAIN, feature] = max(grain, 2.0 * spread * (2.0 * commonest - 1.0))
            model.scales[SPREAD, feature] = spread
        floor = 0.5 * model.scales[GRAIN, feature] + 1e-9 * model.scales[SPREAD, feature]
        model.scales[LEAST_VARIANCE, feature] = floor**2 + 1e-300


@step
def _gather_sorted(model: Model, at: int, glimpsed: int, quads: Quads) -> None:
    for index in range(glimpsed):
        quads[index] = as_quads(model.glimpses)[index, at]
    for back in range(len(quads) - glimpsed):
        place = (model.header[0].pooled - 1 - back) % POOL
        quads[glimpsed + back] = as_quads(model.pool)[place, at]
    _sort(quads)


@step
def _sort(quads: Quads) -> None:
    """Four features at once, by Batcher's merge exchange, whose steps ignore the values."""
    top = 1
    while 2 * top < len(quads):
        top *= 2
    bit = top
    while bit:
        span, start, gap = top, 0, bit
        while gap:
            for run in range(start, len(quads) - gap, 2 * bit):
                for low in range(run, min(run + bit, len(quads) - gap)):
                    one, other = quads[low], quads[low + gap]
                    quads[low], quads[low + gap] = min(one, other), max(one, other)
            span, start, gap = span // 2, bit, span - bit
        bit //= 2


@step
def _grain(ordered: Floats) -> tuple[float, float]:
    """The least step between values, where many repeat; and the commonest value's share."""
    least, ties, run, longest = math.inf, 0, 1, 1
    for index in range(1, len(ordered)):
        gap = ordered[index] - ordered[index - 1]
        ties += gap == 0.0
        run = run + 1 if gap == 0.0 else 1
        longest = max(longest, run)
        if gap > 0.0:
            least = min(least, gap)
    discrete = ties > len(ordered) / 4 and least < math.inf
    return (least if discrete else 0.0), longest / len(ordered)


@step
def _spread(ordered: Floats) -> float:
    """The median distance from the median, among the values that differ from it."""
    low = high = len(ordered) // 2
    median, spread = ordered[low], 0.0
    while low >= 0 and ordered[low] == median:
        low -= 1
    while high < len(ordered) and ordered[high] == median:
        high += 1
    for _ in range((low + 1 + len(ordered) - high + 1) // 2):
        below = median - ordered[low] if low >= 0 else math.inf
        above = ordered[high] - median if high < len(ordered) else math.inf
        spread = min(below, above)
        low, high = low - (below < above), high + (below >= above)
    return spread
