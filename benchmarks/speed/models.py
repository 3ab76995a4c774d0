"""The model alone, labelling and learning."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits

from benchmarks.speed.common import LEAST_ARI, blobs, java, print_rates, radius_of, river
from benchmarks.streams import load, streams_in, z_scores
from worker import EStream
from worker.clustering.arrays import Floats, Integers
from worker.experiments.scores import WINDOW, windowed_ari

SHAPES = ((2, 5), (20, 5), (2, 25), (54, 7))
_BATCH = 1000
_REAL_K = 8  # one k for all real streams, some of which have no classes

Timed = tuple[float, Integers]  # CPU-seconds, and the labels


def estream(points: Floats, _: Integers) -> Timed:
    model, start = EStream(), time.process_time()
    labels = [
        model.process(points[at : at + _BATCH]).labels for at in range(0, len(points), _BATCH)
    ]
    return time.process_time() - start, np.concatenate(labels)


def minibatch(points: Floats, truth: Integers, k: int | None = None) -> Timed:
    """One call both labels a batch and learns it, if only after learning."""
    k = k or len(np.unique(truth))
    model = MiniBatchKMeans(k, batch_size=_BATCH, n_init=1, random_state=0)
    with threadpool_limits(1):
        start = time.process_time()
        labels = [
            model.partial_fit(points[at : at + _BATCH]).labels_
            for at in range(0, len(points), _BATCH)
        ]
        return time.process_time() - start, np.concatenate(labels)


def clustree(points: Floats, truth: Integers) -> Timed:
    return _elsewhere([*java(), "TreeAlone"], points, len(np.unique(truth)))


def dbstream(points: Floats, truth: Integers) -> Timed:
    return _elsewhere([*river(), "alone"], points, radius_of(points, truth))


def _elsewhere(command: list[str], points: Floats, setting: float) -> Timed:
    with TemporaryDirectory() as folder:
        points.astype(">f8").tofile(file := Path(folder, "data"))
        seconds = subprocess.check_output([*command, file, str(points.shape[1]), str(setting)])
        return float(seconds), np.fromfile(file, ">i4").astype(np.int64)


# Each with the most records that it is given.
SIDES: dict[str, tuple[Callable[[Floats, Integers], Timed], int]] = {
    "estream": (estream, 500_000),
    "MiniBatchKMeans": (minibatch, 500_000),
    "MOA ClusTree": (clustree, 100_000),
    "river DBSTREAM": (dbstream, 20_000),
}


def compare(title: str, points: Floats, truth: Integers, rounds: int) -> dict[str, float]:
    rates: dict[str, list[float]] = {side: [] for side in SIDES}
    scores = {}
    estream(points[:_BATCH], truth), minibatch(points[:_BATCH], truth)  # to warm them
    for _ in range(rounds):
        for side, (run, most) in SIDES.items():
            seconds, labels = run(points[:most], truth[:most])
            rates[side].append(len(labels) / seconds)
            scores[side] = windowed_ari(truth[:most], labels)
    counts = ", ".join(f"{min(most, len(points)):,}" for _, most in SIDES.values())
    print_rates(f"{title} (records: {counts})", rates, scores)
    return scores


def on_blobs(rounds: int) -> None:
    for features, clusters in SHAPES:
        title = f"The model, {features} features and {clusters} clusters"
        scores = compare(title, *blobs(500_000, features, clusters), rounds)
        assert min(scores.values()) > LEAST_ARI, "a side that clusters wrongly does not count"
        assert scores["estream"] > 0.99


def on_streams(data: Path, rounds: int) -> None:
    for path in streams_in(data).values():
        points, truth = load(path, 50_000)
        if len(points) >= 2 * WINDOW:
            compare(f"The model, {path.name}, as z-scores", z_scores(points), truth, rounds)


def on_real_streams(folder: Path, rounds: int) -> None:
    """Each side gets what it is meant for: raw features here, and z-scores there."""
    print(f"\nThe model on real streams: its rate, MiniBatchKMeans's with k = {_REAL_K}, the ratio")
    ratios = []
    for name, path in streams_in(folder, "*/*.csv*").items():
        points, truth = load(path)
        scaled = z_scores(points)
        seconds = [
            (estream(points, truth)[0], minibatch(scaled, truth, _REAL_K)[0])
            for _ in range(1 + rounds)
        ]
        own, other = len(points) / np.transpose(seconds[1:])  # the first round warms them
        ratios.append(np.median(own / other))
        rates = f"{np.median(own):12,.0f} {np.median(other):12,.0f}"
        print(f"  {name:28} {rates} {ratios[-1]:6.2f}", flush=True)
    print(f"  {'The median stream':54} {np.median(ratios):6.2f}")
