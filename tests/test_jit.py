import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from worker.clustering.adaptive import distances, scales
from worker.jit import quads


@numba.njit
def padded_distance(one, other, rows):
    quads.pad_row(one, rows[0])
    quads.pad_row(other, rows[1])
    return distances.plain(rows[0], rows[1])


@numba.njit
def sort_columns(rows):
    scales._sort(quads.as_quads(rows))


@pytest.mark.parametrize("features", [1, 2, 3, 4, 5, 11, 54])
def test_quads_add_in_one_fixed_order_and_pad_with_zeros(features):
    one, other = np.random.default_rng(features).normal(size=(2, features))
    rows = quads.zeros(2, features)
    rows[:] = 7
    sums = [0.0] * 4
    for feature in range(features):
        sums[feature % 4] += (one[feature] - other[feature]) * (one[feature] - other[feature])
    assert padded_distance(one, other, rows) == (sums[0] + sums[2]) + (sums[1] + sums[3])
    assert rows[0].tolist() == [*one, *[0] * (-features % 4)]


def test_four_columns_are_sorted_at_once_whatever_their_length():
    for length in range(1, 200):
        rows = np.random.default_rng(length).integers(50, size=(length, 4)).astype(float)
        wanted = np.sort(rows, axis=0)
        sort_columns(rows.reshape(-1))
        assert np.array_equal(rows, wanted)


def test_a_cache_that_cannot_be_written_is_still_read(tmp_path):
    script = """
import sys, tempfile, numpy
def refuse(*_, **__):
    raise PermissionError
if sys.argv[1] == "read-only":  # file modes would not stop root
    tempfile.TemporaryFile = refuse
from worker.codec import encoders
encoders.encode_points(numpy.zeros((1, 1)), None, None)
print(len(encoders._write_points.stats.cache_hits), encoders._write_points.stats.cache_path)
"""

    def run(mode, folder=tmp_path):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
        command = [sys.executable, "-c", script, mode]
        hits, used = subprocess.check_output(command, env=environment, text=True).split(maxsplit=1)
        return int(hits), used.startswith(str(tmp_path))

    assert [run("writable"), run("read-only")] == [(0, True), (1, True)]
    (tmp_path / "file").touch()
    assert not run("writable", tmp_path / "file" / "cache")[1]  # it falls back
