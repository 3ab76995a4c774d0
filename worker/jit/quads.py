"""Arithmetic on quads, which are four doubles in one register. It works only inside kernels.

Without fastmath the compiler may not reorder a sum, so it adds one number at a time. With quads
the code fixes the order: four running sums, and their `total` at the end. Every machine agrees.

    sums = fill(0.0)
    for quad in as_quads(row):
        sums += quad * quad
    return total(sums)

Quads take + - * and min, with each other or with a float, and abs.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, float64, types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer, infer_global
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Quad: TypeAlias = Any
Quads: TypeAlias = Any  # an array of them

WIDTH = 4
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _QuadType(types.Type):  # type: ignore[misc]
    pass


_QUAD = _QuadType("quad")
extending.register_model(_QuadType)(partial(extending.models.PrimitiveModel, be_type=_VECTOR))


def zeros(*shape: int) -> Floats:
    """Its rows are padded to whole quads, none of which straddles two cache lines."""
    shape = (*shape[:-1], shape[-1] + -shape[-1] % WIDTH)
    room = np.zeros(math.prod(shape) + WIDTH)
    start = -room.ctypes.data // room.itemsize % WIDTH
    return room[start : start - WIDTH].reshape(shape)


def _view(_: Any, array: Any) -> Any:
    viewed = types.Array(_QUAD, array.ndim, "C", aligned=False)

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        target = context.make_array(viewed)(context, builder)
        *rows, columns = cgutils.unpack_tuple(builder, source.shape)
        *strides, size = cgutils.unpack_tuple(builder, source.strides)
        size = size.type(8 * WIDTH)
        context.populate_array(
            target,
            data=builder.bitcast(source.data, target.data.type),
            shape=[*rows, builder.udiv(columns, columns.type(WIDTH))],
            strides=[*strides, size],
            itemsize=size,
            meminfo=None,
        )
        return target._getvalue()

    return (viewed(array), build) if array.layout == "C" and array.dtype == float64 else None


as_quads: Callable[[Floats], Quads] = extending.intrinsic(_view)  # shares the array's memory


def _define(function: Any, build: Any, *signatures: Any) -> Any:
    template = type("OnQuads", (ConcreteTemplate,), {"key": function, "cases": signatures})
    infer_global(function, types.Function(infer(template)))
    for signature in signatures:
        register = extending.lower_builtin(function, *signature.args)
        register(lambda _, builder, __, values: build(builder, *values))
    return function


def _repeat(builder: Any, value: Any) -> Any:
    quad = _VECTOR(None)
    for place in range(WIDTH):
        quad = builder.insert_element(quad, value, cgutils.int32_t(place))
    return quad


def _total(builder: Any, quad: Any) -> Any:
    pair = ir.VectorType(cgutils.int32_t, 2)
    sums = builder.fadd(*(builder.shuffle_vector(quad, quad, pair([at, at + 1])) for at in (0, 2)))
    return builder.fadd(*(builder.extract_element(sums, cgutils.int32_t(at)) for at in (0, 1)))


def _abs(builder: Any, quad: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.fabs.v4f64")
    return builder.call(function, [quad])


def _least(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", one, other), one, other)


def _on_both(build: Any, builder: Any, *values: Any) -> Any:
    return build(builder, *(v if v.type == _VECTOR else _repeat(builder, v) for v in values))


for _build, *_functions in (
    (ir.IRBuilder.fadd, operator.add, operator.iadd),
    (ir.IRBuilder.fsub, operator.sub, operator.isub),
    (ir.IRBuilder.fmul, operator.mul),
    (_least, min),
):
    for _function in _functions:
        _pairs = _QUAD(_QUAD, _QUAD), _QUAD(_QUAD, float64), _QUAD(float64, _QUAD)
        _define(_function, partial(_on_both, _build), *_pairs)
_define(abs, _abs, _QUAD(_QUAD))


def _named(build: Any, *signatures: Any) -> Any:
    return _define(lambda: None, build, *signatures)  # the lambda is only a name to call it by


fill: Callable[[float], Quad] = _named(_repeat, _QUAD(float64))
total: Callable[[Quad], float] = _named(_total, float64(_QUAD))
