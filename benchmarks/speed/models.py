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
from worker import EStream
from worker.clustering.arrays import Floats, Integers
from worker.experiments.scores import WINDOW, windowed_ari

SHAPES = ((2, 5), (20, 5), (2, 25), (54, 7))
_BATCH = 1000

Timed = tuple[float, Integers]  # CPU-seconds, and the labels


def estream(points: Floats, _: Integers) -> Timed:
    model, start = EStream(), time.process_time()
    labels = [
        model.process(points[at : at + _BATCH]).labels for at in range(0, len(points), _BATCH)
    ]
    return time.process_time() - start, np.concatenate(labels)


def minibatch(points: Floats, truth: Integers) -> Timed:
    """One call both labels a batch and learns it, if only after learning."""
    model = MiniBatchKMeans(len(np.unique(truth)), batch_size=_BATCH, n_init=1, random_state=0)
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
    for path in sorted(data.glob("*.csv*")):
        cells = np.loadtxt(path, object, delimiter=",", skiprows=1, max_rows=50_000)
        if len(cells) < 2 * WINDOW:
            continue
        points, truth = cells[:, :-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1]
        scaled = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-12)
        compare(f"The model, {path.name}, as z-scores", scaled, truth, rounds)
