"""Keeps compiled kernels on disk. Numba's own cache misses edits, and must be writable."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching


class _GivenFolder(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """NUMBA_CACHE_DIR, which an image fills when it is built and may then only read."""

    def ensure_cache_path(self) -> None:
        if not os.access(self.get_cache_path(), os.R_OK | os.X_OK):
            super().ensure_cache_path()


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_GivenFolder, caching.InTreeCacheLocator, caching.UserWideCacheLocator)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):  # then the next process compiles too
            super().save_overload(*arguments)


def cached(compile: Callable[[Any], Any], function: Any) -> Any:
    # Numba names a cache file after the function, and notices edits to that one file only.
    function.__qualname__ += "_" + _digest(function.__module__.split(".")[1])
    compiled = compile(function)
    with suppress(RuntimeError):  # no folder is writable, so every process compiles for itself
        compiled._cache = _Cache(function)
    return compiled


def _digest(subpackage: str) -> str:
    here = Path(__file__).parent
    paths = sorted([*here.glob("*.py"), *(here.parent / subpackage).rglob("*.py")])
    sources = b"".join(path.read_bytes() for path in paths)
    return hashlib.sha256(sources + bytes([bool(numba.config.BOUNDSCHECK)])).hexdigest()[:12]
