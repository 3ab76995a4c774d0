"""The model as Python programs use it. Input is checked here, and the kernels trust it."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from worker.clustering import stored
from worker.clustering.advice import TOO_EARLY, log_if_new
from worker.clustering.arrays import Floats, Integers
from worker.clustering.events import NO_ID
from worker.clustering.parameters import MAX_FEATURES, make_parameters
from worker.clustering.results import Cluster, Result
from worker.clustering.runner import Runner
from worker.errors import FixInputError


class EStream:
    """Clusters a stream in one pass, and reports how its clusters evolve.

    Udommanetanakit, Rakthanmanon and Waiyamai, "E-Stream: Evolution-Based Technique for Stream
    Clustering". The output depends on the records and the parameters alone, never on how the
    records are cut into calls.

    >>> rng = np.random.default_rng(0)
    >>> model = EStream()
    >>> result = model.process(rng.normal([10, 20], 1, (500, 2)))
    >>> result.events[0].kind
    'appearance'
    >>> (model.predict([[10, 20], [90, 90]]) >= 0).tolist()
    [True, False]
    """

    def __init__(self, rules: str = "adaptive", **parameters: Any) -> None:
        self.parameters = make_parameters(rules, **parameters)
        self._needs_times = self.parameters.fading[1]
        self._runner: Runner | None = None  # until the first record
        self._advised: str | None = None

    @property
    def dimensions(self) -> int | None:
        """The number of features, which the first record fixes."""
        return self._runner.features if self._runner else None

    @property
    def records_seen(self) -> int:
        return self._runner.records_seen if self._runner else 0

    @property
    def clusters(self) -> list[Cluster]:
        """The live clusters, by id."""
        return self._runner.clusters if self._runner else []

    @property
    def advice(self) -> str | None:
        """Why there is no cluster, or not all of them. None while all is well."""
        return self._runner.advice() if self._runner else TOO_EARLY

    def process(self, points: ArrayLike, timestamps: ArrayLike | None = None) -> Result:
        """Label each of the (n, d) points, and then learn it.

        `timestamps` (datetime64, or milliseconds) are needed only where `half_life` is a time.
        """
        batch = self._checked(points)
        times = self._checked_times(timestamps, len(batch))
        if len(batch) and self._runner is None:
            self._runner = Runner(self.parameters, batch.shape[1])
        labels = np.empty(len(batch), np.int64)
        distances = np.empty(len(batch))
        events = self._runner.process(batch, times, labels, distances) if self._runner else []
        advice = self.advice
        log_if_new(advice, self._advised)
        self._advised = advice
        return Result(labels, distances, events)

    def predict(self, points: ArrayLike) -> Integers:
        """The label that each point would get if it came next. Changes nothing."""
        batch = self._checked(points)
        labels = np.full(len(batch), NO_ID, np.int64)
        if len(batch) and self._runner:
            self._runner.predict(batch, labels)
        return labels

    def to_bytes(self) -> bytes:
        """The whole model, in a form that this release and every later one opens."""
        return stored.pack(self.parameters, self._runner)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The model that `to_bytes` saved, in this release or an earlier one."""
        parameters, runner = stored.unpack(bytes(data))
        model = cls(**vars(parameters))
        model._runner = runner
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    def _checked_times(self, timestamps: ArrayLike | None, count: int) -> Floats:
        if timestamps is None:
            if self._needs_times and count:
                raise FixInputError("half_life is a time, so process() needs timestamps")
            return np.empty(0)
        times = np.asarray(timestamps)
        try:
            if times.dtype.kind in "MO":
                times = (times.astype("M8[ms]") - np.datetime64(0, "ms")) / np.timedelta64(1, "ms")
            times = times.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise FixInputError(f"timestamps must be times or milliseconds: {error}") from None
        if times.shape != (count,) or not np.isfinite(times).all():
            raise FixInputError(f"timestamps must hold one time for each of the {count} points")
        return times

    def _checked(self, points: ArrayLike) -> Floats:
        try:
            batch = np.asarray(points, np.float64)
        except (TypeError, ValueError) as error:
            raise FixInputError(f"points must be rows of numbers, all as long: {error}") from None
        if batch.shape[:1] == (0,):
            return batch.reshape(0, 0)
        if batch.ndim != 2:
            raise FixInputError(f"points must have the shape (n, features), not {batch.shape}")
        if not 0 < batch.shape[1] <= MAX_FEATURES:
            raise FixInputError(f"points need 1 to {MAX_FEATURES} features, not {batch.shape[1]}")
        if self.dimensions not in (None, batch.shape[1]):
            raise FixInputError(f"the model has {self.dimensions} features, not {batch.shape[1]}")
        if np.count_nonzero(np.isfinite(batch)) < batch.size:  # quicker than all() for few
            row, feature = np.argwhere(~np.isfinite(batch))[0]
            raise FixInputError(f"row {row}, feature {feature} is {batch[row, feature]}")
        return batch if batch.flags.carray else batch.copy()
