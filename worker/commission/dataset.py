"""A set of labelled rows, and what a comparison can and cannot do with it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from worker.clustering.state import Floats, Integers
from worker.commission.members import LARGEST_VALUE
from worker.commission.splits import FOLDS
from worker.commission.training import SAMPLE_ROWS
from worker.errors import FixInputError

MOST_ROWS = 250_000  # the search for neighbours takes time by the square of the rows
MOST_VALUES = 20_000_000
MOST_CLASSES = 200


@dataclass
class Dataset:
    name: str
    features: list[str]
    rows: Floats
    class_names: list[str]
    classes: Integers  # positions in class_names
    groups: Integers | None = None
    times: Integers | None = None
    skipped: Counter[str] = field(default_factory=Counter)  # records left out, by reason
    remarks: list[str] = field(default_factory=list)
    source: dict[str, Any] = field(default_factory=dict)

    @property
    def class_sizes(self) -> dict[str, int]:
        return dict(zip(self.class_names, np.bincount(self.classes).tolist(), strict=True))

    @property
    def description(self) -> str:
        shown = ", ".join(self.features[:8]) + (", …" if self.features[8:] else "")
        size = f"{len(self.rows):,} rows, {len(self.class_names):,} classes"
        skipped = f" Skipped: {self._skipped}." if self.skipped else ""
        return f"{size}, {len(self.features):,} features ({shown or 'none'}).{skipped}"

    @property
    def _skipped(self) -> str:
        return ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())

    def check(self) -> None:
        if not len(self.rows):
            hint = "; name the classes' field with --label" * ("unlabelled" in self.skipped)
            raise FixInputError(f"no labelled record ({self._skipped or 'it is empty'}){hint}")
        if len(self.class_names) == 1:
            raise FixInputError(f"there is only one class, {self.class_names[0]!r}")
        if len(self.class_names) > MOST_CLASSES:
            raise FixInputError(
                f"{len(self.class_names):,} classes are more than the limit of {MOST_CLASSES}; "
                "check that --label names a class, not an id or a measurement"
            )
        if (too_large := np.abs(self.rows).max(axis=0) > LARGEST_VALUE).any():
            name = self.features[too_large.argmax()]
            raise FixInputError(f"{name!r} has a value beyond ±{LARGEST_VALUE:g}")
        if not np.ptp(self.rows, axis=0).any():
            raise FixInputError("every row has the same features, so no class can be told apart")

    def warnings(self) -> list[str]:
        """What a reader of the results should know."""
        found = list(self.remarks)
        sizes = self.class_sizes
        if small := [f"{name!r} ({size})" for name, size in sizes.items() if size < FOLDS]:
            listed = ", ".join(small[:5]) + (f" and {len(small) - 5} more" if small[5:] else "")
            found.append(
                f"Classes with fewer than {FOLDS} rows are missing from some folds: {listed}."
            )
        if repeats := len(self.rows) - len({row.tobytes() for row in self.rows}):
            found.append(
                f"{repeats:,} rows repeat an earlier one. A test row may have its copy among the "
                "training rows."
            )
        if len(self.rows) > SAMPLE_ROWS:
            found.append(
                f"Sampling: the paper's five methods and the silhouette cluster {SAMPLE_ROWS:,} "
                "random training rows, and each other row joins the cluster of its nearest one. "
                "Members are picked from all training rows, and all test rows are tested."
            )
        return found


def check_size(name: str, rows: int, features: int) -> None:
    if rows > MOST_ROWS or rows * features > MOST_VALUES:
        raise FixInputError(
            f"{name} has more than {min(MOST_ROWS, MOST_VALUES // features):,} labelled rows, the "
            f"limit for {features} features; compare a part of it, such as with --from and --to"
        )
