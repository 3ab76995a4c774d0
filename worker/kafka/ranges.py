"""A bounded range of a topic, as users name it, and its records as batches."""

import re
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from worker.errors import FixSettingsError
from worker.kafka.clients import make_reader
from worker.kafka.cluster import Cluster, Offsets, Topic
from worker.kafka.reader import read
from worker.pipeline.batches import Batch
from worker.settings import Start, parse_start

Bound = Start | int | Offsets

_CHECK_SECONDS = 10.0
_NUMBER = r"\s*[0-9]{1,18}\s*"


@dataclass(frozen=True)
class Bounds:
    """`first` is the first record to read, and `last` the first not to."""

    first: Bound = "earliest"
    last: Bound = "latest"
    partitions: tuple[int, ...] | None = None


def parse_bounds(first: str | None, last: str | None, partitions: str | None) -> Bounds:
    if partitions and not re.fullmatch(f"{_NUMBER}(,{_NUMBER})*", partitions):
        raise FixSettingsError(f"--partitions takes numbers such as 0,2, not {partitions!r}")
    numbers = tuple(sorted(set(map(int, partitions.split(","))))) if partitions else None
    return Bounds(_bound("--from", first or "earliest"), _bound("--to", last or "latest"), numbers)


def _bound(flag: str, text: str) -> Bound:
    if re.fullmatch(_NUMBER, text):
        return int(text)
    if re.fullmatch(f"{_NUMBER}:{_NUMBER}(,{_NUMBER}:{_NUMBER})*", text):
        return dict(map(int, pair.split(":")) for pair in text.split(","))  # type: ignore[misc]
    try:
        return parse_start(text)
    except ValueError as error:
        also = "an offset, or PARTITION:OFFSET pairs"
        raise FixSettingsError(f"{flag} cannot be {text!r}: {error}, {also}") from None


@dataclass(frozen=True)
class Range:
    topic: Topic
    starts: Offsets
    ends: Offsets

    @property
    def size(self) -> int:
        """In offsets, which transactions' markers and compaction make more than the records."""
        return sum(self.ends[number] - self.starts[number] for number in self.starts)

    def __str__(self) -> str:
        spans = [f"{self.starts[number]} to {self.ends[number]}" for number in self.starts]
        return f"offsets {', '.join(spans[:8])}" + (" and so on" if spans[8:] else "")

    def describe(self) -> dict[str, object]:
        offsets = {number: [self.starts[number], self.ends[number]] for number in self.starts}
        return {"topic": self.topic.name, "offsets": offsets}


def find_range(cluster: Cluster, name: str, bounds: Bounds) -> Range:
    """Within what the topic holds now: it never waits for records."""
    topic = cluster.require(name)
    numbers = bounds.partitions or range(topic.partitions)
    named = [bound for bound in (bounds.first, bounds.last) if isinstance(bound, dict)]
    if (highest := max(set(numbers).union(*named))) >= topic.partitions:
        raise FixSettingsError(f"{name} has no partition {highest}; it has {topic.partitions}")
    earliest, latest = (cluster.offsets(name, numbers, at) for at in ("earliest", "latest"))

    def place(bound: Bound, otherwise: Offsets) -> Offsets:
        if isinstance(bound, int):
            bound = dict.fromkeys(numbers, bound)
        wanted = bound if isinstance(bound, dict) else cluster.offsets(name, numbers, bound)
        return {n: max(earliest[n], min((otherwise | wanted)[n], latest[n])) for n in numbers}

    starts = place(bounds.first, earliest)
    ends = place(bounds.last, latest)
    if all(ends[number] < starts[number] for number in numbers):
        raise FixSettingsError("--to lies before --from")
    return Range(topic, starts, {number: max(starts[number], ends[number]) for number in numbers})


def read_range(cluster: Cluster, wanted: Range, group: str) -> Iterator[tuple[int, Batch]]:
    """Committed records, with their partition. Only the order within a partition is fixed.

    The client must name a group that the ACLs allow, although it never joins it.
    """
    with closing(make_reader(cluster.settings, group, wanted.topic.partitions)) as consumer:
        next_check = time.monotonic() + _CHECK_SECONDS
        for batches in read(consumer, wanted.topic.name, wanted.starts, wanted.ends):
            if time.monotonic() > next_check:  # the client would wait for a lost cluster for ever
                cluster.check_unchanged(wanted.topic)
                next_check = time.monotonic() + _CHECK_SECONDS
            yield from batches.items()
    cluster.check_unchanged(wanted.topic)
