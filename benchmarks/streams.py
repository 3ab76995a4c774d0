"""Reads labelled streams: CSV files with a header, and the label last."""

from pathlib import Path

import numpy as np
import pandas as pd

from worker.clustering.arrays import Floats, Integers
from worker.experiments.scenarios import NOISE


def streams_in(folder: Path, pattern: str = "*.csv*") -> dict[str, Path]:
    paths = sorted(folder.glob(pattern))
    if not paths:
        raise SystemExit(f"{folder} has no CSV files")
    return {path.name.split(".")[0]: path for path in paths}


def load(path: Path, rows: int | None = None) -> tuple[Floats, Integers]:
    """The numeric features and the classes. Text columns and `timestamp` are left out."""
    table = pd.read_csv(path, nrows=rows)
    names = table.pop(table.columns[-1]).astype(str).to_numpy(str)
    features = table.drop(columns="timestamp", errors="ignore").select_dtypes("number")
    classes = np.where(names == "noise", NOISE, np.unique(names, return_inverse=True)[1])
    return np.ascontiguousarray(features, np.float64), classes


def z_scores(points: Floats) -> Floats:
    scale = points.std(axis=0)
    return (points - points.mean(axis=0)) / np.where(scale > 0, scale, 1)
