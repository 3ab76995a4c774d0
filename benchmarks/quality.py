"""How true the clusters and events are, for both sets of rules and river's peers, in Markdown."""

import argparse
import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.hpstream import hpstream
from worker import EStream
from worker.clustering.arrays import Floats, Integers
from worker.experiments.random_scenarios import KINDS, evolving, still
from worker.experiments.scenarios import (
    INTERVAL_ENDS,
    NOISE,
    SHAPES,
    Scenario,
    TrueEvent,
    eight_intervals,
)
from worker.experiments.scores import (
    WINDOW,
    Matches,
    f_measure,
    match_events,
    pooled,
    purity,
    windowed_ari,
)

FIRST_SEED = 20_000  # the seeds below it are for tuning
RULES = {"default": EStream, "paper": partial(EStream, rules="paper")}
FEATURES = (2, 10, 50)
PEER_SEEDS = 5  # of the random scenarios, where the peers are slow


class Run(NamedTuple):
    labels: Integers
    events: list[TrueEvent] | None = None  # only E-Stream reports them

    def events_from(self, record: int) -> list[TrueEvent]:
        return [event for event in self.events or [] if event.record >= record]


Contender = Callable[[Floats, int], Run]  # from the points and the true number of clusters


def run(model: EStream, points: Floats) -> Run:
    result = model.process(points)
    return Run(result.labels, [TrueEvent(event.kind, event.index) for event in result.events])


def rule_sets() -> dict[str, Contender]:
    return {name: lambda points, _, new=new: run(new(), points) for name, new in RULES.items()}


def peers(given: argparse.Namespace) -> dict[str, Contender]:
    if given.no_peers:
        return {}
    from benchmarks.peers import PEERS, label  # so that the rest runs without river

    return {name: lambda points, k, name=name: Run(label(name, points, k)) for name in PEERS}


def seeds(given: argparse.Namespace, usual: int) -> range:
    return range(given.first_seed, given.first_seed + (given.seeds or usual))


def class_count(truth: Integers) -> int:
    return len(np.setdiff1d(truth, NOISE))


def run_scenario(contender: Contender, scenario: Scenario) -> Run:
    """The true k of a stream that evolves is the most clusters that any window has."""
    windows = np.split(scenario.labels, range(WINDOW, len(scenario.labels), WINDOW))
    return contender(scenario.points, max(map(class_count, windows)))


def scores_between(bounds: Iterable[int], truth: Integers, labels: Integers) -> Floats:
    """A row of purities and a row of F-measures, with a column for each span."""
    spans = [slice(*span) for span in pairwise(bounds)]
    return np.array([[score(truth[s], labels[s]) for s in spans] for score in (purity, f_measure)])


