"""Events in plain words."""

from datetime import timedelta
from typing import Any

import numpy as np

from worker.clustering.arrays import Floats
from worker.experiments.replay.view import View
from worker.files.times import EPOCH
from worker.pipeline.models import EventRecord
from worker.reports.page import short

_NAMED_FEATURES = 3


def describe(event: EventRecord, view: View) -> str:
    key = "" if event["model"] is None else f"Key {short(event['model'], 60)}: "
    return key + _sentence(event, view)


def _sentence(event: EventRecord, view: View) -> str:
    """It names the features that lie furthest from the usual, or from the other part."""
    names, before, after = event["features"], event["before"], event["after"]
    first, last = (before + after)[0], (before + after)[-1]

    def place(cluster: Any) -> str:
        chosen = _largest((np.array(cluster["center"]) - view.mean) / view.spread)
        return ", ".join(f"{short(names[at], 60)} {_value(cluster, at)}" for at in chosen)

    def contrast(one: Any, other: Any, word: str) -> str:
        gaps = np.subtract(one["center"], other["center"]) / _radius(one, other, view)
        chosen = [at for at in _largest(gaps) if abs(gaps[at]) >= np.abs(gaps).max() / 3]
        pairs = (
            f"{short(names[at], 60)} {_value(one, at)} {word} {_value(other, at)}" for at in chosen
        )
        return ", ".join(pairs)

    match event["kind"]:
        case "appearance":
            return f"Cluster {last['id']} appeared at {place(last)}."
        case "disappearance":
            return f"Cluster {first['id']} disappeared from {place(first)}."
        case "merge":
            (gone,) = (each["id"] for each in before if each["id"] != last["id"])
            return f"Cluster {gone} merged into cluster {last['id']}, at {place(last)}."
        case "split":
            new, old = sorted(after, key=lambda each: each["id"] == first["id"])
            how = contrast(new, old, "against")
            return f"Cluster {new['id']} split from cluster {old['id']}: {how}."
    radius = _radius(first, last, view)
    shifts, growth = (np.subtract(last[key], first[key]) / radius for key in ("center", "radius"))
    if np.abs(shifts).max() >= 2 * np.abs(growth).max():
        return f"Cluster {first['id']} moved: {contrast(first, last, 'to')}."
    at = int(np.abs(growth).argmax())
    return (
        f"Cluster {first['id']} {'grew' if growth[at] > 0 else 'shrank'}: its radius in "
        f"{short(names[at], 60)} went from {first['radius'][at]:.3g} to {last['radius'][at]:.3g}."
    )


def _radius(one: Any, other: Any, view: View) -> Floats:
    return np.asarray(np.add(one["radius"], other["radius"]) / 2 + 1e-6 * view.spread)


def _largest(values: Floats) -> list[int]:
    return sorted(np.argsort(-np.abs(values), kind="stable")[:_NAMED_FEATURES].tolist())


def _value(cluster: Any, at: int) -> str:
    """With as many digits as its radius makes worth showing."""
    value, radius = cluster["center"][at], cluster["radius"][at]
    if not radius or not 1e-6 < radius < 1e12 or abs(value) > 1e15:
        return f"{value:.6g}"
    return f"{value:z,.{max(0, 1 - int(np.floor(np.log10(radius))))}f}"


def moment(timestamp: int | None) -> str:
    if timestamp is None:
        return ""
    try:
        return f"{EPOCH + timedelta(milliseconds=timestamp):%Y-%m-%d %H:%M:%S}"
    except OverflowError:
        return f"{timestamp} ms"
