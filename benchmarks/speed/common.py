"""What the comparisons share: the data, the peers' installation, and the table's cells."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from tests.broker.jars import class_path
from tests.site import ROOT
from worker.clustering.arrays import Floats, Integers

LEAST_ARI = 0.8  # on the blobs, where joining two of five clusters gives 0.78
_HERE, _PEERS = Path(__file__).parent, ROOT / "build" / "peers"


def blobs(count: int, features: int, clusters: int) -> tuple[Floats, Integers]:
    """Gaussians of radius 1, whose centers are at least 12 apart."""
    random, centers = np.random.default_rng(0), []
    while len(centers) < clusters:
        center = random.uniform(0, 25 * clusters**0.5, features)
        centers += [center] * all(np.linalg.norm(center - each) > 12 for each in centers)
    labels = random.integers(clusters, size=count)
    return np.array(centers)[labels] + random.normal(size=(count, features)), labels


def radius_of(points: Floats, labels: Integers) -> float:
    """For DBSTREAM, from the true labels: wide enough that a cluster needs few micro-clusters."""
    sizes = np.bincount(labels + 1)
    spreads = [
        points[labels + 1 == at].var(axis=0).sum() if size else 0 for at, size in enumerate(sizes)
    ]
    spread = np.average(spreads, weights=sizes)
    return float(spread**0.5 + 3 * (spread / points.shape[1]) ** 0.5)


@cache
def java() -> list[str]:
    libraries = class_path(_HERE / "java")
    subprocess.run(
        ["javac", "-cp", libraries, "-d", _PEERS / "classes", *_HERE.glob("java/*.java")],
        check=True,
    )
    return [
        "java",
        "-Xmx2g",
        "-XX:+UseSerialGC",
        "-cp",
        f"{libraries}{os.pathsep}{_PEERS / 'classes'}",
    ]


@cache
def river() -> list[str]:
    """Quix Streams pins another Kafka client, so these peers have their own environment."""
    python = _PEERS / "venv" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", _PEERS / "venv"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", "-r", _HERE / "peers.txt"], check=True)
    return [str(python), str(_HERE / "river_peer.py")]


def print_rates(title: str, rates: dict[str, list[float]], scores: dict[str, float]) -> None:
    """The first side is this project's. A ratio is the rounds' median, with their range."""
    own = next(iter(rates.values()))
    print(f"\n{title}")
    for side, values in rates.items():
        score = f"ARI {scores[side]:.2f}" if side in scores else ""
        ratio = "" if own is values else _spread(np.divide(own, values))
        print(f"  {side:24} {np.median(values):12,.0f}  {ratio:28} {score}", flush=True)


def _spread(ratios: Floats) -> str:
    return f"{np.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
