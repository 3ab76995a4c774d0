"""The settings of a model, checked when they are made."""

import math
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Real
from typing import Any

from worker.errors import FixSettingsError

MAX_FEATURES = 4096  # keeps the largest event inside one Kafka message
MAX_CLUSTERS = 1000


@dataclass(frozen=True)
class PaperParameters:
    """The published rules. The defaults are the paper's Table 1."""

    rules: str = "paper"
    maximum_cluster: int = 10
    stream_speed: float = 100.0
    decay_rate: float = 0.1
    radius_factor: float = 3.0
    remove_threshold: float = 0.1
    merge_threshold: float = 1.25
    active_threshold: float = 5.0

    def __post_init__(self) -> None:
        if self.maximum_cluster > MAX_CLUSTERS:
            raise FixSettingsError(f"maximum_cluster must be at most {MAX_CLUSTERS}")
        if self.half_life < 1:
            raise FixSettingsError("decay_rate must not exceed stream_speed")

    @property
    def half_life(self) -> float:
        return self.stream_speed / self.decay_rate


Parameters = PaperParameters
_BY_RULES = {"paper": PaperParameters}


def make_parameters(rules: str = "paper", **given: Any) -> Parameters:
    """Check the settings of one set of rules. Numbers may be given as text."""
    if not isinstance(rules, str) or rules not in _BY_RULES:
        raise FixSettingsError(f"rules must be {' or '.join(_BY_RULES)}, not {rules!r}")
    types = {field.name: field.type for field in fields(_BY_RULES[rules])}
    for name in given.keys() - types.keys():
        known = get_close_matches(name, types, n=1) or types
        raise FixSettingsError(f"the {rules} rules have no {name!r}; try {', '.join(known)}")
    numbers = {name: _positive(name, value, types[name]) for name, value in given.items()}
    return _BY_RULES[rules](**numbers)


def _positive(name: str, value: Any, kind: Any) -> Any:
    try:
        number = float(value) if isinstance(value, str | Real) and value is not True else math.nan
    except (ValueError, OverflowError):
        number = math.nan
    if not 0 < number < math.inf or kind(number) != number:
        wanted = "whole number" if kind is int else "number"
        raise FixSettingsError(f"{name} must be a positive {wanted}, not {value!r}")
    return kind(number)
