"""`assignments.csv`, a batch at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from worker.codec.schemas import builtin_schema
from worker.experiments.replay.playback import Step
from worker.experiments.replay.source import Part
from worker.reports.folder import FORMULA

_NAMES = [field["name"] for field in builtin_schema("assignment").parsed["fields"]]


@contextmanager
def open_assignments(path: Path) -> Iterator[Callable[[Part, Step], None]]:
    """A second thread formats each batch while the model works on the next."""
    with path.open("wb") as file, ThreadPoolExecutor(1) as thread:
        writing = thread.submit(file.write, ",".join(_NAMES).encode() + b"\n")

        def write(part: Part, step: Step) -> None:
            nonlocal writing
            writing.result()
            writing = thread.submit(_write, file, part, step)

        yield write
        writing.result()


def _write(file: BinaryIO, part: Part, step: Step) -> int:
    rows, (cluster_ids, distances, _, names, owners) = step.rows, step.clustered
    nothing = pa.nulls(len(rows), pa.int8())
    columns = {
        "partition": pa.repeat(part.number, len(rows)),
        "offset": rows.offsets,
        "timestamp": nothing if rows.timestamps is None else rows.timestamps,
        "record_id": _as_text(pa.array(rows.ids, pa.large_string())) if rows.ids else nothing,
        "generation": pa.repeat(part.generation, len(rows)),
        "model": _as_text(pa.array(names, pa.large_string())).take(owners),
        "cluster_id": pa.array(cluster_ids, mask=cluster_ids < 0),
        "distance": pa.array(distances, mask=np.isnan(distances)),
    }
    table = pa.table({name: columns[name] for name in _NAMES})
    csv.write_csv(table, file, csv.WriteOptions(include_header=False, batch_size=8192))
    return len(table)


def _as_text(column: Any) -> Any:
    return pc.replace_substring_regex(column, FORMULA, r"'\1", max_replacements=1)
