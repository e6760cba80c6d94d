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
# Each step is a patience, and a factor for the other two margins.
WIDENINGS = ((3.0, 1), (3.6, 1), (4.2, 1.1), (5.0, 1.25), (7.0, 1.5), (12.0, 2), (27.0, 3))
NARROWINGS = ((1.9, 0.8), (2.4, 0.9))  # tried for words alone
WORDS = 200


def calibrate(
    space: Space,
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

    def true_scores(queries: Floats) -> Floats:
        return exact.nearest(space.vectors, queries, K + 1)[1]

    kinds, recall, widenings = _sample_queries(space.vectors, usable, random), {}, iter(WIDENINGS)
    # Of the words that have no list, the most frequent are the hardest.
    words = space.vectors.unit(random.choice(usable[listed : 3 * listed or None], WORDS))
    margins = scaled(next(widenings))
    index = Index(space, Section(arrays, {"margins": margins._asdict()}))
    with Progress("Checking the index", len(kinds)) as progress, one_blas_thread() as threads:
        word_truth, *truths = in_parallel(true_scores, [words, *kinds.values()], threads)
        for kind, truth in zip(kinds, truths, strict=True):
            # Wider margins only add candidates, so the kinds that have passed need no second look.
            while (held := _recall(index.with_margins(margins), kinds[kind], truth)) < LEAST_RECALL:
                if (step := next(widenings, None)) is None:
                    return None
                margins = scaled(step)
            recall[kind] = round(held, 3)
            progress.advance()
    settings = {"margins": margins._asdict(), "recall": recall}
    for narrower in map(scaled, NARROWINGS):
        if (held := _recall(index.with_margins(narrower), words, word_truth)) >= LEAST_RECALL:
            settings["word_margins"], recall["any_word"] = narrower._asdict(), round(held, 3)
            break
    return Section(arrays, settings)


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