def interval_scores(truth: Integers, labels: Integers) -> Floats:
    return scores_between((0, *INTERVAL_ENDS), truth, labels)


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Row by row, since some take minutes."""
    print(f"### {title}\n")
    print_row(header)
    print_row(["---", *["---:"] * (len(header) - 1)])
    for row in rows:
        print_row(row)
    print()


def print_row(cells: Sequence[object]) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def intervals_table(given: argparse.Namespace) -> None:
    scenarios = [eight_intervals(seed) for seed in seeds(given, 20)]
    contenders = rule_sets() | {"HPStream": lambda points, k: Run(hpstream(points, k))}
    print_table(
        f"The paper's eight intervals, {len(scenarios)} seeds",
        ["Contender", "Purity", "Least purity", "F-measure", "ARI", "Exactly the four events"],
        (
            [name, *intervals_row(contender, scenarios)]
            for name, contender in (contenders | peers(given)).items()
        ),
    )


def intervals_row(contender: Contender, scenarios: list[Scenario]) -> list[object]:
    runs = [run_scenario(contender, scenario) for scenario in scenarios]
    pairs = [(s.labels, found.labels) for s, found in zip(scenarios, runs, strict=True)]
    purities, f_measures = np.stack([interval_scores(*pair) for pair in pairs], axis=1)
    ari = np.mean([windowed_ari(*pair) for pair in pairs])
    exact = "-" if runs[0].events is None else f"{sum(map(has_one_of_each, runs))} of {len(runs)}"
    return [purities.mean(), purities.min(), f_measures.mean(), ari, exact]


def has_one_of_each(found: Run) -> bool:
    """The swelling and the approach are self-evolutions, so those are not counted."""
    kinds = [event.kind for event in found.events_from(INTERVAL_ENDS[0])]
    return all(kinds.count(kind) == 1 for kind in KINDS)


def evolving_tables(given: argparse.Namespace) -> None:
    scenarios = [evolving(seed) for seed in seeds(given, 100)]
    few = scenarios[:PEER_SEEDS]
    runs = {name: [run_scenario(own, s) for s in scenarios] for name, own in rule_sets().items()}
    sampled = {
        f"{name} (first {len(few)} seeds)": [run_scenario(peer, s) for s in few]
        for name, peer in peers(given).items()
    }
    print_table(
        f"Random scenarios, {len(scenarios)} seeds",
        ["Contender", "Purity", "F-measure", "ARI"],
        (
            [name, *np.mean(list(map(window_scores, scenarios, found)), axis=0)]
            for name, found in (runs | sampled).items()
        ),
    )
    print_table(
        "Their events, with delays in records",
        ["Rules", "Kind", "Precision", "Recall", "F1", "Median delay", "95th percentile", "Most"],
        (
            [name, kind, *events_row(pooled(map(partial(matches, kind), scenarios, runs[name])))]
            for name, kind in product(runs, KINDS)
        ),
    )


def window_scores(scenario: Scenario, found: Run) -> list[float]:
    pair, bounds = (scenario.labels, found.labels), range(WINDOW, len(found.labels) + 1, WINDOW)
    return [*scores_between(bounds, *pair).mean(axis=1), windowed_ari(*pair)]


def matches(kind: str, scenario: Scenario, found: Run) -> Matches:
    """Without the start, where every cluster appears."""
    return match_events(scenario.events, found.events_from(2000), kind)


def events_row(found: Matches) -> list[object]:
    delays = [
        f"{round(np.percentile(found.delays, rank)):,}" if found.delays else "-"
        for rank in (50, 95, 100)
    ]
    return [found.precision, found.recall, found.f1, *delays]


def still_table(given: argparse.Namespace) -> None:
    def row(shape: str, noise: float, features: int) -> list[object]:
        stream = still(given.first_seed, given.records, features=features, shape=shape, noise=noise)
        found = run(EStream(), stream.points)
        ari = windowed_ari(stream.labels, found.labels)
        return [shape, f"{noise:.0%}", features, len(found.events_from(5000)), ari]

    print_table(
        f"Still streams of {given.records:,} records, default rules",
        ["Shape", "Noise", "Features", "Events after 5,000 records", "ARI"],
        (row(*case) for case in product(SHAPES, (0, 0.05), FEATURES)),
    )


def cold_start_table(given: argparse.Namespace) -> None:
    def successes(new: Callable[[], EStream], features: int) -> str:
        streams = [still(seed, 5000, features=features, clusters=30) for seed in seeds(given, 10)]
        return f"{sum(finds_all(new(), stream) for stream in streams)} of {len(streams)}"

    # Table 1's limit of 10 rules out finding 30, so the paper's rules also get a fair one.
    roomy = {"paper, maximum_cluster 60": partial(RULES["paper"], maximum_cluster=60)}
    print_table(
        "Cold starts that find all 30 clusters in 5,000 records",
        ["Rules", *(f"{features} features" for features in FEATURES)],
        ([name, *(successes(new, f) for f in FEATURES)] for name, new in (RULES | roomy).items()),
    )


def finds_all(model: EStream, stream: Scenario) -> bool:
    model.process(stream.points)
    means = [stream.points[stream.labels == c].mean(0) for c in np.setdiff1d(stream.labels, NOISE)]
    return len(model.clusters) == class_count(model.predict(means)) == len(means)


def data_table(given: argparse.Namespace) -> None:
    if given.data is None:
        print("The labelled streams are skipped: give their folder with --data DIR.\n")
        return
    contenders = rule_sets() | peers(given)
    streams = {path.name.split(".")[0]: load(path) for path in sorted(given.data.glob("*.csv*"))}
    scores = {
        name: [
            windowed_ari(truth, c(points, class_count(truth)).labels) for c in contenders.values()
        ]
        for name, (points, truth) in streams.items()
        if len(truth) >= 2 * WINDOW
    }
    if not scores:
        raise SystemExit(f"{given.data} has no CSV file of {2 * WINDOW:,} rows or more")
    # A stream with one class in every window has no ARI.
    scores["**Mean**"] = np.nanmean(list(scores.values()), axis=0)
    rows = ([name, *row] for name, row in scores.items())
    print_table("ARI on labelled streams, first 20,000 rows", ["Stream", *contenders], rows)


def load(path: Path) -> tuple[Floats, Integers]:
    """A header, then numeric features with the label last."""
    cells = np.loadtxt(path, object, delimiter=",", skiprows=1, max_rows=20_000, ndmin=2)
    _, classes = np.unique(cells[:, -1], return_inverse=True)
    return cells[:, :-1].astype(float), np.where(cells[:, -1] == "noise", NOISE, classes)


TABLES = {
    "intervals": intervals_table,
    "evolving": evolving_tables,
    "still": still_table,
    "cold-start": cold_start_table,
    "data": data_table,
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)  # hundreds of models would each give advice
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--data", type=Path, metavar="DIR", help="labelled .csv or .csv.gz streams")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED, help="tune on lower ones")
    parser.add_argument("--seeds", type=int, help="how many, in place of each table's own number")
    parser.add_argument("--records", type=int, default=1_000_000, help="of each still stream")
    parser.add_argument("--no-peers", action="store_true", help="leave out river, which is slow")
    arguments = parser.parse_args()
    for table in arguments.tables:
        TABLES[table](arguments)
