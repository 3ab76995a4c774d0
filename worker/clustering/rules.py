"""What a set of rules provides. `adaptive/rules.py` and `paper/rules.py` are such modules."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from worker.clustering.adaptive import rules as adaptive
from worker.clustering.arrays import Floats, Integers, Records
from worker.clustering.events import EventBuffer
from worker.clustering.paper import rules as paper
from worker.clustering.results import Cluster

# A NamedTuple of C-contiguous arrays, whose items are a multiple of 4 bytes long. Its `header`
# is one record of 8-byte fields, which begin with `clock.FIELDS`.
State: TypeAlias = Any


class Rules(Protocol):
    """Ids are local to a model. They count up from 0, in the order of their first events."""

    # For an array of the state, the header's int64 field that counts its leading rows in use.
    # The rows after them may hold anything. Other arrays are always in use as a whole.
    ROWS_IN_USE: dict[str, str]

    def new_state(self, parameters: Any, features: int) -> State:
        """An empty model, at full capacity."""

    def new_workspace(self, parameters: Any, features: int) -> Any:
        """Settings and scratch arrays. Nothing in them outlives a call, so models share them."""

    def event_rows(self, parameters: Any) -> int:
        """The event buffer's size: at least what one record can write."""

    def process(
        self,
        state: State,
        workspace: Any,
        points: Floats,
        timestamps: Floats,
        labels: Integers,
        distances: Floats,
        events: EventBuffer,
    ) -> int:
        """A kernel: labels and learns until the points end or `events` is full. Says how many."""

    def predict(self, state: State, workspace: Any, points: Floats, labels: Integers) -> None:
        """A kernel: the label that each point would get if it came next."""

    def live_clusters(self, state: State) -> list[Cluster]:
        """By id."""

    def known_ids(self, state: State) -> Integers:
        """Every id given so far that may come up again: of live clusters, and of dormant ones."""

    def advice(self, state: State, parameters: Any, names: Sequence[str] | None) -> str | None:
        """Why there is no cluster, or not all of them. `names` are the features', if known."""

    def from_format_1(self, old: dict[str, Records], parameters: Any) -> State:
        """The model that goes on from the arrays that `format_1.decode` gives."""


RULES: dict[str, Rules] = {"adaptive": adaptive, "paper": paper}
