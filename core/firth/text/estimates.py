"""Vectors for the unknown terms of texts, at a few microseconds each.

`firth.oov` weighs far more evidence for a word that is asked alone, and takes a hundred times as long.
"""

from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Floats, Ints
from firth.oov.estimator import NGRAMS, Estimator
from firth.oov.pieces import PIECES, Pieces
from firth.oov.subwords import SUBWORDS
from firth.runtime import budget
from firth.space import Space
from firth.text.terms import Estimate, has_digit
from firth.text.typos import TypoIndex

LONGEST = 40  # characters; anything longer is a key, a hash or an address
SHORTEST_PART, LEAST_COVERED = 4, 0.6  # letters of a stem, and the share of a term that its stems must make
TERM_WORK, NGRAM_WORK = 150_000, 1_000_000


def estimate_terms(space: Space, terms: Sequence[str]) -> tuple[Ints, Floats, list[Estimate]]:
    """For each term, the row that corrects it or -1, and its vector or zeros; then what each was based on."""
    budget.spend(TERM_WORK * len(terms))
    rows, vectors = np.full(len(terms), -1), np.zeros((len(terms), space.vectors.dim), np.float32)
    # A number is near every other number and means none of them, so it gets no estimate.
    spelled = [place for place, term in enumerate(terms) if len(term) <= LONGEST and not has_digit(term)]
    if not spelled:
        return rows, vectors, []
    rows[spelled] = meant = space.part(TypoIndex).correct([terms[place] for place in spelled])
    estimates, new = [], []
    for place, row in zip(spelled, meant, strict=True):
        if row < 0:
            new.append(place)
        else:
            vectors[place] = space.vectors[row]
            estimates.append(Estimate(terms[place], "spelling", [space.words[row]], row))
    if new:
        file = space.file
        compose = _from_ngrams if SUBWORDS in file else _from_pieces if PIECES in file else _from_stems
        vectors[new], evidence = compose(space, [terms[place] for place in new])
        pairs = zip(new, evidence, strict=True)
        estimates += [Estimate(terms[place], "subword", names) for place, names in pairs if names]
    return rows, vectors, estimates


def _from_ngrams(space: Space, terms: list[str]) -> tuple[Floats, list[list[str]]]:
    budget.spend(NGRAM_WORK * len(terms))
    trained = space.part(Estimator).trained
    assert trained is not None
    vectors = np.array([trained.vector(term) for term in terms])
    return vectors, [[NGRAMS] if found else [] for found in vectors.any(axis=1)]


def _from_pieces(space: Space, terms: list[str]) -> tuple[Floats, list[list[str]]]:
    pieces = space.part(Pieces)
    split, lengths = pieces.split(terms), pieces.rows.norms.data
    return pieces.sums(split), [[pieces.tokenizer.id_to_token(i) for i in ids if lengths[i]] for ids in split]


def _from_stems(space: Space, terms: list[str]) -> tuple[Floats, list[list[str]]]:
    """The longest stored words that begin and end a term give its inflections and compounds a meaning."""
    vectors, evidence = np.zeros((len(terms), space.vectors.dim), np.float32), []
    for vector, term in zip(vectors, terms, strict=True):
        rows = _stems(space, term)
        for row in rows:
            vector += space.vectors[row] / len(rows)
        evidence.append([space.words[row] for row in rows])
    return vectors, evidence


def _stems(space: Space, term: str) -> list[int]:
    find, size = space.words.find, len(term)
    if term.endswith("'s") and (row := find(term[:-2])) >= 0:
        return [row]
    rows, covered = [], 0
    for end in range(size - 1, SHORTEST_PART - 1, -1):
        if (row := find(term[:end])) >= 0:
            rows, covered = [row], end
            break
    for start in range(max(covered, 1), size - SHORTEST_PART + 1):
        if (row := find(term[start:])) >= 0:
            rows, covered = [*rows, row], covered + size - start
            break
    return rows if covered >= LEAST_COVERED * size else []
