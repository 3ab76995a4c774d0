"""The settings that kernels need, and their scratch arrays."""

from typing import NamedTuple

import numpy as np

from worker.clustering import clock
from worker.clustering.adaptive.layout import COMPONENT, EDGES_EACH, slots_for
from worker.clustering.adaptive.tuning import BLOCK, RANK, SAMPLE
from worker.clustering.arrays import Floats, Integers, Records
from worker.clustering.parameters import AdaptiveParameters
from worker.jit.quads import zeros

LANES = 16  # records whose distances are found at once

_NOTE = np.dtype([("group", "i8"), ("height", "f8"), ("home", "i8"), ("weight", "f8")])
_PASS = np.dtype([("one", "i8"), ("other", "i8"), ("height", "f8"), ("dip", "f8"), ("error", "f8")])

# The rows of `Workspace.lines`, each with a number for every gathered record.
AGES, DISTANCES, POSITIONS, SIDES, SCORES = range(5)
# The rows of `Workspace.vectors`. A step may use the last three until it calls another step.
DIRECTION, GAPS, POOLED, SOLVED, FIRST, SECOND, THIRD = range(7)


class Workspace(NamedTuple):
    """Records lie in columns here, so that loops over them use the processor's vector units."""

    maximum_cluster: int
    fading: clock.Fading
    gathered: Floats  # (feature, record)
    picks: Integers  # some of the gathered records
    chosen: Floats  # (feature, record): a copy of those
    residuals: Floats  # (feature, record)
    lines: Floats  # (row, record)
    bins: Floats  # (count or sum, bin)
    vectors: Floats  # (row, feature)
    factors: Floats  # (factor, feature), of two components together
    distances: Floats  # (component, record of the block)
    likelihoods: Floats
    beliefs: Floats  # by component
    notes: Records  # by component, and by cluster
    passes: Records
    blank: Records  # one component of zeros


def new_workspace(parameters: AdaptiveParameters, features: int) -> Workspace:
    slots = slots_for(parameters)
    columns = SAMPLE + LANES
    return Workspace(
        maximum_cluster=parameters.maximum_cluster,
        fading=clock.make_fading(*parameters.fading),
        gathered=zeros(features, columns),
        picks=np.zeros(columns, np.int64),
        chosen=zeros(features, columns),
        residuals=zeros(features, columns),
        lines=zeros(SCORES + 1, columns),
        bins=np.zeros((2, 2 * SAMPLE)),
        vectors=np.zeros((THIRD + 1, features)),
        factors=np.zeros((2 * RANK, features)),
        distances=zeros(slots, BLOCK),
        likelihoods=zeros(slots, BLOCK),
        beliefs=np.zeros(slots),
        notes=np.zeros(2 * slots, _NOTE),
        passes=np.zeros(EDGES_EACH * slots, _PASS),
        blank=np.zeros(1, COMPONENT),
    )
