"""The labelled streams that stream clustering papers use, scored in windows."""

import argparse

import numpy as np

from benchmarks.quality.contenders import chosen
from benchmarks.quality.runs import Truth, class_count
from benchmarks.quality.tables import print_table
from benchmarks.streams import load, streams_in
from worker.experiments.scores import WINDOW, windowed_ari

_ROWS = 20_000


def data_table(given: argparse.Namespace) -> None:
    if given.data is None:
        print("The labelled streams are skipped: give their folder with --data DIR.\n")
        return
    contenders = chosen(given.contenders)
    most = given.rows or _ROWS
    scores = {}
    for name, path in streams_in(given.data).items():
        points, labels = load(path, most)
        if len(labels) >= 2 * WINDOW:
            runs = (
                each(points, Truth(labels, class_count(labels))) for each in contenders.values()
            )
            scores[name] = [windowed_ari(labels, run.labels) for run in runs]
    if not scores:
        raise SystemExit(f"{given.data} has no CSV file of {2 * WINDOW:,} rows or more")
    # A stream with one class in every window has no ARI.
    scores["**Mean**"] = np.nanmean(list(scores.values()), axis=0)
    rows = ([name, *row] for name, row in scores.items())
    print_table(f"ARI on labelled streams, first {most:,} rows", ["Stream", *contenders], rows)
