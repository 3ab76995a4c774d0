"""Each component's ring of its latest records, stored in 16 bits a value."""

import math

import numpy as np

from worker.clustering.adaptive.layout import MEAN, ORIGIN, SPREAD, STEPS, VELOCITY, State
from worker.clustering.adaptive.numerics import clip
from worker.clustering.adaptive.tuning import SAMPLE
from worker.clustering.adaptive.workspace import AGES, Workspace
from worker.clustering.arrays import Floats, Integers
from worker.jit import hot_step, step

_MOST_STEPS = 2.0**15 - 1
_STEPS_PER_DEVIATION = 2.0**7
_SLACK = 4.0  # the factor by which a step, or the reach, may be off before the ring is rewritten


@hot_step
def size(state: State, slot: int) -> int:
    return int(min(state.components[slot].sampled, SAMPLE))


@hot_step
def _whole(steps: float) -> np.int16:
    return np.int16(np.int32(np.rint(clip(steps, -_MOST_STEPS, _MOST_STEPS))))


@hot_step
def add(state: State, slot: int, point: Floats, time: int) -> None:
    component = state.components[slot]
    place = component.sampled % SAMPLE
    component.sampled += 1
    row = state.samples[slot, place]
    origin = state.vectors[slot, ORIGIN]
    steps = state.vectors[slot, STEPS]
    for feature in range(len(point)):
        row[feature] = _whole((point[feature] - origin[feature]) * steps[feature])
    state.sample_times[slot, place] = np.int32(time)


@hot_step
def value(state: State, slot: int, place: int, feature: int) -> float:
    vectors = state.vectors[slot]
    offset = state.samples[slot, place, feature] / vectors[STEPS, feature]
    return float(vectors[ORIGIN, feature] + offset)


@step
def gather(state: State, work: Workspace, slot: int, most: int) -> int:
    """Its latest records, oldest first, each moved along with it since. Returns how many."""
    vectors = state.vectors[slot]
    count = min(most, size(state, slot))
    ages = work.lines[AGES]
    for at in range(count):
        place = (state.components[slot].sampled - count + at) % SAMPLE
        ages[at] = (state.header[0].time - state.sample_times[slot, place]) & 0xFFFFFFFF
        row = state.samples[slot, place]
        for feature in range(len(row)):
            work.gathered[feature, at] = row[feature]
    for feature in range(len(work.gathered)):
        column = work.gathered[feature]
        origin = vectors[ORIGIN, feature]
        step = 1.0 / vectors[STEPS, feature]
        velocity = vectors[VELOCITY, feature]
        for at in range(count):
            column[at] = origin + column[at] * step + ages[at] * velocity
    return count


@step
def recenter(state: State, slot: int) -> None:
    """Keep the ring's origin near the mean, and its step a small part of a deviation."""
    vectors = state.vectors[slot]
    for feature in range(vectors.shape[1]):
        steps = _STEPS_PER_DEVIATION / math.sqrt(vectors[SPREAD, feature])
        old = vectors[STEPS, feature]
        drift = abs(vectors[MEAN, feature] - vectors[ORIGIN, feature])
        if not steps / _SLACK < old < steps * _SLACK or drift * old > _MOST_STEPS / _SLACK:
            for place in range(size(state, slot)):
                offset = value(state, slot, place, feature) - vectors[MEAN, feature]
                state.samples[slot, place, feature] = _whole(offset * steps)
            vectors[ORIGIN, feature] = vectors[MEAN, feature]
            vectors[STEPS, feature] = steps


@step
def rewrite(state: State, slot: int, feature: int, values: Floats) -> None:
    """Replace one feature's values, by their places in the ring, after its moments have changed."""
    vectors = state.vectors[slot]
    vectors[ORIGIN, feature] = vectors[MEAN, feature]
    reach = 1e-150
    for each in values:
        reach = max(reach, abs(each - vectors[MEAN, feature]))
    vectors[STEPS, feature] = _MOST_STEPS / reach
    for place in range(len(values)):
        offset = values[place] - vectors[MEAN, feature]
        state.samples[slot, place, feature] = _whole(offset * vectors[STEPS, feature])


@step
def share_of_duplicates(state: State, slot: int) -> float:
    """The share of the sample that repeats an earlier record of it."""
    sample = state.samples[slot]
    features = sample.shape[1]
    repeats = 0
    for one in range(size(state, slot)):
        for other in range(one):
            feature = 0
            while feature < features and sample[one, feature] == sample[other, feature]:
                feature += 1
            if feature == features:
                repeats += 1
                break
    return repeats / size(state, slot)


def fill(state: State, slot: int, points: Floats, times: Integers) -> None:
    """From Python: give a component with moments its first sample."""
    vectors = state.vectors[slot]
    vectors[ORIGIN] = vectors[MEAN]
    vectors[STEPS] = _STEPS_PER_DEVIATION / np.sqrt(vectors[SPREAD])
    reach = _MOST_STEPS / vectors[STEPS]
    offsets = np.clip(points - vectors[ORIGIN], -reach, reach)
    state.samples[slot, : len(points)] = np.rint(offsets * vectors[STEPS])
    state.sample_times[slot, : len(points)] = times.astype(np.int32)
    state.components["sampled"][slot] = len(points)
