"""Turns a schema and the wanted fields into a plan: a short program that `scan` runs per record."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.codec.schemas import Schema
from worker.errors import FixSettingsError

# Values. FIXED and ENUM have their size as the argument.
BOOLEAN, INT, LONG, ENUM, FLOAT, DOUBLE, BYTES, FIXED = range(8)
# Control. UNION has its branch count, and a JUMP per branch follows. The rest have an address.
UNION, JUMP, CALL, RETURN, FIRST_ITEM, NEXT_ITEM = range(8, 14)
DOUBLES = 14  # a whole array of doubles: the usual features, worth an instruction of its own
NO_FEATURE = 15  # a union took a branch without a wanted feature

TAGS = ("label", "group")  # values that are only located, and later spelt out in Python

INSTRUCTION = np.dtype(
    [
        ("code", "i4"),
        ("feature", "i4"),  # which of the feature paths this value belongs to, or -1
        ("argument", "i8"),
        ("divisor", "f8"),  # of a decimal
        ("per_millisecond", "i4"),  # not 0 for the record's time
        ("is_id", "?"),
        ("tags", "u1"),  # a bit for each of TAGS that this value is
    ],
    align=True,
)

_CODES = {
    "boolean": BOOLEAN,
    "int": INT,
    "long": LONG,
    "enum": ENUM,
    "float": FLOAT,
    "double": DOUBLE,
    "bytes": BYTES,
    "string": BYTES,
    "fixed": FIXED,
}
_PER_MILLISECOND = {"micros": 1000, "nanos": 1_000_000}
_WHAT_FITS = {"features": "numeric", "id": "text or integer", "time": "long or timestamp"}
_WHAT_FITS |= dict.fromkeys(TAGS, "text, enum or numeric")


@dataclass(frozen=True)
class Fields:
    """Dotted paths into the schema."""

    features: tuple[str, ...]
    id: str | None = None
    time: str | None = None
    label: str | None = None
    group: str | None = None


class Plan(NamedTuple):
    instructions: NDArray[Any]
    arrays: frozenset[int]  # the feature paths that give any number of values
    tag_types: dict[int, dict[str, Any]]  # by the instruction's address


class _Want(NamedTuple):
    role: str
    path: str
    feature: int = -1


_Wants = dict[_Want, tuple[str, ...]]  # each with the part of its path that is still to walk


def make_plan(schema: Schema, fields: Fields) -> Plan:
    wants = [_Want("features", path, number) for number, path in enumerate(fields.features)]
    wants += [_Want(role, path) for role in ("id", "time", *TAGS) if (path := vars(fields)[role])]
    planner = _Planner(schema)
    found = planner.walk(schema.parsed, {want: tuple(want.path.split(".")) for want in wants})
    for want in wants:
        if want not in found:
            problem = f"the schema has no {_WHAT_FITS[want.role]} field {want.path!r}"
            raise FixSettingsError(f"{problem} for --{want.role}; {list_fields(schema, want.role)}")
    return planner.finish()


def list_fields(schema: Schema, role: str) -> str:
    paths = dict.fromkeys(islice(_paths(schema, schema.parsed, role, (), ()), 200))
    return f"its {_WHAT_FITS[role]} fields are: {', '.join(paths) or 'none'}"


def _paths(
    schema: Schema, node: Any, role: str, path: tuple[str, ...], inside: tuple[str, ...]
) -> Iterator[str]:
    node = _expand(schema, node)
    if node["type"] == "union":
        for branch in node["branches"]:
            yield from _paths(schema, branch, role, path, inside)
    elif node["type"] == "array" and role == "features":
        yield from _paths(schema, node["items"], role, path, inside)
    elif "fields" in node and node["name"] not in inside:
        for field in node["fields"]:
            deeper = (*path, field["name"]), (*inside, node["name"])
            yield from _paths(schema, field["type"], role, *deeper)
    elif _fits(node, role):
        yield ".".join(path)


def _expand(schema: Schema, node: Any) -> dict[str, Any]:
    if isinstance(node, list):
        return {"type": "union", "branches": node}
    return dict(schema.named.get(node, {"type": node})) if isinstance(node, str) else node


def _is_decimal(node: dict[str, Any]) -> bool:
    return node["type"] in ("bytes", "fixed") and node.get("logicalType") == "decimal"


def _fits(node: dict[str, Any], role: str) -> bool:
    if role in TAGS:
        return node["type"] in ("string", "enum") or _fits(node, "features")
    if role == "features":
        return node["type"] in ("boolean", "int", "long", "float", "double") or _is_decimal(node)
    return node["type"] in (("string", "int", "long") if role == "id" else ("long",))


class _Planner:
    """Each `walk` emits the code for one node of the schema, and returns the wants that it met."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._code: list[dict[str, Any]] = []
        self._calls: list[tuple[int, str]] = []
        self._arrays: set[int] = set()
        self._tag_types: dict[int, dict[str, Any]] = {}

    def walk(self, node: Any, wants: _Wants) -> set[_Want]:
        if not wants and isinstance(node, str) and node in self._schema.named:
            # A call, not a copy, because a named type may contain itself.
            self._calls.append((self._emit(CALL), node))
            return set()
        node = _expand(self._schema, node)
        if node["type"] == "union":
            return self._union(node["branches"], wants)
        if node["type"] in ("array", "map"):
            return self._collection(node, wants)
        if "fields" in node:
            return self._record(node["fields"], wants)
        return set() if node["type"] == "null" else self._value(node, wants)

    def finish(self) -> Plan:
        self._emit(RETURN)
        addresses: dict[str, int] = {}
        while self._calls:
            call, name = self._calls.pop()
            if name not in addresses:
                addresses[name] = len(self._code)
                self.walk(self._schema.named[name], {})
                self._emit(RETURN)
            self._code[call]["argument"] = addresses[name]
        rows = [tuple(row.get(name, 0) for name in INSTRUCTION.names or ()) for row in self._code]
        return Plan(np.array(rows, INSTRUCTION), frozenset(self._arrays), self._tag_types)

    def _emit(self, code: int, **details: Any) -> int:
        self._code.append({"code": code, "feature": -1, **details})
        return len(self._code) - 1

    def _land(self, jump: int) -> None:
        self._code[jump]["argument"] = len(self._code)

    def _record(self, fields: list[dict[str, Any]], wants: _Wants) -> set[_Want]:
        found: set[_Want] = set()
        for field in fields:
            inner = {want: rest[1:] for want, rest in wants.items() if rest[:1] == (field["name"],)}
            found |= self.walk(field["type"], inner)
        return found

    def _union(self, branches: list[Any], wants: _Wants) -> set[_Want]:
        self._emit(UNION, argument=len(branches))
        found: set[_Want] = set()
        exits = []
        for jump, branch in [(self._emit(JUMP), branch) for branch in branches]:
            self._land(jump)
            met = self.walk(branch, wants)
            for want in wants:
                if want.role == "features" and want not in met:
                    self._emit(NO_FEATURE, feature=want.feature)
            found |= met
            exits.append(self._emit(JUMP))
        for jump in exits:
            self._land(jump)
        return found

    def _collection(self, node: dict[str, Any], wants: _Wants) -> set[_Want]:
        is_array = node["type"] == "array"
        wants = {want: rest for want, rest in wants.items() if is_array and want.role == "features"}
        self._arrays |= {want.feature for want in wants}
        if node.get("items") == "double" and list(wants.values()) == [()]:
            self._emit(DOUBLES, feature=next(iter(wants)).feature)
            return set(wants)
        first = self._emit(FIRST_ITEM)
        if not is_array:
            self._emit(BYTES)
        found = self.walk(node["items" if is_array else "values"], wants)
        self._emit(NEXT_ITEM, argument=first + 1)
        self._land(first)
        return found

    def _value(self, node: dict[str, Any], wants: _Wants) -> set[_Want]:
        met = {
            want.role: want for want, rest in wants.items() if not rest and _fits(node, want.role)
        }
        unit = str(node.get("logicalType")).rpartition("-")[2]
        tags = sum(1 << bit for bit, role in enumerate(TAGS) if role in met)
        if tags:
            self._tag_types[len(self._code)] = node
        self._emit(
            _CODES[node["type"]],
            argument=len(node["symbols"]) if node["type"] == "enum" else node.get("size", 0),
            feature=met["features"].feature if "features" in met else -1,
            divisor=10.0 ** node.get("scale", 0) if _is_decimal(node) else 1.0,
            per_millisecond=_PER_MILLISECOND.get(unit, 1) if "time" in met else 0,
            is_id="id" in met,
            tags=tags,
        )
        return set(met.values())
