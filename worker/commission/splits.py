"""How a data set's rows are divided into training and test rows."""

import warnings
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, TimeSeriesSplit

from worker.clustering.arrays import Floats, Integers
from worker.commission.training import rank_within
from worker.errors import FixInputError

Split = Literal["blocks", "shuffled", "time"]

FOLDS = 10
HOLDOUTS = {"80:20": 0.8, "60:40": 0.6, "50:50": 0.5}


class Fold(NamedTuple):
    train: Integers
    test: Integers


@dataclass(frozen=True)
class Splitter:
    """For `time`, the rows must be in the order of their times."""

    split: Split
    seed: int

    def folds(self, classes: Integers, groups: Integers | None = None) -> list[Fold]:
        """Ten, or as many as the rows allow."""
        largest = np.bincount(classes).max(initial=0)
        count = min(FOLDS, largest, FOLDS if groups is None else len(np.unique(groups)))
        if count < 2:
            cause = "no class has two rows" if largest < 2 else "all rows are of one group"
            raise FixInputError(f"{cause}, so there is nothing to test on")
        if self.split == "time":
            pairs = TimeSeriesSplit(min(FOLDS, len(classes) - 1)).split(classes)
        else:
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            shuffle = {"shuffle": True, "random_state": self.seed} if self._shuffles else {}
            pairs = kind(count, **shuffle).split(classes, classes, groups)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of small classes
            return [Fold(train, test) for train, test in pairs if len(train) and len(test)]

    def holdouts(self, classes: Integers, groups: Integers | None = None) -> dict[str, Fold]:
        """The first part of each class trains; with times, the first part of all rows."""
        place = self._places(classes, groups)
        parts = {name: place < share for name, share in HOLDOUTS.items()}
        return {
            name: Fold(np.flatnonzero(trains), np.flatnonzero(~trains))
            for name, trains in parts.items()
            if not trains.all()
        }

    @property
    def _shuffles(self) -> bool:
        return self.split == "shuffled"

    def _places(self, classes: Integers, groups: Integers | None) -> Floats:
        """From 0 to 1, how far along each row lies."""
        random = np.random.default_rng(self.seed)
        order = random.permutation(len(classes)) if self._shuffles else np.arange(len(classes))
        if self.split == "time":
            return order / len(order)
        if groups is None:
            ranks = np.empty_like(order)
            ranks[order] = rank_within(classes[order])
            return np.asarray(ranks / np.bincount(classes)[classes])
        # Each group takes its place as one row of its commonest class.
        numbers = np.unique(groups, return_inverse=True)[1]
        counts = np.zeros((numbers.max() + 1, classes.max() + 1), np.int32)
        np.add.at(counts, (numbers, classes), 1)
        return self._places(counts.argmax(axis=1), None)[numbers]
