"""Several words asked as one: "ice cream", "well-known", "and/or"."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from firth.numerics.arrays import Floats, Ints, unit
from firth.oov.estimator import from_letters
from firth.oov.forms import Forms
from firth.oov.resolution import Resolution
from firth.oov.subwords import SUBWORDS
from firth.space import Space
from firth.tokenization.normal_forms import LONGEST_WORD, bare, plain

MOST_PARTS = 8  # Anything longer is a text.
SMOOTHING = 1e-3  # As in the paper that `weights_in_text` names.

_SIGNS = regex.compile(r"\p{P}+|[+|]")
_DIGIT = regex.compile(r"\p{N}")
_DIGITS_APART = regex.compile(r"\p{N}[_/]\p{N}")
_DOTTED = regex.compile(r"\p{L}{2,}\.\p{L}{2,}")  # Node.js may be nodejs, but a.m is not am.
_NUMBER_AND_WORDS = regex.compile(r"\d{1,4}\p{Ll}{0,2}(?:-\p{Ll}{3,})+")  # 19th-century, 10-year-old


def from_parts(space: Space, word: str) -> Resolution | None:
    """The estimate of a word or a phrase. A phrase is as weak as its weakest part."""
    trained, spaced = SUBWORDS in space.file, len(word.split()) > 1
    if not trained and (row := _respaced(space, word)) >= 0:
        return Resolution.stored(word, "phrase", space, row)
    if "_" not in plain(word).replace("/", "_") or (trained and not spaced):
        return from_letters(space, word)
    if not (parts := _longest_matches(space, word)):
        return None
    whole = None if trained or all(row >= 0 for _, row in parts) else from_letters(space, word)
    if whole and whole.source == "spelling" and (not spaced or "_" in plain(whole.based_on[0])):
        return whole
    found = [
        Resolution.stored(p, "exact", space, row) if row >= 0 else from_letters(space, bare(p))
        for p, row in parts
    ]
    return _joined(space, word, list(filter(None, found))) if all(found) else None


def stored_parts(space: Space, term: str) -> list[int]:
    """The rows whose weighted sum is the term's vector. None, unless all of its words are stored."""
    if (row := _respaced(space, term)) >= 0:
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


def _respaced(space: Space, word: str) -> int:
    """The row of "web-site" as website, or of "hotdog" as hot_dog, or -1."""
    if len(parts := word.split(".") if _DOTTED.fullmatch(word) else _split(word)) > 1:
        closed = len(word.split()) == 1 and all(parts) and not _DIGITS_APART.search(plain(word))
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


def _joined(space: Space, word: str, parts: Sequence[Resolution]) -> Resolution:
    rows, vectors = np.array([part.row for part in parts]), np.array([part.vector for part in parts], float)
    weights = np.where(rows < 0, 1, weights_in_text(space, rows.clip(0)))
    evidence: dict[str, float] = defaultdict(float)
    for part, weight in zip(parts, weights.tolist(), strict=True):
        for name, share in zip(part.based_on, part.weights, strict=True):
            evidence[name] += weight * share
    length = np.float32(np.average(np.linalg.norm(vectors, axis=1), weights=weights))
    vector = unit(weights @ unit(vectors)) * length
    phrase = Resolution.estimated(word, "phrase", evidence, vector, min(part.confidence for part in parts))
    phrase.weak = any(part.weak for part in parts)
    return phrase
