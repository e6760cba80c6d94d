"""Matrices whose rows fill whole cache lines, and the means to write SIMD loops over them in LLVM."""

import functools
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from firth.numerics.arrays import Floats
from firth.runtime.compiling import emit_prefetch, instruction

LINE = 16  # float32 values in a cache line
SLOTS = 8  # the length of a vector of scores
FAST = ("fast",)
Value = Any  # of LLVM


def padded(dim: int) -> int:
    return -(-dim // LINE) * LINE


def new_rows(count: int, dim: int) -> Floats:
    """Zeros, each row in whole cache lines. Huge pages spare a walk of the page table for each row."""
    memory = mmap.mmap(-1, max(1, count) * padded(dim) * 4, flags=mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):  # Only Linux has them.
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(-1, padded(dim))[:count]


class Code:
    """Emits LLVM for vectors of the processor's own length."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.builder = builder
        self.lanes = 16 if "+avx512f" in context.codegen().magic_tuple()[2] else 8
        self.vector = ir.VectorType(ir.FloatType(), self.lanes)

    def element(self, array: Any, *index: Value) -> Value:
        """A pointer to array[i], array[i, 0] or array[i, j]."""
        b = self.builder
        at = [ir.IntType(64)(i) if isinstance(i, int) else b.sext(i, ir.IntType(64)) for i in index]
        if array.shape.type.count == 2:
            at[0] = b.mul(at[0], b.extract_value(array.shape, 1))
        return b.gep(array.data, [b.add(*at) if len(at) == 2 else at[0]])

    def pick(self, array: Any, *index: Value) -> Value:
        return self.builder.load(self.element(array, *index))

    def load(self, row: Value, column: Value, kind: Any = None) -> Value:
        kind = kind or self.vector
        return self.builder.load(self.builder.bitcast(self.at(row, column), kind.as_pointer()), align=1)

    def store(self, value: Value, row: Value, column: Value) -> None:
        self.builder.store(
            value, self.builder.bitcast(self.at(row, column), value.type.as_pointer()), align=1
        )

    def at(self, row: Value, column: Value) -> Value:
        return self.builder.gep(row, [ir.IntType(64)(column) if isinstance(column, int) else column])

    def shuffle(self, a: Value, b: Value, lanes: Any) -> Value:
        return self.builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))

    def spread(self, number: Value, lanes: int | None = None) -> Value:
        single = self.builder.insert_element(self.vector(None), number, ir.IntType(32)(0))
        return self.shuffle(single, single, [0] * (lanes or self.lanes))

    def times(self, a: Value, b: Value) -> Value:
        return self.builder.fmul(a, b, flags=FAST)

    def times_plus(self, a: Value, b: Value, c: Value) -> Value:
        product = self.builder.fmul(a, b, flags=("contract",))
        return self.builder.fadd(product, c, flags=("contract",))

    def zeros(self, count: int, kind: Any = None) -> list[Value]:
        """Vector variables."""
        kind = kind or self.vector
        variables = [cgutils.alloca_once(self.builder, kind) for _ in range(count)]
        for variable in variables:
            self.builder.store(kind(None), variable)
        return variables

    def accumulate(self, variable: Value, a: Value, b: Value) -> None:
        self.builder.store(self.times_plus(a, b, self.builder.load(variable)), variable)

    def totals(self, variables: list[Value]) -> Value:
        """A vector of SLOTS with the sum of each variable's lanes.

        Neighbours are added within each 128-bit half first, since shuffles across the halves are slow.
        """

        def fold(a: Value, b: Value, first: Any, second: Any) -> Value:
            return self.builder.fadd(self.shuffle(a, b, first), self.shuffle(a, b, second))

        level = [self.builder.load(variable) for variable in variables]
        if self.lanes > SLOTS:
            level = [fold(wide, wide, range(SLOTS), range(SLOTS, self.lanes)) for wide in level]
        evens = [0, 2, 8, 10, 4, 6, 12, 14]
        for lanes, step in ((evens, 1), (evens, 1), ([0, 1, 2, 3, 8, 9, 10, 11], 4)):
            pairs = zip(level[::2], [*level[1::2], level[-1]], strict=False)
            level = [fold(a, b, lanes, [lane + step for lane in lanes]) for a, b in pairs]
        return level[0]

    def tanh(self, x: Value) -> Value:
        """The Padé approximant [5/4], cut off where it reaches 1. It is within 0.0014."""

        def every(number: float) -> Value:
            return x.type([number] * SLOTS)

        for side, bound in ((">", every(3.6467)), ("<", every(-3.6467))):
            x = self.builder.select(self.builder.fcmp_ordered(side, x, bound, flags=FAST), bound, x)
        square = self.times(x, x)
        above = self.times_plus(self.builder.fadd(square, every(105)), square, every(945))
        below = self.times_plus(self.times_plus(square, every(15), every(420)), square, every(945))
        return self.builder.fdiv(self.times(x, above), below)

    @contextmanager
    def loop(self, stop: Value, step: int = 1, start: Value = None) -> Iterator[Value]:
        """At least once, by default from 0. It is not unrolled: the counts are too small for that to pay."""
        b = self.builder
        before, body = b.block, b.append_basic_block()
        b.branch(body)
        b.position_at_end(body)
        index = b.phi(stop.type)
        index.add_incoming(stop.type(0) if start is None else start, before)
        yield index
        following, after = b.add(index, stop.type(step)), b.append_basic_block()
        index.add_incoming(following, b.block)
        branch = b.cbranch(b.icmp_signed("<", following, stop), body, after)
        hint = b.module.add_metadata(["llvm.loop.unroll.disable"])
        node = ir.MDValue(b.module, [], str(len(b.module.metadata)))
        node.operands = (node, hint)
        branch.set_metadata("llvm.loop", node)
        b.position_at_end(after)

    def columns(self, matrix: Any, step: int | None = None) -> Any:
        return self.loop(self.builder.extract_value(matrix.shape, 1), step or self.lanes)

    def in_lines(self, dim: Value, body: Callable[[list[Value]], None]) -> None:
        """Emit `body(columns)` for each cache line of a row, less any vector that is all padding."""
        width = self.builder.add(dim, dim.type(self.lanes - 1))
        sizes = (LINE, self.lanes) if self.lanes < LINE else (LINE,)
        self.in_blocks(width, sizes, lambda start, size: body(self.vectors_from(start, size)))

    def vectors_from(self, column: Value, width: int) -> list[Value]:
        """The column of each vector among the next `width` values."""
        return [self.builder.add(column, column.type(offset)) for offset in range(0, width, self.lanes)]

    def in_blocks(self, count: Value, sizes: tuple[int, ...], body: Callable[[Value, int], None]) -> None:
        """Emit `body(start, size)` to cover 0 to `count`, largest blocks first. Sizes are powers of two."""
        b, start = self.builder, count.type(0)
        for size in sizes:
            stop = b.and_(count, count.type(-size))
            with b.if_then(b.icmp_signed("<", start, stop)), self.loop(stop, size, start) as index:
                body(index, size)
            start = stop


def emitted(body: Callable[..., None]) -> Callable[..., None]:
    """Makes `body(code, ...)` an instruction for kernels. Its numbers arrive as int64 or as float32."""

    @functools.wraps(body)
    def define(_: Any, *kinds: Any) -> Any:
        kinds = tuple(types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)
        kinds = tuple(types.float32 if isinstance(kind, types.Float) else kind for kind in kinds)

        def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
            arguments = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(kinds, values, strict=True)
            ]
            body(Code(context, builder), *arguments)

        return types.void(*kinds), emit

    return instruction(define)


@emitted
def fetch_row(code: Code, matrix: Any, i: Value) -> None:
    """Start loading matrix[i]."""
    with code.columns(matrix, LINE) as column:
        emit_prefetch(code.builder, code.element(matrix, i, column))


@emitted
def fetch_value(code: Code, array: Any, i: Value) -> None:
    """Start loading array[i]. An index past the end is harmless."""
    emit_prefetch(code.builder, code.element(array, i))
