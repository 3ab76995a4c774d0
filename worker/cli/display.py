"""Output records for people (a table on a terminal) and for programs (JSON lines in a pipe)."""

import base64
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

from confluent_kafka import Message

from worker.cli.terminal import printable
from worker.codec.schemas import builtin_schema
from worker.errors import FixInputError
from worker.kafka.messages import headers_of
from worker.pipeline.dead_letters import HEADER_PREFIX

Row = dict[str, Any]

_SHOWN_FEATURES = 4


class Display:
    def __init__(self, output: str) -> None:
        self._read, self._columns = _OUTPUTS[output]
        self._is_terminal = sys.stdout.isatty()
        if self._is_terminal:
            print(self._line({name: name.upper() for name in self._columns}))

    def show(self, messages: Iterable[Message]) -> None:
        render = self._line if self._is_terminal else json.dumps
        sys.stdout.writelines(render(self._row(message)) + "\n" for message in messages)
        sys.stdout.flush()

    def _row(self, message: Message) -> Row:
        try:
            return self._read(message)
        except (ValueError, EOFError, IndexError) as error:
            place = f"{message.topic()}, partition {message.partition()}, offset {message.offset()}"
            raise FixInputError(f"cannot read {place}: {error}") from None

    def _line(self, row: Row) -> str:
        return "  ".join(
            _cell(row.get(name)).ljust(width) for name, width in self._columns.items()
        ).rstrip()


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


def _assignment(message: Message) -> Row:
    return {
        **builtin_schema("assignment").decode(message.value() or b""),
        "key": _text(message.key()),
    }


def _event(message: Message) -> Row:
    return dict(builtin_schema("event").decode(message.value() or b""))


def _dead_letter(message: Message) -> Row:
    headers = headers_of(message) or []
    # A letter that was sent again, and rejected again, has its earlier notes too.
    starts = [at for at, (name, _) in enumerate(headers) if name == HEADER_PREFIX + "topic"]
    row: Row = {
        name.removeprefix(HEADER_PREFIX): _text(value)
        for name, value in headers[max(starts, default=0) :]
        if name.startswith(HEADER_PREFIX)
    }
    numbers = {name: int(row[name]) for name in ("partition", "offset", "timestamp") if name in row}
    value = base64.b64encode(message.value() or b"").decode()
    return row | numbers | {"key": _text(message.key()), "value": value}


_ORIGIN = {"partition": 9, "offset": 10}
_OUTPUTS: dict[str, tuple[Callable[[Message], Row], dict[str, int]]] = {
    "assignments": (
        _assignment,
        _ORIGIN | {"cluster_id": 10, "distance": 9, "model": 14, "record_id": 0},
    ),
    "events": (_event, _ORIGIN | {"kind": 14, "model": 14, "before": 34, "after": 0}),
    "dead-letters": (_dead_letter, _ORIGIN | {"reason": 16, "detail": 0}),
}
