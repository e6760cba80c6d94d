"""Text to tokens. No token spans white space, so a corpus can be tokenised one distinct chunk at a time."""

import unicodedata
from collections.abc import Callable
from typing import Literal

import regex

from firth.space import Space

TokenizerName = Literal["unicode", "whitespace"]

# Marks and joiners belong to the word (Hindi, Persian); so do an inner apostrophe and a number's separators.
_WORD = regex.compile(
    r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}]|[\u200c\u200d_']+(?=[\p{L}\p{N}])|(?<=\d)[.,](?=\d))*"
)
_SPELLING = str.maketrans({"’": "'", "\u00ad": None})


def _unicode(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower().translate(_SPELLING))


TOKENIZERS: dict[str, Callable[[str], list[str]]] = {"unicode": _unicode, "whitespace": str.split}


def model_tokenizer(space: Space) -> Callable[[str], list[str]]:
    """Reads a text as the model's corpus was read. Get it with `space.part(model_tokenizer)`."""
    return TOKENIZERS[space.tokenizer]
