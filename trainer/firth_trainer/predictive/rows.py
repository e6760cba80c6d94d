"""The arithmetic on rows of weights, written as SIMD instructions for kernels to call.

numba's own vectoriser needs the row width at compile time to match this speed, and would then compile again
for every --dim. These take any float32 matrix that `new_rows` made. They check no bounds.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from firth.runtime.compiling import emit_prefetch
from firth_trainer.simd import LINE, SLOTS, Code, Value, emitted

GROUP = 6  # So many targets are scored together. By default they are a word and its five negative samples.
UPDATED = 3  # So many are updated together with many inputs, since their rows and changes fill the registers.


class Step(NamedTuple):
    rate: np.float32
    output_share: np.float32  # With 0, the output weights stay as they are.
    hot: int  # Each thread has its own copies of the output rows below this one.
    copy: int  # This thread's copies lie so many rows further on.
    measured: int  # The loss is taken once in so many places, which is a power of two.
    dim: int  # The columns past these are padding.


def _combine(adding: bool) -> Callable[..., None]:
    """to[i] = factor × source[j]; or with `adding`, to[i] += that."""

    def body(code: Code, to: Any, i: Value, factor: Value, source: Any, j: Value) -> None:
        factors, written, read = code.spread(factor), code.element(to, i), code.element(source, j)
        with code.columns(to) as column:
            x = code.load(read, column)
            y = code.times_plus(factors, x, code.load(written, column)) if adding else code.times(factors, x)
            code.store(y, written, column)

    return emitted(body)


def _gather(adding: bool) -> Callable[..., None]:
    """to[i] = factor × Σ source[rows[:count]], of one row or more; or with `adding`, to[i] += that."""

    def body(code: Code, to: Any, i: Value, factor: Value, source: Any, rows: Any, count: Value) -> None:
        b, factors, written = code.builder, code.spread(factor), code.element(to, i)

        def block(start: Value, width: int) -> None:
            columns = code.vectors_from(start, width)
            sums = code.zeros(len(columns))
            with code.loop(count) as n:
                row = code.element(source, code.pick(rows, n))
                for total, column in zip(sums, columns, strict=True):
                    b.store(b.fadd(b.load(total), code.load(row, column)), total)
            for total, column in zip(sums, columns, strict=True):
                before = code.load(written, column) if adding else code.vector([-0.0] * code.lanes)
                code.store(code.times_plus(factors, b.load(total), before), written, column)

        code.in_blocks(b.extract_value(to.shape, 1), (4 * LINE, 2 * LINE, LINE), block)

    return emitted(body)


set_row, add_row = _combine(adding=False), _combine(adding=True)
set_sum, add_sum = _gather(adding=False), _gather(adding=True)


def _output_row(code: Code, outputs: Any, row: Value, step: Value) -> Value:
    """A pointer to the row, or to this thread's copy of it."""
    b = code.builder
    hot, copy = b.extract_value(step, 2), b.extract_value(step, 3)
    row = b.sext(row, hot.type)
    is_hot = b.ashr(b.sub(row, hot), hot.type(63))  # This is a mask, since a branch is often mispredicted.
    return code.element(outputs, b.add(row, b.and_(is_hot, copy)))


def _group(code: Code, outputs: Any, targets: Any, group: Value, step: Value) -> list[Value]:
    return [_output_row(code, outputs, code.pick(targets, group, t), step) for t in range(GROUP)]


