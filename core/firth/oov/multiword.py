"""Several words asked as one: "ice cream", "well-known", "and/or"."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from firth.numerics.arrays import Floats, Ints, unit
from firth.oov.estimator import Estimator
from firth.oov.forms import Forms
from firth.oov.resolution import Resolution
from firth.space import Space
from firth.tokenization.normal_forms import bare, plain

MOST_PARTS = 8
SMOOTHING = 1e-3

_DIGIT = regex.compile(r"\p{N}")
_DIGITS_APART = regex.compile(r"\p{N}[_/]\p{N}")
_NUMBER_AND_WORDS = regex.compile(r"\d{1,4}\p{Ll}{0,2}(?:-\p{Ll}{3,})+")  # 19th-century, 10-year-old


def from_parts(space: Space, word: str) -> Resolution | None:
    """The estimate of a word or a phrase. A phrase is as weak as its weakest part."""
    estimator, forms = space.part(Estimator), space.part(Forms)
    parts, spaced = plain(word).replace("/", "_").split("_"), len(word.split()) > 1
    if len(parts) == 1 or (estimator.trained and not spaced):
        return estimator.estimate(word)
    if len(parts) > MOST_PARTS or not all(parts):
        return None
    if not spaced:
        if not _DIGITS_APART.search(plain(word)) and (row := forms.find("".join(parts))) >= 0:
            return Resolution(word, "phrase", [space.words[row]], [1.0], space.vectors[row], row, row)
        if _is_id(word, parts):
            return None
    rows = list(_longest_matches(forms, parts))
    whole = None if estimator.trained or all(row >= 0 for _, row in rows) else estimator.estimate(word)
    if (
        whole
        and whole.source == "spelling"
        and not whole.weak
        and (not spaced or "_" in plain(whole.based_on[0]))
    ):
        return whole
    return _joined(space, word, rows)


def weights_in_text(space: Space, rows: Ints) -> Floats:
    """Frequent words say little (Arora, Liang and Ma 2017)."""
    return SMOOTHING / (SMOOTHING + space.frequency.shares(rows))


def _is_id(word: str, parts: Sequence[str]) -> bool:
    if _DIGIT.search(word):
        return not _NUMBER_AND_WORDS.fullmatch(word)
    return max(map(len, parts)) < (5 if word.isupper() else 3)


def _longest_matches(forms: Forms, parts: Sequence[str]) -> Iterator[tuple[str, int]]:
    """With their rows, so that "new york times" is new_york and times where the model has that phrase."""
    start = 0
    while start < len(parts):
        for end in range(len(parts), start, -1):
            if (row := forms.find("_".join(parts[start:end]))) >= 0:
                break
        yield parts[start], row
        start = end


def _joined(space: Space, word: str, parts: Sequence[tuple[str, int]]) -> Resolution | None:
    evidence: dict[str, float] = defaultdict(float)
    weights, vectors, confidence, weak = [], [], 1.0, False
    for part, row in parts:
        if row >= 0:
            found = Resolution(part, "exact", [space.words[row]], [1.0], space.vectors[row], row, row)
        elif estimate := space.part(Estimator).estimate(bare(part)):
            found = estimate
        else:
            return None
        weights.append(
            1.0 if found.matched_row < 0 else float(weights_in_text(space, np.array([found.matched_row]))[0])
        )
        vectors.append(found.vector)
        confidence, weak = min(confidence, found.confidence), weak or found.weak
        for name, share in zip(found.based_on, found.weights, strict=True):
            evidence[name] += weights[-1] * share
    table = np.array(vectors, np.float64)
    length = np.average(np.linalg.norm(table, axis=1), weights=weights)
    vector = unit(weights @ unit(table)) * np.float32(length)
    phrase = Resolution.estimated(word, "phrase", evidence, vector, confidence)
    phrase.weak = weak
    return phrase
