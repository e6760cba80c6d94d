"""Which pieces of a tokeniser are whole words, and whether it reads a text one word at a time."""

import random
import re
from bisect import bisect_left
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from firth.space import Space

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SPACE_MARKS = "▁Ġ"  # what SentencePiece and byte-level BPE write for the space before a word
ENGLISH_WORDS = Path(__file__).parent.parent / "builtin.firth"
MOSTLY_ENGLISH = 0.6  # of a tokeniser's words
LEAST_ALONE = 0.01  # of the times that a word begins with these letters, they must be all of it
_SPANS_WORDS = re.compile(f"[^{SPACE_MARKS} ĊčĉÂł][{SPACE_MARKS} ]")


def whole_words(tokenizer: "Tokenizer") -> dict[str, int]:
    """Each word that is one piece, with its id. Endings, punctuation and special tokens are left out."""
    pieces = sorted(tokenizer.get_vocab().items(), key=lambda entry: entry[1])
    added = tokenizer.get_added_tokens_decoder()
    marked = sum(piece.startswith(tuple(SPACE_MARKS)) for piece, _ in pieces) > len(pieces) / 10
    found = {}
    for piece, number in pieces:
        if number in added:
            if not added[number].special and piece[:1].isalnum():
                found[piece] = number
        elif not marked or piece.startswith(tuple(SPACE_MARKS)):
            word = (tokenizer.decode([number]) if piece.startswith("Ġ") else piece.replace("▁", " ")).strip()
            if any(map(str.isalnum, word)) and [number] in (
                _ids(tokenizer, word),
                _ids(tokenizer, f" {word}"),
            ):
                found[word] = number
    return _without_beginnings(found) if marked else found


def _without_beginnings(found: dict[str, int]) -> dict[str, int]:
    """A space mark says that a piece begins a word, not that it ends one: "▁gover" is no word.

    For an English tokeniser, the built-in model tells which pieces are nearly always part of a longer word.
    """
    english = Space(ENGLISH_WORDS)
    if sum(word.lower() in english.words for word in found) < MOSTLY_ENGLISH * len(found):
        return found
    share_of = dict(
        zip(english.words, english.frequency.shares(np.arange(len(english.words))).tolist(), strict=True)
    )
    ordered = sorted(share_of)
    running = np.cumsum([0, *map(share_of.__getitem__, ordered)])

    def is_whole(word: str) -> bool:
        begun = running[bisect_left(ordered, f"{word}\U0010ffff")] - running[bisect_left(ordered, word)]
        return share_of.get(word, 0) >= LEAST_ALONE * begun and (word in share_of or word.isascii())

    return {word: number for word, number in found.items() if is_whole(word.lower())}


def reads_by_word(tokenizer: "Tokenizer", words: list[str]) -> bool:
    """Whether words with one space between them get the pieces that each gets alone."""
    if not all(token.special for token in tokenizer.get_added_tokens_decoder().values()):
        return False
    if any(map(_SPANS_WORDS.search, tokenizer.get_vocab())):
        return False
    chance, forms = (
        random.Random(0),
        ["{}", "{}", "{},", "({}).", "'{}", "{}'s", "-", "3.5", "É", "語", "👍", "?!"],
    )
    for _ in range(200):
        text = [form.format(chance.choice(words)) for form in chance.choices(forms, k=8)]
        if _ids(tokenizer, " ".join(text)) != [piece for word in text for piece in _ids(tokenizer, word)]:
            return False
    return True


def _ids(tokenizer: "Tokenizer", text: str) -> list[int]:
    ids: list[int] = tokenizer.encode(text, add_special_tokens=False).ids
    return ids
