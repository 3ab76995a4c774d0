"""A film as compact data for the report's script: places are whole numbers from 0 to GRID."""

from typing import Any

import numpy as np

from worker.clustering.arrays import Floats
from worker.experiments.replay.film import Film
from worker.reports.page import short
from worker.reports.words import moment

GRID = 999


def explorer_data(film: Film) -> dict[str, Any]:
    points = np.vstack([frame.points for frame in film.frames])
    low, high = np.quantile(points, [0.002, 0.998], axis=0)  # a wild value must not squash the rest
    margin = np.where(high > low, 0.08 * (high - low), np.maximum(np.abs(high) / 100, 1))
    low, size = low - margin, high - low + 2 * margin

    def on_grid(values: Floats) -> Any:
        return (values / size * GRID).clip(-GRID, 2 * GRID).round().astype(int).tolist()

    return {
        "grid": GRID,
        "hasComponents": film.view.has_components,
        "axes": [
            {"name": short(name, 60), "low": start, "size": width}
            for name, start, width in zip(film.view.names, low.tolist(), size.tolist(), strict=True)
        ],
        "frames": [
            {
                "offset": frame.offset,
                "time": moment(frame.timestamp),
                "points": on_grid(frame.points - low),
                "ids": frame.cluster_ids.tolist(),
                "clusters": [
                    [id, round(weight), on_grid(center - low), on_grid(radii), round(tilt, 2)]
                    for id, weight, center, radii, tilt in frame.clusters
                ],
            }
            for frame in film.frames
        ],
    }
