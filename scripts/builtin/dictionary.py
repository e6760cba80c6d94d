"""Writes core/firth/spelling/dictionary.npy, the English words that are not to be taken for misspellings.

apt install wordnet-base scowl
uv run python scripts/builtin/dictionary.py
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from rapidfuzz.distance import OSA

from firth.spelling.dictionary import PATH, entry_hashes
from firth.tokenization.normal_forms import key_of
from wordnet import read_senses

SCOWL, WORDNET = Path("/usr/share/dict/scowl"), Path("/usr/share/wordnet")
SCOWL_SIZE = 70  # Its larger lists hold rare words that are far more often mistakes.
VARIANT_EDITS = 2  # The most by which two spellings of a word differ.
NATIONS = ("american", "australian", "british", "british_z", "canadian")
RESPELLINGS = {
    "(?<=[iy])s": "z",
    "ou(?=r|l)": "o",
    "[ao]e(?=..)": "e",
    "(?<=[bt])re(?=s?$)": "er",
    "(?<=[bt])r(?=ed$|ing$)": "er",
    "ll": "l",
    "(?<=en)c(?=e)": "s",
}


def listed(*patterns: str) -> set[str]:
    paths = [path for pattern in patterns for path in SCOWL.glob(f"{pattern}.*")]
    texts = [path.read_text("utf-8") for path in paths if int(path.suffix[1:]) <= SCOWL_SIZE]
    return {key_of(word) for text in texts for word in text.split() if word.isalpha()}


def national_spellings(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The pairs that differ only as nations' spellings do: colours and colors."""
    alike = defaultdict(list)
    for word in words:
        common = word
        for british, american in RESPELLINGS.items():
            common = re.sub(british, american, common)
        alike[common].append(word)
    for group in alike.values():
        yield from itertools.permutations(group, 2)


def main() -> None:
    national = listed(*(f"{nation}-words" for nation in NATIONS))
    senses = {word: found for word, found in read_senses(WORDNET).items() if word.isalpha()}
    words = national | senses.keys()
    words |= listed("english-words", "english-upper", "english-proper-names", "special-roman-numerals")
    pairs = set(national_spellings(national))
    for word, found in senses.items():
        # A word that looks like it and has every one of its senses: caldron and cauldron.
        shared = set.intersection(*(set(sense.words) for sense in found)) - {word}
        pairs |= {(word, other) for other in shared if OSA.distance(word, other) <= VARIANT_EDITS}
    np.save(PATH, np.unique(entry_hashes([*words, *map(" ".join, pairs)])))
    print(f"{len(words):,} words, and {len(pairs):,} other spellings")


if __name__ == "__main__":
    main()
