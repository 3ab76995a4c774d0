"""Optimises a kernel and its steps once, together.

Left alone, numba optimises and assembles each step again for every function above it, which more
than doubles the time to compile. And as it exports each step, every call must pass the hundred
numbers that describe a model's arrays. Should numba rename the method below, only speed is lost.
"""

from typing import Any

import llvmlite.binding as llvm
from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_CALLED_BY_PYTHON = "_ZN7cpython"


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        module = self._final_module
        if not any(each.name.startswith(_CALLED_BY_PYTHON) for each in module.functions):
            self._shared_module = _linked(module.clone(), Linkage.linkonce_odr)  # for its callers
        _linked(module, Linkage.internal)  # which leaves nothing of a step on its own
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_unrolling = tuning.loop_interleaving = False  # most loops have few turns
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(module, builder)


def _linked(module: Any, linkage: Linkage) -> Any:
    for function in module.functions:
        if not function.is_declaration and not function.name.startswith(_CALLED_BY_PYTHON):
            function.linkage = linkage
    return module


class WholeProgram(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()
