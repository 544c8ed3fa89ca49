"""Instructions that kernels need and Numba lacks, given in LLVM's language."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.extending import intrinsic

from invindex.kernels.kernel import Array, inline, jit

_INT, _WORD, _NO = ir.IntType(64), ir.IntType(32), ir.IntType(1)(0)


def _operation(build: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    """A function of one number."""

    def typed(context: Any, number: Any) -> Any:
        return jit.int64(jit.int64), lambda context, builder, signature, arguments: build(builder, arguments[0])

    return cast("Callable[[int], int]", intrinsic(typed))


def _loader(bits: int) -> Callable[[int], int]:
    """Read an unsigned number at an address. Barrels are passed by address, so one call can search them all."""
    pointer = ir.IntType(bits).as_pointer()
    return _operation(lambda builder, at: builder.zext(builder.load(builder.inttoptr(at, pointer), align=1), _INT))


def _prefetch(builder: Any, at: Any) -> Any:
    pointer, to_read, keep, data = ir.IntType(8).as_pointer(), _WORD(0), _WORD(3), _WORD(1)
    kind = ir.FunctionType(ir.VoidType(), [pointer, _WORD, _WORD, _WORD])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    builder.call(hint, [builder.inttoptr(at, pointer), to_read, keep, data])
    return at


def _choose(context: Any, condition: Any, yes: Any, no: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return jit.int64(jit.boolean, jit.int64, jit.int64), generate


def _byte_of(context: Any, at: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.gep(builder.inttoptr(arguments[0], ir.IntType(8).as_pointer()), arguments[1:]))

    return jit.uint8(jit.int64, jit.int64), generate


u8, u16, u32, i64 = map(_loader, (8, 16, 32, 64))
bit_length = _operation(lambda builder, number: builder.sub(_INT(64), builder.ctlz(number, _NO)))
bit_count = _operation(lambda builder, number: builder.ctpop(number))
lowest_bit = _operation(lambda builder, number: builder.cttz(number, _NO))
# Multiply by 2**64 over the golden ratio, wrapping round. Numba's own `*` lets the compiler assume that it never does.
mix = _operation(lambda builder, number: builder.mul(number, _INT(-0x61C8864680B583EB)))
# Start to load an address into the cache. It is harmless on any address.
prefetch = _operation(_prefetch)
# `yes if condition else no` without a branch, for a condition that the processor could not predict.
choose = cast("Callable[[bool, int, int], int]", intrinsic(_choose))
# `u8(at + index)`, in a form that lets a loop over the index use vector instructions.
byte_of = cast("Callable[[int, int], int]", intrinsic(_byte_of))


@inline
def address_of(array: Array, row: int) -> int:
    return int(np.int64(array.ctypes.data) + np.int64(row) * array.itemsize)
