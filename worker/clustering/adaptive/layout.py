"""What the adaptive rules remember, and the space that they work in."""

from random import Random
from typing import NamedTuple

import numpy as np

from worker.clustering.adaptive.state import SHARED_VECTORS, STAMPS, Floats, Integers, Sizes
from worker.jit.quads import zeros

SAMPLE = 256
POOL = 1024
GLIMPSES = 128
BINS = 48

# Further rows of `Model.vectors`. LAG sums recent offsets from the center. AXIS is the direction,
# in radii, of the widest spread. ANCHOR is the center that self-evolution is measured from.
LAG, VELOCITY, CHAIN_END, AXIS, ANCHOR = range(SHARED_VECTORS, SHARED_VECTORS + 5)
TRACKERS = 4
LEVELS, TRENDS = ANCHOR + 1, ANCHOR + 1 + TRACKERS  # the first of a row for each tracker

# The rows of `Model.scales`. GRAIN is the step between a discrete feature's values.
# PREVIOUS is the latest record.
SPREAD, GRAIN, LEAST_VARIANCE, PREVIOUS = range(4)


class Work(NamedTuple):
    """Working space. Only `features` and `phases`, which are fixed, outlive a record."""

    features: int
    point: Floats  # the record at hand, padded
    rows: Floats  # remembered records, newest first
    origins: Integers  # where in the pool each came from
    points: Floats  # the same, in a standard scale
    line: Floats  # a position for each
    sides: Floats  # their positions less the best cut's: its sign parts them
    counts: Floats  # (2, bin)
    vectors: Floats  # (row, feature)
    sorting: Floats  # (record, 4)
    phases: Floats  # a fixed random number for each feature


def sizes(maximum_cluster: int) -> Sizes:
    """As many slots again hold the dormant clusters, and two more the parts of a split."""
    slots = 2 * maximum_cluster + 2
    return Sizes(slots, TRENDS + TRACKERS, BINS, 1, SAMPLE, POOL, GLIMPSES, PREVIOUS + 1)


def new_work(features: int) -> Work:
    random, phases = Random(0), zeros(features)
    phases[:] = [random.uniform(0.5, 1.0) for _ in phases]
    return Work(
        features,
        zeros(features),
        zeros(POOL, features + STAMPS),
        np.empty(POOL, np.int64),
        zeros(POOL, features),
        zeros(POOL),
        zeros(POOL),
        zeros(4, 256),
        zeros(4, features),
        zeros(POOL, 4),
        phases,
    )
