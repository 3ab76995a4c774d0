import importlib
import pkgutil

import pytest

import benchmarks

MODULES = [each.name for each in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]


@pytest.mark.parametrize("name", [n for n in MODULES if not n.endswith(("__main__", "peer"))])
def test_a_benchmark_finds_all_that_it_imports(name):
    assert importlib.import_module(name).__doc__
