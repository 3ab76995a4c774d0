"""A delimited text file as numbered records."""

import csv
import gzip
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from worker.errors import FixInputError
from worker.files.numbers import is_number

SNIFFED_LINES = 100
SEPARATORS = ",;\t|"
TWO_INTEGERS = re.compile(r"-?\d+,\d+\s*")


class Record(NamedTuple):
    line: int  # where it starts: a quoted cell may span lines
    cells: list[str]


def sniff_separator(path: Path) -> str:
    """The separator that frees the most digits as numbers.

    General sniffers look for even columns instead, and so split 1,5;2,5 at its commas.
    """
    with _open_text(path) as text:
        lines = list(islice(filter(str.strip, text), SNIFFED_LINES))
    if not lines:
        raise FixInputError("the file is empty")
    if "," not in lines[0] and lines[1:] and all(map(TWO_INTEGERS.fullmatch, lines[1:])):
        raise FixInputError(
            f"{lines[1].strip()!r} could be one number or two; "
            "use a decimal point, or name both columns"
        )
    return max(SEPARATORS, key=lambda separator: _digits_freed(lines, separator))


def _digits_freed(lines: list[str], separator: str) -> int:
    rows = (line.split(separator) for line in lines if separator in line)
    cells = (cell.strip().strip('"') for row in rows for cell in row)
    return sum(len(cell) for cell in cells if is_number(cell))


def read_records(path: Path, separator: str) -> Generator[Record, None, None]:
    """The records that are not blank."""
    with _open_text(path) as text:
        # Strict, or a stray quote would swallow the rows below it.
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield Record(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise FixInputError(f"line {line}: check the quotes ({error})") from None


@contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if path.exists() and not path.is_file():  # a pipe cannot be read a second time
            raise FixInputError("not a regular file")
        with opener(path, "rt", encoding="utf-8-sig") as text:
            yield text
    except UnicodeDecodeError:
        raise FixInputError("the file is not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FixInputError(f"cannot read the file: {cause}") from None
