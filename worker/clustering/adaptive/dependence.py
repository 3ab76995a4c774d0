"""How much records depend on their predecessors. Each measure runs from 0 to 1.

These take the place of a mode: one model serves a sensor that wanders through its regimes, and a
stream of many populations interleaved.
"""

from worker.clustering.adaptive import tuning
from worker.clustering.adaptive.layout import STEADY, TINY, State
from worker.clustering.adaptive.numerics import clip, dot
from worker.clustering.adaptive.tuning import BLOCK, FEWEST
from worker.clustering.adaptive.workspace import SCORES, Workspace
from worker.clustering.arrays import Floats
from worker.jit import hot_step, step

_FAR = 4  # records ahead


@hot_step
def beyond_white(autocorrelation: float) -> float:
    return clip(autocorrelation / tuning.WHITE - 1.0, 0.0, 1.0)


@hot_step
def wanders(state: State, slot: int) -> float:
    """Whether a component's records resemble their predecessors."""
    return beyond_white(state.components[slot].autocorrelation)


@hot_step
def is_sticky(state: State) -> float:
    """Whether the stream stays in one cluster for long."""
    return clip((state.header[0].stickiness - tuning.CARRY) / (1.0 - tuning.CARRY), 0.0, 1.0)


@hot_step
def stream_wanders(state: State) -> float:
    """Whether the stream's features wander: fully, once half of them do."""
    return float(min(2.0 * state.header[0].wandering, 1.0))


@hot_step
def has_regimes(state: State) -> float:
    """Whether the stream is sticky, and some of its features wander."""
    return is_sticky(state) * min(state.header[0].wandering / tuning.WHITE, 1.0)


@hot_step
def independence(state: State, slot: int) -> float:
    """Whether tests that assume independent records hold for a component."""
    return (1.0 - wanders(state, slot)) * (1.0 - has_regimes(state))


@hot_step
def take_turns(state: State, one: int, other: int) -> bool:
    """Whether two components both come in runs. Interleaved, their `runs` add up to 1 at most."""
    return bool(min(state.components[one].runs, state.components[other].runs) > 2 / 3)


@hot_step
def count_switch(state: State, cluster: int) -> None:
    """Compare the stream's switches of cluster with those that a shuffled stream would make."""
    header = state.header[0]
    chance = 1.0 - state.clusters[header.previous].share
    header.chances = min(header.chances + chance, tuning.RECENT)
    surplus = chance * (1.0 - header.stickiness) - (cluster != header.previous)
    if surplus:
        header.stickiness += surplus / (header.chances + FEWEST / 3)
    header.previous = cluster


@step
def autocorrelation(state: State, work: Workspace, columns: Floats, count: int) -> float:
    """How much closer records are to the next one than to the fourth next. Drift leaves it at 0.

    It is a mean over the features. A constant one counts only if it wanders in the whole stream.
    """
    pairs = min(count - _FAR, BLOCK)
    changes = work.lines[SCORES]
    result = counted = 0.0
    for feature in range(len(columns)):
        column = columns[feature]
        for at in range(pairs):
            changes[at] = column[at + 1] - column[at]
        near = dot(changes, changes, pairs)
        for at in range(pairs):
            changes[at] = column[at + _FAR] - column[at]
        far = dot(changes, changes, pairs)
        held = 1.0 - state.features[STEADY, feature]
        result += (far - near) / (far + near) if far else held
        counted += 1.0 if far else held
    return result / (counted + TINY)
