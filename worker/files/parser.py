"""Records to batches of rows, with a reason for each row that is left out."""

import math
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from worker.files.layout import Layout
from worker.files.numbers import choose_notation
from worker.files.records import Record
from worker.files.rows import Rows
from worker.files.times import Times

BATCH_ROWS = 50_000
BATCH_CELLS = 2_000_000
KEPT_REJECTS = 20
TOTALS = {"Total", "TOTAL", "Totals", "Grand Total", "Sum"}


@dataclass(frozen=True)
class Reject:
    """A row that was left out. `column` is None where the whole row is at fault."""

    line: int
    column: str | None
    reason: str

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column!r}"
        return f"line {self.line}{column}: {self.reason}"


class Parser:
    """`lookahead` is a second pass over the file, begun only to settle an ambiguous date."""

    def __init__(self, layout: Layout, lookahead: Iterable[Record]) -> None:
        self.rejects: list[Reject] = []
        self.reject_count = 0
        self._layout = layout
        self._time = time = layout.roles.get("time")
        numeric = layout.features if time is None else [*layout.features, time]
        self._notation = choose_notation(
            (line, cells[at]) for line, cells in layout.sample for at in numeric
        )
        # A word that opens several rows is data, such as a label.
        firsts = [cells[0] for _, cells in layout.sample]
        self._totals = {word for word in TOTALS if firsts.count(word) < 2}
        dates = (c[time].strip() for _, c in lookahead if time is not None and layout.fits(c))
        self._times = Times(self._notation, dates)

    def batches(self, records: Iterator[Record]) -> Iterator[Rows]:
        size = min(BATCH_ROWS, BATCH_CELLS // len(self._layout.features))
        while len((rows := self._batch(records, size)).points):
            yield rows

    def _batch(self, records: Iterator[Record], size: int) -> Rows:
        roles, width = self._layout.roles, len(self._layout.features)
        points, timestamps = array("d"), []
        texts: dict[str, list[str | None]] = {role: [] for role in roles if role != "time"}
        for line, cells in records:
            if isinstance(row := self._row(line, cells), Reject):
                self.reject_count += 1
                self.rejects += [row] if self.reject_count <= KEPT_REJECTS else []
                continue
            points.fromlist(row[0])
            timestamps.append(row[1])
            for role, column in texts.items():
                column.append(cells[roles[role]].strip() or None)
            if len(timestamps) == size:
                break
        return Rows(
            points=np.array(points).reshape(-1, width),
            ids=texts.get("id"),
            labels=texts.get("label"),
            keys=texts.get("key"),
            timestamps=None if self._time is None else np.array(timestamps, np.int64),
        )

    def _row(self, line: int, cells: list[str]) -> tuple[list[float], int] | Reject:
        names = self._layout.names
        if not self._layout.fits(cells):
            return Reject(line, None, f"expected {len(names)} cells, found {len(cells)}")
        if cells[0] in self._totals:
            return Reject(line, names[0], f"{cells[0]!r} marks a row of totals")
        if self._time is not None:
            self._times.settle_order(line, cells[self._time].strip())
        try:
            if not (point := self._plain_point(cells)):
                for at in self._layout.features:
                    point.append(self._notation.parse(cells[at].strip()))
            if self._time is None:
                return point, 0
            at = self._time
            return point, self._times.parse(cells[at].strip())
        except ValueError as error:
            return Reject(line, names[at], str(error))

    def _plain_point(self, cells: list[str]) -> list[float]:
        """The fast path: the features if `float` reads them all, or else an empty list."""
        if not self._notation.agrees_with_float:
            return []
        try:
            point = [float(cells[at]) for at in self._layout.features]
        except ValueError:
            return []
        return point if math.isfinite(sum(point)) else []
