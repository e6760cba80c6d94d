"""A transformer's subword pieces, with the tokeniser that finds them: the "pieces" source section.

A distilled model has them for the words that it lacks. An imported static model reads whole texts with them.
"""

import itertools
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from firth.numerics.arrays import Array, Floats, Matrix
from firth.numerics.sums import each_times, weighted_sums
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Precision, Vectors, dequantize, pack_vectors

PIECES = "pieces"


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
    tokenizer = orjson.loads(tokenizer_json) | {"padding": None, "truncation": None}
    arrays = {
        "tokenizer": np.frombuffer(zlib.compress(orjson.dumps(tokenizer)), np.uint8),
        **pack_vectors(vectors, precision),
        # The rows keep their own basis, so that turning the model's space rewrites one small matrix.
        "basis": np.eye(vectors.shape[1], dtype=np.float32),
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
        self.basis = None if np.array_equal(basis, np.eye(len(basis))) else basis
        budget.spend(budget.OBJECT * len(self.rows))
        try:
            self.tokenizer = Tokenizer.from_buffer(zlib.decompress(section.arrays["tokenizer"].data))
        except (zlib.error, ValueError) as error:
            raise space.file.damaged("its tokeniser cannot be read") from error
        if self.tokenizer.get_vocab_size() > len(self.rows):
            raise space.file.damaged("its tokeniser has pieces with no vector")
        # BERT's first steps leave a plain word as it is, and take three times as long as finding its pieces.
        steps = [type(step).__name__ for step in (self.tokenizer.normalizer, self.tokenizer.pre_tokenizer)]
        added = [token.content for token in self.tokenizer.get_added_tokens_decoder().values()]
        is_bert = steps == ["BertNormalizer", "BertPreTokenizer"] and not any(map(str.isalnum, added))
        self._word_pieces = self.tokenizer.model.tokenize if is_bert else None

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text's pieces."""
        budget.spend(5 * budget.CHARACTER * sum(map(len, texts)))
        return list(map(self._ids, texts))

    def _ids(self, text: str) -> list[int]:
        if self._word_pieces and text.isascii() and text.isalnum() and text.islower():
            return [piece.id for piece in self._word_pieces(text)]
        valid = text.encode(errors="replace").decode()  # the library refuses a lone surrogate
        ids: list[int] = self.tokenizer.encode(valid, add_special_tokens=False).ids
        return ids

    def name(self, number: int) -> str:
        return str(self.tokenizer.id_to_token(number))

    def sums(self, pieces: Sequence[Sequence[int]]) -> Floats:
        """The vector of each list of ids."""
        ids: Array = np.fromiter(itertools.chain.from_iterable(pieces), np.intp)
        starts = np.cumsum([0, *map(len, pieces)])
        scales = self.rows.scales[ids] * self.rows.norms[ids]
        sums = weighted_sums(self.rows.directions, ids, scales, starts, dequantize)
        return sums if self.basis is None else each_times(sums, self.basis)

    def of(self, word: str) -> Floats:
        """The sum of a word's pieces. Zeros where the tokeniser has none."""
        return self.sums(self.split([word])).ravel()
