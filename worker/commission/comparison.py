"""Runs every method on every data set, on all cores, and sums up the folds."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from worker.commission import advice
from worker.commission.dataset import Dataset
from worker.commission.members import Commission
from worker.commission.methods import METHODS
from worker.commission.paper_protocol import follow_paper
from worker.commission.splits import Split, Splitter
from worker.commission.validation import Part, Scores, fit_all, score_fold, with_baselines
from worker.errors import FixInputError

Protocol = Literal["nested", "paper"]
Task = Callable[[], Part]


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
        self.tasks: list[Task] = []
        self.parts: dict[int, Part] = {}  # by task
        try:
            dataset.check()
            self.tasks = self._make_tasks()
        except FixInputError as error:
            self.problem = str(error)

    def _make_tasks(self) -> list[Task]:
        plan, dataset = self._plan, self.dataset
        dataset.drop_copies()
        if plan.split == "time":
            dataset.sort_by_time()
        splitter, labelled = Splitter(plan.split, plan.seed), (dataset.rows, dataset.classes)
        folds = splitter.folds(dataset.classes, dataset.groups)
        holdouts = splitter.holdouts(dataset.classes, dataset.groups) if plan.holdout else {}
        dataset.cautions += advice.on_data(dataset) + advice.on_folds(dataset, folds)
        if plan.protocol == "paper":
            return [partial(follow_paper, *labelled, plan.methods, splitter)]
        test = partial(score_fold, *labelled, plan.methods, plan.seed)
        return [
            partial(fit_all, *labelled, plan.methods, plan.seed),
            *(partial(test, fold) for fold in folds),
            *(partial(test, fold, name) for name, fold in holdouts.items()),
        ]

    @cached_property
    def commissions(self) -> dict[str, Commission]:
        """Those fitted on all rows."""
        names, features = np.array(self.dataset.class_names), np.array(self.dataset.features)
        return {
            method: replace(commission, labels=names[commission.labels], features=features)
            for part in self.parts.values()
            for method, commission in part.commissions.items()
        }

    @cached_property
    def results(self) -> list[Result]:
        return list(map(self._result, with_baselines(self._plan.methods)))

    def _result(self, method: str) -> Result:
        scores = self.problem or self._scores(method)
        if isinstance(scores, str):
            return Result(self.dataset.name, method, note=scores)
        errors, kept, clusters = zip(*scores.folds, strict=True)
        holdouts = scores.holdouts if self._plan.holdout else {}
        notes = advice.on_scores(self.dataset, method, scores.folds, self.commissions.get(method))
        return Result(
            self.dataset.name,
            method,
            float(np.mean(errors)),
            float(np.mean(kept)),
            None if None in clusters else float(np.mean(clusters)),
            list(errors),
            {name: score.error_pct for name, score in holdouts.items()},
            "; ".join(
                ["optimistic: the paper's protocol"] * (self._plan.protocol == "paper") + notes
            ),
        )

    def _scores(self, method: str) -> Scores | str:
        whole = Scores([], {})
        for _, part in sorted(self.parts.items()):
            if isinstance(scores := part.scores.get(method, Scores([], {})), str):
                return scores
            whole.folds.extend(scores.folds)
            whole.holdouts.update(scores.holdouts)
        return whole


def warm_up(plan: Plan) -> None:
    """Compiles the kernels once, instead of in every process."""
    _work(partial(fit_all, np.arange(8.0).reshape(-1, 1), np.arange(8) % 2, plan.methods, 0))


def run(studies: Sequence[Study], jobs: int | None, advance: Callable[[int], None]) -> None:
    """The largest go first, so that no core waits long at the end."""
    largest_first = sorted(studies, key=lambda study: -study.dataset.rows.size)
    places = [(study, number) for study in largest_first for number in range(len(study.tasks))]
    pool = Parallel(min(jobs or cpu_count(), len(places)), return_as="generator", batch_size=1)
    parts = pool(delayed(_work)(study.tasks[number]) for study, number in places)
    for (study, number), part in zip(places, parts, strict=True):
        study.parts[number] = part
        advance(1)


def _work(task: Task) -> Part:
    logging.getLogger("worker").setLevel(logging.ERROR)  # E-Stream's advice is meant for streams
    with threadpool_limits(1):  # sums in several threads round differently
        return task()
