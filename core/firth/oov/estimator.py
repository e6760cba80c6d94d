"""A vector for an out-of-vocabulary (OOV) word from the way it is written, and the confidence in it."""

import numpy as np
import regex

from firth.numerics.arrays import unit
from firth.oov.calibration import Calibration
from firth.oov.character_model import CharacterModel
from firth.oov.composition import Composition, compose, direction_of
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.hidden_words import FEW_WORDS
from firth.oov.pieces import PIECES, Pieces
from firth.oov.readings import LEAST_CONFIDENCE, SURE, Readings, read
from firth.oov.resolution import Resolution
from firth.oov.subwords import SUBWORDS, Subwords
from firth.oov.weights import chance
from firth.runtime import budget
from firth.space import Space
from firth.tokenization.normal_forms import LONGEST_WORD, is_spelled, key_of
from firth.tokenization.tokenizer import IMPORTED, word_tokenizer

WORK = 4_000_000
COVERED = 0.75  # With this share of its letters in relatives, a string is a word however odd it looks.
RANDOM_LETTERS = -10.0  # Below these log odds, an unpronounceable string is noise even to trained n-grams.

_UNPRONOUNCEABLE = regex.compile("[b-df-hj-np-tv-xz]{4}")
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]")


class Estimator:
    def __init__(self, space: Space) -> None:
        self._space, self._calibration = space, space.part(Calibration)
        # Trained n-grams may be gigabytes, of which a word reads a few rows.
        self.trained = (
            Subwords(space.file.section(SUBWORDS, verify=False)) if SUBWORDS in space.file else None
        )

    def estimate(self, word: str) -> Resolution | None:
        """The best that the word's letters give, however weak. None where they give nothing."""
        budget.spend(WORK)
        key = key_of(word)
        if max(len(word), len(key)) > LONGEST_WORD:
            return None
        if self.trained and (found := self._from_trained_ngrams(word, key, self.trained)):
            return found
        if PIECES in self._space.file and (found := self._from_one_piece(word)):
            return found
        if not is_spelled(key):
            return None
        readings = read(self._space, word).leaning(self._calibration.leaning)
        composed = self._composed(word, readings.composition, readings.wordlike)
        otherwise = composed.confidence if composed else -1
        if readings.corrected or (readings.corrections and readings.confidence > otherwise):
            return self._corrected(word, readings)
        return composed

    def from_pieces(self, word: str, written: Resolution | None) -> Resolution:
        """An imported static model's own answer, the sum of the pieces. Only noise and ids are weak.

        `written` is the estimate that another model would give, whose confidence it takes.
        """
        confidence = written.confidence if written and written.source != "spelling" else 0
        found = Resolution.estimated(word, "subword", {}, self._space.part(Pieces).of(word)[0], confidence)
        found.weak = (written is None or written.weak) and self._is_noise(key_of(word))
        return found

    def _corrected(self, word: str, readings: Readings) -> Resolution:
        """Chances are squared, so that the likeliest word stays nearest when several others agree."""
        vectors, best = self._space.vectors, readings.corrections[0]
        odds = {one.row: (one.chance / best.chance) ** 2 for one in readings.corrections}
        weights = {row: weight for row, weight in odds.items() if weight >= 0.05}
        vector = (
            unit(np.array(list(weights.values())) @ vectors.unit(list(weights))) * vectors.norms[best.row]
        )
        found = Resolution.estimated(word, "spelling", self._named(weights), vector, readings.confidence)
        found.matched_row, found.weak = best.row, readings.confidence < LEAST_CONFIDENCE
        if len(weights) == 1:
            found.row, found.vector = best.row, vectors[best.row]
        return found

    def _composed(self, word: str, composition: Composition, wordlike: float) -> Resolution | None:
        _, _, length, weights, _, features = composition
        direction = direction_of(self._space, composition, self._calibration.pieces_weight)
        if not direction.any():
            return None
        confidence = self._calibration.confidence(features)
        if features.get("covered", 0) < COVERED:
            confidence *= chance(wordlike)  # The calibration met no random letters.
        elif len(self._space.words) < FEW_WORDS:  # It cannot be calibrated, so stored parts are trusted.
            confidence = max(confidence, self._calibration.threshold)
        found = Resolution.estimated(word, "subword", self._named(weights), direction * length, confidence)
        found.weak = confidence < self._calibration.threshold
        return found

    def _from_trained_ngrams(self, word: str, key: str, trained: Subwords) -> Resolution | None:
        """fastText's own vector. It is the model's answer for any word, so only noise and ids are weak.

        Its n-grams were trained on every stored word, so none can be hidden from them. The confidence is
        that of an estimate made without them, which is cautious.
        """
        space = self._space
        vector = trained.vector(
            word if space.tokenizer == IMPORTED else space.part(word_tokenizer).fold(word)
        )
        if not vector.any():
            return None
        found = Resolution.estimated(word, "subword", {}, vector, 0)
        found.weak = self._is_noise(key)
        if not found.weak:
            letters = _NOT_LETTERS.sub("", key)
            wordlike = space.part(CharacterModel).wordlike(letters)
            composed = self._composed(word, compose(space, letters), wordlike)
            found.confidence = composed.confidence if composed else 0
        return found

    def _is_noise(self, key: str) -> bool:
        """Whether it is an id, or letters that no one could say."""
        letters = _NOT_LETTERS.sub("", key[:LONGEST_WORD])
        if not letters or sum(map(str.isdigit, key)) >= 3:
            return True
        wordlike = self._space.part(CharacterModel).wordlike(letters)
        return wordlike < RANDOM_LETTERS and bool(_UNPRONOUNCEABLE.search(letters))

    def _from_one_piece(self, word: str) -> Resolution | None:
        """A distilled model's teacher had this word whole, so it is no misspelling."""
        pieces = self._space.part(Pieces)
        if len(ids := pieces.split([word])[0]) != 1 or not pieces.rows.norms[ids[0]]:
            return None
        vector = unit(pieces.of(word)[0]) * np.float32(self._space.part(FittedNGrams).length)
        return Resolution.estimated(word, "subword", {}, vector, SURE)

    def _named(self, weights: dict[int, float]) -> dict[str, float]:
        return {self._space.words[row]: weight for row, weight in weights.items()}
