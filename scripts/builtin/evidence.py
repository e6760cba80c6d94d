"""Combines what the sources say of each entry. One that the others contradict counts for little.

That is what keeps lookalikes out. A transformer that has not met a word judges it by its letters, and the web
vectors of a name may be noise or an older meaning, but such sources seldom err in the same direction.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from firth.numerics.arrays import Array, Floats, blocks, unit
from firth.numerics.pca import whitening

HALF_TRUSTED_USES = 15  # The contexts of this many uses count half as much as those of countless ones.
DEFINITION_WEIGHT, TEACHER_WEIGHT = 0.5, 0.4  # The language model and the contexts each have a weight of 1.
# A source's weight rises from 0 to 1 between these cosines with the others. They are near the first and the
# tenth percentile among common words, which all the sources know.
WEB_AGREEMENT, TEACHER_AGREEMENT = (0.25, 0.65), (0.35, 0.65)
GLOSS_AGREEMENT = 0.1, 0.6  # The same, for all the sources against a gloss.
DEFINED_WEIGHT = 0.3  # It was chosen on the tuning halves of the analogies and the rated pairs.
OTHERS_WEIGHT = 0.25  # The others keep this weight beside a source that is fully trusted.


class Views(NamedTuple):
    usage: Floats  # in the space of the web vectors
    teacher: Floats  # in the space of the sentence encoder


def principal(rows: Array, known: Array, dim: int, power: float, dropped: int = 0) -> Floats:
    """Centred unit rows on the principal axes of the `known` ones, partly whitened. Zeros stay zeros."""
    sample = rows[np.flatnonzero(known)[::2]].astype(np.float32)
    mean = sample.mean(axis=0)
    sample -= mean
    axes, gains = whitening(sample.T @ sample, power, dim=dim)
    axes = (axes * gains)[:, : dim - dropped].astype(np.float32)
    parts = (rows[block] for block in blocks(len(rows), rows.shape[1], 1 << 22))
    return np.vstack([unit((part - mean) @ axes) * part.any(axis=1, keepdims=True) for part in parts])


def translated(rows: Floats, goals: Floats, weights: Array) -> Floats:
    """Unit rows in the space of `goals`, by ridge regression with these weights for the entries."""
    gram, products = np.eye(rows.shape[1], dtype="f"), np.zeros((rows.shape[1], goals.shape[1]), "f")
    for block in blocks(len(rows), rows.shape[1], 1 << 22):
        used = np.flatnonzero(weights[block]) + block.start
        weighted = rows[used].T * weights[used].astype("f")
        gram += weighted @ rows[used]
        products += weighted @ goals[used]
    return unit(rows @ np.linalg.solve(gram, products))


def combined(
    web: Floats,
    language: Floats,
    teacher: Floats,
    contexts: sparse.csr_array,
    uses: Array,
    definitions: sparse.csr_array,
    known: Array,
) -> Views:
    """`contexts` and `definitions` weigh the words that describe each entry. Maps are fitted on `known`."""
    on_web, seen = known & web.any(axis=1), (uses / (uses + HALF_TRUSTED_USES)).astype("f")
    others = translated(language, web, on_web)
    describing = np.where(web.any(axis=1, keepdims=True), web, others)
    for words, weights in (contexts, seen), (definitions, DEFINITION_WEIGHT * (definitions.sum(axis=1) > 0)):
        means = unit(words @ describing)
        means = unit(means - means[known & (weights > 0)].mean(axis=0))
        others += translated(means, web, on_web * weights) * weights[:, None].astype("f")
    taught = translated(teacher, web, on_web)
    everyone = unit(others + TEACHER_WEIGHT * taught)
    web_trust = _trust(web, everyone, WEB_AGREEMENT)
    trust = _trust(taught, _mixed(web, unit(others), web_trust), TEACHER_AGREEMENT)
    usage = _mixed(web, everyone, web_trust)
    expected = translated(np.hstack([usage, language]), teacher, known * trust[:, 0])
    return Views(usage, _mixed(teacher, expected, trust))


def defined(rows: Floats, definitions: sparse.csr_array) -> Floats:
    """Moves each entry a little toward the words of its definitions, which also speak of its rarer senses."""
    means = unit(definitions @ rows)
    has = means.any(axis=1)
    return unit(rows + DEFINED_WEIGHT * unit(means - means[has].mean(axis=0)) * has[:, None])


def glossed(rows: Floats, glosses: sparse.csr_array) -> Floats:
    """Moves each entry that has a gloss toward it, the further the less they agree."""
    places = np.flatnonzero(np.diff(glosses.indptr))
    means, rows = unit(glosses[places] @ rows), rows.copy()
    rows[places] = _mixed(rows[places], means, _trust(rows[places], means, GLOSS_AGREEMENT))
    return rows


def _trust(source: Floats, others: Floats, cosines: tuple[float, float]) -> Floats:
    return np.interp(np.vecdot(source, others), cosines, (0, 1)).astype("f")[:, None]


def _mixed(source: Floats, others: Floats, trust: Floats) -> Floats:
    return unit(trust * source + (1 - (1 - OTHERS_WEIGHT) * trust) * others)
