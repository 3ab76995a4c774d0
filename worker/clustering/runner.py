"""Runs a set of rules on one state. It trusts its input, so its callers check that."""

from collections.abc import Mapping, Sequence
from typing import Any

from worker.clustering import format_1
from worker.clustering.arrays import Floats, Integers, Records
from worker.clustering.events import new_buffer
from worker.clustering.parameters import Parameters
from worker.clustering.results import Cluster, Event, drain
from worker.clustering.rules import RULES, State
from worker.errors import FixInputError
from worker.jit import direct


class Runner:
    """Arrays given to it must be contiguous and writable, of float64, and of int64 for labels."""

    def __init__(self, parameters: Parameters, features: int) -> None:
        self.parameters = parameters
        self.features = features
        self.rules = RULES[parameters.rules]
        self.state = self.rules.new_state(parameters, features)
        self._workspace = self.rules.new_workspace(parameters, features)
        self._events = new_buffer(self.rules.event_rows(parameters), features)
        self._process: Any = None
        self._predict: Any = None

    @property
    def records_seen(self) -> int:
        return int(self.state.header["seen"][0])

    @property
    def clusters(self) -> list[Cluster]:
        return self.rules.live_clusters(self.state)

    @property
    def known_ids(self) -> Integers:
        return self.rules.known_ids(self.state)

    def advice(self, names: Sequence[str] | None = None) -> str | None:
        return self.rules.advice(self.state, self.parameters, names)

    def process(
        self, points: Floats, times: Floats, labels: Integers, distances: Floats
    ) -> list[Event]:
        events: list[Event] = []
        while len(points):
            arguments = self.state, self._workspace, points, times, labels, distances, self._events
            self._process = self._process or direct(self.rules.process, *arguments)
            done = self._process(*arguments)
            if self._events.length[0]:
                events.extend(drain(self._events))
            if done == len(points):
                break
            points, times = points[done:], times[done:]
            labels, distances = labels[done:], distances[done:]
        return events

    def predict(self, points: Floats, labels: Integers) -> None:
        arguments = self.state, self._workspace, points, labels
        self._predict = self._predict or direct(self.rules.predict, *arguments)
        self._predict(*arguments)

    def arrays(self) -> dict[str, Records]:
        """The state by name, without the rows that are not in use."""
        return self._in_use(self.state)

    def restore(self, arrays: Mapping[str, Records]) -> None:
        """Become the model that has those `arrays`, if they fit the state and their own counts."""
        targets = self.state._asdict()
        if arrays.keys() != targets.keys():
            raise FixInputError("the model's arrays are not those of its rules")
        for name in sorted(targets, key=lambda name: name != "header"):  # it counts the others
            array, target = arrays[name], targets[name]
            field = self.rules.ROWS_IN_USE.get(name)
            rows = int(arrays["header"][field][0]) if field else len(target)
            wanted = (rows, *target.shape[1:])
            if (array.dtype, array.shape) != (target.dtype, wanted) or rows > len(target):
                raise FixInputError(f"the model's array {name!r} does not match its parameters")
        for name, array in arrays.items():
            targets[name][: len(array)] = array

    def restore_format_1(self, data: bytes) -> None:
        """Become the model whose arrays, in format 1, are `data`."""
        limit = self.parameters.maximum_cluster
        old = format_1.decode(data, self.parameters.rules, limit, self.features)
        self.restore(self._in_use(self.rules.from_format_1(old, self.parameters)))

    def _in_use(self, state: State) -> dict[str, Records]:
        arrays: dict[str, Records] = state._asdict()
        for name, field in self.rules.ROWS_IN_USE.items():
            arrays[name] = arrays[name][: state.header[field][0]]
        return arrays
