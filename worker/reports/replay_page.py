"""The report of a replay."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from worker.experiments.replay.film import Film, Highlights
from worker.experiments.replay.source import Source
from worker.experiments.replay.sweep import Run, measure_of
from worker.experiments.replay.tally import Tally
from worker.files.table import describe_columns
from worker.reports import replay_charts, words
from worker.reports.explorer import explorer_data
from worker.reports.page import PALETTE, number, write_page
from worker.reports.replay_charts import MOST_LANES
from worker.reports.replay_tables import TITLES, overview, ranking


def write(
    path: Path,
    source: Source,
    runs: Sequence[Run],
    panels: Sequence[tuple[Film, Highlights, Tally]],
    remarks: Sequence[str],
) -> None:
    best, measure = runs[0], measure_of(runs)
    figures = {
        "records": f"{best.tally.records:,}",
        "clusters at the end": f"{best.tally.clusters_at_end:,}",
        "events": f"{best.tally.events.total():,}",
        "outliers": f"{100 * best.tally.outliers / best.tally.records:.1f}%",
        "rejected": f"{source.rejects.counts.total():,}",
        TITLES[measure]: number(best.tally.scores.get(measure), 2)
        if best.tally.most_clusters > 1
        else "none",
    }
    write_page(
        path,
        "replay.html",
        source=source,
        settings=", ".join(f"{name} = {value}" for name, value in vars(best.parameters).items()),
        remarks=remarks,
        figures=figures,
        sweep=overview(runs) if runs[1:] else None,
        ranking=ranking(runs),
        sweep_chart=replay_charts.side_by_side(runs, measure) if runs[1:] else None,
        has_labels=measure == "ari",
        has_times=source.parts[0].rows.time_span is not None,
        panels=[_panel(*panel) for panel in panels],
        films=[explorer_data(film) for film, _, _ in panels],
        palette=PALETTE,
        input_lines=_input_lines(source),
    )


def _panel(film: Film, highlights: Highlights, tally: Tally) -> dict[str, Any]:
    return {
        "number": film.part.number,
        "timeline": film.lives and replay_charts.timeline(film),
        "is_cut": len(film.lives) > MOST_LANES,
        "has_components": film.view.has_components,
        "over_time": replay_charts.over_time(film, tally),
        "event_count": tally.events.total(),
        "events": [
            (event["offset"], words.moment(event["timestamp"]), words.describe(event, film.view))
            for event in highlights.events
        ],
    }


def _input_lines(source: Source) -> list[str]:
    lines = describe_columns(source.parts[0].features, source.origin.get("left_out", ()))
    if offsets := source.origin.get("offsets"):
        spans = [f"{n}: {start:,} to {end:,}" for n, (start, end) in offsets.items()]
        lines.append(f"Offsets by partition, the end excluded: {', '.join(spans)}")
    return lines + source.rejects.lines()
