import numpy as np


def rings(rows=240, classes=3, features=4, seed=0):
    """Classes as rings around one another in the first two features; the rest are noise."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    angle, points = random.uniform(0, 2 * np.pi, rows), random.normal(0, 0.15, (rows, features))
    points[:, :2] += (1 + 2 * labels[:, None]) * np.column_stack([np.cos(angle), np.sin(angle)])
    return points, labels


def blobs(rows=150, classes=3, features=3, seed=0, apart=6):
    labels = np.arange(rows) % classes
    return np.random.default_rng(seed).normal(size=(rows, features)) + apart * labels[
        :, None
    ], labels


def write_table(path, points, labels, **more):
    header = [*(f"x{at}" for at in range(points.shape[1])), "label", *more]
    rows = zip(*points.T.tolist(), labels, *more.values(), strict=True)
    path.write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]) + "\n")
    return path
