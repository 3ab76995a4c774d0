"""What the adaptive rules remember."""

from typing import NamedTuple

import numpy as np

from worker.clustering import clock
from worker.clustering.adaptive.tuning import BLOCK, RANK, SAMPLE
from worker.clustering.arrays import Floats, Records
from worker.clustering.parameters import AdaptiveParameters

NONE = -1  # no slot
LARGEST_VALUE = 1e150  # beyond it a square overflows
TINY = 1e-300  # keeps a divisor or a logarithm's argument above 0
SPARE = 2  # slots after the last component, for the two parts of a cut

_HEADER = [
    ("next_id", "<i8"),
    ("time", "<i8"),  # records so far, less repeats; all other times and gaps are in these
    ("repeats", "<i8"),  # of the latest record, in a row
    ("crowded_at", "<i8"),  # `seen` when the cluster limit last got in the way
    ("measured_at", "<i8"),  # when the floors were last set
    ("link_at", "<i8"),  # when the components are next linked
    ("profiled", "<f8"),  # blocks behind the features' profiles
    ("wandering", "<f8"),  # the share of the features that wander
    ("counters", "<i8"),  # the features that only rise or only fall
    ("log_size", "<f8"),  # of the whole stream: the sum of its deviations' logarithms
    ("previous", "<i8"),  # the slot of the latest record's cluster
    ("chances", "<f8"),  # recent switches of cluster that a shuffled stream would have made
    ("stickiness", "<f8"),  # the share of them that this stream did not make
    # Rows in use:
    ("blocked", "<i8"),
    ("pooled", "<i8"),
    ("components", "<i8"),
    ("edges", "<i8"),
    ("clusters", "<i8"),
]

# The rows of `State.features`.
PREVIOUS = 0  # the last record of the previous block
LOW = 1  # the range of the values so far
HIGH = 2
UNIT = 3  # the feature is measured as asinh(value / unit); 0 where it is not bent
STEADY = 4  # 1 where successive values are independent, and 0 where they wander
WITHIN = 5  # the variance inside a typical component
FLOOR = 6  # a variance that every component has beyond its records' own
WANDER = 7  # another, which is larger while a component is young
COUNTS = 8  # 1 where the values only rise or only fall, as a counter's or a time's do
# The profile, as running means. Each count of changes is followed by the sum of their logarithms.
NEAR_CHANGES = 9  # from one record to the next
FAR_CHANGES = 11  # over half a block
RISES = 13  # the far changes that were upwards
POSITIVES = 14
POSITIVE_SUM = 15
POSITIVE_LOG = 16

_ARRIVAL = np.dtype([("owner", "<i8"), ("distance", "<f8"), ("age", "<f8")])
_STAMP = np.dtype([("time", "<i8"), ("age", "<f8")])

COMPONENT = np.dtype(
    [
        ("cluster", "<i8"),  # its slot
        ("weight", "<f8"),  # faded, in the scale of the header's unit
        ("taken", "<i8"),  # records so far
        ("count", "<f8"),  # those of them that its shape stands for
        ("sampled", "<i8"),  # records put in its sample so far
        ("shaped_at", "<i8"),  # `taken` when its shape was last updated
        ("search_at", "<i8"),  # `taken` when it is next searched for a cut
        ("worth", "<f8"),  # of its best cut, as a mean over the searches
        ("searched", "<f8"),  # the whole samples behind that
        ("born_at", "<i8"),
        ("calm_since", "<i8"),  # when it, or what it was cut from, last saw something new
        ("arrived", "<i8"),  # it came from nowhere, rather than out of its neighbour
        ("met", "<i8"),  # the id of the last cluster that it came near while moving
        ("met_at", "<i8"),
        ("belief", "<f8"),  # the log-likelihood carried over from earlier records
        ("log_prior", "<f8"),
        # What its records are like:
        ("autocorrelation", "<f8"),  # 0 where they are independent draws
        ("runs", "<f8"),  # the share that follow another of its own
        ("mean_distance", "<f8"),
        ("scatter", "<f8"),  # the variance of their distances
        ("gate", "<f8"),  # the squared distance within which it takes a record
        ("surprise", "<f8"),  # recent distances beyond the mean, summed in deviations
        # Its course:
        ("tracked", "<f8"),  # the records that it is fitted to
        ("lagged", "<f8"),  # the variance that LAG would have by chance
        # Its presence:
        ("awake", "<i8"),
        ("gap", "<f8"),  # the usual time from one of its records to the next
        ("hits", "<f8"),  # its recent records
        ("hit_at", "<i8"),
        ("present_at", "<i8"),
        ("present_age", "<f8"),
        ("absence", "<f8"),  # its longest so far
        # Derived from its moments:
        ("rank", "<i8"),  # the factors that count
        ("log_size", "<f8"),  # half the log-determinant of its covariance
        ("shrinkage", "<f8", (RANK,)),  # how much of each factor counts
    ]
)

