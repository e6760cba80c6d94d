"""A transformer's subword pieces, with the tokeniser that finds them: the "pieces" source section.

A distilled model has them for the words that it lacks. An imported static model reads whole texts with them.
"""

import itertools
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from firth.numerics.arrays import Array, Floats, Matrix, blocks, unit
from firth.numerics.sums import weighted_sums
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Precision, Vectors, quantize

PIECES = "pieces"
PIECE_WORK, CHARACTER_WORK = 30_000, 10_000  # to load a piece, and to tokenise a character
LEAST_BATCH = 32  # fewer strings are tokenised sooner than the library's threads are woken


class TextRules(NamedTuple):
    """How the maker of a static model reads a text."""

    most_tokens: int | None
    most_characters: int | None
    by_word: bool  # whether words with one space between them have the pieces that each has alone


def pieces_section(
    tokenizer_json: str, vectors: Matrix, precision: Precision = "int8", rules: TextRules | None = None
) -> Section:
    """`vectors` has a row for each id of the `tokenizers` tokeniser. A row of zeros adds nothing to a sum.

    With `rules`, a text's vector is the sum of its pieces, not of its words.
    """
    count, dim = vectors.shape
    directions = np.empty((count, dim), precision)
    scales, norms = np.empty((2, count), np.float32)
    for block in blocks(count, dim):
        rows = np.asarray(vectors[block], np.float32)
        norms[block] = np.linalg.norm(rows, axis=1)
        directions[block], scales[block] = quantize(unit(rows), precision)
    tokenizer = orjson.loads(tokenizer_json) | {"padding": None, "truncation": None}
    arrays = {
        "tokenizer": np.frombuffer(zlib.compress(orjson.dumps(tokenizer)), np.uint8),
        "directions": directions,
        "scales": scales,
        "norms": norms,
        # The rows keep their own basis, so that turning the model's space rewrites one small matrix.
        "basis": np.eye(dim, dtype=np.float32),
    }
    return Section(arrays, {"texts": rules._asdict()} if rules else {}, ("basis",))


def text_rules(space: Space) -> TextRules | None:
    """None unless the model reads texts as pieces. It does not load the tokeniser."""
    if PIECES not in space.file:
        return None
    rules = space.file.section(PIECES, verify=False).settings.get("texts")
    return TextRules(**rules) if rules else None


class Pieces:
    """Get it with `space.part(Pieces)`."""

    def __init__(self, space: Space) -> None:
        from tokenizers import Tokenizer

        section = space.file.section(PIECES)
        self.rows, basis = Vectors(section), section.arrays["basis"]
        self._basis = None if np.array_equal(basis, np.eye(len(basis))) else basis.astype(np.float64)
        self.reads_texts = text_rules(space) is not None
        budget.spend(PIECE_WORK * len(self.rows))
        try:
            self.tokenizer = Tokenizer.from_buffer(zlib.decompress(section.arrays["tokenizer"].data))
        except (zlib.error, ValueError) as error:
            raise space.file.damaged("its tokeniser cannot be read") from error
        if self.tokenizer.get_vocab_size() > len(self.rows):
            raise space.file.damaged("its tokeniser has pieces with no vector")

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text's pieces."""
        budget.spend(CHARACTER_WORK * sum(map(len, texts)))
        valid = [text if text.isascii() else text.encode(errors="replace").decode() for text in texts]
        if len(valid) < LEAST_BATCH:
            return [self.tokenizer.encode(text, add_special_tokens=False).ids for text in valid]
        return [found.ids for found in self.tokenizer.encode_batch_fast(valid, add_special_tokens=False)]

    def turned(self, rows: Floats) -> Floats:
        """Rows of this section, or their sums, in the model's own space."""
        return rows if self._basis is None else (rows @ self._basis).astype(np.float32)

    def sums(self, pieces: Sequence[Sequence[int]]) -> Floats:
        """The vector of each list of ids."""
        ids: Array = np.fromiter(itertools.chain.from_iterable(pieces), np.intp)
        starts = np.cumsum([0, *map(len, pieces)])
        return self.turned(weighted_sums(self.rows[ids], np.arange(len(ids)), np.ones(len(ids), "f"), starts))

    def of(self, word: str) -> tuple[Floats, dict[str, float]]:
        """The sum of a word's pieces, and the length of each piece. Zeros where the tokeniser has none."""
        (ids,) = self.split([word])
        lengths = {self.tokenizer.id_to_token(i): float(self.rows.norms[i]) for i in ids}
        return self.sums([ids])[0], {name: length for name, length in lengths.items() if length}
