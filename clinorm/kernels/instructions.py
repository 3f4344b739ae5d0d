"""Two processor instructions that numba has no name for. They work inside kernels only."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Callers do not pass the first parameter, which a type checker cannot know.
_intrinsic: Callable[[Any], Any] = intrinsic


@_intrinsic
def bit_count(typing: Any, value: Any) -> Any:
    """How many of a 64-bit number's bits are set."""
    return types.int64(value), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@_intrinsic
def prefetch(typing: Any, array: Any, place: Any) -> Any:
    """Starts loading `array[place]` into the cache. A place outside the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        reading, keep, is_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, reading, keep, is_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate
