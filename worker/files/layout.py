"""Where a table starts and what its columns mean, judged from its first records."""

import re
from collections import defaultdict
from statistics import median_high, mode
from typing import NamedTuple, Self

from worker.errors import FixInputError, FixSettingsError
from worker.files.numbers import is_number
from worker.settings import InputSettings

SAMPLE_ROWS = 1_000
DEFAULT_NAMES = {"label": "label", "id": "id", "time": "timestamp"}
GAPS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"}

INDEX = re.compile(r"\[\d+\]")

_NO_VOTE = GAPS | {"inf", "-inf"}


class Record(NamedTuple):
    line: int  # where it starts: a quoted cell may span lines
    cells: list[str]
    fault: str = ""  # why it has no cells


class Columns(InputSettings):
    """What the user says of a file's columns."""

    key: str | None = None

    @classmethod
    def of(cls, given: InputSettings, key: str | None = None) -> Self:
        return cls(**given.model_dump(by_alias=True), key=key)

    @property
    def roles(self) -> dict[str, str]:
        return {role: name for role in (*DEFAULT_NAMES, "key") if (name := getattr(self, role))}


class Layout:
    """Column names, and the positions of the features and of each role (label, id, time, key)."""

    def __init__(self, names: list[str], sample: list[Record], columns: Columns) -> None:
        self.names = names
        self.sample = [record for record in sample if self.fits(record.cells)]
        self._positions = defaultdict(list)  # by name, in lower case
        self._items = defaultdict(list)  # of arrays: `a[0].b` and `a[1].b` under `a.b`
        for at, name in enumerate(names):
            self._positions[name.casefold()].append(at)
            if "[" in name:
                self._items[INDEX.sub("", name.casefold())].append(at)
        defaults = {role: name for role, name in DEFAULT_NAMES.items() if name in self._positions}
        self.roles = {role: self._find(name) for role, name in (defaults | columns.roles).items()}
        named = [
            at
            for name in columns.features
            for at in self._items.get(name.casefold()) or [self._find(name)]
        ]
        self.features = named or self._numeric_columns(columns.fill is not None)
        self.feature_names = [names[at] for at in self.features]
        used = {*self.features, *self.roles.values()}
        self.left_out = [
            name or f"column{at + 1}" for at, name in enumerate(names) if at not in used
        ]

    def fits(self, cells: list[str]) -> bool:
        """Whether there is a cell for each column, and beyond them only trailing separators."""
        width = len(self.names)
        return len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip())

    def _find(self, name: str) -> int:
        alike = self._positions.get(name.strip().casefold(), [])
        found = [at for at in alike if self.names[at] == name] or alike
        if not found:
            raise FixSettingsError(f"there is no column {name!r}; the columns are {self.names}")
        if len(found) > 1:
            raise FixInputError(f"{len(found)} columns are called {name!r}; rename all but one")
        return found[0]

    def _numeric_columns(self, fills_gaps: bool) -> list[int]:
        if not self.sample:
            raise FixInputError(f"no valid row: none below the header fits {self.names}")
        # A column without a name is a row index, as pandas and R write it.
        free = [at for at, name in enumerate(self.names) if name and at not in self.roles.values()]
        numeric = [
            at
            for at in free
            if _is_numeric([row.cells[at].strip() for row in self.sample], fills_gaps)
        ]
        if not numeric:
            raise FixInputError(f"no numeric column to take as a feature among {self.names}")
        return [self._find(self.names[at]) for at in numeric]  # refuses a repeated name


def _is_numeric(cells: list[str], fills_gaps: bool) -> bool:
    """A column that is mostly gaps would reject most rows."""
    numbers = set(filter(is_number, set(cells)))
    votes = [cell in numbers for cell in cells if cell.casefold() not in _NO_VOTE]
    return bool(numbers) and 2 * sum(votes) >= len(votes if fills_gaps else cells)


def find_start(sample: list[Record]) -> tuple[list[str], int]:
    """The column names, and the line from which every record counts as data."""
    if not sample:
        raise FixInputError("the file is empty")
    head = sample[:50]
    usual_filled = median_high(_filled(record) for record in head)
    usual_numbers = median_high(_numbers(record) for record in head)
    headers: list[Record] = []
    for record in head:
        # The default names give away a header of numbers, such as 0,1,2,label.
        named = any(cell.casefold() in DEFAULT_NAMES.values() for cell in record.cells)
        if (named and not headers) or 2 * _numbers(record) < max(usual_numbers, 1):
            headers += [record] if 2 * _filled(record) > usual_filled else []
        elif _filled(record) >= usual_filled:
            break
    if not headers:
        width = mode(len(record.cells) for record in head)
        first_line = next((record.line for record in head if _numbers(record)), 1)
        return [f"column{at + 1}" for at in range(width)], first_line
    # Titles, group names and units have fewer distinct cells than the names have.
    line, names, _ = max(
        headers, key=lambda r: (not r.cells[0].startswith("# "), len(set(r.cells) - {""}))
    )
    return names[: max(at for at, name in enumerate(names) if name) + 1], line + 1


def _filled(record: Record) -> int:
    return sum(map(bool, record.cells))


def _numbers(record: Record) -> int:
    return sum(map(is_number, record.cells))
