"""What the paper's rules remember, and the space that they work in."""

from typing import NamedTuple

import numpy as np

from worker.clustering import clock
from worker.clustering.arrays import Floats, Records
from worker.clustering.paper.histogram import BINS
from worker.clustering.parameters import PaperParameters

NO_SLOT = -1

_HEADER_FIELDS = [
    ("count", "<i8"),  # slots in use; they are the first ones
    ("next_id", "<i8"),
    ("crowded_at", "<i8"),  # the last record at which the cluster limit got in the way
]
_CLUSTER = np.dtype(
    [
        ("id", "<i8"),  # NO_ID until it is first announced
        ("weight", "<f8"),  # in the same scale as the header's unit
        ("size", "<f8"),  # the mean of its radii
        ("announced_weight", "<f8"),
        ("active", "<i8"),  # announced, and so able to take records
        ("split_due", "<i8"),  # changed since the last test for a split
        ("merge_due", "<i8"),  # changed since the last test for an overlap
        ("split_from", "<i8"),  # the id that it must not merge back into yet
    ]
)

# The rows of `State.vectors`. The paper's FC1 and FC2 cancel badly far from zero, so a cluster
# keeps its mean and variance instead. LOW and HIGH are the range of each feature's histogram.
CENTER, VARIANCE, INVERSE_DEVIATION, ANNOUNCED_CENTER, ANNOUNCED_RADIUS, LOW, HIGH = range(7)


class State(NamedTuple):
    header: Records
    clusters: Records  # by slot
    vectors: Floats  # (slot, row, feature)
    bins: Floats  # (slot, feature, bin)


ROWS_IN_USE = {"clusters": "count", "vectors": "count", "bins": "count"}


class Workspace(NamedTuple):
    maximum_cluster: int
    fading: clock.Fading
    radius_factor: float
    remove_threshold: float
    merge_threshold: float
    active_threshold: float
    spare: Floats  # one histogram


def capacity(parameters: PaperParameters) -> int:
    """Slots for the limit and one new point, even if all of them split at once."""
    return 2 * (parameters.maximum_cluster + 1)


def new_state(parameters: PaperParameters, features: int) -> State:
    slots = capacity(parameters)
    return State(
        clock.new_header(_HEADER_FIELDS),
        np.zeros(slots, _CLUSTER),
        np.zeros((slots, HIGH + 1, features)),
        np.zeros((slots, features, BINS)),
    )


def new_workspace(parameters: PaperParameters, features: int) -> Workspace:
    return Workspace(
        parameters.maximum_cluster,
        clock.make_fading(*parameters.fading),
        parameters.radius_factor,
        parameters.remove_threshold,
        parameters.merge_threshold,
        parameters.active_threshold,
        np.zeros(BINS),
    )


def from_format_1(old: dict[str, Records], parameters: PaperParameters) -> State:
    """Format 1 held the same numbers, among others."""
    count, _, features = old["vectors"].shape
    state = new_state(parameters, features)
    for name, records in (("header", state.header), ("clusters", state.clusters[:count])):
        records[:] = old[name][list(records.dtype.names or ())]
    state.vectors[:count] = old["vectors"]
    state.bins[:count] = old["bins"]
    return state
