"""A vector for an out-of-vocabulary (OOV) word from the way it is written, and the confidence in it."""

import numpy as np
import regex

from firth.numerics.arrays import Floats, unit
from firth.oov.composition import compose
from firth.oov.confidence import THRESHOLD, confidence_in
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.pieces import PIECES, Pieces
from firth.oov.resolution import Resolution
from firth.oov.subwords import SUBWORDS, trained_ngrams
from firth.runtime import budget
from firth.space import Space
from firth.spelling.speller import SURE, model_speller
from firth.tokenization.normal_forms import LONGEST_WORD, is_spelled, key_of
from firth.tokenization.tokenizer import IMPORTED, word_tokenizer

RANDOM_LETTERS = -10.0  # Below these log odds, an unpronounceable string is noise even to trained n-grams.

_UNPRONOUNCEABLE = regex.compile("[b-df-hj-np-tv-xz]{4}")
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]")


class Estimator:
    def __init__(self, space: Space) -> None:
        self._space, self.trained = space, SUBWORDS in space.file

    def estimate(self, word: str) -> Resolution | None:
        """The best that the word's letters give, however weak. None where they give nothing."""
        budget.spend(budget.MILLISECOND // 2)
        space, key = self._space, key_of(word)
        if max(len(word), len(key)) > LONGEST_WORD:
            return None
        if self.trained:
            folded = word if space.tokenizer == IMPORTED else space.part(word_tokenizer).fold(word)
            if (vector := space.part(trained_ngrams).vector(folded)).any():
                return self.own_answer(word, vector)
        if PIECES in space.file and len(space.part(Pieces).split([word])[0]) == 1:
            # A distilled model's teacher had this word whole, so it is no misspelling.
            vector = unit(space.part(Pieces).of(word)) * np.float32(space.part(FittedNGrams).length)
            if vector.any():
                return Resolution.estimated(word, "subword", {}, vector, SURE)
        rows, confidences = space.part(model_speller).correct([word])
        if (row := int(rows[0])) < 0:
            return self._composed(word, key) if is_spelled(key) else None
        found = Resolution.estimated(
            word, "spelling", {space.words[row]: 1}, space.vectors[row], confidences[0]
        )
        found.row = found.matched_row = row
        return found

    def own_answer(self, word: str, vector: Floats) -> Resolution:
        """From trained n-grams or a static model's pieces, which answer any word but noise and ids.

        They were made from the stored words, so those cannot test them. The confidence is that of an estimate
        made without them.
        """
        key = key_of(word[:LONGEST_WORD])
        letters = _NOT_LETTERS.sub("", key)
        composed = self._composed(word, letters)
        found = Resolution.estimated(word, "subword", {}, vector, composed.confidence if composed else 0)
        found.weak = not letters or sum(map(str.isdigit, key)) >= 3
        if _UNPRONOUNCEABLE.search(letters):
            found.weak |= self._space.part(model_speller).word_log_odds(letters) < RANDOM_LETTERS
        return found

    def _composed(self, word: str, key: str) -> Resolution | None:
        space, composition = self._space, compose(self._space, key)
        if not composition.direction.any():
            return None
        names = [space.words[relative.link.row] for relative in composition.relatives]
        evidence = dict(zip(names, composition.weights.tolist(), strict=True))
        vector = composition.direction * composition.length
        confidence = confidence_in(space, key, composition)
        found = Resolution.estimated(word, "subword", evidence, vector, confidence)
        found.weak = confidence < THRESHOLD
        return found
