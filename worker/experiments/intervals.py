"""The eight-interval stream of the paper's section 4.

The paper gives the intervals and the position (15, 6). The other positions are this project's.
"""

import numpy as np

from worker.files.rows import Rows

ENDS = (1600, 2600, 3400, 4200, 5000, 5600, 6400, 8000)

# For each cluster: its first and last record, and waypoints of (record, x, y, radius).
_CLUSTERS = {
    "1": (0, 2600, [(0, 4, 4, 0.6)]),
    "2": (0, 8000, [(4200, 15, 14, 0.6), (5000, 15, 11.5, 0.6), (5200, 15, 10, 0.6)]),
    "3": (0, 8000, [(5600, 5, 15, 0.6), (6000, 3, 15, 0.6)]),
    "4": (0, 8000, [(3400, 25, 10, 0.6), (4200, 25, 10, 1.3)]),
    "5": (1600, 8000, [(4200, 15, 6, 0.6), (5000, 15, 8.5, 0.6), (5200, 15, 10, 0.6)]),
    "6": (5600, 8000, [(5600, 5, 15, 0.6), (6000, 8, 15, 0.6)]),
}


def eight_intervals(seed: int = 0) -> Rows:
    rng = np.random.default_rng(seed)
    records = np.arange(ENDS[-1])
    alive = np.array([(first <= records) & (records < end) for first, end, _ in _CLUSTERS.values()])
    chosen = (rng.random(alive.shape) * alive).argmax(axis=0)
    points = rng.standard_normal((len(records), 2))
    for number, (_, _, waypoints) in enumerate(_CLUSTERS.values()):
        own = records[chosen == number]
        at, *columns = np.array(waypoints).T
        x, y, radius = (np.interp(own, at, column) for column in columns)
        points[own] = points[own] * radius[:, None] + np.column_stack([x, y])
    labels = np.array(list(_CLUSTERS))[chosen]
    labels[(labels == "5") & (records >= ENDS[4])] = "2"
    return Rows(points, ids=list(map(str, records)), labels=labels.tolist())
