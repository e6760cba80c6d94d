"""The arithmetic on rows of weights, written as SIMD instructions for kernels to call.

numba's own vectoriser needs the row width at compile time to match this speed, and would then compile again
for every --dim. These take any float32 matrix that `new_rows` made. They check no bounds.
"""

import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from firth.numerics.arrays import Floats
from firth_trainer.compiling import emit_prefetch, instruction

LINE = 16  # float32 values in a cache line
GROUP = 6  # targets that are learnt together: their rows and gradients fill the registers
SLOTS = 8  # GROUP, rounded up to a vector's length
FAST = ("fast",)
Value = Any  # of LLVM


class Step(NamedTuple):
    rate: np.float32
    output_share: np.float32  # 0 keeps the output weights as they are
    hot: int  # the output rows below this one have copies,
    copy: int  # and this thread's lie so many rows further on
    measured: int  # the loss is taken at every so many places; a power of two


def padded(dim: int) -> int:
    return -(-dim // LINE) * LINE


def new_rows(count: int, dim: int) -> Floats:
    """Zeros, each row in whole cache lines. Huge pages spare a walk of the page table for each row."""
    memory = mmap.mmap(-1, max(1, count) * padded(dim) * 4, flags=mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):  # only Linux has them
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(-1, padded(dim))[:count]


class _Code:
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

    def zeros(self) -> list[Value]:
        """GROUP vector variables."""
        variables = [cgutils.alloca_once(self.builder, self.vector) for _ in range(GROUP)]
        for variable in variables:
            self.builder.store(self.vector(None), variable)
        return variables

    def accumulate(self, variable: Value, a: Value, b: Value) -> None:
        self.builder.store(self.times_plus(a, b, self.builder.load(variable)), variable)

    def totals(self, variables: list[Value]) -> Value:
        """A vector of SLOTS with the sum of each variable's lanes, by adding neighbours until one is left."""
        level = [self.builder.load(variable) for variable in variables]
        for _ in range(self.lanes.bit_length() - 1):
            level += [self.vector(None)] * (len(level) % 2)
            halves = [range(odd, 2 * self.lanes, 2) for odd in (0, 1)]
            pairs = zip(level[::2], level[1::2], strict=True)
            level = [self.builder.fadd(*(self.shuffle(a, b, half) for half in halves)) for a, b in pairs]
        return self.shuffle(level[0], level[0], range(SLOTS))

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
    def loop(self, stop: Value, step: int = 1) -> Iterator[Value]:
        """From 0, and at least once. It is not unrolled: the counts are too small for that to pay."""
        b = self.builder
        before, body = b.block, b.append_basic_block()
        b.branch(body)
        b.position_at_end(body)
        index = b.phi(stop.type)
        index.add_incoming(stop.type(0), before)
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


def _emitted(body: Callable[..., None], *kinds: Any) -> Any:
    """An instruction's signature and emitter. Whole numbers reach `body` as int64, and others as float32."""
    kinds = tuple(types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)
    kinds = tuple(types.float32 if isinstance(kind, types.Float) else kind for kind in kinds)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        arguments = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(kinds, values, strict=True)
        ]
        body(_Code(context, builder), *arguments)

    return types.void(*kinds), emit


@instruction
def fetch_row(_: Any, matrix: Any, i: Any) -> Any:
    """Start loading matrix[i]."""

    def body(code: _Code, matrix: Any, i: Value) -> None:
        with code.columns(matrix, LINE) as column:
            emit_prefetch(code.builder, code.element(matrix, i, column))

    return _emitted(body, matrix, i)


def _combine(adding: bool) -> Callable[..., None]:
    def body(code: _Code, to: Any, i: Value, factor: Value, source: Any, j: Value) -> None:
        factors, written, read = code.spread(factor), code.element(to, i), code.element(source, j)
        with code.columns(to) as column:
            x = code.load(read, column)
            y = code.times_plus(factors, x, code.load(written, column)) if adding else code.times(factors, x)
            code.store(y, written, column)

    return body


