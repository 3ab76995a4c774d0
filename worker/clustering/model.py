"""The model as Python programs use it. Input is checked here, and the kernels trust it."""

import logging
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from worker.clustering import saving, state
from worker.clustering.adaptive import rules as adaptive_rules
from worker.clustering.changelog import new_changelog
from worker.clustering.paper import rules as paper_rules
from worker.clustering.parameters import MAX_FEATURES, make_parameters
from worker.clustering.results import Cluster, Event, Result, drain
from worker.clustering.state import CENTER, NO_ID, VARIANCE, Floats, Integers
from worker.errors import FixInputError
from worker.jit import direct

_log = logging.getLogger(__name__)

_ADVICE_RECORDS = 2000
_TOO_EARLY = "no cluster yet: the first takes about 100 records"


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
        self._kernels: Any = paper_rules if rules == "paper" else adaptive_rules
        self._process: Any = None
        self._predict: Any = None
        self.allocate(0)
        self._advised: str | None = None

    @property
    def dimensions(self) -> int | None:
        """The number of features, which the first record fixes."""
        return self._features or None

    @property
    def records_seen(self) -> int:
        return int(self._model.header["seen"][0])

    @property
    def clusters(self) -> list[Cluster]:
        """The live clusters, by id."""
        header, clusters = self._model.header[0], self._model.clusters
        vectors = self._model.vectors[..., : self._features]
        live = [
            Cluster(
                int(clusters["id"][slot]),
                float(clusters["weight"][slot] / header["unit"]),
                vectors[slot, CENTER].copy(),
                np.sqrt(vectors[slot, VARIANCE]),
            )
            for slot in np.flatnonzero(clusters["active"][: header["count"]])
        ]
        return sorted(live, key=lambda cluster: cluster.id)

    @property
    def advice(self) -> str | None:
        """Why there is no cluster, or not all of them. None while all is well."""
        header, limit = self._model.header, self.parameters.maximum_cluster
        seen, crowded_at = header["seen"].item(), header["crowded_at"].item()
        if crowded_at and seen - crowded_at < _ADVICE_RECORDS:
            return (
                f"the stream has more than {limit} clusters; raise maximum_cluster to see them all"
            )
        if True in self._model.clusters["active"][: header["count"].item()].tolist():
            return None
        if seen < _ADVICE_RECORDS:
            return _TOO_EARLY
        return (
            "no cluster: no group of recent records stands out from the rest; leave out features "
            "that are ids or counters, or raise half_life if records are rare"
        )

    def process(self, points: ArrayLike, timestamps: ArrayLike | None = None) -> Result:
        """Label each of the (n, d) points, and then learn it.

        `timestamps` (datetime64, or milliseconds) are needed only where `half_life` is a time.
        """
        batch = self._checked(points)
        times = self._checked_times(timestamps, len(batch))
        if len(batch) and self.dimensions is None:
            self.allocate(batch.shape[1])
        labels, distances = np.empty(len(batch), np.int64), np.empty(len(batch))
        events = self.learn(batch, times, labels, distances)
        self._advised = self.advise(self._advised)
        return Result(labels, distances, events)

    def predict(self, points: ArrayLike) -> Integers:
        """The label that each point would get if it came next. Changes nothing."""
        batch = self._checked(points)
        labels = np.full(len(batch), NO_ID, np.int64)
        if len(batch) and self.dimensions:
            arguments = self._model, self._rules, batch, labels
            self._predict = self._predict or direct(self._kernels.predict, *arguments)
            self._predict(*arguments)
        return labels

    def to_bytes(self) -> bytes:
        return saving.pack(self.parameters, self._model)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        parameters, features, arrays = saving.unpack(bytes(data))
        model = cls(**vars(parameters))
        model.allocate(features)
        saving.fill(model._model, arrays)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    # For the pipeline, which checks its own input and swaps many models through one.

    @property
    def arrays(self) -> state.Model:
        return self._model

    def learn(
        self, batch: Floats, times: Floats, labels: Integers, distances: Floats
    ) -> list[Event]:
        """The arrays must be contiguous and writable, of float64, and of int64 for the labels."""
        events: list[Event] = []
        while len(batch):
            arguments = self._model, self._rules, batch, times, labels, distances, self._log
            self._process = self._process or direct(self._kernels.process, *arguments)
            done = self._process(*arguments)
            if self._log.length[0]:
                events.extend(drain(self._log))
            if done == len(batch):
                break
            batch, times = batch[done:], times[done:]
            labels, distances = labels[done:], distances[done:]
        return events

    def allocate(self, features: int) -> None:
        sizes = self._kernels.sizes(self.parameters)
        self._features, self._model = features, state.new_model(sizes, features)
        self._rules = self._kernels.make_rules(self.parameters, features)
        self._log = new_changelog(sizes.slots, features)

    def advise(self, before: str | None) -> str | None:
        """Logs the advice if it is new, and returns it."""
        if (advice := self.advice) and advice != before:
            _log.log(logging.INFO if advice == _TOO_EARLY else logging.WARNING, advice)
        return advice

    def _checked_times(self, timestamps: ArrayLike | None, count: int) -> Floats:
        if timestamps is None:
            if self._rules.fading.by_time and count:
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
