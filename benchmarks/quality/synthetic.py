"""Generated streams, whose clusters and events are known exactly."""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise, product

import numpy as np

from benchmarks.quality.contenders import CONTENDERS, PEERS, RULES, chosen, run
from benchmarks.quality.runs import Contender, Run, Truth, class_count
from benchmarks.quality.tables import print_table
from worker import EStream
from worker.clustering.arrays import Floats, Integers
from worker.experiments.random_scenarios import KINDS, evolving, still
from worker.experiments.scenarios import (
    INTERVAL_ENDS,
    NOISE,
    SHAPES,
    Scenario,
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
FEATURES = (2, 10, 50)
PEER_SEEDS = 5  # of the random scenarios, where the peers are slow


def seeds(given: argparse.Namespace, usual: int) -> range:
    return range(given.first_seed, given.first_seed + (given.seeds or usual))


def run_scenario(contender: Contender, scenario: Scenario) -> Run:
    """The true k of a stream that evolves is the most clusters that any window has."""
    windows = np.split(scenario.labels, range(WINDOW, len(scenario.labels), WINDOW))
    return contender(scenario.points, Truth(scenario.labels, max(map(class_count, windows))))


def scores_between(bounds: Iterable[int], truth: Integers, labels: Integers) -> Floats:
    """A row of purities and a row of F-measures, with a column for each span."""
    spans = [slice(*span) for span in pairwise(bounds)]
    return np.array([[score(truth[s], labels[s]) for s in spans] for score in (purity, f_measure)])


def interval_scores(truth: Integers, labels: Integers) -> Floats:
    return scores_between((0, *INTERVAL_ENDS), truth, labels)


def intervals_table(given: argparse.Namespace) -> None:
    scenarios = [eight_intervals(seed) for seed in seeds(given, 20)]
    print_table(
        f"The paper's eight intervals, {len(scenarios)} seeds",
        ["Contender", "Purity", "Least purity", "F-measure", "ARI", "Exactly the four events"],
        (
            [name, *intervals_row(contender, scenarios)]
            for name, contender in chosen(given.contenders, CONTENDERS).items()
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
    runs = {
        name: [run_scenario(own, s) for s in scenarios]
        for name, own in chosen(given.contenders, RULES).items()
    }
    sampled = {
        f"{name} (first {len(few)} seeds)": [run_scenario(peer, s) for s in few]
        for name, peer in chosen(given.contenders, PEERS).items()
    }
    print_table(
        f"Random scenarios, {len(scenarios)} seeds",
        ["Contender", "Purity", "F-measure", "ARI"],
        (
            [name, *np.mean(list(map(window_scores, scenarios, found)), axis=0)]
            for name, found in (runs | sampled).items()
        ),
    )
    if not runs:
        return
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
    if "default" not in given.contenders:
        return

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
    if not chosen(given.contenders, RULES):
        return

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
