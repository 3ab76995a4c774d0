"""Valid records of a file, a topic or a built-in stream, as columns."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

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
    offsets: NDArray[np.int64] | None = None  # in a file, they count its rows, rejected ones too

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, part: slice) -> Self:
        return self._map(lambda column: column[part])

    def where(self, wanted: NDArray[np.bool_]) -> Self:
        return self._map(
            lambda each: list(compress(each, wanted)) if isinstance(each, list) else each[wanted]
        )

    def _map(self, change: Callable[[Any], Any]) -> Self:
        columns = vars(self).items()
        return type(self)(**{name: change(each) for name, each in columns if each is not None})
