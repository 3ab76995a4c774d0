import numpy as np
import pytest

from worker.experiments.random_scenarios import KINDS, evolving
from worker.experiments.scenarios import NOISE


@pytest.mark.parametrize("seed", range(20))
def test_the_true_events_are_what_the_labels_show(seed):
    scenario = evolving(seed)
    assert sorted(event.kind for event in scenario.events) == sorted(KINDS)
    for kind, record in scenario.events:
        before, after = (
            set(scenario.labels[at : at + 400]) - {NOISE} for at in (record - 400, record)
        )
        gained = kind in ("appearance", "split")
        assert (len(after - before), len(before - after)) == (gained, not gained)
    np.testing.assert_array_equal(evolving(seed).points, scenario.points)
