"""Which pieces of a tokeniser are whole words, and whether it reads a text one word at a time."""

import random
import re
from bisect import bisect_left
from typing import TYPE_CHECKING

import numpy as np
import orjson

from firth.space import BUILTIN, Space
from firth.tokenization.segmentation import UNSPACED_RUN

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SPACE_MARKS = "▁Ġ"  # SentencePiece and byte-level BPE write these for the space before a word.
MOSTLY_ENGLISH = 0.6  # A tokeniser is English if the built-in model has this share of its words.
LEAST_ALONE = 0.01  # A whole word is at least this share of the words that begin with its letters.
_SPANS_WORDS = re.compile(f"[^{SPACE_MARKS} ĊčĉÂł][{SPACE_MARKS} ]")


def whole_words(tokenizer: "Tokenizer") -> dict[str, int]:
    """Each word that is one piece, with its id. Endings, punctuation and special tokens are left out."""
    from tokenizers.decoders import ByteLevel

    described, added = orjson.loads(tokenizer.to_str()), tokenizer.get_added_tokens_decoder()
    in_bytes = "ByteLevel" in str(described["pre_tokenizer"])
    ending, marks = described["model"].get("end_of_word_suffix"), ("Ġ" if in_bytes else "▁", " ")
    pieces = sorted(tokenizer.get_vocab().items(), key=lambda entry: entry[1])
    marked = sum(piece.startswith(marks) for piece, _ in pieces) > len(pieces) / 10
    spaces = set(map(tokenizer.token_to_id, marks))
    found: dict[str, int] = {}
    for piece, number in pieces:
        if number in added:
            if not added[number].special and piece[:1].isalnum():
                found[piece] = number
            continue
        word = piece.removesuffix(ending or "")
        word = (ByteLevel().decode([word]) if in_bytes else word.replace("▁", " ")).strip()
        # In a script without spaces, most words have no space mark.
        begins = not marked or piece.startswith(marks) or UNSPACED_RUN.fullmatch(word)
        readings = ([n for n in _ids(tokenizer, text) if n not in spaces] for text in (word, f" {word}"))
        if begins and any(map(str.isalnum, word)) and [number] in readings:
            found.setdefault(word, number)
    return _without_beginnings(found) if marked and described["model"]["type"] == "BPE" else found


def _without_beginnings(found: dict[str, int]) -> dict[str, int]:
    """BPE keeps each piece that a longer one was merged from, so "▁gover" is a piece, though it is no word.

    For an English tokeniser, the built-in model tells which pieces are nearly always part of a longer word.
    """
    english = Space(BUILTIN)
    if sum(word.lower() in english.words for word in found) < MOSTLY_ENGLISH * len(found):
        return found
    shares = english.frequency.shares(np.arange(len(english.words)))
    share_of = dict(zip(english.words, shares.tolist(), strict=True))
    ordered = sorted(share_of)
    running = np.cumsum([0, *map(share_of.__getitem__, ordered)])

    def is_whole(word: str) -> bool:
        begun = running[bisect_left(ordered, f"{word}\U0010ffff")] - running[bisect_left(ordered, word)]
        return bool(share_of.get(word, 0) >= LEAST_ALONE * begun)

    return {word: number for word, number in found.items() if is_whole(word.lower())}


def reads_by_word(tokenizer: "Tokenizer", words: list[str]) -> bool:
    """Whether words with one space between them get the pieces that each gets alone."""
    if not all(token.special for token in tokenizer.get_added_tokens_decoder().values()):
        return False
    if any(map(_SPANS_WORDS.search, tokenizer.get_vocab())):
        return False
    generator = random.Random(0)
    forms = ["{}", "{}", "{},", "({}).", "'{}", "{}'s", "-", "3.5", "É", "語", "👍", "?!"]
    for _ in range(200):
        text = [form.format(generator.choice(words)) for form in generator.choices(forms, k=8)]
        if _ids(tokenizer, " ".join(text)) != [piece for word in text for piece in _ids(tokenizer, word)]:
            return False
    return True


def _ids(tokenizer: "Tokenizer", text: str) -> list[int]:
    ids: list[int] = tokenizer.encode(text, add_special_tokens=False).ids
    return ids
