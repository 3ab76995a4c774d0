"""What a partition must publish, from the model alone."""

import math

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


def _assert_equal(records, fields, wanted):
    # Pair by pair, since a diff of such long lists takes minutes.
    for record, row in zip(records, wanted, strict=False):
        assert tuple(record[field] for field in fields) == row
    assert len(records) == len(wanted)
