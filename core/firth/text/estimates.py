"""Vectors for the unknown terms of texts, at a few tens of microseconds each.

`firth.oov` weighs far more evidence for a word that is asked alone, and takes far longer.
"""

import itertools
from collections.abc import Sequence
from functools import partial

import numpy as np

from firth.numerics.arrays import Floats, Ints
from firth.numerics.sums import weighted_sums
from firth.oov.pieces import PIECES, Pieces
from firth.oov.subwords import SUBWORDS, Subwords
from firth.runtime import budget
from firth.space import Space
from firth.text.common import first_words, word_codes
from firth.text.terms import Estimate, has_digit
from firth.text.typos import TypoIndex

LONGEST = 40  # characters; anything longer is a key, a hash or an address
SHORTEST_PART, LEAST_COVERED = 3, 0.5  # letters of a stem, and the share of a term that its stems must make
TERM_WORK, NGRAM_WORK = 150_000, 1_000_000


def estimate_terms(space: Space, terms: Sequence[str]) -> tuple[Ints, Floats, list[Estimate]]:
    """For each term, the row that corrects it or -1, and its vector or zeros; then what each was based on."""
    budget.spend(TERM_WORK * len(terms))
    rows, vectors = np.full(len(terms), -1), np.zeros((len(terms), space.vectors.dim), np.float32)
    # A number is near every other number and means none of them, so it gets no estimate.
    spelled = [place for place, term in enumerate(terms) if len(term) <= LONGEST and not has_digit(term)]
    if not spelled:
        return rows, vectors, []
    corrections = space.part(TypoIndex).correct([terms[place] for place in spelled])
    estimates, new = [], []
    for place, (row, chance) in zip(spelled, corrections, strict=True):
        if row < 0:
            new.append(place)
        else:
            rows[place], vectors[place] = row, space.vectors[row]
            estimates.append(Estimate(terms[place], "spelling", [space.words[row]], chance, row))
    if new:
        vectors[new], composed = _composed(space, [terms[place] for place in new])
        estimates += [composed[place] for place in np.flatnonzero(vectors[new].any(axis=1)).tolist()]
    return rows, vectors, estimates


def _composed(space: Space, terms: list[str]) -> tuple[Floats, list[Estimate]]:
    """From the best that the model has: trained n-grams, a teacher's pieces, or its own words as stems."""
    if SUBWORDS in space.file:
        budget.spend(NGRAM_WORK * len(terms))
        vectors = np.array(list(map(space.part(_trained_ngrams).vector, terms)))
    elif PIECES in space.file:
        vectors = space.part(Pieces).sums(space.part(Pieces).split(terms))
    else:
        stems = list(map(partial(_stems, space.part(word_codes)), terms))
        rows = np.fromiter(itertools.chain.from_iterable(stems), np.intp)
        sizes = np.array([0, *map(len, stems)])
        shares = np.asarray(1 / sizes.repeat(sizes), np.float32)
        vectors = weighted_sums(space.vectors[rows], np.arange(len(rows)), shares, sizes.cumsum())
        named = ([space.part(first_words)[row] for row in found] for found in stems)
        return vectors, [Estimate(t, "subword", names, None) for t, names in zip(terms, named, strict=True)]
    return vectors, [Estimate(term, "subword", [], None) for term in terms]


def _trained_ngrams(space: Space) -> Subwords:
    """They may be gigabytes, of which a term reads a few rows, so their checksum is not tested."""
    return Subwords(space.file.section(SUBWORDS, verify=False))


def _stems(codes: dict[str, bytes], term: str) -> list[int]:
    """The longest common words that begin and end a term give its inflections and compounds a meaning."""
    stems, size, covered = [], len(term), 0
    for end in range(size - 1, SHORTEST_PART - 1, -1):
        if term[:end] in codes:
            stems, covered = [term[:end]], end
            break
    for start in range(max(covered, 1), size - SHORTEST_PART):
        if term[start:] in codes:
            stems, covered = [*stems, term[start:]], covered + size - start
            break
    return [int.from_bytes(codes[stem], "little") for stem in stems if covered >= LEAST_COVERED * size]
