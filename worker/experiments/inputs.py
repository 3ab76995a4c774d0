"""A file, or a built-in stream, by the name that the user gave."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from worker.errors import FixInputError
from worker.experiments.random_scenarios import BUILT_IN
from worker.files.layout import Columns
from worker.files.opening import STANDARD_INPUT
from worker.files.rejects import Rejects
from worker.files.spool import Spool, scratch_folder
from worker.files.table import Table, open_table


@contextmanager
def open_input(
    name: str, columns: Columns, seed: int, on_rows: Callable[[int], None]
) -> Iterator[Table]:
    if name in BUILT_IN:
        with scratch_folder() as scratch:
            rows, spool = BUILT_IN[name](seed).rows(), Spool(scratch / "rows")
            spool.add(rows)
            features = [f"features[{at}]" for at in range(rows.points.shape[1])]
            yield Table(name, features, [], Rejects(), spool)
    elif Path(name) == STANDARD_INPUT or Path(name).exists():
        with open_table(Path(name), columns, on_rows) as table:
            yield table
    else:
        raise FixInputError(f"{name} is neither a file nor one of {', '.join(BUILT_IN)}")
