"""How many records to fetch for one transaction, and for how long."""

from dataclasses import dataclass

_LEAST, _FIRST = 50, 10_000
_SHORTEST_WAIT, _LONGEST_WAIT = 0.05, 0.5


@dataclass
class Appetite:
    """A transaction must end well within its timeout, however much state its records change."""

    most: int
    slow_seconds: float  # of a commit
    records: int = _FIRST
    wait_seconds: float = _SHORTEST_WAIT

    def after(self, records: int, work_seconds: float, commit_seconds: float) -> None:
        if commit_seconds > self.slow_seconds:
            self.records = max(records // 2, _LEAST)
        elif commit_seconds < self.slow_seconds / 2:
            self.records = min(max(self.records, 2 * records), self.most)
        # Costly batches are worth filling: each model's turn then serves more records.
        self.wait_seconds = min(max(work_seconds, _SHORTEST_WAIT), _LONGEST_WAIT)
