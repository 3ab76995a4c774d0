"""Where a table starts and what its columns mean, judged from its first records."""

from collections.abc import Mapping, Sequence
from statistics import median_high, mode

from worker.errors import FixInputError, FixSettingsError
from worker.files.numbers import is_number
from worker.files.records import Record

DEFAULT_NAMES = {"label": "label", "id": "id", "time": "timestamp"}
MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf"}


class Layout:
    """Column names, and the positions of the features and of each role (label, id, time, key)."""

    def __init__(
        self, sample: list[Record], features: Sequence[str], roles: Mapping[str, str | None]
    ) -> None:
        if not sample:
            raise FixInputError("the file is empty")
        sample = [Record(line, [cell.strip() for cell in cells]) for line, cells in sample]
        self.names, self.first_line = _find_start(sample)
        self.sample = [r for r in sample if r.line >= self.first_line and self.fits(r.cells)]
        self.roles = self._find_roles(roles)
        self.features = [self._find(name) for name in features] or self._numeric_columns()

    def fits(self, cells: list[str]) -> bool:
        """Whether there is a cell for each column, and beyond them only trailing separators."""
        width = len(self.names)
        return len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip())

    def _find_roles(self, roles: Mapping[str, str | None]) -> dict[str, int]:
        present = {name.casefold() for name in self.names}
        names = {role: name for role, name in DEFAULT_NAMES.items() if name in present}
        names |= {role: name for role, name in roles.items() if name is not None}
        return {role: self._find(name) for role, name in names.items()}

    def _find(self, name: str) -> int:
        found = [at for at, known in enumerate(self.names) if known == name] or [
            at for at, known in enumerate(self.names) if known.casefold() == name.strip().casefold()
        ]
        if not found:
            raise FixSettingsError(f"there is no column {name!r}; the columns are {self.names}")
        if len(found) > 1:
            raise FixInputError(f"{len(found)} columns are called {name!r}; rename all but one")
        return found[0]

    def _numeric_columns(self) -> list[int]:
        if not self.sample:
            raise FixInputError(f"no valid row: none below the header fits {self.names}")
        # A column without a name is a row index, as pandas and R write it.
        free = [at for at, name in enumerate(self.names) if name and at not in self.roles.values()]
        numeric = [at for at in free if _is_numeric([cells[at] for _, cells in self.sample])]
        if not numeric:
            raise FixInputError(f"no numeric column to take as a feature among {self.names}")
        return [self._find(self.names[at]) for at in numeric]  # refuses a repeated name


def _is_numeric(cells: list[str]) -> bool:
    numbers = set(filter(is_number, set(cells)))
    votes = [cell in numbers for cell in cells if cell.casefold() not in MISSING]
    return bool(numbers) and 2 * sum(votes) >= len(votes)


def _find_start(sample: list[Record]) -> tuple[list[str], int]:
    """The column names, and the line from which every record counts as data."""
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
    line, names = max(headers, key=lambda record: len(set(record.cells) - {""}))
    return names[: max(at for at, name in enumerate(names) if name) + 1], line + 1


def _filled(record: Record) -> int:
    return sum(map(bool, record.cells))


def _numbers(record: Record) -> int:
    return sum(map(is_number, record.cells))
