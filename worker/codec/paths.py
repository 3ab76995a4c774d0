"""How users name the fields of a schema, and which types suit which role."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from worker.codec.schemas import Schema
from worker.errors import FixSettingsError

Node = dict[str, Any]
ABSENT: Any = object()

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


@dataclass(frozen=True)
class Step:
    """A field on a path, as the reader's schema has it."""

    names: tuple[str, ...]  # its own, and then its aliases
    default: Any = field(default=ABSENT, compare=False)


Steps = tuple[Step | int, ...]  # a number is a position in an array


class Leaf(NamedTuple):
    path: str  # with [0] for each array on the way
    node: Node


def steps_of(reader: Schema, path: str) -> Steps:
    steps: list[Step | int] = []
    node = reader.parsed
    for part in re.sub(r"\[([0-9]+)\]", r".\1", path).removeprefix(".").split("."):
        if re.fullmatch("[0-9]{1,18}", part):
            if int(part) > MAX_INDEX:
                raise FixSettingsError(f"{path} goes beyond the highest index, {MAX_INDEX}")
            steps.append(int(part))
        elif found := find_field(list(_fields_within(reader, node)), (part,)):
            names = found["name"], *found.get("aliases", ())
            steps.append(Step(names, _default_of(reader, found)))
            node = found["type"]
        else:
            steps.append(Step((part,)))
    return tuple(steps)


def _default_of(schema: Schema, field: Node) -> Any:
    default, node = field.get("default", ABSENT), expand(schema, field["type"])
    node = expand(schema, node.get("branches", [node])[0])  # a union's default is of its first
    if not (is_decimal(node) and isinstance(default, str)):
        return default
    return int.from_bytes(default.encode("latin-1", "replace"), signed=True) / 10 ** node.get(
        "scale", 0
    )


def find_field(fields: list[Node], names: tuple[str, ...]) -> Node | None:
    """Aliases count both ways, so that a path outlives a renaming."""
    named = (each for name in names for each in fields if each["name"] == name)
    renamed = (each for each in fields if set(names) & set(each.get("aliases", ())))
    return next(named, None) or next(renamed, None)


def _fields_within(schema: Schema, node: Any) -> Iterator[Node]:
    node = expand(schema, node)
    for inner in node.get("branches", [node["items"]] if node["type"] == "array" else []):
        yield from _fields_within(schema, inner)
    yield from node.get("fields", ())


def default_values(default: Any, rest: Steps) -> list[Any]:
    """What the rest of a path finds in a field's default."""
    if rest and isinstance(rest[0], int):
        is_there = isinstance(default, list) and rest[0] < len(default)
        return default_values(default[rest[0]], rest[1:]) if is_there else [ABSENT]
    if isinstance(default, list):
        return [value for item in default for value in default_values(item, rest)]
    if rest and isinstance(default, dict) and isinstance(step := rest[0], Step):
        return default_values(default.get(step.names[0], step.default), rest[1:])
    return [ABSENT if rest else default]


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
