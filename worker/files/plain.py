"""The fast way through a block of lines, where it surely gives what `Parser` would."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from worker.codec.epoch import milliseconds_per_unit
from worker.files.parser import Parser
from worker.files.rows import Rows


def parse_plain(lines: list[str], separator: str, parser: Parser) -> Rows | None:
    """None unless each line is one valid row, with nothing unusual in it."""
    layout, data = parser.layout, "".join(lines).encode()
    features, roles = [str(at) for at in layout.features], layout.roles
    if (b'"' in data and data.count(b'"') % 2) or set(layout.features) & set(roles.values()):
        return None
    types = dict.fromkeys(map(str, [0, *roles.values()]), pa.string())
    types |= dict.fromkeys(features, pa.float64())
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(
                column_names=list(map(str, range(len(layout.names)))),
                block_size=len(data) // 4 + 2 * max(map(len, lines)),  # parts for several threads
            ),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[],
                decimal_point=parser.notation.decimal,
            ),
        )
        texts = {name: pc.utf8_trim_whitespace(table[name]) for name in types.keys() - features}
        times = _times(texts[str(roles["time"])], parser) if "time" in roles else None
    except pa.ArrowInvalid:
        return None
    points = np.column_stack([table[name].to_numpy() for name in features])
    totals = pa.array(parser.totals, pa.string())
    odd = [pc.starts_with(column, '"') for column in texts.values()]  # a quote after padding
    odd += [pc.is_in(texts["0"], totals)] if "0" in texts else []
    if (
        len(table) != len(lines)
        or not np.isfinite(points).all()
        or any(pc.any(each).as_py() for each in odd)
    ):
        return None
    strings = {role: _strings(texts[str(at)]) for role, at in roles.items() if role != "time"}
    return parser.numbered(points, strings, times)


def _strings(column: Any) -> list[str | None]:
    return list(pc.if_else(pc.equal(column, ""), None, column).to_numpy(zero_copy_only=False))


def _times(column: Any, parser: Parser) -> Any:
    with suppress(pa.ArrowInvalid):
        numbers = column.cast(pa.float64()).to_numpy()
        sizes = np.abs(numbers)
        unit = milliseconds_per_unit(sizes.max())
        is_plain = parser.notation.decimal == "." or not np.any(numbers % 1)
        if is_plain and sizes.max() < 1e19 and unit == milliseconds_per_unit(sizes.min()):
            return np.round(numbers * unit).astype(np.int64)
    try:
        moments = column.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        moments = column.cast(pa.timestamp("us", "UTC"))
    return moments.cast(pa.int64()).to_numpy() // 1000
