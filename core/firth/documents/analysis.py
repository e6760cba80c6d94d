"""How a collection reads text: as words, as character n-grams, and as pairs of adjacent words.

Indexed files depend on every rule here, so a change to one needs new section names. Nothing spans
white space, which lets indexing analyse each distinct chunk of text only once.
"""

import operator
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import regex

from firth.numerics.arrays import Array, Ints
from firth.tokenization.normal_forms import LIKE_ACCENTS, on_one_keyboard

# The three kinds of term share one table. A stem's key is its number, and the others are hashes.
FIRST_NGRAM, FIRST_PAIR = 1 << 30, 1 << 31
END = "\n"  # follows the words of each chunk

# Thai, Lao, Burmese, Khmer, Japanese and Chinese, which put no spaces between words.
UNSPACED = re.compile(
    "[\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecf\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3041-\u30fa"
    "\u30fc-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+"
)
# A product code is cut where letters meet digits, so that "XK4410" and "XK-4410" have the same words.
_WORD = regex.compile(r"\n|\p{L}{2,}+(?=\d\d)|\d{2,}+(?=\p{L}\p{L})|[\p{L}\p{N}\p{M}]++")
_NOT_WORD = regex.compile(r"[^\p{L}\p{N}\p{M}\n]+")
_INVISIBLE = re.compile("[\u00ad\u200d\u2060\ufe00-\ufe0f\ufeff™℠]")  # NFKC would turn ™ into letters
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u0655]+")  # with Hebrew and Arabic vowels
_PLAIN_LETTERS = LIKE_ACCENTS | str.maketrans({"œ": "oe", "æ": "ae", "ð": "d", "þ": "th", "ک": "ك", "ی": "ي"})
# From each code point on, how long an n-gram is. The more that a script's characters say, the shorter.
_SCRIPTS, _SIZES = np.array(
    [(0, 4), (0x590, 3), (0x900, 4), (0xE00, 3), (0x1E00, 4), (0x3000, 2), (0x3400, 1), (0xA000, 2)],
    np.uint32,
).T.copy()
_MIXER = np.uint32(0x9E3779B1)


def fold(text: str) -> str:
    """In lower case and in one Unicode form."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("İ", "i").lower()


def unaccented(folded: str) -> str:
    """As someone might type it on another keyboard."""
    if folded.isascii():
        return folded
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", folded.casefold()))
    return on_one_keyboard(unicodedata.normalize("NFC", bare)).translate(_PLAIN_LETTERS)


def lines(chunks: Sequence[str]) -> str:
    """The form in which `words` and `ngrams` take chunks: folded, and each followed by END."""
    return fold(END.join([*chunks, ""]))


def words(folded: str) -> list[str]:
    """The words, and each END. In a script without spaces, every two adjacent characters are a word."""
    return _WORD.findall(folded if folded.isascii() else UNSPACED.sub(_bigrams, folded))


def _bigrams(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(map(operator.add, run, run[1:])) or run} "


def ngrams(folded: str) -> tuple[Array, Ints]:
    """The keys of the character n-grams, and the chunk that each is in.

    Accents and punctuation are left out. The start and the end of a chunk each count as a character.
    """
    text = _NOT_WORD.sub("", unaccented(folded))
    codes = np.frombuffer((END + text + END * 2).encode("utf-32-le"), np.uint32)
    first, second, third, fourth = codes[:-3], codes[1:-2], codes[2:-1], codes[3:]
    ends = codes == ord(END)
    sizes = _SIZES[_SCRIPTS.searchsorted(np.maximum(first, second), "right") - 1]
    keys = first * _MIXER + second * (sizes > 1)
    keys = (keys * _MIXER + third * (sizes > 2)) * _MIXER + fourth * (sizes > 3)
    broken = np.where(sizes == 1, ends[:-3], ends[1:-2] & ((sizes > 2) | ends[:-3]))
    whole = ~(broken | (ends[2:-1] & (sizes > 3)))
    return (keys[whole] * _MIXER >> 2) | FIRST_NGRAM, ends[:-3].cumsum()[whole] - 1


def pairs(stems: Array) -> Array:
    """The key of each stem with the one after it."""
    first = stems[:-1] * _MIXER
    return np.asarray(((first ^ (first >> 15)) + stems[1:]) * _MIXER >> 1 | FIRST_PAIR)
