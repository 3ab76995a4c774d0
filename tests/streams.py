"""Seeded streams that are hard on a model."""

import numpy as np


def restless(seed, count=3000, features=2, noise=0.02):
    """Blobs that wander, come and go, among some noise."""
    rng = np.random.default_rng(seed)
    blobs, time = 5, np.linspace(0, 1, count)[:, None]
    starts, ends = rng.uniform(-20, 20, (2, blobs, features))
    ends[0] = ends[1]
    starts[2] = starts[3]
    alive = np.sin(time * rng.uniform(3, 9, blobs) + rng.uniform(0, 6, blobs)) > -0.7
    chosen = (rng.random((count, blobs)) * alive).argmax(axis=1)
    points = starts[chosen] * (1 - time) + ends[chosen] * time + rng.normal(size=(count, features))
    noisy = rng.random(count) < noise
    points[noisy] = rng.uniform(-30, 30, (noisy.sum(), features))
    return points


def awkward(seed, count=3000, features=3):
    """Whole numbers, repeats, a constant feature and wild values."""
    rng = np.random.default_rng(seed)
    points = np.round(restless(seed, count, features) / 3)
    points[:, -1] = 7
    points[count // 3 : count // 2] = points[count // 3]
    rows = rng.integers(count, size=15)
    points[rows, 0] = rng.choice([1e30, -1e308, 1e149, 5e-324, 1e-200], 15)
    return points
