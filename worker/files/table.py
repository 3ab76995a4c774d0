"""The one reader of users' tables: CSV and TSV, plain or gzip-compressed."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from worker.errors import FixInputError, FixSettingsError
from worker.files.layout import Layout
from worker.files.parser import Parser
from worker.files.records import read_records, sniff_separator
from worker.files.rows import Rows
from worker.files.times import refuse_dates_as_numbers

SAMPLE_ROWS = 1_000


class Table:
    """A table read to its end. Its batches wait in a private file, so memory stays bounded."""

    def __init__(self, path: Path, separator: str, layout: Layout, spool: IO[bytes]) -> None:
        used = {*layout.features, *layout.roles.values()}
        self.features = [layout.names[at] for at in layout.features]
        self.left_out = [
            name or f"column{at + 1}" for at, name in enumerate(layout.names) if at not in used
        ]
        self.time_span: tuple[int, int] | None = None  # the least and the greatest time
        self._spool = spool
        self._positions: list[int] = []
        with (
            closing(read_records(path, separator)) as records,
            closing(read_records(path, separator)) as lookahead,
        ):
            parser = Parser(layout, lookahead)
            for rows in parser.batches(r for r in records if r.line >= layout.first_line):
                self._keep(rows)
        self.rejects, self.reject_count = parser.rejects, parser.reject_count
        if self.time_span:
            refuse_dates_as_numbers(*self.time_span)
        if not self._positions:
            cause = self.rejects[0] if self.rejects else "there is only a header"
            raise FixInputError(f"no valid row: {cause}")

    def batches(self) -> Iterator[Rows]:
        """The valid rows, in file order. Each call starts again from the first."""
        for position in self._positions:
            self._spool.seek(position)
            yield pickle.load(self._spool)

    def _keep(self, rows: Rows) -> None:
        self._positions.append(self._spool.tell())
        pickle.dump(rows, self._spool)
        if rows.timestamps is not None:
            times = [
                int(rows.timestamps.min()),
                int(rows.timestamps.max()),
                *(self.time_span or ()),
            ]
            self.time_span = min(times), max(times)


@contextmanager
def open_table(
    path: Path,
    *,
    features: Sequence[str] = (),
    label: str | None = None,
    id: str | None = None,
    time: str | None = None,
    key: str | None = None,
) -> Iterator[Table]:
    """Check the whole file first, so that a caller can refuse it before using any row."""
    with TemporaryFile() as spool:
        yield _load(path, features, {"label": label, "id": id, "time": time, "key": key}, spool)


def _load(
    path: Path, features: Sequence[str], roles: Mapping[str, str | None], spool: IO[bytes]
) -> Table:
    try:
        separator = sniff_separator(path)
        with closing(read_records(path, separator)) as records:
            layout = Layout(list(islice(records, SAMPLE_ROWS)), features, roles)
        return Table(path, separator, layout, spool)
    except (FixInputError, FixSettingsError) as error:
        raise type(error)(f"{path}: {error}") from None
