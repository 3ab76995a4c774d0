"""Runs every method on every data set, on all cores, and sums up the folds."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from worker.commission.dataset import Dataset
from worker.commission.members import Commission
from worker.commission.methods import METHODS, PROTOTYPES
from worker.commission.paper_protocol import Scores, follow_paper
from worker.commission.prototypes import LARGEST_SHARE
from worker.commission.splits import FOLDS, Fold, Split, Splitter
from worker.commission.validation import Outcomes, run_fold, with_baselines
from worker.errors import FixInputError

Protocol = Literal["nested", "paper"]


@dataclass(frozen=True)
class Plan:
    methods: tuple[str, ...] = METHODS
    split: Split = "blocks"
    holdout: bool = False
    protocol: Protocol = "nested"
    seed: int = 0


@dataclass(frozen=True)
class Result:
    """One method on one data set. Its numbers are means over the folds, or None."""

    dataset: str
    method: str
    error_pct: float | None = None
    kept_pct: float | None = None
    clusters: float | None = None
    fold_errors_pct: list[float] = field(default_factory=list)
    holdout_errors_pct: dict[str, float] = field(default_factory=dict)
    note: str = ""


class Study:
    """The work on one data set: tasks that need nothing of one another, and what they gave."""

    def __init__(self, dataset: Dataset, plan: Plan) -> None:
        self.dataset, self._plan = dataset, plan
        self.problem: str | None = None
        self.warnings = list(dataset.remarks)
        self.commissions: dict[str, Commission] = {}  # fitted on all rows
        self.tasks: dict[int | str, Any] = {}
        self._outcomes: dict[int | str, Outcomes] = {}
        self._paper_scores: dict[str, Scores | str] = {}
        try:
            dataset.check()
            self.warnings = dataset.warnings()
            self.tasks = self._make_tasks()
        except FixInputError as error:
            self.problem = str(error)

    def _make_tasks(self) -> dict[int | str, Any]:
        plan, dataset = self._plan, self.dataset
        rows, classes, splitter = dataset.rows, dataset.classes, Splitter(plan.split, plan.seed)
        if plan.split == "time" and dataset.times is not None:
            order = np.argsort(dataset.times, kind="stable")
            rows, classes = rows[order], classes[order]
        elif plan.split == "time":
            self.warnings.append("There is no time column, so the rows' order stands for time.")
        folds: dict[int | str, Fold] = dict(enumerate(splitter.folds(classes, dataset.groups)))
        if len(folds) < FOLDS:
            self.warnings.append(f"The rows or groups are enough for only {len(folds)} folds.")
        if plan.protocol == "paper":
            return {"paper": (follow_paper, rows, classes, plan.methods, splitter)}
        if plan.holdout:
            folds.update(splitter.holdouts(classes, dataset.groups).items())
        folds["all"] = Fold(np.arange(len(rows)), np.arange(0))
        return {
            key: (run_fold, rows, classes, fold, plan.methods, plan.seed)
            for key, fold in folds.items()
        }

    def take(self, key: int | str, outcomes: Any, commissions: dict[str, Commission]) -> None:
        if key == "paper":
            self._paper_scores = outcomes
        elif key != "all":
            self._outcomes[key] = outcomes
        names, features = np.array(self.dataset.class_names), np.array(self.dataset.features)
        for method, commission in commissions.items():
            labels = names[commission.labels]
            self.commissions[method] = replace(commission, labels=labels, features=features)

    def results(self) -> list[Result]:
        return list(map(self._result, with_baselines(self._plan.methods)))

    def _result(self, method: str) -> Result:
        scores = self.problem or self._paper_scores.get(method) or self._scores(method)
        if isinstance(scores, str):
            return Result(self.dataset.name, method, note=scores)
        errors, kept, clusters = zip(*scores.folds, strict=True)
        holdouts = scores.holdouts if self._plan.holdout else {}
        notes = ["optimistic: the paper's protocol"] if self._plan.protocol == "paper" else []
        if lone := clusters.count(1):
            notes.append(f"only one cluster in {lone} of {len(clusters)} folds")
        if method == PROTOTYPES and max(kept) > 100 * LARGEST_SHARE:
            notes.append("one member for each class is already more than a quarter of the rows")
        return Result(
            self.dataset.name,
            method,
            float(np.mean(errors)),
            float(np.mean(kept)),
            None if None in clusters else float(np.mean(clusters)),
            list(errors),
            {name: score.error_pct for name, score in holdouts.items()},
            "; ".join(notes),
        )

    def _scores(self, method: str) -> Scores | str:
        scores = Scores([], {})
        for key in (key for key in self.tasks if key in self._outcomes):
            outcome = self._outcomes[key][method]
            if isinstance(key, str):
                scores.holdouts.update({} if isinstance(outcome, str) else {key: outcome})
            elif isinstance(outcome, str):
                return f"fold {key + 1}: {outcome}"
            else:
                scores.folds.append(outcome)
        return scores


def warm_up(plan: Plan) -> None:
    """Compiles the kernels once, instead of in every process."""
    rows, classes = np.arange(8.0).reshape(-1, 1), np.arange(8) % 2
    _work(0, 0, run_fold, rows, classes, Fold(np.arange(8), np.arange(0)), plan.methods, 0)


def run(studies: Sequence[Study], jobs: int | None, advance: Callable[[int], None]) -> None:
    """The largest go first, so that no core waits long at the end."""
    tasks = [
        delayed(_work)(number, key, *task)
        for number, study in sorted(enumerate(studies), key=lambda pair: -pair[1].dataset.rows.size)
        for key, task in study.tasks.items()
    ]
    jobs = min(jobs or cpu_count(), len(tasks))
    for number, key, *outcome in Parallel(jobs, return_as="generator_unordered", batch_size=1)(
        tasks
    ):
        studies[number].take(key, *outcome)
        advance(1)


def _work(number: int, key: int | str, function: Any, *arguments: Any) -> tuple[Any, ...]:
    logging.getLogger("worker").setLevel(logging.ERROR)  # E-Stream's advice is meant for streams
    with threadpool_limits(1):  # sums in several threads round differently
        outcomes, commissions = function(*arguments)
    return number, key, outcomes, commissions if key in ("all", "paper") else {}
