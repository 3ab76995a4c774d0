"""One JSON object on each line, read as a table whose columns are paths such as `a.b[0]`."""

import json
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from worker.errors import FixInputError
from worker.files.layout import INDEX, SAMPLE_ROWS, Columns, Layout, Record
from worker.files.opening import open_text
from worker.files.parser import Parser
from worker.files.rejects import Rejects
from worker.files.rows import Rows

BATCH_CELLS = 200_000

# Numbers stay as they are written, since an id or a label may be one.
_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
_WORDS = {None: "", True: "true", False: "false"}


class JsonLines:
    def __init__(self, path: Path, columns: Columns, rejects: Rejects) -> None:
        self._path, self._columns, self._rejects = path, columns, rejects
        with closing(self._objects()) as objects:
            head = list(islice(objects, SAMPLE_ROWS))
        sample = [(line, cells) for line, cells in head if isinstance(cells, dict)]
        if 2 * len(sample) < len(head):
            line, fault = next(pair for pair in head if isinstance(pair[1], str))
            raise FixInputError(f"line {line}: {fault}; write one whole object on each line")
        # A rare item of an array is a row that is too long, not a column that others lack.
        counts = Counter(name for _, cells in sample for name in cells)
        usual = [
            name for name, count in counts.items() if 2 * count > len(sample) or "[" not in name
        ]
        # A null where others have an object or an array is no column of its own.
        parents = {name[:at] for name in counts for at, mark in enumerate(name) if mark in ".["}
        self._names = [name for name in usual if name not in parents]
        records = [Record(line, self._cells(cells)) for line, cells in sample]
        self._layout = Layout(self._names, records, columns)
        self.features, self.left_out = self._layout.feature_names, self._layout.left_out
        # An array that is taken whole may have no more items than the columns.
        named = {name.casefold() for name in columns.features}
        arrays = {INDEX.sub("", name) for name in self.features if "[" in name}
        self._arrays = {name for name in arrays if not named or name.casefold() in named}
        self._known = set(self._names)

    def batches(self) -> Iterator[Rows]:
        with closing(self._records()) as records, closing(self._records()) as lookahead:
            parser = Parser(self._layout, self._columns, lookahead, self._rejects)
            while batch := list(islice(records, BATCH_CELLS // len(self._names) + 1)):
                yield parser.parse(batch)

    def _records(self) -> Generator[Record, None, None]:
        with closing(self._objects()) as objects:
            for line, cells in objects:
                if isinstance(cells, str):
                    yield Record(line, [], cells)
                elif extra := [
                    name
                    for name in cells.keys() - self._known
                    if "[" in name and INDEX.sub("", name) in self._arrays
                ]:
                    yield Record(line, [], f"{min(extra)} is an item too many")
                elif self._columns.fill is not None and (hole := self._hole(cells)):
                    yield Record(line, [], hole)
                else:
                    yield Record(line, self._cells(cells))

    def _hole(self, cells: dict[str, str]) -> str | None:
        """Only a number is filled. A null object or a short array is no row with a gap in it."""
        for name in (name for name in self.features if name not in cells):
            if "[" in name or any(
                name[:at] in cells for at, mark in enumerate(name) if mark == "."
            ):
                return f"the object or array around {name} is null or too short"
        return None

    def _cells(self, by_name: dict[str, str]) -> list[str]:
        return [by_name.get(name, "") for name in self._names]

    def _objects(self) -> Generator[tuple[int, dict[str, str] | str], None, None]:
        """Each line's cells by name, or what is wrong with it."""
        with open_text(self._path) as text:
            for line, written in enumerate(text, 1):
                if not written.isspace():
                    yield line, _flattened(written)


def _flattened(written: str) -> dict[str, str] | str:
    cells: dict[str, str] = {}
    try:
        if not isinstance(document := _decode(written), dict):
            return "not a JSON object"
        for name, value in document.items():
            _add(cells, name, value)
        if "\\u" in written:
            "".join([*cells, *cells.values()]).encode()  # half a surrogate pair is no text
    except (ValueError, RecursionError) as error:
        return f"not valid JSON ({getattr(error, 'msg', error)})"
    return cells


def _add(cells: dict[str, str], path: str, value: Any) -> None:
    if isinstance(value, str):
        cells[path] = value
    elif isinstance(value, dict):
        for name, inner in value.items():
            _add(cells, f"{path}.{name}", inner)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            _add(cells, f"{path}[{index}]", inner)
    else:
        cells[path] = _WORDS[value]
