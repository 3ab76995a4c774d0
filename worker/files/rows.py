"""Rows of a table or a built-in stream, as columns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Rows:
    """Consecutive rows. A column that the source lacks is None."""

    points: NDArray[np.float64]  # (rows, features)
    ids: list[str | None] | None = None
    labels: list[str | None] | None = None
    keys: list[str | None] | None = None
    timestamps: NDArray[np.int64] | None = None  # milliseconds since 1970, UTC
