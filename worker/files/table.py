"""The one reader of users' files: CSV, TSV, JSON lines and Avro, compressed or not."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from worker.clustering.parameters import MAX_FEATURES
from worker.errors import FixInputError, FixSettingsError
from worker.files.avro import MAGIC, Container
from worker.files.delimited import Delimited
from worker.files.json_lines import JsonLines
from worker.files.layout import Columns
from worker.files.opening import STANDARD_INPUT, open_bytes, rereadable
from worker.files.rejects import Rejects
from worker.files.spool import Spool, scratch_folder
from worker.files.times import refuse_dates_as_numbers

_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*(\{|-?[\d.]+\s*,))")
_SUSPECTS = dict.fromkeys(("time", "ts", "date", "datetime", "epoch"), "--time")
_SUSPECTS |= dict.fromkeys(("class", "target", "cluster"), "--label") | {"index": "--id"}
_OTHER_KINDS = {b"PK\x03\x04": "a workbook or a zip archive", b"PAR1": "Parquet"}


@dataclass(frozen=True)
class Table:
    """A file read to its end."""

    name: str
    features: list[str]
    left_out: list[str]
    rejects: Rejects
    rows: Spool  # the valid ones, in batches, in the file's order

    @property
    def doubts(self) -> list[str]:
        """Signs that the file was not read as its user meant."""
        found = [
            f"The column {name} is a feature; if it should not be, name it with {flag}."
            for name in self.features
            if (flag := _SUSPECTS.get(name.casefold()))
        ]
        if self.rejects.counts.total() > self.rows.count:
            found.append(
                "Most rows were rejected. Leave a column out of --features, or set input.fill."
            )
        if self.rows.steps_back > 0.9 * self.rows.count:
            found.append(
                "The rows run from new to old, and are taken in that order. Sort them by time."
            )
        return found

    @property
    def remarks(self) -> list[str]:
        return describe_columns(self.features, self.left_out) + self.rejects.lines()


def describe_columns(features: Sequence[str], left_out: Sequence[str]) -> list[str]:
    return [
        f"{title}: {', '.join(name[:60] for name in names[:50])}"
        + (f" and {len(names) - 50:,} more" if names[50:] else "")
        for title, names in (("Features", features), ("Left out", left_out))
        if names
    ]


@contextmanager
def open_table(
    path: Path, columns: Columns, on_rows: Callable[[int], None] = lambda _: None
) -> Iterator[Table]:
    """Check the whole file first, so that a caller can refuse it before using any row."""
    with scratch_folder() as scratch:
        try:
            table = _load(path, columns, scratch, on_rows)
        except (FixInputError, FixSettingsError) as error:
            where = "standard input" if path == STANDARD_INPUT else path
            raise type(error)(f"{where}: {error}") from None
        yield table


def _load(path: Path, columns: Columns, scratch: Path, on_rows: Callable[[int], None]) -> Table:
    rejects, spool, copy = Rejects(), Spool(scratch / "rows"), rereadable(path, scratch)
    source = _kind(copy)(copy, columns, rejects)
    if len(source.features) > MAX_FEATURES:
        raise FixInputError(f"{len(source.features)} features are more than {MAX_FEATURES}")
    for rows in source.batches():
        spool.add(rows)
        on_rows(len(rows))
    if not spool.count:
        raise FixInputError(f"no valid row: {rejects.first[0] if rejects.first else 'it has none'}")
    if spool.time_span and not isinstance(source, Container):
        refuse_dates_as_numbers(*spool.time_span)
    stem = re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name, flags=re.IGNORECASE).rsplit(".", 1)[0]
    name = "input" if path == STANDARD_INPUT else stem.lstrip(".") or "input"
    return Table(name, source.features, source.left_out, rejects, spool)


def _kind(path: Path) -> type[Container | JsonLines | Delimited]:
    with open_bytes(path) as file:
        head = file.read(1024)
    if kind := _OTHER_KINDS.get(head[:4]):
        raise FixInputError(f"the file is {kind}; save it as CSV UTF-8")
    return Container if head.startswith(MAGIC) else JsonLines if _JSON.match(head) else Delimited
