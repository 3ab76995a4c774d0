"""How this project compiles with numba: no fastmath, no allocation, and a cache that stays true."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from worker.jit.linking import WholeProgram

Function = TypeVar("Function", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and pays nothing to pass arrays around.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OPTIONS["pipeline_class"] = WholeProgram


def step(function: Function) -> Function:
    """Let kernels call `function`."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def hot_step(function: Function) -> Function:
    """A step that runs for every record, and so is inlined into its callers."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def numbered(count: int) -> list[int]:
    """Constants to pass to steps. Numba would compile a step anew for each plain int."""
    return list(np.arange(count))


def kernel(function: Function) -> Function:
    """Compile an entry point from Python. Its steps must live in its own subpackage."""
    # Numba names a cache file after the function, and notices edits to that one file only.
    function.__qualname__ += "_" + _digest(function.__module__.split(".")[1])
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so every process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


def direct(compiled: Any, *arguments: Any) -> Any:
    """The kernel for arguments of just these types, without the microseconds that it takes to
    look at them. The caller must keep to them: nothing checks."""
    return compiled.compile(tuple(map(numba.typeof, arguments)))


def _digest(subpackage: str) -> str:
    here = Path(__file__).parent
    paths = sorted([*here.glob("*.py"), *(here.parent / subpackage).rglob("*.py")])
    sources = b"".join(path.read_bytes() for path in paths)
    return hashlib.sha256(sources + bytes([bool(numba.config.BOUNDSCHECK)])).hexdigest()[:12]
