"""Fading (the paper's Eq. 1), by the count of records or by their times."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from worker.clustering.arrays import Records
from worker.jit import hot_step, step

# Every model's header begins with these.
FIELDS: list[Any] = [
    ("seen", "<i8"),  # records so far; the rules add each one after its tick
    ("unit", "<f8"),  # the weight of a record that arrives now
    ("age", "<f8"),  # half-lives so far
    ("now", "<f8"),  # the stream's time, where fading follows it
    ("behind", "<i8"),  # records in a row that have been earlier than that
    ("times", "<f8", (9,)),  # the latest timestamps
]

RESCALE_AT = 2.0**16
_QUORUM = 7  # of the 9 latest timestamps
_LONGEST_BEHIND = 2000  # records
_LONGEST_STEP = 1.0  # half-lives; a pause in the whole stream must not erase the model


class Fading(NamedTuple):
    half_life: float  # in records, or in milliseconds
    by_time: bool
    growth: float  # of a new record's weight, over one record or millisecond


def new_header(own_fields: Sequence[Any]) -> Records:
    """One record, with the clock at its start."""
    header = np.zeros(1, [*FIELDS, *own_fields])
    header["unit"] = 1.0
    return header


def make_fading(half_life: float, by_time: bool = False) -> Fading:
    return Fading(half_life, by_time, power_of_two(1 / half_life))


@step
def power_of_two(exponent: float) -> float:
    """By its series, since the C library's last digit may differ between machines."""
    result = 1.0
    for order in range(30 if exponent > 0.01 else 7, 0, -1):
        result = 1.0 + result * (exponent * 0.6931471805599453 / order)
    return result


@hot_step
def tick(header: Any, fading: Fading, timestamp: float) -> bool:
    """New records grow heavier, which spares a pass over the old.

    True after a rescaling, when the caller must divide its weights by RESCALE_AT.
    """
    if fading.by_time:
        elapsed = min(_advance(header, timestamp) / fading.half_life, _LONGEST_STEP)
        header.age += elapsed
        header.unit *= power_of_two(elapsed)
    else:
        header.age += 1.0 / fading.half_life
        header.unit *= fading.growth
    if header.unit < RESCALE_AT:
        return False
    header.unit /= RESCALE_AT
    return True


@step
def _advance(header: Any, timestamp: float) -> float:
    """The stream's time is one that most recent records have reached, and it never goes back."""
    times = header.times
    times[header.seen % len(times)] = timestamp
    if header.seen < len(times) - 1:
        return 0.0
    reached = -math.inf
    for time in times:
        later = 0
        for other in times:
            later += other >= time
        if later >= _QUORUM:
            reached = max(reached, time)
    header.behind = header.behind + 1 if reached < header.now else 0
    if header.seen < len(times) or header.behind > _LONGEST_BEHIND:  # it was misled, or a replay
        header.now, header.behind = reached, 0
    elapsed = max(reached - header.now, 0.0)
    header.now = max(header.now, reached)
    return float(elapsed)
