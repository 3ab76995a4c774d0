"""What Python callers learn from a state."""

from collections.abc import Sequence

import numpy as np

from worker.clustering.adaptive.layout import CENTER, COUNTS, RADIUS, State
from worker.clustering.advice import about_clusters, about_counters
from worker.clustering.arrays import Integers
from worker.clustering.events import NO_ID
from worker.clustering.parameters import AdaptiveParameters
from worker.clustering.results import Cluster


def live_clusters(state: State) -> list[Cluster]:
    header = state.header[0]
    components = state.components[: header["components"]]
    weights = np.bincount(components["cluster"], components["weight"], header["clusters"])
    live = [
        Cluster(
            int(state.clusters["id"][slot]),
            float(weights[slot] / header["unit"]),
            state.descriptions[slot, CENTER].copy(),
            state.descriptions[slot, RADIUS].copy(),
        )
        for slot in np.flatnonzero(state.clusters["live"][: header["clusters"]])
    ]
    return sorted(live, key=lambda cluster: cluster.id)


def known_ids(state: State) -> Integers:
    ids = state.clusters["id"][: state.header["clusters"][0]]
    return np.asarray(ids[ids != NO_ID], np.int64)


def advice(state: State, parameters: AdaptiveParameters, names: Sequence[str] | None) -> str | None:
    header = state.header
    if header["counters"].item():
        return about_counters(np.flatnonzero(state.features[COUNTS]).tolist(), names)
    has_live = any(state.clusters["live"][: header["clusters"].item()].tolist())
    limit = parameters.maximum_cluster
    return about_clusters(header["seen"].item(), header["crowded_at"].item(), has_live, limit)
