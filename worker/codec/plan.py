"""Turns a schema and the wanted fields into a plan: a short program that `scan` runs per record."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.codec.paths import (
    TAGS,
    Fields,
    Node,
    Step,
    Steps,
    default_values,
    expand,
    find_field,
    fits,
    is_decimal,
    no_such_field,
    steps_of,
)
from worker.codec.schemas import Schema
from worker.errors import FixSettingsError

# Values. FIXED and ENUM have their size as the argument.
BOOLEAN, INT, LONG, ENUM, FLOAT, DOUBLE, BYTES, FIXED = range(8)
# Control. UNION has its branch count, and a JUMP per branch follows. The rest have an address.
UNION, JUMP, CALL, RETURN, FIRST_ITEM, NEXT_ITEM = range(8, 14)
DOUBLES = 14  # a whole array of doubles: the usual features, worth an instruction of its own
NO_FEATURE = 15  # a union took a branch without a wanted feature
FILL = 16  # the same, with a number to take its place
BY_INDEX = 17  # as UNION, by an item's position; the last JUMP is for all further items

# Beside counts per millisecond, how a time may be given.
DAYS, BY_SIZE = -1, -2

INSTRUCTION = np.dtype(
    [
        ("code", "i4"),
        ("feature", "i4"),  # which of the feature paths this value belongs to, or -1
        ("argument", "i8"),
        ("number", "f8"),  # a decimal's divisor, or what FILL gives
        ("per_millisecond", "i4"),  # not 0 for the record's time
        ("is_id", "?"),  # a string or an integer, which needs no Python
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
_PER_MILLISECOND = {"millis": 1, "micros": 1000, "nanos": 1_000_000, "date": DAYS}


class _Want(NamedTuple):
    role: str
    path: str
    feature: int = -1


_Wants = dict[_Want, Steps]  # each with the part of its path that is still to walk


class Planner:
    """One program for the reader's schema, at address 0, and one for each writer's that is added.

    Each `walk` emits the code for one node of a schema, and returns the wants that it met.
    """

    def __init__(self, reader: Schema, fields: Fields) -> None:
        self._fills = fields.fills
        self._code: list[dict[str, Any]] = []
        self._calls: list[tuple[int, str]] = []
        self._arrays: set[int] = set()
        self.tag_types: dict[int, Node] = {}  # by the instruction's address
        self.instructions: NDArray[Any] = np.empty(0, INSTRUCTION)
        wants = [_Want("features", path, number) for number, path in enumerate(fields.features)]
        wants += [_Want(role, path) for role in ("time", *TAGS) if (path := vars(fields)[role])]
        self._wants = {want: steps_of(reader, want.path) for want in wants}
        for want in self._program(reader)[:1]:
            raise no_such_field(reader, want.role, want.path)
        self.arrays = frozenset(self._arrays)  # the feature paths that give any number of values

    def add(self, writer: Schema) -> int:
        """The address of its program, which rejects every record if the schema lacks a feature."""
        address = len(self._code)
        self._program(writer)
        return address

    def _program(self, schema: Schema) -> list[_Want]:
        """Returns the wants that the schema does not meet."""
        self._schema = schema
        found = self.walk(schema.parsed, self._wants)
        missing = [want for want in self._wants if want not in found]
        for want in (want for want in missing if want.role == "features"):
            self._emit(NO_FEATURE, feature=want.feature)
        self._finish()
        return missing

    def walk(self, node: Any, wants: _Wants) -> set[_Want]:
        if not wants and isinstance(node, str) and node in self._schema.named:
            # A call, not a copy, because a named type may contain itself.
            self._calls.append((self._emit(CALL), node))
            return set()
        node = expand(self._schema, node)
        if node["type"] == "union":
            return self._union(node["branches"], wants)
        if node["type"] in ("array", "map"):
            return self._collection(node, wants)
        if "fields" in node:
            return self._record(node["fields"], wants)
        return set() if node["type"] == "null" else self._value(node, wants)

    def _finish(self) -> None:
        self._emit(RETURN)
        addresses: dict[str, int] = {}
        while self._calls:
            call, name = self._calls.pop()
            if name not in addresses:
                addresses[name] = len(self._code)
                self.walk(self._schema.named[name], {})
                self._emit(RETURN)
            self._code[call]["argument"] = addresses[name]
        rows = [
            tuple(row.get(name, 0) for name in INSTRUCTION.names or ())
            for row in self._code[len(self.instructions) :]
        ]
        self.instructions = np.concatenate([self.instructions, np.array(rows, INSTRUCTION)]).astype(
            INSTRUCTION
        )

    def _emit(self, code: int, **details: Any) -> int:
        self._code.append({"code": code, "feature": -1, **details})
        return len(self._code) - 1

    def _land(self, *jumps: int) -> None:
        for jump in jumps:
            self._code[jump]["argument"] = len(self._code)

    def _record(self, fields: list[Node], wants: _Wants) -> set[_Want]:
        found: set[_Want] = set()
        by_name: dict[str, _Wants] = {}
        for step, inner in _by_first_step(wants).items():
            if isinstance(step, Step) and (field := find_field(fields, step.names)):
                by_name.setdefault(field["name"], {}).update(inner)
            elif isinstance(step, Step):
                found |= {want for want, rest in inner.items() if self._default(want, step, rest)}
        for field in fields:
            found |= self.walk(field["type"], by_name.get(field["name"], {}))
        return found

    def _default(self, want: _Want, step: Step, rest: Steps) -> bool:
        """The reader's default, for a field that the writer lacks. Returns whether it serves."""
        values = default_values(step.default, rest)
        if want.role == "features":
            values = [self._fills.get(want.path) if each is None else each for each in values]
            if serves := all(isinstance(each, int | float) for each in values):
                for value in values:
                    self._emit(FILL, feature=want.feature, number=value)
            return serves
        if want.role in TAGS and len(values) == 1 and isinstance(values[0], str | int | float):
            self.tag_types[len(self._code)] = {"type": "default", "value": values[0]}
            self._emit(FIXED, tags=1 << TAGS.index(want.role))  # of no bytes
            return True
        return False

    def _union(self, branches: list[Any], wants: _Wants) -> set[_Want]:
        self._emit(UNION, argument=len(branches))
        # Only a number is filled. A null record or array is no point with a gap in it.
        holds_number = any(fits(expand(self._schema, branch), "features") for branch in branches)
        found: set[_Want] = set()
        exits = []
        for jump, branch in [(self._emit(JUMP), branch) for branch in branches]:
            self._land(jump)
            met = self.walk(branch, wants)
            is_gap = holds_number and expand(self._schema, branch)["type"] == "null"
            for want in (want for want in wants if want.role == "features" and want not in met):
                if is_gap and want.path in self._fills:
                    self._emit(FILL, feature=want.feature, number=self._fills[want.path])
                else:
                    self._emit(NO_FEATURE, feature=want.feature)
            found |= met
            exits.append(self._emit(JUMP))
        self._land(*exits)
        return found

    def _collection(self, node: Node, wants: _Wants) -> set[_Want]:
        is_array = node["type"] == "array"
        wants = wants if is_array else {}
        picked = {at: inner for at, inner in _by_first_step(wants).items() if isinstance(at, int)}
        every = {
            want: rest
            for want, rest in wants.items()
            if want.role == "features" and not (rest and rest[0] in picked)
        }
        self._arrays |= {want.feature for want in every}
        if node.get("items") == "double" and list(every.values()) == [()] and not picked:
            self._emit(DOUBLES, feature=next(iter(every)).feature)
            return set(every)
        first = self._emit(FIRST_ITEM)
        if not is_array:
            self._emit(BYTES)
        found = self._items(node["items" if is_array else "values"], every, picked)
        self._emit(NEXT_ITEM, argument=first + 1)
        self._land(first)
        return found

    def _items(self, node: Any, every: _Wants, picked: dict[int, _Wants]) -> set[_Want]:
        found: set[_Want] = set()
        jumps, exits = {}, []
        if picked:
            self._emit(BY_INDEX, argument=max(picked) + 1)
            jumps = {index: self._emit(JUMP) for index in range(max(picked) + 2)}
        for index, wants in picked.items():
            self._land(jumps.pop(index))
            found |= self.walk(node, every | wants)
            exits.append(self._emit(JUMP))
        self._land(*jumps.values())
        found |= self.walk(node, every)
        self._land(*exits)
        return found

    def _value(self, node: Node, wants: _Wants) -> set[_Want]:
        met = {
            want.role: want for want, rest in wants.items() if not rest and fits(node, want.role)
        }
        is_id = "id" in met and node["type"] in ("string", "int", "long")
        tagged = met.keys() - {"id"} if is_id else met.keys()
        if tags := sum(1 << bit for bit, role in enumerate(TAGS) if role in tagged):
            self.tag_types[len(self._code)] = node
        unit = str(node.get("logicalType")).rpartition("-")[2]
        self._emit(
            _CODES[node["type"]],
            argument=len(node["symbols"]) if node["type"] == "enum" else node.get("size", 0),
            feature=met["features"].feature if "features" in met else -1,
            number=10.0 ** node.get("scale", 0) if is_decimal(node) else 1.0,
            per_millisecond=_PER_MILLISECOND.get(unit, BY_SIZE) if "time" in met else 0,
            is_id=is_id,
            tags=tags,
        )
        twins = [want.path for want, rest in wants.items() if not rest and want.role == "features"]
        if "features" in met and len(twins) > 1 and not len(self.instructions):  # the reader's
            raise FixSettingsError(f"--features names one value twice: {' and '.join(twins)}")
        return set(met.values())


def _by_first_step(wants: _Wants) -> dict[Step | int, _Wants]:
    grouped: dict[Step | int, _Wants] = {}
    for want, rest in wants.items():
        if rest:
            grouped.setdefault(rest[0], {})[want] = rest[1:]
    return grouped
