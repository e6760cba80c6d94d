"""A model's first words, which are most of any text. They are summed straight from the mapped file."""

import itertools
import operator

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.numerics.sums import weighted_sums
from firth.runtime import budget
from firth.space import Space
from firth.storage.vectors import dequantize
from firth.text.terms import Vocabulary
from firth.text.weighting import weighed, weighting_of
from firth.tokenization.segmentation import UNSPACED_RUN
from firth.tokenization.tokenizer import word_tokenizer

MOST_ROWS = 1 << 16  # each costs a process about 170 bytes
ROW_WORK = 10_000


def first_words(space: Space) -> list[str]:
    ends = space.words.offsets[: MOST_ROWS + 1].tolist()
    budget.spend(ROW_WORK * len(ends))
    text = space.words.text[: ends[-1]].tobytes()
    return [text[start:end].decode(errors="replace") for start, end in itertools.pairwise(ends)]


def word_codes(space: Space) -> dict[str, bytes]:
    """The row, as an int64, of each first word that has a vector and is tokenised as itself."""
    words = space.part(first_words)
    plain = [w if w.isalnum() and (w.isascii() or not UNSPACED_RUN.search(w)) else "" for w in words]
    folded = space.part(word_tokenizer).fold("\n".join(plain)).split("\n")
    listed = np.fromiter(map(operator.eq, words, folded), bool) & (space.vectors.scales[: len(words)] > 0)
    codes = np.arange(len(words), dtype="<i8").view("V8").tolist()
    return dict(itertools.compress(zip(words, codes, strict=True), listed.tolist()))


class CommonWords:
    def __init__(self, space: Space, vocabulary: Vocabulary) -> None:
        self.words = space.part(first_words) if vocabulary.stored_as_read else []
        self.codes = space.part(word_codes) if vocabulary.stored_as_read else {}
        self._space, self.rows = space, len(self.words)
        if not self.rows:
            return
        stored, rows = space.vectors, np.arange(self.rows)
        self._weighting = space.part(weighting_of)
        # A higher number is clipped to the last entry, which weighs nothing.
        self._weights = np.append(self._weighting.weights(rows), np.float32(0))
        self._scales = self._weights * np.append(stored.scales[rows] * stored.norms[rows], np.float32(0))
        self._directions = stored.directions[: self.rows]

    def sums(self, numbers: Ints, factors: Floats, starts: Ints) -> Floats:
        """What these words add to each text of a batch. Other terms add nothing here."""
        if not self.rows:
            return np.zeros((len(starts) - 1, self._space.vectors.dim), np.float32)

        def totals() -> Array:
            texts = np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])
            return np.bincount(texts, self._weights.take(numbers, mode="clip") * factors, len(starts) - 1)

        scales = self._scales.take(numbers, mode="clip")
        scales *= factors
        return self._weighting.corrected(
            weighted_sums(self._directions, numbers, scales, starts, dequantize), totals
        )

    def weighed(self, rows: Ints) -> tuple[Floats, Floats]:
        return weighed(self._weighting, rows, self._space.vectors[rows])
