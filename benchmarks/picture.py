"""Draws `docs/algorithm.png` from real runs of the model: `python -m benchmarks.picture`."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.signal import lfilter

from worker.clustering.adaptive import layout
from worker.clustering.arrays import Floats, Integers
from worker.clustering.parameters import AdaptiveParameters
from worker.clustering.results import Event
from worker.clustering.runner import Runner

SHOWN = 2500


def run(points: Floats) -> tuple[Runner, Integers, list[Event]]:
    runner = Runner(AdaptiveParameters(), points.shape[1])
    labels = np.empty(len(points), np.int64)
    events = runner.process(points, np.empty(0), labels, np.empty(len(points)))
    return runner, labels, events


def colours(labels: Integers) -> Floats:
    _, numbers = np.unique(labels, return_inverse=True)
    return np.where(labels[:, None] < 0, [0.6, 0.6, 0.6, 1], colormaps["tab10"](numbers % 10))


def draw_shapes(axes: Axes, random: np.random.Generator) -> None:
    truth = random.integers(3, size=20_000)
    angles = np.pi * (random.random(len(truth)) + truth)
    points = random.normal(np.c_[np.cos(angles) + truth, np.sin(angles) + truth / 2], 0.06)
    points[truth == 2] = random.normal([2.0, 1.1], 0.12, (np.sum(truth == 2), 2))
    runner, labels, _ = run(points)
    axes.scatter(*points[-SHOWN:].T, c=colours(labels[-SHOWN:]), s=5, linewidths=0)
    turn = np.linspace(0, 2 * np.pi, 60)
    arrays = runner.arrays()
    for component, vectors in zip(arrays["components"], arrays["vectors"], strict=True):
        factors = component["shrinkage"][:, None] * vectors[layout.FACTORS : layout.PROJECTIONS]
        factors = factors[: component["rank"]]
        root = np.linalg.cholesky(np.diag(vectors[layout.INVERSE_SD] ** -2) + factors.T @ factors)
        outline = vectors[layout.MEAN] + 2 * np.c_[np.cos(turn), np.sin(turn)] @ root.T
        axes.plot(*outline.T, color="black", linewidth=0.7)
    axes.set(title="Components (outlines), linked into clusters (colours)", xticks=[], yticks=[])


def draw_regimes(axes: Axes, random: np.random.Generator) -> None:
    levels = np.repeat([0, 12, 0, 24, 12, 0, 24, 12], 1000)
    noise = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], random.normal(size=(len(levels), 2)), axis=0)
    points = noise + np.outer(levels, [1, 0])
    _, labels, events = run(points)
    axes.scatter(np.arange(len(points)), points[:, 0], c=colours(labels), s=3, linewidths=0)
    for event in events:
        axes.axvline(event.index, color="black", linewidth=0.7)
        axes.text(event.index + 40, 29, event.kind, fontsize=8, rotation=90, va="bottom")
    axes.set(title="A regime is announced once, and keeps its id", xlabel="Record", ylim=(-5, 42))
    axes.set_yticks([])


if __name__ == "__main__":
    figure = Figure(figsize=(11, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_shapes(left, np.random.default_rng(0))
    draw_regimes(right, np.random.default_rng(0))
    figure.savefig(Path(__file__).parents[1] / "docs" / "algorithm.png", dpi=100)
