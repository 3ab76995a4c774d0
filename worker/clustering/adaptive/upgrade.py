"""Makes today's state from a format 1 model. Each of its clusters becomes one component."""

import numpy as np

from worker.clustering import clock, format_1
from worker.clustering.adaptive import layout, samples, tuning
from worker.clustering.adaptive.layout import State
from worker.clustering.adaptive.tuning import SAMPLE
from worker.clustering.arrays import Integers, Records
from worker.clustering.events import NO_ID
from worker.clustering.parameters import AdaptiveParameters

_NINTH_DECILE = 1.28  # of a normal distribution, in deviations


def from_format_1(old: dict[str, Records], parameters: AdaptiveParameters) -> State:
    state = layout.new_state(parameters, old["scales"].shape[1])
    header = state.header[0]
    for name in [field[0] for field in clock.FIELDS] + ["next_id", "crowded_at"]:
        header[name] = old["header"][name][0]
    header["time"] = header["link_at"] = header["seen"]
    header["components"] = header["clusters"] = len(old["clusters"])
    state.features[layout.PREVIOUS] = old["scales"][format_1.PREVIOUS_RECORD]
    state.features[layout.FLOOR] += old["scales"][format_1.LEAST_VARIANCE]
    _widen_range(state, old["glimpses"][: old["header"]["glimpsed"][0]])
    _convert_pool(state, old)
    for slot in range(len(old["clusters"])):
        _convert_description(state, old, slot)
        _convert_moments(state, old, slot)
        _convert_sample(state, old, slot)
    return state


def _latest(taken: int, ring: int) -> Integers:
    """The places in a ring of the records that it still holds, oldest first."""
    return np.arange(max(taken - ring, 0), taken) % ring


def _widen_range(state: State, points: Records) -> None:
    """Format 1 kept no range, so the records that it kept stand for all."""
    rows = state.features
    rows[layout.LOW] = np.minimum(rows[layout.LOW], points.min(axis=0, initial=np.inf))
    rows[layout.HIGH] = np.maximum(rows[layout.HIGH], points.max(axis=0, initial=-np.inf))


def _convert_pool(state: State, old: dict[str, Records]) -> None:
    places = _latest(old["header"]["pooled"][0], len(old["pool"]))
    _widen_range(state, old["pool"][places])
    places = places[old["pool_records"][places] >= 0][-SAMPLE:]
    state.header["pooled"] = count = len(places)
    state.pool[:count] = old["pool"][places]
    state.stamps["time"][:count] = old["pool_records"][places]
    state.stamps["age"][:count] = old["pool_ages"][places]


def _convert_description(state: State, old: dict[str, Records], slot: int) -> None:
    was = old["clusters"][slot]
    vectors = old["vectors"][slot]
    cluster = state.clusters[slot]
    cluster["id"] = was["id"]
    cluster["live"] = was["active"]
    cluster["announced_weight"] = was["announced_weight"]
    cluster["share"] = was["weight"] / (old["clusters"]["weight"].sum() + layout.TINY)
    description = state.descriptions[slot]
    description[layout.CENTER] = vectors[format_1.CENTER]
    description[layout.RADIUS] = np.sqrt(vectors[format_1.VARIANCE])
    description[layout.INVERSE_RADIUS] = vectors[format_1.INVERSE_DEVIATION]
    description[layout.ANNOUNCED_CENTER] = vectors[format_1.ANNOUNCED_CENTER]
    description[layout.ANNOUNCED_RADIUS] = vectors[format_1.ANNOUNCED_RADIUS]


def _convert_moments(state: State, old: dict[str, Records], slot: int) -> None:
    """It has no factors until it has learnt some."""
    was = old["clusters"][slot]
    component = state.components[slot]
    component["cluster"] = slot
    component["weight"] = was["weight"]
    component["awake"] = was["active"]
    component["taken"] = component["shaped_at"] = was["taken"]
    component["search_at"] = was["taken"] + SAMPLE
    component["count"] = component["tracked"] = min(was["taken"], tuning.RECENT)
    component["met"] = NO_ID
    component["mean_distance"] = usual = np.sqrt(was["median"])
    component["scatter"] = ((np.sqrt(was["high"]) - usual) / _NINTH_DECILE) ** 2
    component["gate"] = was["gate"]
    component["gap"] = gap = max(was["gap"], 1.0)
    component["hits"] = tuning.PRESENT * was["active"]
    component["absence"] = was["absences"][1]
    # Rounded, since the last digit of a logarithm may differ between machines.
    component["log_prior"] = np.round(-np.log(gap), 6)
    inverse_sd = old["vectors"][slot, format_1.INVERSE_DEVIATION]
    component["log_size"] = np.round(-np.log(inverse_sd).sum(), 6)
    vectors = state.vectors[slot]
    vectors[layout.MEAN] = old["vectors"][slot, format_1.CENTER]
    vectors[layout.VARIANCE] = old["vectors"][slot, format_1.VARIANCE]
    vectors[layout.VELOCITY] = old["vectors"][slot, format_1.VELOCITY] / gap
    vectors[layout.INVERSE_SD] = inverse_sd
    vectors[layout.SPREAD] = 1.0 / (inverse_sd * inverse_sd)


def _convert_sample(state: State, old: dict[str, Records], slot: int) -> None:
    component = state.components[slot]
    places = _latest(component["taken"], old["samples"].shape[1])
    _widen_range(state, old["samples"][slot, places])
    places = places[-SAMPLE:]
    times = old["sample_records"][slot, places].astype(np.int64)
    samples.fill(state, slot, old["samples"][slot, places], times)
    component["runs"] = np.count_nonzero(np.diff(times) == 1) / len(times)
    component["hit_at"] = component["present_at"] = times[-1]
    component["present_age"] = old["sample_ages"][slot, places[-1]]
