import re
from types import SimpleNamespace

import numpy as np
import pytest

from worker.files.layout import Columns
from worker.files.rows import Rows
from worker.files.table import open_table


def joined(batches):
    def column(parts):
        if parts[0] is None:
            return None
        return (
            [x for part in parts for x in part]
            if isinstance(parts[0], list)
            else np.concatenate(parts)
        )

    return Rows(*map(column, zip(*(vars(rows).values() for rows in batches), strict=True)))


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_table(path, Columns(**options)) as table:
            rows = joined(table.rows)
        places = (
            re.fullmatch(r"\w+ (\d+)(, column '(.*)')?", r.place) for r in table.rejects.first
        )
        rejects = [(int(place[1]), place[3]) for place in places]
        return SimpleNamespace(table=table, rows=rows, points=rows.points.tolist(), rejects=rejects)

    return read
