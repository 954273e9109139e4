"""Processor instructions that Numba does not name, through LLVM. Callable only from kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from sdql.arrays import Floats

LANES = 4

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _popcount(_: Any, word: Any) -> Any:
    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


def _trailing_zeros(_: Any, word: Any) -> Any:
    def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.uint64), generate


def _accumulate(_: Any, sums: Any, at: Any, weights: Any, slope: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset, lanes, factor = arguments
        vector_type = ir.VectorType(ir.DoubleType(), LANES)
        lane = ir.IntType(32)
        first = builder.gep(context.make_array(sums)(context, builder, array).data, [offset])
        vector = builder.bitcast(first, vector_type.as_pointer())

        added = ir.Constant(vector_type, ir.Undefined)
        for position, weight in enumerate(cgutils.unpack_tuple(builder, lanes)):
            added = builder.insert_element(added, weight, lane(position))
        if slope is not types.none:
            rise = builder.fmul(builder.load(first), factor)
            last = builder.fadd(builder.extract_value(lanes, LANES - 1), rise)
            added = builder.insert_element(added, last, lane(LANES - 1))
        builder.store(builder.fadd(builder.load(vector, align=8), added), vector, align=8)

    return types.void(sums, types.int64, weights, slope), generate


popcount: Callable[[Any], int] = intrinsic(_popcount)
trailing_zeros: Callable[[Any], int] = intrinsic(_trailing_zeros)

# accumulate(sums, at, weights, slope) adds four weights to sums[at : at + 4] in one instruction.
# Unless slope is None, the last of them is first raised by slope × sums[at].
accumulate: Callable[[Floats, int, tuple[Any, ...], float | None], None] = intrinsic(_accumulate)
