"""What a contender is given, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from worker.clustering.arrays import Floats, Integers
from worker.clustering.results import Event
from worker.experiments.scenarios import NOISE, TrueEvent
from worker.experiments.scores import windowed_ari


class Truth(NamedTuple):
    """Only peers look at it, to get their best settings."""

    labels: Integers  # of the first records, or of all
    k: int
    score: Callable[[Integers, Integers], float] = windowed_ari


class Run(NamedTuple):
    labels: Integers
    events: list[Event] | None = None  # only E-Stream reports them

    def events_from(self, record: int) -> list[TrueEvent]:
        return [TrueEvent(e.kind, e.index) for e in self.events or [] if e.index >= record]


Contender = Callable[[Floats, Truth], Run]


def class_count(labels: Integers) -> int:
    return len(np.setdiff1d(labels, NOISE))
