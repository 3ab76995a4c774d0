"""How users name the fields of a schema, and which types suit which role."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from worker.codec.schemas import Schema
from worker.errors import FixSettingsError

Node = dict[str, Any]
Steps = tuple[str | int, ...]  # field names, and positions in arrays

TAGS = ("label", "group", "id")  # values that are only located, and later spelt out in Python
MAX_INDEX = 9999

_WHAT_FITS = {"features": "numeric", "time": "numeric or timestamp"}
_WHAT_FITS |= dict.fromkeys(TAGS, "text, enum or numeric")
_MOST_LEAVES = 20_000  # named types can multiply without end


@dataclass(frozen=True)
class Fields:
    """Paths such as `after.readings[2].volts`."""

    features: tuple[str, ...]
    id: str | None = None
    time: str | None = None
    label: str | None = None
    group: str | None = None
    fills: Mapping[str, float] = field(default_factory=dict)  # for null features, by path


class Leaf(NamedTuple):
    path: str  # with [0] for each array on the way
    node: Node


def steps_of(path: str) -> Steps:
    parts = re.sub(r"\[([0-9]+)\]", r".\1", path).removeprefix(".").split(".")
    steps = tuple(int(part) if re.fullmatch("[0-9]{1,18}", part) else part for part in parts)
    if any(isinstance(step, int) and step > MAX_INDEX for step in steps):
        raise FixSettingsError(f"{path} goes beyond the highest index, {MAX_INDEX}")
    return steps


def no_such_field(schema: Schema, role: str, path: str) -> FixSettingsError:
    problem = f"the schema has no {_WHAT_FITS[role]} field {path!r} for --{role}"
    return FixSettingsError(f"{problem}; {list_fields(schema, role)}")


def list_fields(schema: Schema, role: str) -> str:
    paths = [leaf.path for leaf in leaves(schema) if fits(leaf.node, role)]
    paths = [path.replace("[0]", "") for path in paths] if role == "features" else paths
    listed = ", ".join(islice(dict.fromkeys(paths), 200))
    return f"its {_WHAT_FITS[role]} fields are: {listed or 'none'}"


def leaves(schema: Schema) -> list[Leaf]:
    return list(islice(_leaves(schema, schema.parsed, "", ()), _MOST_LEAVES))


def _leaves(schema: Schema, node: Any, path: str, inside: tuple[str, ...]) -> Iterator[Leaf]:
    node = expand(schema, node)
    if node["type"] == "union":
        for branch in node["branches"]:
            yield from _leaves(schema, branch, path, inside)
    elif node["type"] == "array":
        yield from _leaves(schema, node["items"], f"{path}[0]", inside)
    elif "fields" in node and node["name"] not in inside:
        for each in node["fields"]:
            deeper = f"{path}.{each['name']}".removeprefix("."), (*inside, node["name"])
            yield from _leaves(schema, each["type"], *deeper)
    else:
        yield Leaf(path, node)


def expand(schema: Schema, node: Any) -> Node:
    if isinstance(node, list):
        return {"type": "union", "branches": node}
    return dict(schema.named.get(node, {"type": node})) if isinstance(node, str) else node


def is_decimal(node: Node) -> bool:
    return node["type"] in ("bytes", "fixed") and node.get("logicalType") == "decimal"


def fits(node: Node, role: str) -> bool:
    kind = node["type"]
    if kind in ("int", "long", "float", "double") or is_decimal(node):
        return True
    return role != "time" if kind == "boolean" else role in TAGS and kind in ("string", "enum")
