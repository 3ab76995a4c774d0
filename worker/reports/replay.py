"""The files that `estream replay` writes."""

import json
import re
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from worker.clustering.parameters import Parameters
from worker.codec.schemas import builtin_schema
from worker.experiments.replay.film import MOST_FILMS, Film, Highlights
from worker.experiments.replay.playback import play
from worker.experiments.replay.production import Production
from worker.experiments.replay.source import Source
from worker.experiments.replay.sweep import Run, measure_of
from worker.experiments.replay.tally import Tallier, Tally, total
from worker.pipeline.job import Job
from worker.release import VERSION
from worker.reports.assignments import open_assignments
from worker.reports.folder import write_json
from worker.settings import Settings

FILES = (
    "assignments.csv",
    "events.jsonl",
    "summary.json",
    "report.html",
    "best.toml",
    "best.avsc",
    "best-key.avsc",
)

_HIGHLIGHTS = 600  # over all films


def write_records(
    folder: Path,
    source: Source,
    parameters: Parameters,
    production: Production | None,
    with_films: bool,
    advance: Callable[[int], None],
) -> tuple[Tally, list[tuple[Film, Highlights, Tally]]]:
    """Plays each partition once, for the assignments, the events and the report's material."""
    busiest = sorted(source.parts, key=lambda part: -part.reported)[: MOST_FILMS * with_films]
    tallies, panels = [], []
    with (
        open_assignments(folder / "assignments.csv") as write_assignments,
        (folder / "events.jsonl").open("w") as log,
    ):
        for part in source.parts:
            tallier, highlights = (
                Tallier(part, len(source.parts)),
                Highlights(_HIGHLIGHTS // max(len(busiest), 2)),
            )
            film = Film(part, len(busiest)) if part in busiest else None
            stops = (film.stops if film else []) + (
                production.stops(part.number) if production else []
            )
            for step in play(part, parameters, stops):
                tallier.see(step)
                if film:
                    film.see(step)
                if production:
                    production.check(part.number, step)
                if step.end > part.unreported:
                    highlights.see(step)
                    write_assignments(part, step)
                    log.writelines(json.dumps(event) + "\n" for event in step.clustered.events)
                advance(len(step.rows))
            tallies.append(tallier.tally)
            panels += [(film, highlights, tallier.tally)] if film else []
    return total(tallies), panels


def write_summary(
    folder: Path, source: Source, runs: Sequence[Run], given: dict[str, Any], more: dict[str, Any]
) -> None:
    def figures(tally: Tally) -> dict[str, Any]:
        counts = {
            name: getattr(tally, name) for name in ("outliers", "clusters_at_end", "most_clusters")
        }
        events = {"events": tally.events.total(), "events_by_kind": dict(tally.events)}
        return {
            "counts": {"assignments": tally.records, **counts, **events},
            "scores": tally.scores,
        }

    best = figures(runs[0].tally)
    best["counts"] |= {"rejects": source.rejects.counts.total(), "tombstones": source.tombstones}
    summary = {
        "version": VERSION,
        "settings": {"model": vars(runs[0].parameters), "input": given},
        "range": source.origin,
        "features": source.parts[0].features,
        **best,
        "rejects": dict(sorted(source.rejects.counts.items())),
        "first_rejects": list(map(str, source.rejects.first)),
        **more,
    }
    if runs[1:]:
        ranked = [{"settings": vars(run.parameters), **figures(run.tally)} for run in runs]
        summary["sweep"] = {"ranked_by": measure_of(runs), "runs": ranked}
    write_json(folder / "summary.json", summary)


def write_best(
    folder: Path,
    final_folder: Path,
    stem: str,
    parameters: Parameters,
    job: Job | None,
    settings: Settings,
) -> None:
    """Settings for `estream run`. Client properties stay out, since they may hold secrets."""
    document: dict[str, Any] = {"model": vars(parameters)}
    if scope := (job or settings).scope.model_dump(exclude_defaults=True):
        document["scope"] = scope
    if job:
        given = job.input.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        reading = json.loads(job.reading)
        for key, file in (("schema", "best.avsc"), ("key_schema", "best-key.avsc")):
            given.pop(key, None)
            if (definition := reading.get(f"input.{key}")) not in (
                None,
                builtin_schema("point").definition,
            ):
                write_json(folder / file, definition)
                given[key] = str(final_folder.resolve() / file)
        document |= {"input": given, "kafka": {"brokers": settings.kafka.brokers}}
        document |= {"registry": {"url": job.registry.address}} if job.registry else {}
    digest = zlib.crc32(f"{stem}{document}".encode(errors="replace"))
    name = f"{re.sub(r'[^A-Za-z0-9._-]+', '-', stem).strip('-.')[:200] or 'estream'}-{digest:08x}"
    (folder / "best.toml").write_text(tomli_w.dumps({"run": {"name": name}, **document}), "utf-8")
