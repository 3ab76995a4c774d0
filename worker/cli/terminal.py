"""Remarks, progress and tables for a person who waits for a command."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Column, Table

_LINE_SECONDS = 10.0


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header."""
    numbers = (Column(name, justify="right") for name in rows[0][1:])
    table = Table(rows[0][0], *numbers, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in rows[1:]:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress(what: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal; elsewhere a line every few seconds."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
    is_terminal, next_line = sys.stderr.isatty(), time.monotonic() + _LINE_SECONDS
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not is_terminal)
    task = bar.add_task(what, total=total)

    def advance(steps: int) -> None:
        nonlocal next_line
        bar.advance(task, steps)
        if not is_terminal and time.monotonic() > next_line:
            say(f"{what}: {bar.tasks[0].completed:,.0f}" + (f" of {total:,}" if total else ""))
            next_line = time.monotonic() + _LINE_SECONDS

    with bar:
        yield advance
