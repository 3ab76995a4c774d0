"""Records of text to rows, with a reason for each one that is left out."""

import math
from array import array
from collections.abc import Iterable

import numpy as np

from worker.codec.wire import Floats, Integers
from worker.files.layout import GAPS, Columns, Layout, Record
from worker.files.numbers import choose_notation
from worker.files.rejects import Reject, Rejects
from worker.files.rows import Rows
from worker.files.times import Times

TOTALS = ["Total", "TOTAL", "Totals", "Grand Total", "Sum", "Average", "Mean"]
_FLAGS = {"true": 1.0, "false": 0.0}

Texts = dict[str, list[str | None]]  # by role


class Parser:
    """`lookahead` is a second pass over the file, begun only to settle an ambiguous date."""

    def __init__(
        self, layout: Layout, columns: Columns, lookahead: Iterable[Record], rejects: Rejects
    ) -> None:
        self.layout, self._rejects, self._count = layout, rejects, 0
        self._time = time = layout.roles.get("time")
        numeric = layout.features if time is None else [*layout.features, time]
        self.notation = choose_notation(
            (record.line, record.cells[at]) for record in layout.sample for at in numeric
        )
        fills = columns.fills(layout.feature_names)
        self._fills = {
            at: fills[layout.names[at]] for at in layout.features if layout.names[at] in fills
        }
        # A word that opens several rows is data, such as a label.
        firsts = [record.cells[0] for record in layout.sample]
        self.totals = [word for word in TOTALS if firsts.count(word) < 2]
        dates = (
            r.cells[time].strip() for r in lookahead if time is not None and layout.fits(r.cells)
        )
        self._times = Times(self.notation, dates)

    def parse(self, records: Iterable[Record]) -> Rows:
        roles = self.layout.roles
        points, times, valid = array("d"), [], []
        texts: Texts = {role: [] for role in roles if role != "time"}
        for record in records:
            valid.append(not isinstance(row := self._row(*record), Reject))
            if isinstance(row, Reject):
                self._rejects.add(row)
                continue
            points.fromlist(row[0])
            times.append(row[1])
            for role, column in texts.items():
                column.append(record.cells[roles[role]].strip() or None)
        timestamps = None if self._time is None else np.array(times, np.int64)
        table = np.array(points).reshape(-1, len(self.layout.features))
        return self.numbered(table, texts, timestamps, valid)

    def numbered(
        self, points: Floats, texts: Texts, times: Integers | None, valid: list[bool] | None = None
    ) -> Rows:
        """The file's next rows. `valid` tells them from the rejected ones among them."""
        offsets = self._count + (np.arange(len(points)) if valid is None else np.flatnonzero(valid))
        self._count += len(points if valid is None else valid)
        return Rows(points, texts.get("id"), texts.get("label"), texts.get("key"), times, offsets)

    def _row(self, line: int, cells: list[str], fault: str) -> tuple[list[float], int] | Reject:
        names = self.layout.names
        if fault or not self.layout.fits(cells):
            fault = fault or f"expected {len(names)} cells, found {len(cells)}"
            return Reject(f"line {line}", "malformed_row", fault)
        if cells[0] in self.totals:
            return Reject(f"line {line}", "totals_row", f"{cells[0]!r} marks a row of totals")
        if self._time is not None:
            self._times.settle_order(line, cells[self._time].strip())
        try:
            if not (point := self._plain_point(cells)):
                for at in self.layout.features:
                    point.append(self._number(at, cells[at].strip()))
            if self._time is None:
                return point, 0
            at = self._time
            return point, self._times.parse(cells[at].strip())
        except ValueError as error:
            reason = "null_feature" if cells[at].strip().casefold() in GAPS else "not_a_number"
            reason = "bad_time" if len(point) == len(self.layout.features) else reason
            return Reject(f"line {line}, column {names[at]!r}", reason, str(error))

    def _number(self, at: int, text: str) -> float:
        if (word := text.casefold()) in GAPS and at in self._fills:
            return self._fills[at]
        return _FLAGS[word] if word in _FLAGS else self.notation.parse(text)

    def _plain_point(self, cells: list[str]) -> list[float]:
        """The features if `float` reads them all, or else an empty list."""
        if self.notation.decimal != ".":
            return []
        try:
            point = [float(cells[at]) for at in self.layout.features]
        except ValueError:
            return []
        return point if math.isfinite(sum(point)) else []
