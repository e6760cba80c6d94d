"""A vector for an unknown word from the way it is written."""

import numpy as np
import regex
from xxhash import xxh3_64_intdigest

from firth.numerics.arrays import Floats, unit
from firth.oov.composition import composed_estimate
from firth.oov.forms import Forms
from firth.oov.pieces import PIECES, Pieces
from firth.oov.resolution import Resolution
from firth.oov.subwords import SUBWORDS, FittedNGrams, trained_ngrams
from firth.runtime import budget
from firth.space import Space
from firth.spelling.speller import SURE, model_speller
from firth.tokenization.normal_forms import LONGEST_WORD, is_spelled, key_of
from firth.tokenization.tokenizer import IMPORTED, word_tokenizer

RANDOM_LETTERS = -10.0  # Below these log odds, an unpronounceable string is noise even to trained n-grams.
NOISE = 0.5  # Without it, all guesses at strings of which nothing is known would be the same.

_UNPRONOUNCEABLE = regex.compile("[b-df-hj-np-tv-xz]{4}")
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]")
_PARTS = regex.compile(r"[\p{L}\p{M}]{2,}|\p{N}+")


def from_letters(space: Space, word: str) -> Resolution | None:
    """The best that the word's letters give, however weak. None where they give nothing."""
    budget.spend(budget.MILLISECOND // 2)
    if max(len(word), len(key := key_of(word))) > LONGEST_WORD:
        return None
    if SUBWORDS in space.file:
        folded = word if space.tokenizer == IMPORTED else space.part(word_tokenizer).fold(word)
        if (vector := space.part(trained_ngrams).vectors([folded])[0]).any():
            return own_answer(space, word, vector)
    # A word that a distilled model's teacher had whole is no misspelling.
    is_whole = PIECES in space.file and len(space.part(Pieces).split([word])[0]) == 1
    if is_whole and (vector := unit(space.part(Pieces).of(word))).any():
        return Resolution.estimated(word, "subword", {}, vector * space.part(FittedNGrams).length, SURE)
    (row,), (confidence,) = space.part(model_speller).correct([word])
    if row >= 0:
        return Resolution.stored(word, "spelling", space, int(row), confidence)
    return composed_estimate(space, key) if is_spelled(key) else None


def own_answer(space: Space, word: str, vector: Floats) -> Resolution:
    """From trained n-grams or a static model's pieces, which answer any word but noise and ids.

    They were made from the stored words, so those cannot test them. The confidence is that of an estimate
    made without them.
    """
    letters = _NOT_LETTERS.sub("", key := key_of(word[:LONGEST_WORD])[:LONGEST_WORD])
    composed = composed_estimate(space, letters)
    found = Resolution.estimated(word, "subword", {}, vector, composed.confidence if composed else 0)
    found.weak = not letters or sum(map(str.isdigit, key)) >= 3
    if _UNPRONOUNCEABLE.search(letters):
        found.weak |= space.part(model_speller).word_log_odds(letters) < RANDOM_LETTERS
    return found


def guess(space: Space, word: str) -> Resolution:
    """For any string: the stored words within it, its n-grams, and a direction that only its key decides."""
    fitted, key = space.part(FittedNGrams), key_of(word)
    parts = map(space.part(Forms).find, _PARTS.findall(word[: 4 * LONGEST_WORD]))
    rows = [row for row in dict.fromkeys(parts) if row >= 0 and not space.vectors.is_zero(row)]
    draw = np.random.default_rng(xxh3_64_intdigest(key.encode("utf-8", "surrogatepass")))
    vector = fitted.vectors([key[:LONGEST_WORD]])[0] + NOISE * unit(draw.random(space.vectors.dim) - 0.5)
    vector += space.vectors.unit(rows).mean(axis=0) if rows else fitted.centre
    evidence = {space.words[row]: 1.0 for row in rows}
    return Resolution.estimated(word, "guess", evidence, unit(vector) * np.float32(fitted.length), 0)
