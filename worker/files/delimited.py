"""CSV and TSV. Arrow converts each block of plain lines at once; the rest go row by row."""

import csv
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from worker.errors import FixInputError
from worker.files.layout import SAMPLE_ROWS, Columns, Layout, Record, find_start
from worker.files.numbers import is_number
from worker.files.opening import open_text
from worker.files.parser import Parser
from worker.files.plain import parse_plain
from worker.files.rejects import Rejects
from worker.files.rows import Rows

BLOCK_CHARACTERS = 2_000_000
SNIFFED_LINES = 100
SEPARATORS = ",;\t|"
SPACED_NUMBERS = re.compile(r" *[-+.\deE]+( +[-+.\deE]+)+\s*")
TWO_INTEGERS = re.compile(r"-?\d+,\d+\s*")


class Delimited:
    def __init__(self, path: Path, columns: Columns, rejects: Rejects) -> None:
        self._path, self._columns, self._rejects = path, columns, rejects
        self._separator = _sniff_separator(path)
        with closing(self._all_records()) as records:
            sample = [
                Record(line, [cell.strip() for cell in cells])
                for line, cells, _ in islice(records, SAMPLE_ROWS)
            ]
        names, start = find_start(sample)
        sample = [record for record in sample if record.line >= start]
        self._first_line = sample[0].line if sample else 0
        self._layout = Layout(names, sample, columns)
        self.features, self.left_out = self._layout.feature_names, self._layout.left_out

    def batches(self) -> Iterator[Rows]:
        with open_text(self._path) as text, closing(self._all_records()) as lookahead:
            parser = Parser(self._layout, self._columns, lookahead, self._rejects)
            line = self._first_line
            for _ in islice(text, line - 1):
                pass
            while lines := text.readlines(BLOCK_CHARACTERS):
                if (rows := parse_plain(lines, self._separator, parser)) is None:
                    # A quoted cell may run on beyond the block.
                    reader = _Reader(chain(lines, text), self._separator, line)
                    yield parser.parse(reader.records(line + len(lines)))
                    line = reader.line
                else:
                    yield rows
                    line += len(lines)

    def _all_records(self) -> Generator[Record, None, None]:
        with open_text(self._path) as text:
            yield from _Reader(text, self._separator, 1).records()


class _Reader:
    def __init__(self, lines: Iterable[str], separator: str, line: int) -> None:
        # Strict, or a stray quote would swallow the rows below it.
        self._reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        self.line = self._first_line = line

    def records(self, end: int | None = None) -> Iterator[Record]:
        """Those that are not blank, and start before the line `end`."""
        try:
            for cells in self._reader:
                if any(map(str.strip, cells)):
                    yield Record(self.line, cells)
                self.line = self._first_line + self._reader.line_num
                if end is not None and self.line >= end:
                    return
        except csv.Error as error:
            raise FixInputError(f"line {self.line}: check the quotes ({error})") from None


def _sniff_separator(path: Path) -> str:
    """The separator that frees the most digits as numbers.

    General sniffers look for even columns instead, and so split 1,5;2,5 at its commas.
    """
    with open_text(path) as text:
        lines = list(islice(filter(str.strip, text), SNIFFED_LINES))
    if not lines:
        raise FixInputError("the file is empty")
    if "," not in lines[0] and lines[1:] and all(map(TWO_INTEGERS.fullmatch, lines[1:])):
        raise FixInputError(
            f"{lines[1].strip()!r} could be one number or two; "
            "use a decimal point, or name both columns"
        )
    if all(map(SPACED_NUMBERS.fullmatch, lines[1:] or lines)) and " " in lines[0].strip():
        raise FixInputError("the columns seem to be parted by spaces; use commas or tabs")
    return max(SEPARATORS, key=lambda separator: _digits_freed(lines, separator))


def _digits_freed(lines: list[str], separator: str) -> int:
    rows = (line.split(separator) for line in lines if separator in line)
    cells = (cell.strip().strip('"') for row in rows for cell in row)
    return sum(len(cell) for cell in cells if is_number(cell))
