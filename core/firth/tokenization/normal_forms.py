"""The normal forms by which spellings of one word are matched."""

import re
import unicodedata

import regex

LONGEST_WORD = 64  # longer strings are matched, but not taken apart
_SEPARATORS = re.compile(r"(?<=[^\s_-])[\s_-]+")  # a leading hyphen is a sign
_SPELLED = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d'_.]*")
_TYPOGRAPHY = str.maketrans("’ʼ‐–", "''--", "\u00ad\u200b\u2060\ufeff")
_ACCENTS = re.compile("[\u0300-\u036f]+")  # of Latin, Greek and Cyrillic; other scripts' marks are letters


def bare(word: str) -> str:
    """Without the punctuation of a sentence. Other signs make another word: c++, c#, .net."""
    return word.strip().lstrip("\"'`“”„‘’«»([{¿¡「『").rstrip("\"'`“”‘’«»)]}.,;:!?…。、」』").strip()


def plain(word: str) -> str:
    """In one Unicode form, with "_" for any separator."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(_TYPOGRAPHY)
    return word if word.isalnum() else _SEPARATORS.sub("_", word)


def key_of(word: str) -> str:
    """What spellings are compared by: plain, without letter case and without accents."""
    if word.isascii():
        return (word if word.isalnum() else plain(word)).lower()
    return composed(_ACCENTS.sub("", unicodedata.normalize("NFD", plain(word).casefold())))


def is_spelled(key: str) -> bool:
    """Made of letters, unlike a number, an id or an address."""
    return _SPELLED.fullmatch(key) is not None


def is_ideographic(key: str) -> bool:
    """One character of such a script is a stem, and another character is another word, not a slip."""
    return not key.isascii() and any(unicodedata.east_asian_width(letter) == "W" for letter in key)


def composed(word: str) -> str:
    return unicodedata.normalize("NFC", word)


def lowered(word: str) -> str:
    return plain(word).lower()


def folded(word: str) -> str:
    return composed(plain(word).casefold().replace("i\u0307", "i"))  # Turkish İ folds to i and a dot
