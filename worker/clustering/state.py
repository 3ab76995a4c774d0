"""A model's memory: one block of bytes, which kernels see as a few arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Records = NDArray[Any]

BINS = 10  # the paper's alpha
NO_ID = NO_SLOT = -1

HEADER = np.dtype(
    [
        ("seen", "<i8"),  # records so far
        ("count", "<i8"),  # slots in use; they are the first ones
        ("next_id", "<i8"),
        ("unit", "<f8"),  # the weight of a record that arrives now
    ]
)
CLUSTER = np.dtype(
    [
        ("id", "<i8"),  # NO_ID until it is first announced
        ("weight", "<f8"),  # in the same scale as the header's unit
        ("size", "<f8"),  # the mean radius over the features
        ("announced_weight", "<f8"),
        ("split_from", "<i8"),  # the id that it must not merge back into yet
        ("active", "?"),  # announced, and so able to take records
        ("split_due", "?"),  # changed since the last test for a split
        ("merge_due", "?"),  # changed since the last test for an overlap
    ],
    align=True,
)

# The rows of `Model.vectors`. The paper's FC1 and FC2 cancel badly far from zero, so a cluster
# keeps its mean and variance instead. PRECISION is one over the floored radius.
CENTER, VARIANCE, PRECISION, LOW, HIGH, ANNOUNCED_CENTER, ANNOUNCED_RADIUS = range(7)
VECTORS = 7


class Model(NamedTuple):
    header: Records  # one HEADER
    clusters: Records  # a CLUSTER per slot
    vectors: Floats  # (slot, row, feature)
    bins: Floats  # (slot, feature, bin), between LOW and HIGH
    spare_bins: Floats  # working space; not part of the block


def layout(slots: int, features: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("header", HEADER, (1,)),
            ("clusters", CLUSTER, (slots,)),
            ("vectors", "<f8", (slots, VECTORS, features)),
            ("bins", "<f8", (slots, features, BINS)),
        ]
    )


def new_block(slots: int, features: int) -> Records:
    block = np.zeros((), layout(slots, features))
    block["header"]["unit"] = 1.0
    return block


def view(block: Records) -> Model:
    arrays = (block[name] for name in ("header", "clusters", "vectors", "bins"))
    return Model(*arrays, np.empty(BINS))  # type: ignore[call-arg]
