"""N-gram vectors for a finished model. Each is the mean of the words that have it, less the model's mean."""

import numpy as np

from firth.numerics.arrays import Floats, blocks
from firth.numerics.pca import principal_subspace
from firth.numerics.sums import weighted_sums
from firth.oov.forms import derived
from firth.oov.subwords import Subwords, subwords_section
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.ngrams import ngram_buckets
from firth.tokenization.normal_forms import LONGEST_WORD, key_of

FEW_WORDS = 2000  # A smaller model cannot tell from letters what a word means.
HASHING = 3, 5, (1 << 32) - 1
FITTED_WORDS = 100_000
AXES = 48  # Spelling predicts only the broad directions of a space.
WORDS_PER_NGRAM, MOST_NGRAMS, LEAST_USES = 3, 22_000, 3  # These keep the section to 16 bytes a word.
# An n-gram's vector is GAIN × the sum of its words / (their count + SHRINKAGE). On the words that a cut of
# spaCy's vectors lacks, that is as good as ridge regression.
GAIN, SHRINKAGE = 3, 10


class FittedNGrams:
    SECTION = "fitted_ngrams"

    def __init__(self, space: Space) -> None:
        self.section = derived(space, self.SECTION, _fit)
        self.centre: Floats = self.section.arrays["centre"]  # The mean of the unit vectors.
        self.length: float = self.section.settings["length"]  # That of a typical vector.
        self.offsets = Subwords(self.section).vectors  # From the centre, given keys.


def _fit(space: Space) -> Section:
    rows = space.frequency.most_frequent(FITTED_WORDS)
    sample = space.vectors.unit(rows[:: 1 + len(rows) * space.vectors.dim // 4_000_000])
    centre = sample.mean(axis=0)
    axes = np.ascontiguousarray(principal_subspace(sample - centre, AXES, 6).T)
    parts = blocks(len(rows), space.vectors.dim)
    targets = np.concatenate([(space.vectors.unit(rows[block]) - centre) @ axes.T for block in parts])
    ids, starts = ngram_buckets([key_of(space.words[row])[:LONGEST_WORD] for row in rows.tolist()], *HASHING)
    distinct, uses = np.unique(ids, return_counts=True)
    kept = np.zeros(len(distinct), bool)
    kept[np.argsort(-uses, kind="stable")[: min(len(space.words) // WORDS_PER_NGRAM, MOST_NGRAMS)]] = True
    kept &= uses >= LEAST_USES
    words = np.arange(len(rows)).repeat(np.diff(starts))[ids.argsort(kind="stable")][kept.repeat(uses)]
    weights = (GAIN / (uses[kept] + SHRINKAGE)).astype(np.float32).repeat(uses[kept])
    table = weighted_sums(targets, words, weights, np.append(0, uses[kept].cumsum()))
    section = subwords_section(table, *HASHING, used=distinct[kept], precision="int8")
    settings = {**section.settings, "length": float(space.vectors.norms[rows].mean(dtype=np.float64))}
    return Section({**section.arrays, "basis": axes, "centre": centre}, settings)
