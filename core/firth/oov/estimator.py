"""A vector for a word that the model lacks, from the way it is written."""

import math
from collections.abc import Sequence

import numpy as np
import regex

from firth.numerics.arrays import Floats, unit
from firth.oov.character_model import COUNTED_WORDS, CharacterModel
from firth.oov.corrections import Correction, Corrector, new_word_score, random_score
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.morphology import Morphology, Relative
from firth.oov.resolution import Resolution
from firth.oov.subwords import SUBWORDS, Subwords
from firth.runtime import budget
from firth.space import Space
from firth.tokenization.normal_forms import LONGEST_WORD, is_spelled, key_of
from firth.tokenization.tokenizer import IMPORTED, word_tokenizer

NGRAMS = "character n-grams"  # stands in `based_on` for evidence that is no word
WORK = 3_000_000
FEW_WORDS = 2000  # a smaller model cannot tell from letters alone what a word means, or whether it is one
COVERED = 0.75  # of its letters in relatives, and a string is a word however odd it looks
KIN = 0.15  # the least likeness that is evidence by itself
RELATIVES = 10
# More of the centre of the space is nearer to the truth, but makes any two estimates look alike.
CENTRE, SUBWORD = 1.15, 0.8

_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]")


class Estimator:
    def __init__(self, space: Space) -> None:
        self._space, self._letters = space, space.part(CharacterModel)
        self._few_words = len(space.words) < FEW_WORDS
        self._wordlike = _least_odds(len(space.words))
        # Trained n-grams may be gigabytes, of which a word reads a few rows.
        self.trained = (
            Subwords(space.file.section(SUBWORDS, verify=False)) if SUBWORDS in space.file else None
        )

    def estimate(self, word: str) -> Resolution | None:
        budget.spend(WORK)
        space, key = self._space, key_of(word)
        # Trained n-grams have met digits and signs too, so the letters are judged. Many digits make an id.
        if self.trained and sum(map(str.isdigit, key)) < 3:
            key = _NOT_LETTERS.sub("", key)
        if not is_spelled(key) or max(len(word), len(key)) > LONGEST_WORD:
            return None
        letters, at_random = self._letters.log_probability(key), self._letters.log_probability_at_random(key)
        wordlike = letters - at_random >= self._wordlike
        if self.trained and wordlike:
            return self._from_trained_ngrams(word, self.trained)
        relatives = [r for r in space.part(Morphology).of(key) if not space.vectors.is_zero(r.link.row)]
        kin = [relative for relative in relatives if relative.likeness >= KIN]
        meant, _ = space.part(Corrector).candidates(word)
        otherwise = np.logaddexp(
            new_word_score(len(space.words), letters, relatives), random_score(at_random)
        )
        odds = float(np.logaddexp.reduce([correction.score for correction in meant]) - otherwise)
        if not (odds > 0 or wordlike or _covered(kin) >= COVERED * len(key)):
            return None
        if self.trained:
            return self._from_trained_ngrams(word, self.trained)
        if odds > 0:
            return self._corrected(word, meant, odds)
        if self._few_words:
            return self._composed(word, key, kin) if kin else None
        return self._composed(word, key, relatives)

    def _corrected(self, word: str, meant: Sequence[Correction], odds: float) -> Resolution:
        """Chances are squared, so that the likeliest reading stays nearest when several others agree."""
        chances = {row: math.exp(2 * (score - meant[0].score)) for score, row in meant}
        weights = {row: weight for row, weight in chances.items() if weight >= 0.05}
        vectors, rows = self._space.vectors, list(weights)
        vector = unit(np.array(list(weights.values())) @ vectors.unit(rows)) * vectors.norms[rows[0]]
        found = Resolution.estimated(word, "spelling", self._named(weights), vector)
        found.matched_row, found.odds = rows[0], odds
        if len(rows) == 1:
            found.row, found.vector = rows[0], vectors[rows[0]]
        return found

    def _composed(self, word: str, key: str, relatives: Sequence[Relative]) -> Resolution | None:
        """The relatives give as much of the direction as they are alike, and the n-grams give the rest."""
        vectors, fitted = self._space.vectors, self._space.part(FittedNGrams)
        vector, length, explained = np.zeros(vectors.dim, np.float32), fitted.length, 0.0
        evidence: dict[str, float] = {}
        if relatives := relatives[:RELATIVES]:
            rows = np.array([relative.link.row for relative in relatives])
            likeness = np.array([relative.likeness for relative in relatives], np.float32)
            weights = likeness**1.5 * self._space.frequency.shares(rows) ** 0.2
            # One half of a compound must not outvote the other by having a larger family.
            weights /= np.sqrt(_overlaps(relatives) @ weights)
            weights /= weights.sum()
            length = float(weights @ vectors.norms[rows])
            evidence = self._named(dict(zip(rows.tolist(), weights.tolist(), strict=True)))
            if self._few_words:
                return Resolution.estimated(
                    word, "subword", evidence, unit(weights @ vectors.unit(rows)) * length
                )
            offset: Floats = weights @ unit(vectors.unit(rows) - fitted.centre)
            spread = max(math.sqrt(offset @ offset), 1e-6)
            explained = min(0.9, float(weights @ likeness) / spread)
            vector += offset * (explained / spread)
        ngrams = fitted.offset(key)
        if not relatives and not ngrams.any():
            return None
        vector += (1 - explained) * (CENTRE * fitted.centre + SUBWORD * (1 - explained) * ngrams)
        if ngrams.any():
            pull = SUBWORD * (1 - explained) ** 2 * math.sqrt(ngrams @ ngrams)
            evidence[NGRAMS] = pull / explained if relatives else 1
        return Resolution.estimated(word, "subword", evidence, unit(vector) * length)

    def _from_trained_ngrams(self, word: str, trained: Subwords) -> Resolution | None:
        space = self._space
        vector = trained.vector(
            word if space.tokenizer == IMPORTED else space.part(word_tokenizer).fold(word)
        )
        return Resolution.estimated(word, "subword", {NGRAMS: 1}, vector) if vector.any() else None

    def _named(self, weights: dict[int, float]) -> dict[str, float]:
        return {self._space.words[row]: weight for row, weight in weights.items()}


def _least_odds(words: int) -> float:
    """The log odds against random letters that a word needs. More words make more strings look possible."""
    if words < FEW_WORDS:
        return -5.0 if words >= FEW_WORDS // 4 else -math.inf
    return 1.5 + 0.6 * math.log(min(words, COUNTED_WORDS) / 50_000)


def _covered(relatives: Sequence[Relative]) -> int:
    """How many of a word's letters its relatives account for. Three in a row happen by chance."""
    links = (relative.link for relative in relatives)
    return len(
        {place for link in links if link.end - link.start > 3 for place in range(link.start, link.end)}
    )


def _overlaps(relatives: Sequence[Relative]) -> Floats:
    """For each relative, the share of its letters that each other one accounts for too."""
    starts, ends = np.array(
        [(relative.link.start, relative.link.end) for relative in relatives], np.float32
    ).T
    shared = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    overlaps: Floats = np.maximum(shared, 0) / (ends - starts)[:, None]
    return overlaps
