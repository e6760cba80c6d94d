"""The last resort of `unknown="guess"`, for a string that is no word: an id, a number, a sign."""

import numpy as np
import regex
from xxhash import xxh3_64_intdigest

from firth.numerics.arrays import unit
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.forms import Forms
from firth.oov.resolution import Resolution
from firth.space import Space
from firth.tokenization.normal_forms import LONGEST_WORD, key_of

MOST_PARTS = 16
NOISE = 0.5  # Without it, all strings of which nothing is known would be the same.

_PARTS = regex.compile(r"[\p{L}\p{M}]{2,}|\p{N}+")


def guess(space: Space, word: str) -> Resolution:
    """The stored words within it, its n-grams, and a direction that only its key decides."""
    fitted, key = space.part(FittedNGrams), key_of(word)
    parts = map(space.part(Forms).find, _PARTS.findall(word)[:MOST_PARTS])
    rows = [row for row in dict.fromkeys(parts) if row >= 0 and not space.vectors.is_zero(row)]
    draw = np.random.default_rng(xxh3_64_intdigest(key.encode("utf-8", "surrogatepass")))
    vector = fitted.offset(key[:LONGEST_WORD]) + NOISE * unit(draw.random(space.vectors.dim) - 0.5)
    vector += space.vectors.unit(rows).mean(axis=0) if rows else fitted.centre
    evidence = {space.words[row]: 1.0 for row in rows}
    return Resolution.estimated(word, "guess", evidence, unit(vector) * np.float32(fitted.length), 0)
