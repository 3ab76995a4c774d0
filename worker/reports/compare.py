"""The files that `estream compare` writes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import stdev
from typing import Any

from worker.commission.comparison import Plan, Result, Study
from worker.commission.splits import HOLDOUTS
from worker.commission.validation import KNN, random_baseline
from worker.commission.verdict import Verdict
from worker.release import VERSION
from worker.reports import compare_charts
from worker.reports.folder import write_csv, write_json
from worker.reports.page import number, write_page

FILES = ("results.csv", "summary.json", "report.html", "commissions/*/*.npz")

_SPLITS = {
    "blocks": "Stratified cross-validation, with each class cut into blocks in the rows' order",
    "shuffled": "Stratified cross-validation on shuffled rows",
    "time": "Each block of time is tested on all that came before it",
}


def write(folder: Path, plan: Plan, studies: Sequence[Study], verdict: Verdict) -> None:
    results = [result for study in studies for result in study.results]
    write_csv(folder / "results.csv", _csv_rows(results, plan))
    write_json(folder / "summary.json", _summary(plan, studies, results, verdict))
    write_page(
        folder / "report.html",
        "compare.html",
        studies=studies,
        verdict=verdict,
        method_line=_method_line(plan),
        overview=overview(plan, verdict),
        ranks_chart=verdict.test and compare_charts.critical_difference(verdict.test),
        trade_off_chart=compare_charts.trade_off(verdict.means),
        tables=_tables(results, plan),
        notes={study.dataset.name: notes(study) for study in studies},
    )
    for study in studies:
        for method, commission in study.commissions.items():
            place = folder / "commissions" / study.dataset.name
            place.mkdir(parents=True, exist_ok=True)
            commission.save(place / f"{method}.npz")


def overview(plan: Plan, verdict: Verdict) -> list[list[str]]:
    """A header, and a row for each method, best first."""
    rows = [["Method", "Error %", "Kept %", "Clusters", "Rank", "Random %", "Win/tie/loss", "p"]]
    means, ranks = verdict.means, verdict.test.mean_ranks if verdict.test else {}
    for method in sorted(
        means.keys() & {*plan.methods, KNN}, key=lambda m: (means[m].error_pct, m)
    ):
        mean, drawn = means[method], means.get(random_baseline(method))
        duel = verdict.against_random.get(method)
        rows.append(
            [
                method,
                *map(number, (mean.error_pct, mean.kept_pct, mean.clusters)),
                number(ranks.get(method), 2),
                number(drawn.error_pct if drawn else None),
                f"{duel.wins}/{duel.ties}/{duel.losses}" if duel else "",
                f"{duel.p_value:.2g}" if duel else "",
            ]
        )
    return rows


def notes(study: Study) -> list[str]:
    """Each note once, with the methods that have it."""
    methods = defaultdict(list)
    for result in study.results:
        if result.note and not result.method.startswith(random_baseline("")):
            methods[result.note].append(result.method)
    return [f"{', '.join(names)}: {note}." for note, names in methods.items()]


def _method_line(plan: Plan) -> str:
    fitting = (
        "The paper's protocol, on unscaled features."
        if plan.protocol == "paper"
        else "Scaling, clustering and every choice are made inside the training fold."
    )
    return f"{_SPLITS[plan.split]}. {fitting} Seed {plan.seed}."


def _csv_rows(results: Sequence[Result], plan: Plan) -> list[list[Any]]:
    holdouts = list(HOLDOUTS) if plan.holdout else []
    extra = [f"error_pct_{name.replace(':', '_')}" for name in holdouts]
    rows: list[list[Any]] = [
        ["dataset", "method", "error_pct", "kept_pct", "clusters", "error_sd_pct", *extra, "note"]
    ]
    for result in results:
        spread = stdev(result.fold_errors_pct) if result.fold_errors_pct[1:] else None
        numbers = [result.error_pct, result.kept_pct, result.clusters, spread]
        numbers += map(result.holdout_errors_pct.get, holdouts)
        cells = [None if value is None else round(value, 4) for value in numbers]
        rows.append([result.dataset, result.method, *cells, result.note])
    return rows


def _summary(
    plan: Plan, studies: Sequence[Study], results: Sequence[Result], verdict: Verdict
) -> dict[str, Any]:
    test = verdict.test
    return {
        "version": VERSION,
        "settings": asdict(plan),
        "conclusion": verdict.conclusion,
        "caveats": verdict.caveats,
        "means": {method: mean._asdict() for method, mean in verdict.means.items()},
        "friedman": test
        and vars(test) | {"across": verdict.across, "pairs": [p._asdict() for p in test.pairs]},
        "against_random": {m: duel._asdict() for m, duel in verdict.against_random.items()},
        "datasets": [
            {
                "name": study.dataset.name,
                "source": study.dataset.source,
                "rows": len(study.dataset.rows),
                "features": study.dataset.features,
                "classes": study.dataset.class_sizes,
                "skipped": study.dataset.skipped,
                "warnings": [caution.text for caution in study.dataset.cautions],
            }
            for study in studies
        ],
        "results": list(map(asdict, results)),
    }


def _least(values: Iterable[float | None]) -> str:
    return number(min((value for value in values if value is not None), default=None))


def _tables(results: Sequence[Result], plan: Plan) -> list[tuple[str, str, list[Any]]]:
    def table(value: Callable[[Result], float | None], methods: Sequence[str], mark: bool) -> Any:
        rows: dict[str, dict[str, float | None]] = defaultdict(dict)
        for result in results:
            if result.method in methods:
                rows[result.dataset][result.method] = value(result)
        return [
            (name, cells, _least(cells.values()) if mark else "") for name, cells in rows.items()
        ]

    def holdout(name: str) -> tuple[str, str, list[Any]]:
        rows = table(lambda result: result.holdout_errors_pct.get(name), entrants, True)
        return f"Errors on one {name} split", "In %, of training to test rows.", rows

    entrants, mean = [*plan.methods, KNN], "The mean over the folds."
    return [
        ("Errors", f"In %. {mean}", table(lambda result: result.error_pct, entrants, True)),
        *map(holdout, HOLDOUTS if plan.holdout else ()),
        (
            "Rows kept",
            f"In % of the training rows. {mean}",
            table(lambda result: result.kept_pct, plan.methods, False),
        ),
        (
            "Cluster counts",
            f"{mean} E-Stream's outliers count as a cluster, and so does each prototype.",
            table(lambda result: result.clusters, plan.methods, False),
        ),
    ]
