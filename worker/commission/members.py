"""A fitted commission: its members, its measure of distance, and its file."""

import re
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import pairwise_distances_argmin

from worker.clustering.arrays import Floats
from worker.errors import FixInputError

FORMAT_VERSION = 1
LARGEST_VALUE = 1e150  # its square is still a number

_UNNAMED = re.compile(r"features\[\d+\]|column\d+")


@dataclass(frozen=True, eq=False)
class Commission:
    """Classifies a row by its nearest member, without a vote."""

    members: Floats  # in the input's units
    labels: NDArray[Any]  # of the members
    center: Floats
    scale: Floats
    directions: Floats  # (features, any): those that a learnt metric stretches
    features: NDArray[np.str_] = field(default_factory=lambda: np.array([], str))

    def transform(self, rows: Floats) -> Floats:
        """To the space in which distance is Euclidean."""
        scaled = (rows - self.center) / self.scale
        return np.hstack([scaled, scaled @ self.directions])

    def predict(self, rows: ArrayLike) -> NDArray[Any]:
        """The label of each of the (n, features) rows. A data frame's columns go by name."""
        points = checked_rows(self._in_order(rows))
        if points.shape[1] != len(self.center):
            raise FixInputError(f"rows need {len(self.center)} features, not {points.shape[1]}")
        if not len(points):
            return self.labels[:0]
        nearest = pairwise_distances_argmin(self.transform(points), self.transform(self.members))
        return np.asarray(self.labels[nearest])

    def _in_order(self, rows: Any) -> Any:
        columns, names = set(getattr(rows, "columns", ())), self.features.tolist()
        if not any(isinstance(name, str) for name in columns) or all(
            map(_UNNAMED.fullmatch, names)
        ):
            return rows
        if missing := [name for name in names if name not in columns]:
            raise FixInputError(f"the data frame has no column {', '.join(map(repr, missing))}")
        return rows[names]

    def save(self, path: str | PathLike[str]) -> None:
        # Objects would need pickle.
        arrays: dict[str, Any] = vars(self) | {"labels": np.array(self.labels.tolist())}
        with Path(path).open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, version=FORMAT_VERSION, **arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        with Path(path).open("rb") as file:
            try:
                saved = np.load(file, allow_pickle=False)
                if (version := int(saved["version"])) == FORMAT_VERSION:
                    return cls(**{each.name: saved[each.name] for each in fields(cls)})
            except (ValueError, LookupError, EOFError, BadZipFile, ZlibError):
                raise FixInputError(f"{path} is damaged, or is not a saved commission") from None
        raise FixInputError(f"{path} has format {version}; it needs a newer estream-worker")


def checked_rows(rows: ArrayLike) -> Floats:
    try:
        points = np.asarray(rows, np.float64)
    except (TypeError, ValueError) as error:
        raise FixInputError(f"rows must be lists of numbers, all as long: {error}") from None
    if points.ndim != 2:
        raise FixInputError(f"rows must have the shape (n, features), not {points.shape}")
    if not (usable := np.abs(points) <= LARGEST_VALUE).all():
        row, feature = np.argwhere(~usable)[0]
        raise FixInputError(
            f"row {row}, feature {feature} is {points[row, feature]}, "
            f"not a number within ±{LARGEST_VALUE:g}"
        )
    return points
