"""The documents that a file holds, and the search over them.

`firth index` stores them as the model's items. An LSA model, whose items are words, keeps them beside those.
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from firth.documents.analysis import loosened
from firth.documents.excerpts import matching_part
from firth.documents.postings import TERMS
from firth.documents.ranking import OPENINGS, SIGNS, Hybrid, Scored
from firth.documents.released import migrated
from firth.documents.vocabulary import STEMS, VARIANTS, VOCABULARY
from firth.errors import InputError
from firth.nearest.exact import nearest
from firth.numerics.arrays import Array, Floats, Ints, Matrix, top_k
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors, pack_vectors
from firth.storage.words import Words, pack_words
from firth.text.fitting import FOLDING
from firth.text.weighting import folding_section

DOCUMENTS = "documents"


@dataclass
class DocumentHit:
    id: str
    score: float
    text: str  # Of a long document, the part that matches best.


def excerpt(text: str, length: int = 500) -> str:
    text = text.strip()
    return text if len(text) <= length else text[: length - 1] + "…"


class Texts:
    """Each document's text, end to end."""

    def __init__(self, arrays: Mapping[str, Array] | None = None) -> None:
        self._text: Any = arrays["excerpts"].data if arrays else bytearray()
        self._ends: Any = arrays["excerpt_offsets"].data if arrays else array("q", [0])

    def add(self, text: str) -> None:
        self._text += text.strip().encode(errors="replace")
        self._ends.append(len(self._text))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, row: int) -> str:
        return str(self._text[self._ends[row] : self._ends[row + 1]], "utf-8")

    def arrays(self, ids: Sequence[str]) -> dict[str, Array]:
        own = {"excerpts": np.frombuffer(self._text, np.uint8), "excerpt_offsets": np.asarray(self._ends)}
        return pack_words(ids) | own


class Collection:
    """Get it with `space.part(Collection)`."""

    def __init__(self, space: Space) -> None:
        file, items = space.file, space.words
        if DOCUMENTS not in file:
            raise InputError(
                "This model holds no documents. Make a collection with: firth index DOCS -o docs.firth"
            )
        arrays = file.section(DOCUMENTS).arrays
        self.ids, self.texts = Words(arrays), Texts(arrays)
        self.scorer: Hybrid | Latent
        if not space.items:
            self.scorer = Latent(Vectors(file.section(DOCUMENTS)))
        elif not (
            np.array_equal(self.ids.text, items.text) and np.array_equal(self.ids.offsets, items.offsets)
        ):
            raise InputError("This collection's items were edited after indexing. Run firth index again.")
        elif TERMS in file:
            names = (TERMS, VOCABULARY, STEMS, VARIANTS, SIGNS, *[OPENINGS] * (OPENINGS in file))
            self.scorer = Hybrid(space, {name: file.section(name) for name in names}, loosened)
        else:
            self.scorer = Hybrid(space, *migrated(space))

    def best(self, scored: Scored, k: int, min_score: float | None) -> list[DocumentHit]:
        budget.spend(budget.ELEMENT * len(scored.rows) + budget.OBJECT * k)
        order, hits = top_k(scored.scores, k, scored.rows), []
        for row, score in zip(
            scored.rows[order].tolist(), scored.scores[order].clip(-1, 1).tolist(), strict=True
        ):
            if min_score is None or score >= min_score:
                budget.spend(budget.ELEMENT * len(text := self.texts[row]))
                hits.append(DocumentHit(self.ids[row], score, matching_part(text, scored.matched)))
        return hits


@dataclass
class Latent:
    """An LSA model scores its documents by their cosine with the text."""

    vectors: Vectors
    metric = "cosine"

    def score(self, text: str, vector: Floats, k: int, within: Ints | None, exact: bool) -> Scored:
        rows = nearest(self.vectors, vector[None], k, within)[0][0]
        rows = rows[(rows >= 0) & vector.any()]
        return Scored(rows, self.vectors.scores(vector, rows))


def lsa_sections(
    words: Sequence[str],
    weights: Array,
    singular_values: Array,
    ids: Sequence[str],
    texts: Iterable[str] | None,
    vectors: Matrix,
) -> dict[str, Section]:
    """What lets an LSA model fold a text in and search its documents, which have `ids` and `vectors`."""
    kept = Texts()
    for _, text in zip(ids, [""] * len(ids) if texts is None else texts, strict=True):
        kept.add(excerpt(text))
    documents = Section(kept.arrays(ids) | pack_vectors(vectors, "float16"), spatial=("directions",))
    return {FOLDING: folding_section(words, weights, singular_values), DOCUMENTS: documents}
