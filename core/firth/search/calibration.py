"""Measures the index's recall on this model's own vectors, and widens its margins until the recall holds."""

import numpy as np

from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, unit
from firth.runtime.progress import Progress
from firth.search import exact
from firth.search.index import Index, Margins
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors

K = 10
QUERIES = 150  # of each kind
LEAST_RECALL = 0.978  # 0.97 is promised, and the rest allows for the error of so small a sample
WIDENINGS = (1, 1.1, 1.25, 1.5, 2, 3)


def calibrate(
    space: Space, arrays: dict[str, Array], chance: float, usable: Ints, random: np.random.Generator
) -> Section | None:
    """The index's section, or None if no margins hold the recall.

    `chance` is the standard deviation of the cosine between unrelated residuals, and `usable` has the rows
    that are not zero, the most frequent first.
    """
    vectors = space.vectors
    with Progress("Checking the index", 1 + len(WIDENINGS)) as progress:
        kinds = _sample_queries(vectors, usable, random)
        queries = np.concatenate(list(kinds.values()))
        least = exact.nearest(vectors, queries, K + 1)[1][:, -1:] - ROUNDING  # ties are equally right
        for widening in WIDENINGS:
            progress.advance()
            margins = Margins(3.0 * widening**2, 3.3 * chance * widening, 1.5 * widening)
            section = Section(arrays, {"margins": margins._asdict()})
            # The best row is left out of the count, since for a word it is the word itself.
            right = Index(space, section).nearest(queries, K + 1)[1][:, 1:] >= least
            recalls = right.reshape(len(kinds), -1).mean(axis=1)
            if recalls.min() >= LEAST_RECALL:
                recall = dict(zip(kinds, recalls.round(3).tolist(), strict=True))
                return Section(arrays, section.settings | {"recall": recall})
    return None


def _sample_queries(vectors: Vectors, usable: Ints, random: np.random.Generator) -> dict[str, Floats]:
    frequent = usable[: max(1, len(usable) // 10)]
    a, b, c, word = (vectors.unit(random.choice(pool, QUERIES)) for pool in (*[frequent] * 3, usable))
    noise = unit(random.standard_normal(a.shape))
    kinds = {
        "frequent_words": a,
        "any_word": word,
        "analogies": b - a + c,
        "differences": b - c + ROUNDING * noise,  # copies of one vector would leave no direction
        "negative_words": -c,
        "random_vectors": noise,
    }
    return {kind: unit(queries) for kind, queries in kinds.items()}
