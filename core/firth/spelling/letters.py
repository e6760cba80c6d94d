"""Letters as the kernels read them, and how they sound.

A letter is 16 bits. The low five are its class, by which edits are priced, and the rest tell it from the
other letters of its class. Cyrillic and Greek letters take the class of the Latin one that sounds alike, so
what was learned from English misspellings carries over. Other scripts share one class.
"""

import math
import string
from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array
from firth.tokenization.normal_forms import LONGEST_WORD, is_spelled, key_of

# Class 0 is no letter, and 1 to 26 are a to z. The last three stand for a letter in an edit: one that is
# doubled, one in a run of three or more, and one that has changed places with the next.
SEPARATOR, OTHER, DOUBLED, STRETCHED, SWAPPED = range(27, 32)
CLASSES = 32
RANDOM_LETTER = math.log(CLASSES)  # The nats of one letter of which nothing is known.

_LATIN_FOR = {
    "абвгдежзиклмнопрстуфхцчшщъыьэюяіє": "abvgdejziklmnoprstufxccsshyheuaie",
    "αβγδεζηθικλμνξοπρστυφχψω": "avgdezitiklmnxoprstyfhpo",
    "ıłøđæœ": "ilodee",
    string.ascii_lowercase: string.ascii_lowercase,
}
# A coarse Metaphone: letters, what must follow them, and their sound. Later rules win, and "" is silent.
_SOUND_RULES = [
    *((letter, "", "", letter) for letter in "bdfjklmnprst"),
    ("cgqx", "", "", "k"),
    ("v", "", "", "f"),
    ("w", "aeihoy", "", "w"),
    ("z", "", "", "s"),
    ("c", "eiy", "", "s"),
    ("g", "eiy", "", "j"),
    ("cs", "h", "", "x"),
    ("cst", "i", "ao", "x"),
    ("c", "h", "lnr", "k"),
    ("p", "h", "", "f"),
    ("g", "hn", "", ""),
    ("k", "n", "", ""),
    ("d", "g", "eiy", ""),
    ("t", "c", "h", ""),
]


def classes_of(letters: str) -> list[int]:
    return [string.ascii_lowercase.index(letter) + 1 for letter in letters]


def _letter_table() -> Array:
    table = (np.arange(1 << 16) % 2047 + 1 << 5 | OTHER).astype(np.uint16)
    for letters, latin in _LATIN_FOR.items():
        table[list(map(ord, letters))] ^= np.array(classes_of(latin), np.uint16) ^ OTHER
    table[list(b"_'.")] ^= SEPARATOR ^ OTHER
    table[0] = 0
    return table


def _sound_table() -> Array:
    table = np.zeros((CLASSES,) * 3, np.uint8)
    for *letters, sound in _SOUND_RULES:
        table[np.ix_(*(classes_of(some) or range(CLASSES) for some in letters))] = sum(classes_of(sound))
    return table


LETTERS = _letter_table()  # By UTF-16 code unit.
SOUNDS = _sound_table()  # By the classes of a letter and of the next two.


class Packed:
    """Keys, which `spelled_keys` makes, as the kernels read them."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys, text = keys, "\0".join(["", *keys, "\0"])
        # Zeros lie around each key, and one more start follows the last.
        self.letters = LETTERS.take(np.frombuffer(text.encode("utf-16-le"), np.uint16))
        self.starts = (self.letters[:-1] == 0).nonzero()[0] + 1
        self.lengths = self.starts[1:] - self.starts[:-1] - 1


def spelled_keys(words: Sequence[str]) -> list[str]:
    """Each word without its case and accents, or "" where it is too long or is not made of letters."""
    keys = (key_of(word) if len(word) <= 4 * LONGEST_WORD else "" for word in words)
    return [key if len(key) <= LONGEST_WORD and (key.isalpha() or is_spelled(key)) else "" for key in keys]
