"""Lets rows through no sooner than they are due."""

import time
from collections.abc import Iterable, Iterator

import numpy as np

from worker.codec.wire import Floats
from worker.files.rows import Rows

_LONGEST_WAIT = 0.2  # so that the caller hears of failures


def at_rate(batches: Iterable[Rows], per_second: float) -> Iterator[tuple[Rows, Floats]]:
    """Each batch, with the seconds after the start at which its rows are due."""
    sent = 0
    for rows in batches:
        yield rows, np.arange(sent, sent := sent + len(rows)) / per_second


def by_times(batches: Iterable[Rows], speed: float) -> Iterator[tuple[Rows, Floats]]:
    """A row that is earlier than one before it follows that one at once."""
    first = None
    for rows in batches:
        assert rows.timestamps is not None
        first = rows.timestamps[0] if first is None else first
        yield rows, np.maximum.accumulate(rows.timestamps - first) / (1000 * speed)


def paced(schedule: Iterable[tuple[Rows, Floats]]) -> Iterator[Rows]:
    start = time.monotonic()
    for rows, due in schedule:
        done = 0
        while done < len(rows):
            time.sleep(np.clip(due[done] - (time.monotonic() - start), 0.001, _LONGEST_WAIT))
            ready = int(np.searchsorted(due, time.monotonic() - start, "right"))
            yield rows[done:ready]
            done = ready
