"""Output records for people (a table on a terminal) and for programs (JSON lines in a pipe)."""

import base64
import sys
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_core import to_json

from worker.cli.terminal import printable
from worker.codec.assignments import decode_assignments
from worker.codec.schemas import builtin_schema
from worker.errors import FixInputError
from worker.pipeline.batches import Batch, Headers
from worker.pipeline.dead_letters import HEADER_PREFIX

Row = dict[str, Any]

_SHOWN_FEATURES = 4


class Display:
    def __init__(self, output: str) -> None:
        self._output = output
        self._read, self._columns = _OUTPUTS[output]
        self._is_terminal = sys.stdout.isatty()
        if self._is_terminal:
            print(self._line({name: name.upper() for name in self._columns}))

    def show(self, batches: dict[int, Batch]) -> None:
        render, lines = self._line if self._is_terminal else _json, list[str]()
        try:
            for number, batch in batches.items():
                lines += map(render, self._rows(number, batch))
        finally:  # in one write, since output may be unbuffered
            print("\n".join([*lines, ""]), end="", flush=True)

    def _rows(self, number: int, batch: Batch) -> Iterator[Row]:
        rows = self._read(batch, [value or b"" for value in batch.values])
        for offset in batch.offsets.tolist():
            try:
                yield next(rows)
            except (ValueError, EOFError, IndexError) as error:
                place = f"{self._output}, partition {number}, offset {offset}"
                raise FixInputError(f"cannot read {place}: {error}") from None

    def _line(self, row: Row) -> str:
        return "  ".join(
            _cell(row.get(name)).ljust(width) for name, width in self._columns.items()
        ).rstrip()


def _json(row: Row) -> str:
    return to_json(row, ensure_ascii=True).decode()


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " + ".join(map(_cluster, value)) or "-"
    text = "-" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
    return printable(text)


def _cluster(cluster: Row) -> str:
    return f"#{cluster['id']} ({brief(cluster['center'])})"


def brief(values: list[float]) -> str:
    shown = ", ".join(f"{value:.3g}" for value in values[:_SHOWN_FEATURES])
    return shown + (", …" if values[_SHOWN_FEATURES:] else "")


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")


def _assignments(batch: Batch, values: list[bytes]) -> Iterator[Row]:
    for row, key in zip(decode_assignments(values), batch.keys, strict=True):
        row["key"] = _text(key)
        yield row


def _events(_: Batch, values: list[bytes]) -> Iterator[Row]:
    return map(builtin_schema("event").decode, values)


def _dead_letters(batch: Batch, values: list[bytes]) -> Iterator[Row]:
    return map(_dead_letter, batch.keys, values, (each or [] for each in batch.headers()))


def _dead_letter(key: bytes | None, value: bytes, headers: Headers) -> Row:
    # A letter that was sent again, and rejected again, has its earlier notes too.
    starts = [at for at, (name, _) in enumerate(headers) if name == HEADER_PREFIX + "topic"]
    row: Row = {
        name.removeprefix(HEADER_PREFIX): _text(note)
        for name, note in headers[max(starts, default=0) :]
        if name.startswith(HEADER_PREFIX)
    }
    numbers = {name: int(row[name]) for name in ("partition", "offset", "timestamp") if name in row}
    return row | numbers | {"key": _text(key), "value": base64.b64encode(value).decode()}


_ORIGIN = {"partition": 9, "offset": 10}
_OUTPUTS: dict[str, tuple[Callable[[Batch, list[bytes]], Iterator[Row]], dict[str, int]]] = {
    "assignments": (
        _assignments,
        _ORIGIN | {"cluster_id": 10, "distance": 9, "model": 14, "record_id": 0},
    ),
    "events": (_events, _ORIGIN | {"kind": 14, "model": 14, "before": 34, "after": 0}),
    "dead-letters": (_dead_letters, _ORIGIN | {"reason": 16, "detail": 0}),
}
