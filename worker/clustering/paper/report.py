"""What Python callers learn from a state."""

from collections.abc import Sequence

import numpy as np

from worker.clustering.advice import about_clusters
from worker.clustering.arrays import Integers
from worker.clustering.events import NO_ID
from worker.clustering.paper.state import CENTER, VARIANCE, State
from worker.clustering.parameters import PaperParameters
from worker.clustering.results import Cluster


def live_clusters(state: State) -> list[Cluster]:
    header = state.header[0]
    live = [
        Cluster(
            int(state.clusters["id"][slot]),
            float(state.clusters["weight"][slot] / header["unit"]),
            state.vectors[slot, CENTER].copy(),
            np.sqrt(state.vectors[slot, VARIANCE]),
        )
        for slot in np.flatnonzero(state.clusters["active"][: header["count"]])
    ]
    return sorted(live, key=lambda cluster: cluster.id)


def known_ids(state: State) -> Integers:
    ids = state.clusters["id"][: state.header["count"][0]]
    return np.asarray(ids[ids != NO_ID], np.int64)


def advice(state: State, parameters: PaperParameters, names: Sequence[str] | None) -> str | None:
    header = state.header
    has_live = any(state.clusters["active"][: header["count"].item()].tolist())
    limit = parameters.maximum_cluster
    return about_clusters(header["seen"].item(), header["crowded_at"].item(), has_live, limit)
