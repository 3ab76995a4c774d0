"""The records that a reader left out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

KEPT_REJECTS = 20


@dataclass(frozen=True)
class Reject:
    place: str  # such as "line 5, column 'y'"
    reason: str  # a fixed word, for programs
    detail: str

    def __str__(self) -> str:
        return f"{self.place}: {self.detail[:300]}"


@dataclass
class Rejects:
    counts: Counter[str] = field(default_factory=Counter)  # by reason
    first: list[Reject] = field(default_factory=list)

    def add(self, reject: Reject) -> None:
        self.counts[reject.reason] += 1
        if len(self.first) < KEPT_REJECTS:
            self.first.append(reject)

    @classmethod
    def merged(cls, several: Iterable[Self]) -> Self:
        whole = cls()
        for each in several:
            whole.counts += each.counts
            whole.first += each.first[: KEPT_REJECTS - len(whole.first)]
        return whole

    def lines(self) -> list[str]:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in sorted(self.counts.items()))
        head = [f"Rejected rows: {self.counts.total():,} ({counts})"] if counts else []
        return head + [f"  {reject}" for reject in self.first]
