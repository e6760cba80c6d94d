"""The documents that a file holds, and the search over them.

`firth index` stores them as the model's items. An LSA model, whose items are words, keeps them beside those.
"""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from firth.documents.analysis import loosened
from firth.documents.postings import TERMS
from firth.documents.ranking import OPENINGS, SIGNS, Hybrid, Scored
from firth.documents.released import migrated
from firth.documents.vocabulary import STEMS, VARIANTS, VOCABULARY
from firth.errors import InputError
from firth.io.markup import LONGEST_PASSAGE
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
# Pieces of up to half a passage, which end at a line's end if they can, or else a sentence's or a word's.
_PIECE = re.compile(r"(?s).{1,1000}\Z|.{400,999}\n|.{400,998}(?:[.!?] |[。！？])|.{1,999}\s|.{1,1000}")
_SPACES = re.sub(rb"[^a-z]", b" ", bytes(range(256)))


@dataclass
class DocumentHit:
    id: str
    score: float
    text: str  # Of a long document, the part that matches best.


def excerpt(text: str) -> str:
    text = text.strip()
    return text if len(text) <= 500 else text[:499] + "…"


def matching_part(text: str, words: Sequence[tuple[float, Sequence[str]]]) -> str:
    """The two adjacent pieces that score best, given the weight and the spellings of each word of a query."""
    if len(text) <= LONGEST_PASSAGE:
        return text
    pieces = _PIECE.findall(text)
    held = np.zeros((len(pieces), len(words)))
    sought = {spelling.encode(): place for place, (_, found) in enumerate(words) for spelling in found}
    # A word in plain Latin letters must be found whole. Others may lie in a code, or in a run without spaces.
    whole, parts = {*filter(bytes.isalpha, sought)}, [part for part in sought if not part.isalpha()]
    for counts, piece in zip(held, (piece.lower().encode() for piece in pieces), strict=True):
        for spelling in [*whole.intersection(piece.translate(_SPACES).split()), *filter(piece.count, parts)]:
            counts[sought[spelling]] += 1
    # The root makes another word count for more than the same one again.
    scores = (held[:-1] + held[1:]) ** 0.25 @ [weight for weight, _ in words]
    return "".join(pieces[scores.argmax() :][:2]).strip()


def document_arrays(ids: Sequence[str], texts: Iterable[str]) -> dict[str, Array]:
    joined, ends = bytearray(), array("q", [0])
    for _, text in zip(ids, texts, strict=True):
        joined += text.encode(errors="replace")
        ends.append(len(joined))
    return dict(pack_words(ids), excerpts=np.frombuffer(joined, np.uint8), excerpt_offsets=np.asarray(ends))


class Collection:
    """Get it with `space.part(Collection)`."""

    def __init__(self, space: Space) -> None:
        file, items = space.file, space.words
        if DOCUMENTS not in file:
            raise InputError(
                "This model holds no documents. Make a collection with: firth index DOCS -o docs.firth"
            )
        arrays = file.section(DOCUMENTS).arrays
        self.ids = ids = Words(arrays)
        # The texts are laid out as words are, and are only read by their rows.
        self.texts = Words(arrays | {"text": arrays["excerpts"], "offsets": arrays["excerpt_offsets"]})
        self.scorer: Hybrid | Latent
        if not space.items:
            self.scorer = Latent(Vectors(file.section(DOCUMENTS)))
        elif not (np.array_equal(ids.text, items.text) and np.array_equal(ids.offsets, items.offsets)):
            raise InputError("This collection's items were edited after indexing. Run firth index again.")
        elif TERMS in file:
            names = (TERMS, VOCABULARY, STEMS, VARIANTS, SIGNS, *[OPENINGS] * (OPENINGS in file))
            self.scorer = Hybrid(space, {name: file.section(name) for name in names}, loosened)
        else:
            self.scorer = Hybrid(space, *migrated(space))

    def best(self, scored: Scored, k: int, min_score: float | None) -> list[DocumentHit]:
        budget.spend(budget.ELEMENT * len(scored.rows) + budget.OBJECT * k)
        hits = []
        for place in top_k(scored.scores, k, scored.rows).tolist():
            row, score = int(scored.rows[place]), min(1.0, max(-1.0, float(scored.scores[place])))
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
    arrays = document_arrays(ids, [""] * len(ids) if texts is None else map(excerpt, texts))
    documents = Section(arrays | pack_vectors(vectors, "float16"), spatial=("directions",))
    return {FOLDING: folding_section(words, weights, singular_values), DOCUMENTS: documents}
