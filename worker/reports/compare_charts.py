"""The charts of a comparison."""

from matplotlib.figure import Figure

from worker.commission.methods import METHODS
from worker.commission.statistics import ALPHA, Friedman
from worker.commission.validation import KNN, random_baseline
from worker.commission.verdict import Mean
from worker.reports.page import INK, MUTED, PALETTE, WIDTH, chart

_COLORS = dict(zip(METHODS, PALETTE, strict=False)) | {KNN: INK}


@chart
def trade_off(means: dict[str, Mean]) -> Figure:
    figure = Figure((WIDTH, 3.8))
    axes = figure.add_subplot(xlabel="rows kept (%)", ylabel="mean error (%)", xscale="log")
    for (method, color), marker in zip(_COLORS.items(), "osD^vPX*", strict=True):
        if (mean := means.get(method)) is None:
            continue
        axes.plot(mean.kept_pct, mean.error_pct, marker, color=color, ms=9, label=method, zorder=3)
        if drawn := means.get(random_baseline(method)):
            line = [mean.kept_pct, drawn.kept_pct], [mean.error_pct, drawn.error_pct]
            axes.plot(*line, color=color, lw=0.8, ls=":")
            axes.plot(drawn.kept_pct, drawn.error_pct, marker, color=color, ms=7, mfc="white")
    least = min(mean.kept_pct for mean in means.values())
    ticks = [0.001, 0.01, 0.1, 0.3, 1, 2, 5, 10, 20, 50, 100]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xlim(least / 1.3, 115)
    axes.minorticks_off()
    axes.grid()
    figure.legend(loc="outside right upper")
    return figure


@chart
def critical_difference(test: Friedman) -> Figure:
    """Demšar's diagram: the better half is labelled on the left, and the worse on the right."""
    ranked = sorted(test.mean_ranks.items(), key=lambda pair: pair[1])
    count, bars = len(ranked), _indistinguishable(test)
    depth = 0.4 * len(bars) + (count + 1) // 2
    figure = Figure((WIDTH, 1.0 + 0.3 * depth))
    margin = 0.28 * (count - 1)
    axes = figure.add_subplot(xlim=(1 - margin, count + margin), ylim=(depth + 0.5, -2))
    axes.set_axis_off()
    axes.plot(range(1, count + 1), [0] * count, "|-", color=MUTED, lw=1)
    for tick in range(1, count + 1):
        axes.text(tick, -0.3, str(tick), ha="center", color=MUTED)
    axes.plot([1, 1 + test.critical_difference], [-1.2, -1.2], "|-", color=INK, lw=1)
    axes.text(1, -1.5, f"critical difference {test.critical_difference:.2f}")
    for place, (method, rank) in enumerate(ranked):
        is_left = place < count / 2
        level = 0.4 * len(bars) + 1 + (place if is_left else count - 1 - place)
        end = 1 - margin / 10 if is_left else count + margin / 10
        axes.plot([rank, rank, end], [0, level, level], color=_COLORS[method], lw=1.4)
        label = f"\N{NO-BREAK SPACE}{method} {rank:.2f}\N{NO-BREAK SPACE}"
        axes.text(end, level, label, ha="right" if is_left else "left", va="center")
    for place, bar in enumerate(bars, 1):
        axes.plot(bar, [0.4 * place] * 2, color=INK, lw=3.5, solid_capstyle="round")
    return figure


def _indistinguishable(test: Friedman) -> list[tuple[float, float]]:
    """The longest spans of mean ranks within which no two differ."""
    ranks = sorted(test.mean_ranks.values())
    reach = test.critical_difference if test.p_value < ALPHA else len(ranks)
    bars: dict[float, float] = {}  # by the worse end
    for place, low in enumerate(ranks):
        if close := [rank for rank in ranks[place + 1 :] if rank - low <= reach]:
            bars.setdefault(close[-1], low)
    return [(low, high) for high, low in bars.items()]
