"""The default rules on public streams from real machines, people and networks."""

import numpy as np
import pytest

from benchmarks.quality.contenders import CONTENDERS
from benchmarks.quality.real import source_means
from benchmarks.streams import load, streams_in
from worker import EStream


@pytest.mark.parametrize(("family", "least_ari"), [("states", 0.62), ("mixed", 0.53)])
def test_clusters_are_true_and_a_second_pass_is_no_news(shared_data, family, least_ari):
    means = source_means(CONTENDERS["default"][1], shared_data / "real" / family)
    ari, events, news_again, agreement = np.mean(list(means.values()), axis=0)
    assert ari >= least_ari
    assert events <= 12
    assert news_again <= 2
    assert agreement >= 0.8


@pytest.mark.parametrize("family", ["states", "mixed", "incidents"])
def test_centers_stay_in_range_and_the_events_keep_up_with_them(shared_data, family):
    for path in streams_in(shared_data / "real" / family).values():
        points, _ = load(path)
        model = EStream()
        announced = {}
        for piece in np.array_split(points, 50):
            events = model.process(piece).events
            seen = points[: model.records_seen]
            told = [cluster for event in events for cluster in event.before + event.after]
            for cluster in told + model.clusters:
                assert np.all(seen.min(axis=0) <= cluster.center)
                assert np.all(cluster.center <= seen.max(axis=0))
            announced |= {cluster.id: cluster for event in events for cluster in event.after}
            for cluster in model.clusters:
                last = announced[cluster.id]
                radius = np.maximum(cluster.radius, last.radius) + seen.std(axis=0) / 2
                assert np.all(abs(cluster.center - last.center) <= 3 * radius)
