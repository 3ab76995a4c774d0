"""A set of labelled rows, and whether a comparison can use it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.commission.members import LARGEST_VALUE
from worker.errors import FixInputError

MOST_ROWS = 250_000  # the search for neighbours takes time by the square of the rows
MOST_VALUES = 20_000_000
MOST_CLASSES = 200
MANY_COPIES = 0.1  # of the rows


class Caution(NamedTuple):
    text: str
    is_grave: bool = False  # it belongs beside the verdict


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
    cautions: list[Caution] = field(default_factory=list)
    source: dict[str, Any] = field(default_factory=dict)

    @property
    def class_sizes(self) -> dict[str, int]:
        return dict(zip(self.class_names, np.bincount(self.classes).tolist(), strict=True))

    @property
    def guessing_error_pct(self) -> float:
        return 100 - 100 * max(self.class_sizes.values()) / len(self.rows)

    @property
    def first_copies(self) -> list[int]:
        """The rows that repeat no earlier one's features and class."""
        firsts: dict[tuple[bytes, int], int] = {}
        for at, (row, number) in enumerate(zip(self.rows, self.classes.tolist(), strict=True)):
            firsts.setdefault((row.tobytes(), number), at)
        return list(firsts.values())

    @property
    def description(self) -> str:
        parts = [f"{len(self.rows):,} rows."]
        if len(self.rows):
            classes = [f"{name!r:.40} ({size:,})" for name, size in self.class_sizes.items()]
            parts += [f"Features: {listed(self.features)}.", f"Classes: {listed(classes)}."]
            parts += [f"Always answering the largest errs by {self.guessing_error_pct:.1f}%."]
        return " ".join(parts + ([f"Skipped: {self._skipped}."] if self.skipped else []))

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

    def drop_copies(self) -> None:
        """Records that were sent twice would be tested on themselves, and reward memory alone.

        Where features are so coarse that rows repeat by chance, repeats are real, and stay.
        """
        firsts = self.first_copies
        if (copies := len(self.rows) - len(firsts)) <= MANY_COPIES * len(self.rows):
            return
        counts = (np.unique(column, return_counts=True)[1] for column in self.rows[firsts].T)
        chance_to_match = np.prod([np.sum((each / len(firsts)) ** 2) for each in counts])
        if chance_to_match * len(firsts) < 0.05:
            self._take(firsts)
            self.skipped["repeated"] = copies
            text = f"{copies:,} exact copies were left out, lest rows be tested on themselves."
            self.cautions.append(Caution(text, is_grave=True))

    def sort_by_time(self) -> None:
        if self.times is None:
            self.cautions.append(
                Caution("There is no time column, so the rows' order stands for time.")
            )
        else:
            self._take(np.argsort(self.times, kind="stable"))

    def _take(self, rows: Any) -> None:
        for column in ("rows", "classes", "groups", "times"):
            if (values := getattr(self, column)) is not None:
                setattr(self, column, values[rows])


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def check_size(name: str, rows: int, features: int) -> None:
    if rows > MOST_ROWS or rows * features > MOST_VALUES:
        raise FixInputError(
            f"{name} has more than {min(MOST_ROWS, MOST_VALUES // features):,} labelled rows, the "
            f"limit for {features} features; compare a part of it, such as with --from and --to"
        )
