"""Measures the index's recall on this model's own vectors, and widens its margins until the recall holds."""

from typing import NamedTuple

import numpy as np

from firth.nearest import exact
from firth.nearest.cells import CellIndex, Margins
from firth.nearest.request import SPARE
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, unit
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors

K = 10
LEAST_RECALL = 0.98  # 0.97 is promised, and the rest allows for the error of a small sample
# Each step is a patience, and a factor for the other two margins.
WIDENINGS = ((3.0, 1), (3.6, 1), (4.2, 1.1), (5.0, 1.25), (7.0, 1.5), (12.0, 2), (27.0, 3))
# Words and analogies may have narrower margins, with a gap that holds one of these shares of true answers.
WITH_A_GAP, GAP_SHARES = (1.5, 0.8), (0.986, 0.99, 0.994)
WORDS = 200


class _Sample(NamedTuple):
    queries: Floats
    asked: Ints  # for each query, the rows that it was made from


class _Truth(NamedTuple):
    sample: _Sample
    answers: Ints
    least: Floats  # for each query, the lowest score among its answers


def calibrate(
    space: Space,
    index_type: type[CellIndex],
    arrays: dict[str, Array],
    chance: float,
    usable: Ints,
    listed: int,
    random: np.random.Generator,
) -> Section | None:
    """The index's section, or None if no margins hold the recall.

    `chance` is the standard deviation of the cosine between unrelated residuals. `usable` has the rows that
    are not zero, the most frequent first, and the first `listed` of them will have neighbour lists.
    """

    def scaled(step: tuple[float, float]) -> Margins:
        patience, factor = step
        return Margins(patience, cosine=3.3 * chance * factor, deviations=1.5 * factor)

    def solve(sample: _Sample) -> _Truth:
        rows, scores = _answers(sample, *exact.nearest(vectors, sample.queries, K + sample.asked.shape[1]))
        return _Truth(sample, rows, scores[:, -1:])

    vectors, frequent, recall, widenings = space.vectors, usable[: len(usable) // 10], {}, iter(WIDENINGS)
    # There are most of the kinds whose misses come in runs, and which are quick to search for.
    kinds = {
        "frequent_words": _sums(vectors, frequent, 250, [1], random),
        "any_word": _sums(vectors, usable, 200, [1], random),
        "analogies": _sums(vectors, frequent, 200, [1, -1, 1], random),
        "differences": _sums(vectors, frequent, 100, [1, -1], random),
        "negative_words": _sums(vectors, frequent, 60, [-1], random),
        "random_vectors": _sums(vectors, frequent, 60, [], random),
    }
    # Of the words that have no list, the most frequent are often the hardest.
    words = _sums(vectors, usable[listed : 3 * listed or None], WORDS, [1], random)
    margins = scaled(next(widenings))
    index = index_type(space, Section(arrays, {"margins": margins._asdict()}))
    with Progress("Checking the index", len(kinds)) as progress, one_blas_thread() as threads:
        unlisted, *found = in_parallel(solve, [words, *kinds.values()], threads)
        truths = dict(zip(kinds, found, strict=True))
        for kind, truth in truths.items():
            # Wider margins only add candidates, so the kinds that have passed need no second look.
            while (held := _recall(index.with_margins(margins), truth)) < LEAST_RECALL:
                if (step := next(widenings, None)) is None:
                    return None
                margins = scaled(step)
            recall[kind] = round(held, 3)
            progress.advance()
    settings = {"margins": margins._asdict(), "recall": recall}
    for name, kind, samples in (
        ("word_margins", "any_word", (truths["any_word"], unlisted)),
        # Where a and b are alike, an analogy is much like its c.
        ("analogy_margins", "analogies", (truths["analogies"], truths["frequent_words"])),
    ):
        queries = np.concatenate([truth.sample.queries for truth in samples])
        answers = np.concatenate([truth.answers for truth in samples])
        for share in GAP_SHARES:
            easy = scaled(WITH_A_GAP)._replace(gap=index.gap_for(queries, answers, share))
            helds = [_recall(index.with_margins(easy), truth) for truth in samples]
            if min(helds) >= LEAST_RECALL:
                settings[name], recall[kind] = easy._asdict(), round(helds[0], 3)
                break
    return Section(arrays, settings)


def _recall(index: CellIndex, truth: _Truth) -> float:
    """It asks for as many rows as a real search would. Ties are equally right."""
    found = index.nearest(truth.sample.queries, K + truth.sample.asked.shape[1] + SPARE)
    return float((_answers(truth.sample, *found)[1] >= truth.least - ROUNDING).mean())


def _answers(sample: _Sample, rows: Ints, scores: Floats) -> tuple[Ints, Floats]:
    """The best `K` of each query's results, without the words that it was made from."""
    asked = (rows[:, :, None] == sample.asked[:, None]).any(axis=2)
    kept = asked.argsort(kind="stable")[:, :K]
    return np.take_along_axis(rows, kept, 1), np.take_along_axis(scores, kept, 1)


def _sums(vectors: Vectors, pool: Ints, count: int, signs: list[int], random: np.random.Generator) -> _Sample:
    """Sums of words from `pool`. Noise gives a direction to those whose terms cancel, or that have none."""
    asked = random.choice(pool, (count, len(signs)))
    total = ROUNDING * random.standard_normal((count, vectors.dim))
    for sign, rows in zip(signs, asked.T, strict=True):
        total += sign * vectors.unit(rows)
    return _Sample(unit(total), asked)
