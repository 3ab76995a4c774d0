"""Reads the arrays of a format 1 model, which release 0.1 wrote.

This description is frozen: it must not follow the rules, and imports nothing from them.
"""

import math
from typing import NamedTuple

import numpy as np

from worker.clustering.arrays import Records
from worker.errors import FixInputError

_BLOCK_BYTES = 64  # the state topic filled a model's last block with zeros

_HEADER = np.dtype(
    [
        ("features", "<i8"),
        ("seen", "<i8"),  # records so far
        ("count", "<i8"),  # clusters, live or not
        ("next_id", "<i8"),
        ("unit", "<f8"),  # the weight of a record that arrives now
        ("age", "<f8"),  # half-lives so far
        ("now", "<f8"),
        ("behind", "<i8"),
        ("times", "<f8", (9,)),
        ("crowded_at", "<i8"),  # the last record at which the cluster limit got in the way
        # The adaptive rules' own:
        ("pooled", "<i8"),  # outliers so far
        ("glimpsed", "<i8"),  # records so far that were kept in `glimpses`
        ("measured_at", "<i8"),
        ("repeats", "<i8"),
    ]
)
_CLUSTER_FIELDS = [
    ("id", "<i8"),  # -1 until it is first announced
    ("weight", "<f8"),  # in the same scale as the header's unit
    ("size", "<f8"),  # of its radii: the mean, or with the adaptive rules the mean logarithm
    ("announced_weight", "<f8"),
    ("active", "?"),  # live; with an id but not active, it is dormant
    # The paper's rules' own:
    ("split_due", "?"),
    ("merge_due", "?"),
    ("split_from", "<i8"),
    # The adaptive rules' own:
    ("taken", "<i8"),  # records in its sample so far
    ("fresh", "<i8"),  # those of them that came after it was last formed
    ("gap", "<f8"),  # the usual number of records from one of its own to the next
    ("median", "<f8"),  # of its records' squared distances
    ("high", "<f8"),  # their 90th percentile
    ("core", "<f8"),  # the squared distance within which it learns a record
    ("gate", "<f8"),  # and within which it labels one
    ("alert", "<i8"),
    ("escapes", "<i8"),
    ("surprise", "<f8"),
    ("stretch", "<f8"),
    ("radius_gain", "<f8"),
    ("errors", "<f8", (4,)),
    ("tracker", "<i8"),
    ("anchor_size", "<f8"),
    ("merge_votes", "<f8"),
    ("clearance", "<f8"),
    ("absences", "<f8", (2,)),  # its two longest lately, in records
    ("change_votes", "<i8"),
]

# The first rows of `vectors`. The paper's rules add the two ends of each histogram's range, and
# the adaptive rules 13 rows that follow a center's motion.
CENTER, VARIANCE, INVERSE_DEVIATION, ANNOUNCED_CENTER, ANNOUNCED_RADIUS, LOW, HIGH = range(7)
VELOCITY = 6  # of the adaptive rules: the center's move for each of its own records
# The rows of `scales`, which describe the whole stream.
SPREAD, QUANTISATION_STEP, LEAST_VARIANCE, PREVIOUS_RECORD = range(4)

_VECTOR_WIDTH = 4  # rows of features were padded to a multiple of it
_STAMPS = 2  # a kept record's number and age, at the very end of its padded row


class _Sizes(NamedTuple):
    vectors: int
    bins: int
    extra_histograms: int = 0  # beside one for each feature
    sample: int = 0
    pool: int = 0
    glimpses: int = 0
    scales: int = 0


_SIZES = {"paper": _Sizes(7, 10), "adaptive": _Sizes(18, 48, 1, 256, 1024, 128, 4)}


def decode(data: bytes, rules: str, maximum_cluster: int, features: int) -> dict[str, Records]:
    """The model's arrays, without padding. The paper's rules leave the last eight empty.

    | Name | Shape | Content |
    |---|---|---|
    | header | 1 | Its `next_id` is above every id in `clusters` |
    | clusters | count | |
    | vectors | count, row, features | |
    | bins | count, histogram, bin | |
    | samples | count, 256, features | A ring: the latest is at `(taken - 1) % 256` |
    | sample_records, sample_ages | count, 256 | The header's `seen` and `age` at each |
    | pool | 1024, features | A ring of outliers: the latest is at `(pooled - 1) % 1024` |
    | pool_records, pool_ages | 1024 | As above; a record of -1 has gone to a cluster |
    | glimpses | 128, features | A ring, up to `glimpsed`: a subsample of the whole stream |
    | scales | 4, features | |
    """
    arrays = _split(data, _SIZES[rules], maximum_cluster, features)
    for name, prefix in (("samples", "sample"), ("pool", "pool")):
        arrays[f"{prefix}_records"] = arrays[name][..., -2]
        arrays[f"{prefix}_ages"] = arrays[name][..., -1]
    for name in ("scales", "glimpses", "pool", "vectors", "samples"):
        arrays[name] = arrays[name][..., :features]
    arrays["clusters"] = clusters = arrays["clusters"].astype(_CLUSTER_FIELDS)
    arrays = {name: array.copy() for name, array in arrays.items()}
    # With a model per key, ids were renumbered after a batch, but a model's own count was not.
    highest = max(clusters[name].max(initial=-1) for name in ("id", "split_from"))
    arrays["header"]["next_id"] = np.maximum(arrays["header"]["next_id"], highest + 1)
    return arrays


def _split(data: bytes, sizes: _Sizes, maximum_cluster: int, features: int) -> dict[str, Records]:
    mismatch = FixInputError("the saved model's size does not match its parameters")
    if len(data) < _HEADER.itemsize:
        raise mismatch
    header = np.frombuffer(data, _HEADER, 1)
    count = int(header["count"][0])
    if header["features"][0] != features or not 0 <= count <= 2 * maximum_cluster + 2:
        raise mismatch
    number = np.dtype("<f8")
    row = _padded(features)
    stamped_row = _padded(features + _STAMPS)
    layout = {
        "header": (_HEADER, [1]),
        "scales": (number, [sizes.scales, row]),
        "glimpses": (number, [sizes.glimpses, row]),
        "pool": (number, [sizes.pool, stamped_row]),
        "clusters": (np.dtype(_CLUSTER_FIELDS, align=True), [count]),
        "vectors": (number, [count, sizes.vectors, row]),
        "bins": (number, [count, features + sizes.extra_histograms, sizes.bins]),
        "samples": (number, [count, sizes.sample, stamped_row]),
    }
    size = sum(dtype.itemsize * math.prod(shape) for dtype, shape in layout.values())
    if len(data) not in (size, size + -size % _BLOCK_BYTES):
        raise mismatch
    arrays = {}
    start = 0
    for name, (dtype, shape) in layout.items():
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), start).reshape(shape)
        start += arrays[name].nbytes
    return arrays


def _padded(length: int) -> int:
    return length + -length % _VECTOR_WIDTH
