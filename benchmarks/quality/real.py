"""Real streams, each played twice through one model. A file is `<source>__<name>.csv.gz`."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.quality.contenders import chosen
from benchmarks.quality.runs import Contender, Truth, class_count
from benchmarks.quality.tables import print_table
from benchmarks.streams import load, streams_in
from worker.clustering.arrays import Floats, Integers
from worker.clustering.results import Event
from worker.experiments.scores import adjusted_rand_index

FAMILIES = {"states": "one regime at a time", "mixed": "several populations, interleaved"}
WARM_UP = 1000  # records at the start of each pass that are not scored


class Scores(NamedTuple):
    ari: float  # over the whole first pass, so a state that returns under a new id is an error
    events: float  # in the first pass, per 10,000 records
    news_again: float  # the same in the second, less known clusters going and returning
    agreement: float  # the ARI between the two passes


def real_tables(given: argparse.Namespace) -> None:
    if given.real is None:
        print("The real streams are skipped: give their folder with --real DIR.\n")
        return
    for family, meaning in FAMILIES.items():
        print_table(
            f"Real streams, `{family}`: {meaning}",
            ["Contender", "Source", "ARI", "Events", "News again", "Agreement"],
            (
                [title, *row]
                for title, contender in chosen(given.contenders).items()
                for row in _rows(contender, given.real / family, given.rows)
            ),
        )


def score(contender: Contender, points: Floats, truth: Integers) -> Scores:
    found = contender(np.vstack([points, points]), Truth(truth, class_count(truth), _ari))
    first, second = np.split(found.labels, 2)
    events = news_again = np.nan
    if found.events is not None:
        count = len(truth)
        share = 10_000 / (count - WARM_UP)
        events = share * sum(WARM_UP <= event.index < count for event in found.events)
        news_again = share * sum(event.index >= count + WARM_UP for event in _news(found.events))
    return Scores(_ari(truth, first), events, news_again, _ari(first, second))


def source_means(contender: Contender, folder: Path, rows: int | None = None) -> dict[str, Floats]:
    """Each source's `Scores`, so that it counts once however many streams it has."""
    by_source = defaultdict(list)
    for name, path in streams_in(folder).items():
        by_source[name.partition("__")[0]].append(score(contender, *load(path, rows)))
    return {source: np.mean(scores, axis=0) for source, scores in by_source.items()}


def _rows(contender: Contender, folder: Path, rows: int | None) -> Iterator[list[str]]:
    means = source_means(contender, folder, rows)
    means["**Mean**"] = np.mean(list(means.values()), axis=0)
    for source, (ari, *rates, agreement) in means.items():
        shown = ["-" if np.isnan(rate) else f"{rate:.1f}" for rate in rates]
        yield [source, f"{ari:.3f}", *shown, f"{agreement:.3f}"]


def _ari(one: Integers, other: Integers) -> float:
    return adjusted_rand_index(one[WARM_UP:], other[WARM_UP:])


def _news(events: list[Event]) -> Iterator[Event]:
    announced: set[int] = set()
    for event in events:
        returns = event.kind == "appearance" and event.after[0].id in announced
        if not returns and event.kind != "disappearance":
            yield event
        announced.update(cluster.id for cluster in event.after)
