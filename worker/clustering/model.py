"""The model as Python programs use it. Input is checked here, and the kernels trust it."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from worker.clustering import paper, saving, state
from worker.clustering.changelog import ROWS_PER_SLOT, new_changelog
from worker.clustering.parameters import MAX_FEATURES, make_parameters
from worker.clustering.results import Cluster, Event, Result, drain
from worker.clustering.state import CENTER, NO_ID, VARIANCE, Floats, Integers, Records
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

    def __init__(self, rules: str = "paper", **parameters: Any) -> None:
        self.parameters = make_parameters(rules, **parameters)
        self._rules = paper.make_rules(self.parameters)
        self._slots = paper.slots(self.parameters)
        self._adopt(state.new_block(self._slots, 0))

    @property
    def dimensions(self) -> int | None:
        """The number of features, which the first record fixes."""
        return self._model.vectors.shape[2] or None

    @property
    def records_seen(self) -> int:
        return int(self._model.header["seen"][0])

    @property
    def clusters(self) -> list[Cluster]:
        """The live clusters, by id."""
        header, clusters, vectors = self._model.header[0], self._model.clusters, self._model.vectors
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

    def process(self, points: ArrayLike) -> Result:
        """Label each of the (n, d) points, and then learn it."""
        batch = self._checked(points)
        if len(batch) and self.dimensions is None:
            self._adopt(state.new_block(self._slots, batch.shape[1]))
        labels, distances = np.empty(len(batch), np.int64), np.empty(len(batch))
        log = new_changelog(2 * ROWS_PER_SLOT * self._slots, batch.shape[1])
        events: list[Event] = []
        done = 0
        while done < len(batch):
            rest = batch[done:], labels[done:], distances[done:]
            done += paper.process(self._model, self._rules, *rest, log)
            if log.length[0]:
                events.extend(drain(log))
        return Result(labels, distances, events)

    def predict(self, points: ArrayLike) -> Integers:
        """The label that each point would get if it came next. Changes nothing."""
        batch = self._checked(points)
        labels = np.full(len(batch), NO_ID, np.int64)
        if len(batch) and self.dimensions:
            paper.predict(self._model, self._rules, batch, labels)
        return labels

    def to_bytes(self) -> bytes:
        return saving.pack(self.parameters, self.dimensions or 0, self._block.tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        parameters, features, block = saving.unpack(bytes(data))
        model = cls(**vars(parameters))
        layout = state.layout(model._slots, features)
        if len(block) != layout.itemsize:
            raise FixInputError("the saved model's size does not match its parameters")
        model._adopt(np.frombuffer(bytearray(block), layout).reshape(()))
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        # A plain copy would part the arrays from the block that they are views of.
        return self.from_bytes, (self.to_bytes(),)

    def _adopt(self, block: Records) -> None:
        self._block, self._model = block, state.view(block)

    def _checked(self, points: ArrayLike) -> Floats:
        try:
            batch = np.require(points, np.float64, ["C", "W", "A", "E"])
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
        if not np.isfinite(batch).all():
            row, feature = np.argwhere(~np.isfinite(batch))[0]
            raise FixInputError(f"row {row}, feature {feature} is {batch[row, feature]}")
        return batch