# The rows of `State.vectors`, in the features' bent scales.
MEAN = 0
VARIANCE = 1
VELOCITY = 2  # of the mean
LAG = 3  # the sum of recent offsets from the mean
ORIGIN = 4  # the sample holds whole steps from here
STEPS = 5  # in one unit
SPREAD = 6  # derived, as the next and PROJECTIONS are: the variance with its floors
INVERSE_SD = 7  # of what the factors leave of that
FACTORS = 8
PROJECTIONS = FACTORS + RANK

BINS = 5  # from one component's mean to its neighbour's
_EDGE = np.dtype([("ends", "<i8", (2,)), ("counts", "<f8", (2,)), ("shares", "<f8", (2, BINS))])
EDGES_EACH = 8  # room for this many a component

CLUSTER = np.dtype(
    [
        ("id", "<i8"),  # NO_ID until it is first announced
        ("live", "<i8"),
        ("announced_weight", "<f8"),
        ("share", "<f8"),  # of the faded weight
        ("described_at", "<i8"),
        ("history", "<f8"),  # the time that USUAL_CENTER and USUAL_VARIANCE stand for
        ("returns", "<i8"),  # changes that took it back towards them
    ]
)

# The rows of `State.descriptions`, in the input's units. Each radius follows its center.
CENTER = 0
RADIUS = 1
ANNOUNCED_CENTER = 2
ANNOUNCED_RADIUS = 3
INVERSE_RADIUS = 4  # with its floors
USUAL_CENTER = 5
USUAL_VARIANCE = 6


class State(NamedTuple):
    header: Records
    features: Floats  # (row, feature)
    block: Floats  # (record, feature): labelled, but not yet learnt
    arrivals: Records  # for each of those, the component that will learn it
    pool: Floats  # (record, feature): the latest outliers, oldest first
    stamps: Records  # for each of those, when it came
    components: Records
    vectors: Floats  # (component, row, feature)
    samples: Records  # (component, record, feature): a ring of its latest records
    sample_times: Records  # (component, record), modulo 2**32
    edges: Records  # between neighbouring components
    clusters: Records
    descriptions: Floats  # (cluster, row, feature)


ROWS_IN_USE = {
    **dict.fromkeys(["block", "arrivals"], "blocked"),
    **dict.fromkeys(["pool", "stamps"], "pooled"),
    **dict.fromkeys(["components", "vectors", "samples", "sample_times"], "components"),
    "edges": "edges",
    **dict.fromkeys(["clusters", "descriptions"], "clusters"),
}


def slots_for(parameters: AdaptiveParameters) -> int:
    """A component for each live and each dormant cluster, and more for shapes that need several."""
    return 2 * parameters.maximum_cluster + 64 + SPARE


def new_state(parameters: AdaptiveParameters, features: int) -> State:
    slots = slots_for(parameters)
    state = State(
        header=clock.new_header(_HEADER),
        features=np.zeros((POSITIVE_LOG + 1, features)),
        block=np.zeros((BLOCK, features)),
        arrivals=np.zeros(BLOCK, _ARRIVAL),
        pool=np.zeros((SAMPLE, features)),
        stamps=np.zeros(SAMPLE, _STAMP),
        components=np.zeros(slots, COMPONENT),
        vectors=np.zeros((slots, PROJECTIONS + RANK, features)),
        samples=np.zeros((slots, SAMPLE, features), np.int16),
        sample_times=np.zeros((slots, SAMPLE), np.int32),
        edges=np.zeros(EDGES_EACH * slots, _EDGE),
        clusters=np.zeros(2 * slots, CLUSTER),  # the old ones and the new, while they are matched
        descriptions=np.zeros((2 * slots, USUAL_VARIANCE + 1, features)),
    )
    state.features[LOW] = np.inf
    state.features[HIGH] = -np.inf
    state.features[FLOOR] = TINY
    state.features[STEADY] = 1.0
    return state
