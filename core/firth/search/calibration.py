"""Measures the index's recall on this model's own vectors, and widens its margins until the recall holds."""

import numpy as np

from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, unit
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.search import exact
from firth.search.index import Index, Margins
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors

K = 10
LEAST_RECALL = 0.98  # 0.97 is promised, and the rest allows for the error of a small sample
WIDENINGS = (1, 1.1, 1.25, 1.5, 2, 3)


def calibrate(
    space: Space, arrays: dict[str, Array], chance: float, usable: Ints, random: np.random.Generator
) -> Section | None:
    """The index's section, or None if no margins hold the recall.

    `chance` is the standard deviation of the cosine between unrelated residuals, and `usable` has the rows
    that are not zero, the most frequent first.
    """
    kinds, recall, widenings = _sample_queries(space.vectors, usable, random), {}, iter(WIDENINGS)

    def widened(factor: float) -> Section:
        margins = Margins(patience=3.0 * factor**2, cosine=3.3 * chance * factor, deviations=1.5 * factor)
        return Section(arrays, {"margins": margins._asdict()})

    def true_scores(queries: Floats) -> Floats:
        return exact.nearest(space.vectors, queries, K + 1)[1]

    section = widened(next(widenings))
    with Progress("Checking the index", len(kinds)) as progress, one_blas_thread() as threads:
        for kind, truth in zip(kinds, in_parallel(true_scores, kinds.values(), threads), strict=True):
            # Wider margins only add candidates, so the kinds that have passed need no second look.
            while (held := _recall(Index(space, section), kinds[kind], truth)) < LEAST_RECALL:
                if (factor := next(widenings, None)) is None:
                    return None
                section = widened(factor)
            recall[kind] = round(held, 3)
            progress.advance()
    return Section(arrays, section.settings | {"recall": recall})


def _recall(index: Index, queries: Floats, truth: Floats) -> float:
    """Ties are equally right. The best row is not counted, since for a word it is the word itself."""
    return float((index.nearest(queries, K + 1)[1][:, 1:] >= truth[:, -1:] - ROUNDING).mean())


def _sample_queries(vectors: Vectors, usable: Ints, random: np.random.Generator) -> dict[str, Floats]:
    """There are most of the kinds whose misses come in runs, and which are quick to search for."""
    frequent = usable[: len(usable) // 10]

    def words(count: int, pool: Ints = frequent) -> Floats:
        return vectors.unit(random.choice(pool, count))

    noise = random.standard_normal((60, vectors.dim))
    kinds = {
        "frequent_words": words(250),
        "any_word": words(120, usable),
        "analogies": words(120) - words(120) + words(120),
        "differences": words(60) - words(60) + ROUNDING * noise,  # copies of one vector leave no direction
        "negative_words": -words(60),
        "random_vectors": noise,
    }
    return {kind: unit(queries) for kind, queries in kinds.items()}
