"""Section 4 of the E-Stream paper, for both sets of rules and HPStream: tables and one plot."""

import argparse
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks.hpstream import hpstream
from benchmarks.quality.contenders import RULES
from benchmarks.quality.synthetic import FIRST_SEED, interval_scores, seeds
from benchmarks.quality.tables import print_table
from worker.clustering.arrays import Floats, Integers
from worker.experiments.random_scenarios import still
from worker.experiments.scenarios import INTERVAL_ENDS, Scenario, eight_intervals

# Told apart by marker and line too, for print and for lines that coincide.
STYLES = {"default": "C0o-", "paper": "C1s--", "HPStream": "C2^:"}
SCORES = ("Purity", "F-measure")
LIMITS = (3, 5, 10, 15, 20, 25)
CLUSTERS = (5, 10, 15, 20, 25)
FEATURES = (2, 5, 10, 15, 20)


class Panel(NamedTuple):
    measure: str
    against: str
    steps: Sequence[int]
    values: Floats  # by contender and step


def label(name: str, points: Floats, limit: int | None = None) -> Integers:
    """`limit` is maximum_cluster or num_cluster. Without it, each has its own default."""
    if name == "HPStream":
        return hpstream(points, limit) if limit else hpstream(points)
    model = RULES[name](maximum_cluster=limit) if limit else RULES[name]()
    return model.process(points).labels


def mean_scores(scenarios: list[Scenario], limit: int | None = None) -> Floats:
    """By score, contender and interval."""
    scores = [
        [interval_scores(s.labels, label(name, s.points, limit)) for name in STYLES]
        for s in scenarios
    ]
    return np.mean(scores, axis=0).swapaxes(0, 1)


def quality_panels(scenarios: list[Scenario]) -> Iterator[Panel]:
    for score, values in zip(SCORES, mean_scores(scenarios), strict=True):
        yield Panel(score, "interval", range(1, len(INTERVAL_ENDS) + 1), values)
    by_limit = np.stack([mean_scores(scenarios, limit).mean(axis=2) for limit in LIMITS], axis=2)
    for score, values in zip(SCORES, by_limit, strict=True):
        yield Panel(score, "maximum_cluster or num_cluster", LIMITS, values)


def time_panels(seed: int, records: int) -> Iterator[Panel]:
    def panel(against: str, steps: Sequence[int]) -> Panel:
        cases = [{"records": records // 5, against: step} for step in steps]
        times = np.transpose([milliseconds(seed, **case) for case in cases])
        unit = "CPU ms" if against == "records" else f"CPU ms per {records // 5:,} records"
        return Panel(unit, against, steps, times)

    yield panel("records", [records * fifths // 5 for fifths in range(1, 6)])
    yield panel("clusters", CLUSTERS)
    yield panel("features", FEATURES)


def milliseconds(seed: int, records: int, clusters: int = 5, features: int = 2) -> list[float]:
    """As in Table 1, HPStream is told the number of clusters, and E-Stream may have twice that."""
    points, truth, _ = still(seed, records, features=features, clusters=clusters, noise=0)
    points /= points[truth == 0].std(axis=0)  # the paper's rules need radii near 1
    limits = {name: clusters if name == "HPStream" else 2 * clusters for name in STYLES}
    return [1000 * least_time(partial(label, name, points, limits[name])) for name in STYLES]


def least_time(work: Callable[[], object], rounds: int = 3) -> float:
    work()  # compiles whatever has not run yet
    times = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def print_panel(panel: Panel) -> None:
    values = panel.values if panel.measure in SCORES else panel.values.round().astype(int)
    print_table(
        f"{panel.measure} by {panel.against}",
        ["Contender", *(f"{step:,}" for step in panel.steps)],
        ([name, *row] for name, row in zip(STYLES, values, strict=True)),
    )


def plot(panels: list[Panel], path: Path) -> None:
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    top, bottom = figure.subfigures(2)
    cells = [*top.subplots(1, 4, sharey=True), *bottom.subplots(1, 3)]
    for axes, panel in zip(cells, panels, strict=True):
        for (name, style), values in zip(STYLES.items(), panel.values, strict=True):
            axes.plot(panel.steps, values, style, label=name, markersize=4)
        axes.set(xlabel=panel.against, ylabel=panel.measure)
        axes.set_xticks(panel.steps, [f"{step:,}" for step in panel.steps])
        axes.grid(alpha=0.3)
        if panel.measure not in SCORES:
            axes.set_ylim(bottom=0)
    top.legend(handles=cells[0].lines, loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # hundreds of models would each give advice
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="for the plot")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED, help="tune on lower ones")
    parser.add_argument("--seeds", type=int, help="how many, in place of 20")
    parser.add_argument("--records", type=int, default=500_000, help="of the longest timed stream")
    given = parser.parse_args()
    given.output.mkdir(parents=True, exist_ok=True)
    intervals = [eight_intervals(seed) for seed in seeds(given, 20)]
    results = [*quality_panels(intervals), *time_panels(given.first_seed, given.records)]
    for result in results:
        print_panel(result)
    plot(results, given.output / "paper_experiments.png")
