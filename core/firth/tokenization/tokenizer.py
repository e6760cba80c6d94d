"""Text to tokens. No token spans white space, so a corpus can be tokenised one distinct chunk at a time."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

import regex

from firth.space import Space
from firth.tokenization.phrases import PHRASES, Phrases

TokenizerName = Literal["unicode", "whitespace"]

# Marks and joiners belong to the word (Hindi, Persian); so do an inner apostrophe and a number's separators.
_REST = r"[\p{L}\p{N}\p{M}]*+"
_WORD = rf"[\p{{L}}\p{{N}}]{_REST}(?:(?:[\u200c\u200d_']++[\p{{L}}\p{{N}}]|(?<=\d)[.,]\d){_REST})*+"


class Tokenizer:
    def __init__(
        self, fold: Callable[[str], str], token: str, compile: Callable[[str], "re.Pattern[str]"]
    ) -> None:
        self.fold = fold  # the spelling in which tokens are kept
        self._tokens, self._lines = compile(token).findall, compile(rf"\n|{token}").findall

    def __call__(self, text: str) -> list[str]:
        return self._tokens(self.fold(text))

    def by_line(self, text: str) -> list[str]:
        """The tokens of many lines in one call, with a "\\n" for each line's end."""
        return self._lines(self.fold(text))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'").replace("\u00ad", "")


TOKENIZERS: dict[str, Tokenizer] = {
    "unicode": Tokenizer(_fold, _WORD, regex.compile),  # type: ignore[arg-type]
    "whitespace": Tokenizer(str, r"\S+", re.compile),
}


def model_tokenizer(space: Space) -> Callable[[str], list[str]]:
    """Reads a text as the model's corpus was read. Get it with `space.part(model_tokenizer)`."""
    tokenize = TOKENIZERS[space.tokenizer]
    if PHRASES not in space.file:
        return tokenize
    phrases = Phrases.of(space)
    return lambda text: phrases.join(tokenize(text))
