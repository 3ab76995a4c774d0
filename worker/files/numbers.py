"""Numbers, however a table spells them."""

import math
import re
from collections.abc import Iterable

from worker.errors import FixInputError

MINUS = "\N{MINUS SIGN}"
ACCOUNTING = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")  # (1.5) and 1.5-
# 1,234 is a thousand in London and little more than one in Berlin.
AMBIGUOUS = re.compile(rf"[-+{MINUS}]?[1-9]\d{{0,2}}[.,]\d{{3}}")


class Notation:
    """A decimal mark, and the mark between thousands if there is one besides a space."""

    def __init__(self, decimal: str, thousands: str = "") -> None:
        grouping = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'" + thousands
        whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+)"
        digits = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)"
        self.matches = re.compile(rf"[-+{MINUS}]?{digits}([eE][+-]?\d+)?").fullmatch
        self.decimal = decimal
        self._to_python = str.maketrans(decimal + MINUS, ".-", grouping)

    def parse(self, text: str) -> float:
        if self.matches(text) and math.isfinite(value := float(text.translate(self._to_python))):
            return value
        raise ValueError(f"{text!r} is not a finite number" if text else "the cell is empty")


NOTATIONS = [Notation("."), Notation(","), Notation(".", ","), Notation(",", ".")]


def is_number(text: str) -> bool:
    """True of accounting negatives too: their rows are rejected, not their column dropped."""
    return any(n.matches(text) for n in NOTATIONS) or bool(ACCOUNTING.fullmatch(text))


def choose_notation(cells: Iterable[tuple[int, str]]) -> Notation:
    """The plainest notation that reads the most of these (line, text) cells."""
    lines = {text: line for line, text in cells}
    evidence = [text for text in lines if not AMBIGUOUS.fullmatch(text)]
    best = max(NOTATIONS, key=lambda notation: len(list(filter(notation.matches, evidence))))
    for text, line in lines.items():
        if AMBIGUOUS.fullmatch(text) and not best.matches(text):
            raise FixInputError(
                f"line {line}: {text!r} could hold a decimal mark or a thousands mark; "
                "write numbers with a decimal point and no thousands marks"
            )
    return best
