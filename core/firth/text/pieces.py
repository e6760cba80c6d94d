"""Reads a text as the maker of an imported static model does: as the plain sum of its subword pieces."""

from collections.abc import Iterable, Sequence

import numpy as np

from firth.oov.pieces import Pieces, TextRules
from firth.runtime import budget
from firth.space import Space
from firth.text.terms import Terms

TERM_WORK = 20_000


class PieceVocabulary:
    damped = stored_as_read = False

    def __init__(self, space: Space, rules: TextRules) -> None:
        self._pieces, self._rules = space.part(Pieces), rules
        self.most_tokens = rules.most_tokens
        self.rarest = float(np.percentile(self._pieces.rows.norms, 90))
        # The spaces around an added token, such as "<s>", are read in a way of their own.
        added = self._pieces.tokenizer.get_added_tokens_decoder().values()
        self._added = {token.content[:2] for token in added} | {"▁"}

    def split(self, text: str) -> list[str]:
        text = text[: self._rules.most_characters]
        if self._rules.by_word and " ".join(words := text.split()) == text:
            for beginning in self._added:
                if beginning in text:
                    return [text]
            return words
        return [text] if text and not text.isspace() else []

    def split_all(self, texts: Sequence[str]) -> None:
        """Each text decides for itself whether it can be read word by word."""

    def tokenize(self, chunks: list[str]) -> Iterable[Iterable[str]]:
        return (map(self._pieces.name, ids) for ids in self._pieces.split(chunks))

    def look_up(self, terms: Sequence[str]) -> Terms:
        budget.spend(TERM_WORK * len(terms))
        pieces = self._pieces
        ids = np.fromiter(map(pieces.tokenizer.token_to_id, terms), np.intp, len(terms))
        vectors, weights = pieces.turned(pieces.rows[ids]), pieces.rows.norms[ids]
        return Terms(np.full(len(terms), -1), weights > 0, vectors, weights, vectors, [])
