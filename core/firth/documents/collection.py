"""The documents that a file holds, and the search over them.

`firth index` stores them as the model's items. An LSA model, whose items are words, keeps them beside those.
"""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from firth.documents.inverting import TERMS
from firth.documents.ranking import Hybrid, Question, Scored
from firth.documents.released import WholeWords
from firth.errors import InputError
from firth.nearest import exact
from firth.numerics.arrays import Array, Matrix, top_k
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors, pack_vectors
from firth.storage.words import Words, pack_words
from firth.text.encoder import TextEncoder
from firth.text.fitting import FOLDING
from firth.text.weighting import folding_section

DOCUMENTS = "documents"
EXCERPT_LENGTH = 500  # characters
HIT_WORK = 30_000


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
        arrays = space.file.section(DOCUMENTS).arrays
        self.ids = ids = Words(arrays)
        self._excerpts, self._ends = arrays["excerpts"].data, arrays["excerpt_offsets"].data
        items = space.words
        if space.items and not (
            np.array_equal(ids.text, items.text) and np.array_equal(ids.offsets, items.offsets)
        ):
            raise InputError("This collection's items were edited after indexing. Run firth index again.")
        self.scorer: Hybrid | WholeWords | Latent = (
            Latent(space) if not space.items else Hybrid(space) if TERMS in space.file else WholeWords(space)
        )

    def best(self, scored: Scored, k: int, min_score: float | None) -> list[DocumentHit]:
        budget.spend(100 * len(scored.rows) + HIT_WORK * k)
        order = top_k(scored.scores, k, scored.rows)
        hits = []
        for row, score in zip(scored.rows[order].tolist(), scored.scores[order].tolist(), strict=True):
            score = min(1.0, max(-1.0, score))
            if min_score is None or score >= min_score:
                text = str(self._excerpts[self._ends[row] : self._ends[row + 1]], "utf-8")
                hits.append(DocumentHit(self.ids[row], score, text))
        return hits


class Latent:
    """An LSA model scores its documents by their cosine with the text."""

    metric = "cosine"

    def __init__(self, space: Space) -> None:
        self._vectors, self._encoder = Vectors(space.file.section(DOCUMENTS)), space.part(TextEncoder)

    def score(self, question: Question) -> Scored:
        encoded = self._encoder.read(question.text, question.unknown)
        rows = exact.nearest(self._vectors, encoded.vector[None], question.k, question.within)[0][0]
        rows = rows[(rows >= 0) & encoded.usable]
        return Scored(rows, self._vectors.scores(encoded.vector, rows), encoded, {})


def excerpt(text: str) -> str:
    text = text.strip()
    return text if len(text) <= EXCERPT_LENGTH else text[: EXCERPT_LENGTH - 1] + "…"


class Excerpts:
    """The beginning of each document in turn."""

    def __init__(self) -> None:
        self._text, self._ends = bytearray(), array("q", [0])

    def add(self, text: str) -> None:
        self._text += excerpt(text).encode(errors="replace")
        self._ends.append(len(self._text))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, row: int) -> str:
        return self._text[self._ends[row] : self._ends[row + 1]].decode()

    def arrays(self, ids: Sequence[str]) -> dict[str, Array]:
        own = {"excerpts": np.frombuffer(self._text, np.uint8), "excerpt_offsets": np.asarray(self._ends)}
        return pack_words(ids) | own


def lsa_sections(
    words: Sequence[str],
    weights: Array,
    singular_values: Array,
    ids: Sequence[str],
    texts: Iterable[str] | None,
    vectors: Matrix,
) -> dict[str, Section]:
    """What lets an LSA model fold a text in and search its documents, which have `ids` and `vectors`."""
    excerpts = Excerpts()
    for _, text in zip(ids, [""] * len(ids) if texts is None else texts, strict=True):
        excerpts.add(text)
    arrays = excerpts.arrays(ids) | pack_vectors(vectors, "float16")
    return {
        FOLDING: folding_section(words, weights, singular_values),
        DOCUMENTS: Section(arrays, spatial=("directions",)),
    }
