"""The charts of a replay."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from worker.experiments.replay.film import Film
from worker.experiments.replay.sweep import Run
from worker.experiments.replay.tally import Tally
from worker.reports.page import INK, MUTED, PALETTE, WIDTH, chart, short
from worker.reports.replay_tables import TITLES

MOST_LANES = 40
MOST_LINES = 8

_MARKS = {"appearance": "o", "split": "D", "merge": "s", "disappearance": "X"}


def color_of(cluster_id: int) -> str:
    return PALETTE[cluster_id % len(PALETTE)]


def _offset_axis(axes: Any, film: Film) -> None:
    margin = max(film.span[1] - film.span[0], 1) / 100
    axes.set(xlabel="offset", xlim=(film.span[0] - margin, film.span[1] + margin))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


@chart
def timeline(film: Film) -> Figure:
    first, last = film.span
    spans = [
        (life, max(life.start, first), last if life.end is None else life.end)
        for life in film.lives
    ]
    spans.sort(key=lambda span: span[1] - span[2])
    lengths: Counter[int] = Counter()
    for life, start, end in spans:
        lengths[life.id] += end - start
    lanes = {id: lane for lane, id in enumerate(sorted(dict(lengths.most_common(MOST_LANES))))}
    figure = Figure((WIDTH, 1.3 + 0.24 * max(len(lanes), 2)))
    axes = figure.add_subplot(ylim=(len(lanes) - 0.3, -0.7))
    for life, start, end in [span for span in spans if span[0].id in lanes][: 4 * MOST_LANES]:
        lane, color = lanes[life.id], color_of(life.id)
        axes.plot([start, end], [lane, lane], color=color, lw=5, alpha=0.55, solid_capstyle="butt")
        ended = (
            None if life.end is None else "disappearance" if life.merged_into is None else "merge"
        )
        for offset, kind, other in (
            (start, life.began, life.parent),
            (end, ended, life.merged_into),
        ):
            if other in lanes:
                axes.plot([offset] * 2, [lanes[other], lane], ".-", color=color, lw=1.2, zorder=3)
            if kind:
                axes.plot(offset, lane, _MARKS[kind], color=color, ms=8, mec="white", zorder=4)
    axes.set_yticks(range(len(lanes)), [f"cluster {id}" for id in lanes])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    _offset_axis(axes, film)
    marks = [
        Line2D([], [], ls="", marker=mark, color=MUTED, label=kind) for kind, mark in _MARKS.items()
    ]
    figure.legend(handles=marks, loc="outside upper right", ncols=len(marks))
    return figure


@chart
def over_time(film: Film, tally: Tally) -> Figure:
    figure = Figure((WIDTH, 4))
    outliers, scores = figure.subplots(2, sharex=True)
    edges = [film.span[0], *(frame.offset for frame in film.frames)]
    outliers.stairs(
        [frame.outlier_share for frame in film.frames], edges, color=MUTED, fill=True, alpha=0.5
    )
    outliers.set(ylabel="outliers", ylim=(0, None))
    outliers.yaxis.set_major_formatter(PercentFormatter(1))
    for (name, title), color in zip(TITLES.items(), PALETTE, strict=False):
        values = [window.scores.get(name, np.nan) for window in tally.windows]
        if not np.isnan(values).all():
            offsets = [window.offset for window in tally.windows]
            style = ".-" if len(offsets) < 100 else "-"
            scores.plot(offsets, values, style, color=color, lw=1.3, label=title)
    scores.set(ylabel="score", ylim=(min(0, scores.get_ylim()[0]), 1.05))
    _offset_axis(scores, film)
    outliers.grid()
    scores.grid()
    figure.legend(loc="outside upper right", ncols=len(TITLES))
    return figure


@chart
def side_by_side(runs: Sequence[Run], measure: str) -> Figure:
    """The best runs, each as the mean over partitions along the stream."""
    figure = Figure((WIDTH, 4.6))
    scores, counts = figure.subplots(2, sharex=True)
    for rank, (run, color) in enumerate(zip(runs[:MOST_LINES], (INK, *PALETTE), strict=False), 1):
        windows = [window for window in run.tally.windows if measure in window.scores]
        style: Any = {"color": color, "lw": 2.2 if rank == 1 else 1.2, "zorder": 20 - rank}
        places, bins = np.unique(
            [np.ceil(50 * w.progress) / 50 for w in windows], return_inverse=True
        )
        for axes, values in (
            (scores, [window.scores[measure] for window in windows]),
            (counts, [window.clusters for window in windows]),
        ):
            (line,) = axes.plot(places, np.bincount(bins, values) / np.bincount(bins), **style)
            axes.grid(visible=True)
        line.set_label(f"{rank}. {short(run.title, 44)}")
    scores.set(ylabel=TITLES[measure])
    counts.set(
        ylabel="clusters in use", xlabel="share of the stream", xlim=(0, 1.01), ylim=(0, None)
    )
    counts.xaxis.set_major_formatter(PercentFormatter(1))
    counts.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside right upper")
    return figure
