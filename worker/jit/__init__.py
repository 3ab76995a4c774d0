"""How this project compiles with numba: no fastmath, and no allocation."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from worker.jit.caching import cached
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
    return cast(Function, cached(numba.njit(**_OPTIONS), function))


def direct(compiled: Any, *arguments: Any) -> Any:
    """The kernel for arguments of just these types, without the microseconds that it takes to
    look at them. The caller must keep to them: nothing checks."""
    return compiled.compile(tuple(map(numba.typeof, arguments)))
