"""How a collection reads text: as words, as character n-grams, and as pairs of adjacent words.

Indexed files depend on every rule here, so a change to one needs new section names. Nothing spans
white space, which lets indexing analyse each distinct chunk of text only once.
"""

import operator
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import regex

from firth.numerics.arrays import Array, Ints
from firth.tokenization.letter_case import lowerable
from firth.tokenization.normal_forms import LIKE_ACCENTS, normalized, on_one_keyboard
from firth.tokenization.tokenizer import TOKENIZERS

Stems = TypeVar("Stems", int, Array)
# The three kinds of term share one table. A stem's key is its number, and the others are hashes.
FIRST_NGRAM, FIRST_PAIR = 1 << 30, 1 << 31
END = "\n"  # It follows each chunk.
FOLDING = Path(__file__).with_name("folding.txt")

_JOINER = "\u200d"  # It marks where the words of a camelCase name meet.
_HUMP = re.compile(r"[A-Z](?:(?<=[A-Za-z][a-z].)(?=[A-Za-z])|(?<=[A-Z]{3})(?=[a-z]{2}))")
_PART = regex.compile(r"\p{L}[\p{L}\p{M}']*[+#]*|\d+(?:[.,]\d+)*")
_NOT_WORD = regex.compile(r"[^\p{L}\p{N}\p{M}\n]+")
_OPTIONAL_SIGN = re.compile(r"['_&·\u200c]|(?<!\d)\.|(?<=\d)[.,](?=\d{3}(?!\d))")
_INVISIBLE = re.compile("[\u00ad\u200d\u2060\ufe00-\ufe0f\ufeff™℠]")  # NFKC would turn ™ into letters.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u0655]+")  # With Hebrew and Arabic vowels.
# Indic scripts are typed with or without the nukta, and Hindi has three ways to write a nasal.
_INDIC_DOTS = regex.compile(r"[\p{ccc=Nukta}\u0901\u0902]|[ङञणनम]्(?=[क-भ])")
_PLAIN_LETTERS = LIKE_ACCENTS | str.maketrans({"œ": "oe", "æ": "ae", "ð": "d", "þ": "th", "ک": "ك", "ی": "ي"})
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe", "đ": "dj"})
# From each code point on, how long an n-gram is. The more that a script's characters say, the shorter.
_SCRIPTS, _SIZES = np.array(
    [(0, 4), (0x590, 3), (0x900, 4), (0xE00, 3), (0x1E00, 4), (0x3000, 2), (0x3400, 1), (0xA000, 2)],
    np.uint32,
).T.copy()
_MIXER, _MASK = 0x9E3779B1, 0xFFFFFFFF


def _composed(text: str) -> str:
    if text.isascii():
        return text
    return lowerable(normalized("NFKC", _INVISIBLE.sub("", text)))


def fold(text: str) -> str:
    """In lower case and in one Unicode form."""
    return _composed(text).lower()


def unaccented(folded: str) -> str:
    """As someone might type it on another keyboard."""
    if folded.isascii():
        return folded
    bare = _ACCENTS.sub("", normalized("NFD", folded.casefold()))
    return on_one_keyboard(normalized("NFC", bare)).translate(_PLAIN_LETTERS)


def loosened(folded: str) -> str:
    """Unaccented, and with ICU's folding: plain Latin letters, simplified Chinese, and katakana."""
    if folded.isascii():
        return folded
    return _INDIC_DOTS.sub("", unaccented(folded)).translate(_icu_folding())


@cache
def _icu_folding() -> dict[int, str]:
    lines = FOLDING.read_text("utf-8").splitlines()
    return {ord(line[0]): line[2:] for line in lines if line[0] != "#"}


def variant_keys(word: str) -> set[str]:
    """Two spellings of one word share a key: Müller, Mueller and Muller, or 1,5 and 1.5."""
    if word.isascii() and word.isalnum():
        return {word}
    bare = _OPTIONAL_SIGN.sub("", word).replace(",", ".")
    return set(map(loosened, {bare, bare.translate(_DIGRAPHS)}))


def _bigrams(run: str) -> list[str]:
    characters = regex.findall(r"\X", run)
    return list(map(operator.add, characters, characters[1:])) or characters


_TOKENIZER = replace(TOKENIZERS["words"], segment=_bigrams)


def words(text: str) -> list[str]:
    """The word tokeniser's tokens, and each END. A code or an identifier is followed by its parts.

    So "12v" gives 12v, 12 and v. In a script without spaces, every two adjacent characters are a word.
    """
    found = []
    for token in _TOKENIZER.by_line(_HUMP.sub(_JOINER + r"\g<0>", _composed(text).replace("-", " "))):
        if token == END or token.isalpha() or (parts := _PART.findall(token)) == [token]:
            found.append(token)
        else:
            found += [token.replace(_JOINER, ""), *parts]
    return found


def ngrams(loose: str) -> tuple[Array, Ints]:
    """The keys of the character n-grams of chunks that each end in END, and the chunk that each is in.

    Punctuation is left out. The start and the end of a chunk each count as a character.
    """
    codes = np.frombuffer((END + _NOT_WORD.sub("", loose) + END * 2).encode("utf-32-le"), np.uint32)
    first, second, third, fourth = codes[:-3], codes[1:-2], codes[2:-1], codes[3:]
    ends = codes == ord(END)
    sizes = _SIZES[_SCRIPTS.searchsorted(np.maximum(first, second), "right") - 1]
    keys = first * _MIXER + second * (sizes > 1)
    keys = (keys * _MIXER + third * (sizes > 2)) * _MIXER + fourth * (sizes > 3)
    broken = np.where(sizes == 1, ends[:-3], ends[1:-2] & ((sizes > 2) | ends[:-3]))
    whole = ~(broken | (ends[2:-1] & (sizes > 3)))
    return (keys[whole] * _MIXER >> 2) | FIRST_NGRAM, ends[:-3].cumsum()[whole] - 1


def pair_key(first: Stems, second: Stems) -> Stems:
    """The key of two adjacent stems, or the keys of two uint32 arrays of them."""
    mixed = first * _MIXER & _MASK
    key: Stems = (((mixed ^ mixed >> 15) + second) * _MIXER & _MASK) >> 1 | FIRST_PAIR
    return key