@instruction
def set_row(_: Any, to: Any, i: Any, factor: Any, source: Any, j: Any) -> Any:
    """to[i] = factor × source[j]"""
    return _emitted(_combine(adding=False), to, i, factor, source, j)


@instruction
def add_row(_: Any, to: Any, i: Any, factor: Any, source: Any, j: Any) -> Any:
    """to[i] += factor × source[j]"""
    return _emitted(_combine(adding=True), to, i, factor, source, j)


@instruction
def descend(_: Any, inputs: Any, sources: Any, count: Any, outputs: Any, targets: Any, signs: Any,
            group: Any, upcoming: Any, step: Any, work: Any) -> Any:  # fmt: skip
    """One `Step` of logistic regression between `count` inputs and one group of targets.

    With X = inputs[sources[:count]], Y = outputs[targets[group]] and s = signs[group], which is 1 for a true
    target, -1 for a false one and 0 for none:

        G = rate × s × σ(−s × X Yᵀ);   X += G Y;   Y += output_share × Gᵀ X

    work[c] is left with row c of X Yᵀ, then that of G. The rows of targets[upcoming] are fetched meanwhile.
    """
    return _emitted(_descend, inputs, sources, count, outputs, targets, signs, group, upcoming, step, work)


def _descend(code: _Code, inputs: Any, sources: Any, count: Value, outputs: Any, targets: Any, signs: Any,
             group: Value, upcoming: Value, settings: Value, work: Any) -> None:  # fmt: skip
    b, slots = code.builder, ir.VectorType(ir.FloatType(), SLOTS)
    rate, share, hot, copy = (b.extract_value(settings, field) for field in range(4))

    def rows_of(group: Value) -> list[Value]:
        rows = [b.sext(code.pick(targets, group, t), hot.type) for t in range(GROUP)]
        is_hot = [b.ashr(b.sub(row, hot), hot.type(63)) for row in rows]  # a mask: a branch would be a guess
        return [
            code.element(outputs, b.add(r, b.and_(mask, copy))) for r, mask in zip(rows, is_hot, strict=True)
        ]

    rows = rows_of(group)
    sign = b.sitofp(code.load(code.element(signs, group), 0, ir.VectorType(ir.IntType(8), SLOTS)), slots)
    # s σ(−s z) = (s − s² tanh(z / 2)) / 2
    half = slots([0.5] * SLOTS)
    offset = code.times(code.times(code.spread(rate, SLOTS), half), sign)
    slope = b.fneg(code.times(offset, sign))
    with code.loop(count) as c:
        source, dots = code.element(inputs, code.pick(sources, c)), code.zeros()
        with code.columns(inputs) as column:
            x = code.load(source, column)
            for dot, row in zip(dots, rows, strict=True):
                code.accumulate(dot, x, code.load(row, column))
        scores = code.totals(dots)
        code.store(scores, code.element(work, c), 0)
        steps = code.times_plus(slope, code.tanh(code.times(scores, half)), offset)
        code.store(steps, code.element(work, c), SLOTS)

    later = rows_of(upcoming)
    with code.columns(inputs) as column:
        for row in later:
            emit_prefetch(b, code.at(row, column))
        ys, changes = [code.load(row, column) for row in rows], code.zeros()
        with code.loop(count) as c:
            source = code.element(inputs, code.pick(sources, c))
            x = moved = code.load(source, column)
            for t, (y, change) in enumerate(zip(ys, changes, strict=True)):
                step = code.spread(code.pick(work, c, SLOTS + t))
                moved = code.times_plus(step, y, moved)
                code.accumulate(change, step, x)
            code.store(moved, source, column)
        for row, change in zip(rows, changes, strict=True):  # read again, since a target may be there twice
            code.store(
                code.times_plus(code.spread(share), b.load(change), code.load(row, column)), row, column
            )
