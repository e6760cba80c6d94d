"""The documents that a file holds, and the search over them.

`firth index` stores them as the model's items. An LSA model, whose items are words, keeps them beside those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from firth.documents.postings import POSTINGS, Postings
from firth.errors import InputError
from firth.numerics.arrays import Array, Floats, Ints, Matrix, blocks, unit
from firth.runtime import budget
from firth.search import exact
from firth.search.request import Search
from firth.search.searcher import Searcher
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors, quantize
from firth.storage.words import Words, pack_words
from firth.text.encoder import EncodedText, TextEncoder
from firth.text.fitting import FOLDING
from firth.text.weighting import folding_section

DOCUMENTS = "documents"
EXCERPT_LENGTH = 500  # characters
NEAREST, BEST_WORDED = 50, 1000  # candidates, at the least, by vector and by shared terms


@dataclass
class DocumentHit:
    id: str
    score: float
    text: str  # its beginning, if it is long


class Collection:
    """Get it with `space.part(Collection)`."""

    def __init__(self, space: Space) -> None:
        if DOCUMENTS not in space.file:
            raise InputError(
                "This model holds no documents. Make a collection with: firth index DOCS -o docs.firth"
            )
        self._space, self._reader = space, space.part(TextEncoder)
        section = space.file.section(DOCUMENTS)
        self._ids = Words(section.arrays)
        self._excerpts, self._ends = section.arrays["excerpts"], section.arrays["excerpt_offsets"]
        self._vectors = space.vectors if space.items else Vectors(section)
        self._postings: Postings | None = None
        self.metric = "cosine"
        if space.items:
            ids, items = self._ids, space.words
            if not (np.array_equal(ids.text, items.text) and np.array_equal(ids.offsets, items.offsets)):
                raise InputError("This collection's items were edited after indexing. Run firth index again.")
            self._postings = Postings(space.file.section(POSTINGS).arrays, len(self._ids))
            self.metric = "cosine+bm25"

    def search(self, reading: EncodedText, k: int, scan: bool) -> list[DocumentHit]:
        if self._postings is None:
            rows = self._nearest(self._reader.require(reading).vector, k)
            scores = self._vectors.scores(reading.vector, rows)
        else:
            rows, scores = self._blended(self._postings, reading, k, scan)
        best = np.lexsort((rows, -scores))[:k]
        budget.spend(30_000 * len(best))
        found = zip(rows[best].tolist(), scores[best].clip(-1, 1).tolist(), strict=True)
        return [DocumentHit(self._ids[row], score, self._excerpt(row)) for row, score in found]

    def _blended(self, postings: Postings, reading: EncodedText, k: int, scan: bool) -> tuple[Ints, Floats]:
        """The mean of the cosine and BM25, for all documents that either ranks high."""
        words = self._reader.space.words
        meant = {e.word: words[e.matched_row] for e in reading.estimated if e.matched_row >= 0}
        terms = [term if term in postings.terms else meant.get(term, term) for term in reading.terms]
        if not any(term in postings.terms for term in terms):
            self._reader.require(reading)
        budget.spend(50 * len(self._ids))
        worded = postings.scores(terms)
        if scan or len(worded) <= BEST_WORDED + k:
            cosines = [block[0] for _, block in exact.scan(self._vectors, reading.vector[None])]
            rows = _highest(np.nan_to_num(np.concatenate(cosines)) + worded, k)
        else:
            nearest = self._space.part(Searcher).find(Search(reading.vector, max(k, NEAREST)))
            sharing = np.flatnonzero(worded)
            sharing = sharing[_highest(worded[sharing], BEST_WORDED + k)]
            rows = np.union1d(sharing, np.array([self._ids.find(hit.word) for hit in nearest], np.intp))
        budget.spend(exact.work(self._vectors, len(rows)))
        return rows, (self._vectors.scores(reading.vector, rows) + worded[rows]) / 2

    def _nearest(self, vector: Floats, k: int) -> Ints:
        rows: Ints = exact.nearest(self._vectors, vector[None], k)[0][0]
        return rows[rows >= 0]

    def _excerpt(self, row: int) -> str:
        return self._excerpts[self._ends[row] : self._ends[row + 1]].tobytes().decode()


def _highest(scores: Floats, k: int) -> Ints:
    """The places of the best `k`. Ties go to the earlier."""
    if len(scores) <= k:
        return np.arange(len(scores))
    least = np.partition(scores, -k)[-k]
    return np.concatenate([np.flatnonzero(scores > least), np.flatnonzero(scores == least)])[:k]


def excerpt(text: str) -> str:
    text = text.strip()
    return text if len(text) <= EXCERPT_LENGTH else text[: EXCERPT_LENGTH - 1] + "…"


def document_arrays(ids: Sequence[str], texts: Iterable[str] | None) -> dict[str, Array]:
    excerpts, offsets = bytearray(), np.zeros(len(ids) + 1, np.int64)
    if texts is not None:
        for row, text in zip(range(len(ids)), texts, strict=True):
            excerpts += excerpt(text).encode(errors="replace")
            offsets[row + 1] = len(excerpts)
    return pack_words(ids) | {"excerpts": np.frombuffer(excerpts, np.uint8), "excerpt_offsets": offsets}


def lsa_sections(
    words: Sequence[str],
    weights: Array,
    singular_values: Array,
    ids: Sequence[str],
    texts: Iterable[str] | None,
    vectors: Matrix,
) -> dict[str, Section]:
    """What lets an LSA model fold a text in and search its documents, which have `ids` and `vectors`."""
    directions, scales = np.empty(vectors.shape, np.float16), np.empty(len(ids), np.float32)
    norms = np.empty_like(scales)
    for block in blocks(*vectors.shape):
        rows = np.asarray(vectors[block], np.float32)
        norms[block] = np.sqrt(np.vecdot(rows, rows))
        directions[block], scales[block] = quantize(unit(rows), "float16")
    arrays = document_arrays(ids, texts)
    arrays.update(directions=directions, scales=scales, norms=norms)
    return {
        FOLDING: folding_section(words, weights, singular_values),
        DOCUMENTS: Section(arrays, spatial=("directions",)),
    }