@emitted
def score(
    code: Code, inputs: Any, sources: Any, count: Value, outputs: Any, targets: Any, signs: Any, group: Value,
    step: Value, work: Any,
) -> None:  # fmt: skip
    """The gradient of logistic regression between `count` inputs and one group of targets.

    Let X = inputs[sources[:count]], Y = outputs[targets[group]] and s = signs[group], which is 1 for a true
    target, -1 for a false one and 0 for none. work[c] is left with row c of X Yᵀ, and from SLOTS on that of

        G = rate × s × σ(−s × X Yᵀ)

    The last row of `work` is left with the sums of G's columns.
    """
    b, slots = code.builder, ir.VectorType(ir.FloatType(), SLOTS)
    rows, half = _group(code, outputs, targets, group, step), slots([0.5] * SLOTS)
    sign = b.sitofp(code.load(code.element(signs, group), 0, ir.VectorType(ir.IntType(8), SLOTS)), slots)
    # s σ(−s z) = (s − s² tanh(z / 2)) / 2
    offset = code.times(code.times(code.spread(b.extract_value(step, 0), SLOTS), half), sign)
    slope = b.fneg(code.times(offset, sign))

    def block(first: Value, size: int) -> None:
        places = [b.add(first, first.type(n)) for n in range(size)]
        xs = [code.element(inputs, code.pick(sources, c)) for c in places]
        dots = [code.zeros(GROUP) for _ in places]
        with code.loop(b.extract_value(step, 5), code.lanes) as column:
            values = [code.load(x, column) for x in xs]
            for t, row in enumerate(rows):
                y = code.load(row, column)
                for own, x in zip(dots, values, strict=True):
                    code.accumulate(own[t], x, y)
        for c, own in zip(places, dots, strict=True):
            code.store(code.totals(own), code.element(work, c), 0)

    code.in_blocks(count, (2, 1), block)  # Two inputs share each load of a target.
    (sums,) = code.zeros(1, slots)
    with code.loop(count) as c:  # In a loop of their own, these long chains of instructions overlap.
        scores = code.load(code.element(work, c), 0, slots)
        steps = code.times_plus(slope, code.tanh(code.times(scores, half)), offset)
        code.store(steps, code.element(work, c), SLOTS)
        b.store(b.fadd(b.load(sums), steps), sums)
    code.store(b.load(sums), code.element(work, b.sub(b.extract_value(work.shape, 0), count.type(1))), 0)


@emitted
def update_one(
    code: Code, inputs: Any, source: Value, to: Value, kept: Value, outputs: Any, targets: Any, group: Value,
    upcoming: Value, step: Value, work: Any,
) -> None:  # fmt: skip
    """Apply the gradient g that `score` left for the one input x = inputs[source].

        inputs[to] = kept × inputs[to] + g Y;   Y += output_share × gᵀ x

    The rows of targets[upcoming] are fetched meanwhile.
    """
    b, read, written = code.builder, code.element(inputs, source), code.element(inputs, to)
    rows, later = (_group(code, outputs, targets, which, step) for which in (group, upcoming))
    gradient = [code.spread(code.pick(work, 0, SLOTS + t)) for t in range(GROUP)]
    share, kept = code.spread(b.extract_value(step, 1)), code.spread(kept)

    def line(columns: list[Value]) -> None:
        for row in later:
            emit_prefetch(b, code.at(row, columns[0]))
        for column in columns:
            x = code.times(share, code.load(read, column))
            moved = code.times(kept, code.load(written, column))
            # The targets are updated in turn, as in word2vec, since one may be there twice.
            for g, row in zip(gradient, rows, strict=True):
                y = code.load(row, column)
                moved = code.times_plus(g, y, moved)
                code.store(code.times_plus(g, x, y), row, column)
            code.store(moved, written, column)

    code.in_lines(b.extract_value(step, 5), line)


@emitted
def update_many(
    code: Code, inputs: Any, sources: Any, count: Value, outputs: Any, chosen: Value, slot: Value,
    targets: Any, upcoming: Value, step: Value, work: Any,
) -> None:  # fmt: skip
    """With X as in `score`, Y = outputs[chosen], a tuple of UPDATED rows, and G = work[:count, slot:]:

        X += G Y;   Y += output_share × Gᵀ X

    The rows of targets[upcoming] are fetched meanwhile.
    """
    b, later = code.builder, _group(code, outputs, targets, upcoming, step)
    rows = [_output_row(code, outputs, b.extract_value(chosen, t), step) for t in range(UPDATED)]

    def line(columns: list[Value]) -> None:
        for row in later:
            emit_prefetch(b, code.at(row, columns[0]))
        ys = [[code.load(row, column) for row in rows] for column in columns]
        changes = [code.zeros(UPDATED) for _ in columns]
        with code.loop(count) as c:
            source, gradient = code.element(inputs, code.pick(sources, c)), code.element(work, c, slot)
            steps = [code.spread(b.load(code.at(gradient, t))) for t in range(UPDATED)]
            for column, own, sums in zip(columns, ys, changes, strict=True):
                x = code.load(source, column)
                for g, change in zip(steps, sums, strict=True):
                    code.accumulate(change, g, x)
                for g, y in zip(steps, own, strict=True):
                    x = code.times_plus(g, y, x)
                code.store(x, source, column)
        share = code.spread(b.extract_value(step, 1))
        for column, sums in zip(columns, changes, strict=True):
            for row, change in zip(rows, sums, strict=True):  # A target may be there twice, so it is reread.
                code.store(code.times_plus(share, b.load(change), code.load(row, column)), row, column)

    code.in_lines(b.extract_value(step, 5), line)
