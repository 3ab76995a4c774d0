"""What a partition must publish, from the model alone."""

import math

import numpy as np

from worker import EStream


def _clusters(clusters):
    return [
        {"id": c.id, "weight": c.weight, "center": c.center.tolist(), "radius": c.radius.tolist()}
        for c in clusters
    ]


def assert_as_the_model_gives(assignments, events, points_by_partition, **parameters):
    """For partitions whose records are all valid, and have offsets from 0."""
    wanted_assignments, wanted_events = [], []
    for number, points in enumerate(points_by_partition):
        result = EStream(**parameters).process(points)
        pairs = zip(result.labels.tolist(), result.distances.tolist(), strict=True)
        for offset, (label, distance) in enumerate(pairs):
            label, distance = (
                None if label < 0 else label,
                None if math.isnan(distance) else distance,
            )
            wanted_assignments.append((number, offset, label, distance))
        for sequence, event in enumerate(result.events):
            sides = _clusters(event.before), _clusters(event.after)
            wanted_events.append((number, sequence, event.index, event.kind, *sides))
    assert wanted_events
    _assert_equal(
        assignments, ("partition", "offset", "cluster_id", "distance"), wanted_assignments
    )
    _assert_equal(
        events, ("partition", "sequence", "offset", "kind", "before", "after"), wanted_events
    )


def assert_as_a_model_per_key_gives(assignments, events, keys, points, **parameters):
    """For one such partition. Public ids count up as the events first name each model's own."""
    own_rows = {key: np.flatnonzero(np.array(keys) == key) for key in set(keys)}
    results = {key: EStream(**parameters).process(points[rows]) for key, rows in own_rows.items()}
    found = [(own_rows[key][e.index], key, e) for key in results for e in results[key].events]
    ids = {}
    wanted_events = []
    for offset, key, event in sorted(found, key=lambda each: each[0]):
        for local in sorted(cluster.id for cluster in event.after):
            ids.setdefault((key, local), len(ids))
        sides = [
            [cluster | {"id": ids[key, cluster["id"]]} for cluster in _clusters(side)]
            for side in (event.before, event.after)
        ]
        wanted_events.append((offset, key, event.kind, *sides))
    wanted_assignments = sorted(
        (offset, key, None if label < 0 else ids[key, label], None if math.isnan(gap) else gap)
        for key, result in results.items()
        for offset, label, gap in zip(own_rows[key], result.labels, result.distances, strict=True)
    )
    assert wanted_events
    _assert_equal(assignments, ("offset", "model", "cluster_id", "distance"), wanted_assignments)
    _assert_equal(events, ("offset", "model", "kind", "before", "after"), wanted_events)


def _assert_equal(records, fields, wanted):
    # Pair by pair, since a diff of such long lists takes minutes.
    for record, row in zip(records, wanted, strict=False):
        assert tuple(record[field] for field in fields) == row
    assert len(records) == len(wanted)
