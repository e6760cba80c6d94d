"""Several words asked as one: "ice cream", "well-known", "and/or"."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from firth.numerics.arrays import Floats, Ints, unit
from firth.oov.estimator import Estimator
from firth.oov.forms import Forms
from firth.oov.resolution import Resolution
from firth.space import Space
from firth.tokenization.normal_forms import LONGEST_WORD, bare, plain

MOST_PARTS = 8  # Anything longer is a text.
SMOOTHING = 1e-3  # As in the paper that `weights_in_text` names.

_SIGNS = regex.compile(r"\p{P}+|[+|]")
_DIGIT = regex.compile(r"\p{N}")
_DIGITS_APART = regex.compile(r"\p{N}[_/]\p{N}")
_NUMBER_AND_WORDS = regex.compile(r"\d{1,4}\p{Ll}{0,2}(?:-\p{Ll}{3,})+")  # 19th-century, 10-year-old


def from_parts(space: Space, word: str) -> Resolution | None:
    """The estimate of a word or a phrase. A phrase is as weak as its weakest part."""
    estimator, parts, spaced = space.part(Estimator), _split(word), len(word.split()) > 1
    if not (spaced or estimator.trained) and (row := _respaced(space, word, parts)) >= 0:
        return Resolution(word, "phrase", [space.words[row]], [1.0], space.vectors[row], row, row)
    if "_" not in plain(word).replace("/", "_") or (estimator.trained and not spaced):
        return estimator.estimate(word)
    if not (rows := _longest_matches(space, word)):
        return None
    whole = None if estimator.trained or all(row >= 0 for _, row in rows) else estimator.estimate(word)
    if (
        whole
        and whole.source == "spelling"
        and not whole.weak
        and (not spaced or "_" in plain(whole.based_on[0]))
    ):
        return whole
    return _joined(space, word, rows)


def stored_parts(space: Space, term: str) -> list[int]:
    """The rows whose weighted sum is the term's vector. None, unless all of its words are stored."""
    if len(term.split()) == 1 and (row := _respaced(space, term, _split(term))) >= 0:
        return [row]
    rows = [row for _, row in _longest_matches(space, bare(term))]
    return rows if min(rows, default=-1) >= 0 else []


def parts_of(term: str) -> Iterator[str]:
    """Each run of a term's words, as it may be stored: "new", "new_york", "york-times" and so on."""
    parts = list(map(bare, _split(term)))
    for start, end in itertools.combinations(range(len(parts) + 1 if len(parts) <= MOST_PARTS else 0), 2):
        yield from (sign.join(parts[start:end]) for sign in "_-")


def weights_in_text(space: Space, rows: Ints) -> Floats:
    """Frequent words say little (Arora, Liang and Ma 2017)."""
    return SMOOTHING / (SMOOTHING + space.frequency.shares(rows))


def _split(term: str) -> list[str]:
    """A sign that stands alone, as in "R & D", is no part."""
    words = [word for word in term.split() if not _SIGNS.fullmatch(word)]
    return plain(" ".join(words)).replace("/", "_").split("_")


def _respaced(space: Space, word: str, parts: Sequence[str]) -> int:
    """The row of "web-site" as website, or of "hotdog" as hot_dog, or -1."""
    if len(parts) > 1:
        closed = all(parts) and not _DIGITS_APART.search(plain(word))
        return space.part(Forms).find("".join(parts)) if closed else -1
    small = word.lower() if word.isalpha() and len(word) <= LONGEST_WORD else ""
    rows = (space.words.find(f"{small[:cut]}_{small[cut:]}") for cut in range(1, len(small)))
    return min((row for row in rows if row >= 0), default=-1)


def _is_id(word: str, parts: Sequence[str]) -> bool:
    if _DIGIT.search(word):
        return not _NUMBER_AND_WORDS.fullmatch(word)
    return max(map(len, parts)) < (5 if word.isupper() else 3)


def _longest_matches(space: Space, term: str) -> list[tuple[str, int]]:
    """With their rows, so that "new york times" is new_york and times where the model has that phrase."""
    parts, find = _split(term), space.part(Forms).find_term
    if len(parts) > MOST_PARTS or not all(parts) or (len(term.split()) == 1 and _is_id(term, parts)):
        return []
    start, matches = 0, []
    while start < len(parts):
        for end in range(len(parts), start, -1):
            if (row := find(" ".join(parts[start:end]))) >= 0:
                break
        matches.append((parts[start], row))
        start = end
    return matches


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
