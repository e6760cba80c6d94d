"""The normal forms by which spellings of one word are matched. None of them is ever stored."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

import regex

LONGEST_WORD = 64  # Longer strings are matched, but not taken apart.
# The articles, pronouns and prepositions that French, Italian and Catalan shorten before a vowel.
ELISION = (
    r"(?:[cdjlmnstv]|(?:jus|lors|puis|quoi)?qu|(?:a|be|co|da|de|ne|que|su)ll|(?:a|da|de|ne|su)?gl"
    r"|(?:alc|ciasc|ness)?un|anch|com|cos|dov|mezz|quest|senz|tutt)'(?=[aeiouyhàâäæèéêëìíîïòóôöœùúû\d])"
)

_SEPARATORS = re.compile(r"(?<=[^\s_-])[\s_-]+")  # A leading hyphen is a minus sign.
_SPELLED = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d'_.]*")
_TYPOGRAPHY = str.maketrans("’ʼ‐–", "''--", "\u00ad\u200b\u2060\ufeff")
_ACCENTS = re.compile("[\u0300-\u036f]+")  # Those of Latin, Greek and Cyrillic. Other marks are letters.
_MANY_MARKS = regex.compile(r"(?V1)[\p{M}\uff9e\uff9f--\u034f]{30}(?=[\p{M}\uff9e\uff9f--\u034f])")
_ELIDED = re.compile(ELISION.replace("'", "['’ʼ]"), re.IGNORECASE)

_PUNCTUATION = (
    r"[\s\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Quotation_Mark}\p{Terminal_Punctuation}\p{Bidi_Control}`¿¡…—·・་՛՜՞]"
)
_BEFORE = regex.compile(rf"(?:(?![.,:;]){_PUNCTUATION})*")  # ".net" and ".5" keep their dots.
_AFTER = regex.compile(rf"(?r){_PUNCTUATION}*")

# Unicode does not equate these, but keyboard layouts of one language give either for the same letter:
# Arabic and Persian yeh, kaf and heh, Romanian commas and cedillas, and stand-ins for an apostrophe.
_KEYBOARDS = str.maketrans(
    {"ي": "ی", "ى": "ی", "ك": "ک", "ہ": "ه", "ۀ": "هٔ", "ـ": "", "ş": "ș", "ţ": "ț", "Ş": "Ș", "Ţ": "Ț"}
    | {"‘": "'", "ʻ": "'", "׳": "'", "״": '"', "־": "_", "ӏ": "Ӏ"}
    # Malayalam's chillus and Bengali's khanda ta are typed as one letter, or as a consonant and a virama.
    | {"ൺ": "ണ്", "ൻ": "ന്", "ർ": "ര്", "ൽ": "ല്", "ൾ": "ള്", "ൿ": "ക്", "ৎ": "ত্"}
)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_OTHER_DIGIT = regex.compile(r"(?![0-9])\p{Nd}")
# Arabic and Hebrew are written with or without their vowel points.
_POINTS = regex.compile(r"[\u064b-\u0652\u0670]|(?=\p{Mn})\p{Hebrew}")
LIKE_ACCENTS = str.maketrans("ıłøđأإآٱة", "ilodااااه")


def bare(word: str) -> str:
    """The word without a sentence's punctuation, in any script. Other signs make another word: c++, .net."""
    if word.isalnum():
        return word
    word = word[_BEFORE.match(word).end() :]  # type: ignore[union-attr]
    return word[: _AFTER.match(word).start()]  # type: ignore[union-attr]


def without_elision(word: str) -> str:
    """The "euro" of "l'euro"."""
    return word[elided.end() :] if (elided := _ELIDED.match(word)) else word


def well_formed(text: str) -> str:
    """With U+FFFD for half of a surrogate pair, which a string has if it was cut within an emoji."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def normalized(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """`unicodedata.normalize` in linear time. That sorts a run of marks by insertion, and holds the GIL.

    So a run is broken after 30 marks, which no language needs, as in Unicode's Stream-Safe Text Format.
    """
    return unicodedata.normalize(form, _MANY_MARKS.sub("\\g<0>\u034f", text) if len(text) > 30 else text)


def composed(word: str) -> str:
    return normalized("NFC", word)


def plain(word: str) -> str:
    """In one Unicode form, with "_" for any separator."""
    if not word.isascii():
        word = normalized("NFKC", word).translate(_TYPOGRAPHY)
    return word if word.isalnum() else _SEPARATORS.sub("_", word)


def standard(word: str) -> str:
    """Plain, and with one choice among the characters that keyboards give interchangeably."""
    if word.isascii():
        return plain(word)
    return on_one_keyboard(_INVISIBLE.sub("", plain(word.replace("´", "'"))))


def on_one_keyboard(text: str) -> str:
    """With ASCII digits, and one choice among the letters that stand for each other."""
    text = text.translate(_KEYBOARDS)
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), text)


def unpointed(word: str) -> str:
    return _POINTS.sub("", word)


def key_of(word: str) -> str:
    """What spellings are compared by: plain, without letter case and without accents.

    Released sections are sorted and hashed by this key, so it must not change.
    """
    if word.isascii():
        return (word if word.isalnum() else plain(word)).lower()
    return composed(_ACCENTS.sub("", normalized("NFD", plain(word).casefold())))


def loose_key(word: str) -> str:
    """A key that all forms of a word share, as do words that differ only in their accents."""
    if word.isascii():
        return key_of(word)
    return word if all(map(_is_own_key, word)) else _loosened(word)


def _loosened(word: str) -> str:
    return unpointed(standard(key_of(word.replace("´", "'")))).translate(LIKE_ACCENTS)


@lru_cache(maxsize=1 << 14)
def _is_own_key(letter: str) -> bool:
    """Whatever stands beside it. Korean jamo, and a few letters of newer scripts, join their neighbours."""
    joins = "\u1100" <= letter <= "\u11ff" or letter > "\uffff"
    return not joins and unicodedata.category(letter) in ("Ll", "Lo") and _loosened(letter) == letter


def is_spelled(key: str) -> bool:
    """Whether it is made of letters, unlike a number, an id or an address."""
    return _SPELLED.fullmatch(key) is not None


def is_ideographic(key: str) -> bool:
    """In such a script one character is a stem, and changing one gives another word, not a misspelling."""
    return not key.isascii() and any(unicodedata.east_asian_width(letter) == "W" for letter in key)
