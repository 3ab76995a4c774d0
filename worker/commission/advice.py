"""What a reader must know before trusting a comparison's numbers."""

from collections.abc import Sequence

import numpy as np

from worker.commission.dataset import Caution, Dataset, listed
from worker.commission.members import Commission
from worker.commission.methods import METHODS, PROTOTYPES
from worker.commission.prototypes import LARGEST_SHARE
from worker.commission.splits import FOLDS, Fold
from worker.commission.training import SAMPLE_ROWS
from worker.commission.validation import Score

_MUCH = 0.1  # of the rows
_WILD = 100  # times the spread of the middle nine tenths


def on_data(dataset: Dataset) -> list[Caution]:
    rows, found = dataset.rows, []
    sizes = dataset.class_sizes
    if small := [f"{name!r} ({size})" for name, size in sizes.items() if size < FOLDS]:
        text = f"Classes with fewer than {FOLDS} rows are missing from some folds: {listed(small)}."
        found.append(Caution(text))
    if repeats := len(rows) - len(dataset.first_copies):
        text = f"Rows that repeat an earlier one: {repeats:,}. Some are tested on a copy."
        found.append(Caution(text))
    bad = dataset.skipped.total() - sum(
        dataset.skipped[why] for why in ("unlabelled", "repeated", "tombstones")
    )
    if bad > _MUCH * (bad + len(rows)):
        text = (
            f"{bad:,} of {bad + len(rows):,} records were rejected, perhaps whole classes. "
            "If one column is at fault, leave it out of --features."
        )
        found.append(Caution(text, is_grave=True))
    names = np.array(dataset.features)
    if counters := names[(np.diff(rows, axis=0) > 0).all(axis=0)].tolist():
        text = f"Always rising, as a counter does, which may give classes away: {listed(counters)}."
        found.append(Caution(text, is_grave=True))
    middle = np.ptp(np.quantile(rows, [0.05, 0.95], axis=0), axis=0)
    if wild := names[(middle > 0) & (np.ptp(rows, axis=0) > _WILD * middle)].tolist():
        found.append(Caution(f"Extreme values, such as -9999 for a gap, swamp: {listed(wild)}."))
    if len(rows) > SAMPLE_ROWS:
        text = (
            f"Sampling: the paper's five methods and the silhouette cluster {SAMPLE_ROWS:,} "
            "random training rows, and each other row joins the cluster of its nearest one. "
            "Members are picked from all training rows, and all test rows are tested."
        )
        found.append(Caution(text))
    return found


def on_folds(dataset: Dataset, folds: Sequence[Fold]) -> list[Caution]:
    classes, found = dataset.classes, []
    if len(folds) < FOLDS:
        found.append(Caution(f"The rows or groups are enough for only {len(folds)} folds."))
    unseen = np.concatenate([~np.isin(classes[test], classes[train]) for train, test in folds])
    if unseen.any():
        text = f"{unseen.mean():.1%} of the test rows have a class that their training rows lack."
        found.append(Caution(text, is_grave=bool(unseen.mean() > _MUCH)))
    return found


def on_scores(
    dataset: Dataset, method: str, folds: Sequence[Score], commission: Commission | None
) -> list[str]:
    errors, kept, clusters = zip(*folds, strict=True)
    notes = []
    if np.mean(errors) >= dataset.guessing_error_pct and method in METHODS:
        notes.append(
            f"no better than always answering the largest class ({dataset.guessing_error_pct:.1f}%)"
        )
    if lone := clusters.count(1):
        notes.append(f"only one cluster in {lone} of {len(clusters)} folds")
    if method == PROTOTYPES and max(kept) > 100 * LARGEST_SHARE:
        notes.append("one member for each class is already more than a quarter of the rows")
    if commission and (
        absent := sorted(set(dataset.class_names) - set(commission.labels.tolist()))
    ):
        notes.append(f"the saved commission has no member of {listed(list(map(repr, absent)))}")
    return notes
