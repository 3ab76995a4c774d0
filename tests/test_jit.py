import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from worker.clustering.adaptive.numerics import dot


@numba.njit
def sum_of_squares(row):
    return dot(row, row, len(row))


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 11, 54])
def test_quads_add_in_one_fixed_order(length):
    row = np.random.default_rng(length).normal(size=length)
    whole = length - length % 4
    sums = [0.0] * 4
    for at in range(whole):
        sums[at % 4] += row[at] * row[at]
    wanted = (sums[0] + sums[2]) + (sums[1] + sums[3])
    for value in row[whole:]:
        wanted += value * value
    assert sum_of_squares(row) == wanted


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
