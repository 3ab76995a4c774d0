from types import SimpleNamespace

import numpy as np
import pytest

from worker.files.rows import Rows
from worker.kafka import pacing


@pytest.fixture
def departures(monkeypatch):
    """When each row leaves, on a clock that only sleeping moves."""
    clock = [100.0]
    fake = SimpleNamespace(
        monotonic=lambda: clock[0], sleep=lambda s: clock.append(clock.pop() + s)
    )
    monkeypatch.setattr(pacing, "time", fake)
    return lambda schedule: [clock[0] - 100 for rows in pacing.paced(schedule) for _ in rows.points]


def batch(*seconds):
    return Rows(np.zeros((len(seconds), 1)), timestamps=1000 * np.array(seconds))


def test_a_fixed_rate_holds_across_batches(departures):
    found = departures(pacing.at_rate([batch(0, 0, 0), batch(0, 0)], 2))
    assert found == pytest.approx([0, 0.5, 1, 1.5, 2], abs=0.003)


def test_times_set_the_pace_and_a_late_row_follows_at_once(departures):
    found = departures(pacing.by_times([batch(50, 60, 55), batch(40, 90)], 10))
    assert found == pytest.approx([0, 1, 1, 1, 4], abs=0.003)
