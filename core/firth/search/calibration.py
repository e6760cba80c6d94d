"""Measures the index's recall on this model's own vectors, and widens its margins until the recall holds."""

from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, unit
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.search import exact
from firth.search.cells import CellIndex, Margins
from firth.search.request import SPARE
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors

K = 10
LEAST_RECALL = 0.98  # 0.97 is promised, and the rest allows for the error of a small sample
# Each step is a patience, and a factor for the other two margins.
WIDENINGS = ((3.0, 1), (3.6, 1), (4.2, 1.1), (5.0, 1.25), (7.0, 1.5), (12.0, 2), (27.0, 3))
NARROWINGS = ((1.9, 0.8), (2.4, 0.9))  # tried for words and analogies alone
WORDS = 200


class _Sample(NamedTuple):
    queries: Floats
    asked: Ints  # for each query, the rows that it was made from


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

    def least_scores(sample: _Sample) -> Floats:
        found = exact.nearest(vectors, sample.queries, K + sample.asked.shape[1])
        return _answers(sample, *found)[:, :1]

    def measure(tried: CellIndex, kind: str) -> float:
        return _recall(tried, kinds[kind], truths[kind])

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
        word_truth, *found = in_parallel(least_scores, [words, *kinds.values()], threads)
        truths = dict(zip(kinds, found, strict=True))
        for kind in kinds:
            # Wider margins only add candidates, so the kinds that have passed need no second look.
            while (held := measure(index.with_margins(margins), kind)) < LEAST_RECALL:
                if (step := next(widenings, None)) is None:
                    return None
                margins = scaled(step)
            recall[kind] = round(held, 3)
            progress.advance()
    settings = {"margins": margins._asdict(), "recall": recall}

    def for_words(narrower: CellIndex) -> float:
        return min(_recall(narrower, words, word_truth), measure(narrower, "any_word"))

    def for_analogies(narrower: CellIndex) -> float:
        # Where a and b are alike, an analogy is much like its c.
        return (measure(narrower, "analogies") + measure(narrower, "frequent_words")) / 2

    steps = [scaled(step) for step in (*NARROWINGS, *WIDENINGS) if step[0] < margins.patience]
    for name, kind, check in (
        ("word_margins", "any_word", for_words),
        ("analogy_margins", "analogies", for_analogies),
    ):
        for narrower in steps:
            if (held := check(index.with_margins(narrower))) >= LEAST_RECALL:
                settings[name], recall[kind] = narrower._asdict(), round(held, 3)
                break
    return Section(arrays, settings)


def _recall(index: CellIndex, sample: _Sample, least: Floats) -> float:
    """It asks for as many rows as a real search would. Ties are equally right."""
    found = index.nearest(sample.queries, K + sample.asked.shape[1] + SPARE)
    return float((_answers(sample, *found) >= least - ROUNDING).mean())


def _answers(sample: _Sample, rows: Ints, scores: Floats) -> Floats:
    """The best `K` scores of each query, lowest first, without those of the words that it was made from."""
    asked = (rows[:, :, None] == sample.asked[:, None]).any(axis=2)
    return np.sort(np.where(asked, -np.inf, scores))[:, -K:]


def _sums(vectors: Vectors, pool: Ints, count: int, signs: list[int], random: np.random.Generator) -> _Sample:
    """Sums of words from `pool`. Noise gives a direction to those whose terms cancel, or that have none."""
    asked = random.choice(pool, (count, len(signs)))
    total = ROUNDING * random.standard_normal((count, vectors.dim))
    for sign, rows in zip(signs, asked.T, strict=True):
        total += sign * vectors.unit(rows)
    return _Sample(unit(total), asked)
