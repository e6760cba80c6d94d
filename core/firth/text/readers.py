"""How each kind of model reads a text: which tokens a chunk has, and which row a token is."""

import itertools
import re
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from firth.numerics.arrays import Floats
from firth.oov.forms import Forms
from firth.oov.pieces import Pieces, TextRules, text_rules
from firth.space import Space
from firth.text.fitting import FOLDING
from firth.text.weighting import Weighting, weighting_of
from firth.tokenization.normal_forms import key_of
from firth.tokenization.phrases import own_rows
from firth.tokenization.tokenizer import word_tokenizer

READY_ROWS = 1 << 17  # So many first words are listed at once, where each is simply read as itself.
CASE_SAMPLE = 300  # A cased model has "The" and "I" among so many first words.
# Capitals drop ß and Greek accents, and lowering them does not bring those back.
LOSSY_CAPITALS = re.compile("ss|[α-ω]")
# Bytes that UTF-8 never has stand for white space, where a whole text must be one chunk.
HIDE = bytes.maketrans(b" \t\r\n", b"\xfb\xfc\xfd\xfe")
SHOW = bytes.maketrans(b"\xfb\xfc\xfd\xfe", b" \t\r\n")


class WordReader:
    most_tokens: int | None = None  # The rest of a longer text is ignored.
    basis: Floats | None = None  # This leads from the rows to the model's space.
    end_of_chunk = "\n"
    to_bytes = None  # Texts are read as they are.

    def __init__(self, space: Space) -> None:
        self.rows, self.weighting, self.numbers = space.vectors, weighting_of(space), partial(own_rows, space)
        self._words, self._forms, self._tokenizer = space.words, space.part(Forms), space.part(word_tokenizer)
        self.name, self._fold = space.words.__getitem__, self._tokenizer.fold
        self.lowers, self.trims = self._fold("I") == "i", self._tokenizer("a.") == ["a"]
        # Many imported models have capitals that the tokeniser folds.
        first = map(self.name, range(min(CASE_SAMPLE, len(self.rows))))
        self._cased = self._fold("A") != "A" and space.frequency.known and any(map(str.istitle, first))
        self.ready_rows = 0 if FOLDING in space.file or self._cased else READY_ROWS

    def tokenize(self, chunks: list[bytes]) -> list[str]:
        """The tokens of each chunk, and then `end_of_chunk`. Text that is all ASCII is tokenised fastest."""
        groups = (b"\n".join([*alike, b""]).decode() for _, alike in itertools.groupby(chunks, bytes.isascii))
        return list(itertools.chain.from_iterable(map(self._tokenizer.by_line, groups)))

    def find(self, numbers: dict[str, int]) -> list[int]:
        """From the terms' `numbers`, the row that each is read as, or -1."""
        others = [term for term, number in numbers.items() if number < 0 or self._cased]
        if not (self._cased or self._words.aliases):
            others = list(itertools.compress(others, self._forms.may_differ(others)))
        found, scales = zip(others, map(self._find, others), strict=True), self.rows.scales
        return [*(numbers | {term: row for term, row in found if row >= 0 and scales[row]}).values()]

    def _find(self, term: str) -> int:
        if self._cased:
            # Beside "London", a cased model's "london" is a rare word, with a poor vector and a great weight.
            for row in self._forms.rows(key_of(term)):
                if self._fold(self.name(row)) == term:
                    return row
        if (row := self._words.find(term)) < 0 and (row := self._forms.find(term)) < 0:
            return self._forms.find(term.upper()) if self.lowers and LOSSY_CAPITALS.search(term) else -1
        return row


class PieceReader:
    """Reads as the maker of an imported static model does: a text is the plain sum of its subword pieces."""

    end_of_chunk = ""  # A line's end may be a piece.
    lowers = trims = False
    ready_rows = 0

    def __init__(self, space: Space, rules: TextRules) -> None:
        self._pieces, self._rules, self.most_tokens = space.part(Pieces), rules, rules.most_tokens
        self.rows, self.basis, self.name = self._pieces.rows, self._pieces.basis, self._pieces.name
        ones, rarest = np.ones(self.rows.dim, np.float32), float(np.percentile(self.rows.norms, 90))
        self.weighting = Weighting(ones, ones[None][:0], rarest=rarest, damped=False)
        # The spaces around an added token, such as "<s>", are read in a way of their own.
        added = self._pieces.tokenizer.get_added_tokens_decoder().values()
        self._unusual = {token.content[:2] for token in added} | {"▁", "  "}
        steps = self._pieces.tokenizer.normalizer, self._pieces.tokenizer.pre_tokenizer
        self._spaces_matter = not (rules.by_word and all(type(s).__name__.startswith("Bert") for s in steps))

    def to_bytes(self, texts: Sequence[str]) -> Iterable[bytes]:
        texts = [text[: self._rules.most_characters] for text in texts]
        if not self._spaces_matter or self._by_word(" ".join(texts)):
            return map(str.encode, texts)
        texts = ["" if text.isspace() else text for text in texts]
        return (text.encode().translate(None if self._by_word(text) else HIDE) for text in texts)

    def _by_word(self, text: str) -> bool:
        plain = self._rules.by_word and text.isprintable() and text.strip() == text
        return plain and not any(map(text.__contains__, self._unusual))

    def tokenize(self, chunks: list[bytes]) -> list[str]:
        pieces = self._pieces.split([chunk.translate(SHOW).decode() for chunk in chunks])
        return [name for ids in pieces for name in (*map(self.name, ids), self.end_of_chunk)]

    def numbers(self, terms: Sequence[str]) -> list[int]:
        return list(map(self._pieces.tokenizer.token_to_id, terms))

    def find(self, numbers: dict[str, int]) -> list[int]:
        return list(numbers.values())


def reader_of(space: Space) -> WordReader | PieceReader:
    """Get it with `space.part(reader_of)`."""
    return PieceReader(space, rules) if (rules := text_rules(space)) else WordReader(space)
