"""The settings of a model, checked when they are made."""

import math
import re
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Real
from typing import Any

from worker.errors import FixSettingsError

MAX_FEATURES = 4096  # keeps the largest event inside one Kafka message
MAX_CLUSTERS = 1000

_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_DURATION = re.compile(rf"(\d+\.?\d*) ?({'|'.join(_MILLISECONDS)})")
_SHORTEST_HALF_LIFE = 20  # records; a cluster takes about that many to be noticed


@dataclass(frozen=True)
class AdaptiveParameters:
    """The default rules."""

    rules: str = "adaptive"
    maximum_cluster: int = 100
    half_life: float | str = 1000.0  # in records, or a time such as "10m"

    def __post_init__(self) -> None:
        half_life, by_time = self.fading
        if half_life < (1 if by_time else _SHORTEST_HALF_LIFE):
            raise FixSettingsError(
                f"half_life must be at least {_SHORTEST_HALF_LIFE} records, or 1ms"
            )

    @property
    def fading(self) -> tuple[float, bool]:
        """The half-life, and whether that is in milliseconds."""
        if duration := _DURATION.fullmatch(str(self.half_life)):
            return float(duration[1]) * _MILLISECONDS[duration[2]], True
        return float(self.half_life), False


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
        if self.decay_rate > self.stream_speed:
            raise FixSettingsError("decay_rate must not exceed stream_speed")

    @property
    def fading(self) -> tuple[float, bool]:
        return self.stream_speed / self.decay_rate, False


Parameters = AdaptiveParameters | PaperParameters
_BY_RULES: dict[str, type[Parameters]] = {"adaptive": AdaptiveParameters, "paper": PaperParameters}


def make_parameters(rules: str = "adaptive", **given: Any) -> Parameters:
    """Check the settings of one set of rules. Numbers may be given as text."""
    if not isinstance(rules, str) or rules not in _BY_RULES:
        raise FixSettingsError(f"rules must be {' or '.join(_BY_RULES)}, not {rules!r}")
    names = [field.name for field in fields(_BY_RULES[rules])]
    for name in given.keys() - names:
        known = get_close_matches(name, names, n=1) or names
        raise FixSettingsError(f"the {rules} rules have no {name!r}; try {', '.join(known)}")
    return _BY_RULES[rules](**{name: _checked(name, value) for name, value in given.items()})


def _checked(name: str, value: Any) -> Any:
    if name == "half_life" and _DURATION.fullmatch(str(value)):
        return value
    number = _number(value)
    if name == "maximum_cluster":
        if number not in range(1, MAX_CLUSTERS + 1):
            raise FixSettingsError(
                f"{name} must be a whole number, 1 to {MAX_CLUSTERS}, not {value!r}"
            )
        return int(number)
    if not 0 < number < math.inf:
        also = " of records, or a time such as 30s, 10m, 2h or 1d" if name == "half_life" else ""
        raise FixSettingsError(f"{name} must be a positive number{also}, not {value!r}")
    return number


def _number(value: Any) -> float:
    try:
        return float(value) if isinstance(value, str | Real) and value is not True else math.nan
    except (ValueError, OverflowError):
        return math.nan
