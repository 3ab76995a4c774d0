"""A model's memory: a few arrays, which kernels change in place.

Rows of features are padded to whole quads. The padding's precision is 0, so it adds no distance.
"""

from typing import NamedTuple

import numpy as np

from worker.clustering import clock
from worker.clustering.arrays import Floats as Floats
from worker.clustering.arrays import Integers as Integers
from worker.clustering.arrays import Records
from worker.jit.quads import zeros

NO_ID = NO_SLOT = -1

HEADER = [
    ("features", "<i8"),
    ("count", "<i8"),  # slots in use; they are the first ones
    ("next_id", "<i8"),
    ("crowded_at", "<i8"),  # the last record at which the cluster limit got in the way
    # The adaptive rules' own:
    ("pooled", "<i8"),  # outliers so far
    ("glimpsed", "<i8"),  # records so far that were kept to measure the features
    ("measured_at", "<i8"),
    ("repeats", "<i8"),  # of the latest record, in a row
]
CLUSTER = np.dtype(
    [
        ("id", "<i8"),  # NO_ID until it is first announced
        ("weight", "<f8"),  # in the same scale as the header's unit
        ("size", "<f8"),  # of its radii: the mean, or with the adaptive rules the mean logarithm
        ("announced_weight", "<f8"),
        ("active", "<i8"),  # announced, and so able to take records
        # The adaptive rules' own:
        ("taken", "<i8"),  # records in its sample so far
        ("fresh", "<i8"),  # those of them that came after it was last formed
        ("gap", "<f8"),  # the usual number of records from one of its own to the next
        ("median", "<f8"),  # of its records' squared distances
        ("high", "<f8"),  # their 90th percentile
        ("core", "<f8"),  # the squared distance within which it learns a record
        ("gate", "<f8"),  # and within which it labels one
        ("alert", "<i8"),  # until it has taken this many, it may be parting
        ("escapes", "<i8"),  # outliers in the chain that leads away from it
        ("surprise", "<f8"),  # recent records beyond `high`
        ("stretch", "<f8"),  # the variance of recent records along its axis, in radii
        ("radius_gain", "<f8"),  # how far a record changes its radii, at least
        ("errors", "<f8", (4,)),  # of each tracker of its center, lately
        ("tracker", "<i8"),  # the best of them
        ("anchor_size", "<f8"),
        ("merge_votes", "<f8"),
        ("clearance", "<f8"),  # the most separation from its nearest neighbour, lately
        ("absences", "<f8", (2,)),  # its two longest lately, in records
        ("change_votes", "<i8"),
    ],
)

# The rows of `Model.vectors`. The paper's FC1 and FC2 cancel badly far from zero, so a cluster
# keeps its mean and variance instead. PRECISION is one over the floored radius.
CENTER, VARIANCE, PRECISION, ANNOUNCED_CENTER, ANNOUNCED_RADIUS = range(5)
SHARED_VECTORS = 5  # each set of rules numbers its own from here

# A remembered record is a row: its features, and at its very end these, which may lie in the
# features' padding.
RECORD, AGE = -2, -1
STAMPS = 2


class Model(NamedTuple):
    header: Records  # one HEADER
    scales: Floats  # (row, feature), over the whole stream
    glimpses: Floats  # a ring of records from the whole stream
    pool: Floats  # a ring of the latest outliers
    # By slot:
    clusters: Records
    vectors: Floats  # (slot, row, feature)
    bins: Floats  # (slot, histogram, bin)
    samples: Floats  # a ring of each cluster's latest records


BY_SLOT = ("clusters", "vectors", "bins", "samples")


class Sizes(NamedTuple):
    """What a set of rules needs room for."""

    slots: int
    vectors: int
    bins: int
    extra_histograms: int = 0  # beside one for each feature
    sample: int = 0
    pool: int = 0
    glimpses: int = 0
    scales: int = 0


def new_model(sizes: Sizes, features: int) -> Model:
    header = clock.new_header(HEADER)
    header["features"] = features
    slots = sizes.slots + 1  # the last stays empty, to clear others with
    return Model(
        header,
        zeros(sizes.scales, features),
        zeros(sizes.glimpses, features),
        zeros(sizes.pool, features + STAMPS),
        np.zeros(slots, CLUSTER),
        zeros(slots, sizes.vectors, features),
        np.zeros((slots, features + sizes.extra_histograms, sizes.bins)),
        zeros(slots, sizes.sample, features + STAMPS),
    )
