"""The ways in which someone who meant one word wrote another, as features of a log-linear model.

Each edit counts by its kind, which holds in any alphabet, and by its letters and their neighbours, as in
Brill and Moore (2000). How alike the two words sound counts too.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator

from jellyfish import metaphone
from rapidfuzz.distance import OSA, Levenshtein

from firth.oov.weights import Features

VOWELS = frozenset("aeiouyıаеиоуыэюяіαεηιουω")
SEPARATORS = frozenset("_'.")
_SOUNDS = "ckq csz st gj mn bp dt fv vw xs сз бп дт вф гк жш шщ ьъ"
_KEYS = (
    "qwertyuiop asdfghjkl zxcvbnm qaz wsx edc rfv tgb yhn ujm ik ol aw se dr ft gy hu ji ko lp "
    "zs xd cf vg bh nj mk йцукенгшщзхъ фывапролджэ ячсмитьбю йфя цыч увс кам епи нрт гоь шлб щдю"
)
LIKE_SOUNDS = {pair for group in _SOUNDS.split() for pair in itertools.permutations(group, 2)}
NEXT_KEYS = {pair for row in _KEYS.split() for a, b in itertools.pairwise(row) for pair in ((a, b), (b, a))}

_DOUBLED = re.compile(r"(.)(?=\1)")
_SYLLABLE = re.compile(f"(?!(?<!l)es?$)[{''.join(sorted(VOWELS))}]+")  # A final e is silent.
_NO_VOWELS = str.maketrans(dict.fromkeys(VOWELS))
Edit = tuple[int, str, str]  # The place in the word that was meant, its letters there, and those written.


def sound(key: str) -> str:
    """Metaphone's code, or the consonants of a word in another alphabet."""
    return metaphone(key) if key.isascii() else undoubled(key[:1] + key[1:].translate(_NO_VOWELS))


def undoubled(key: str) -> str:
    return _DOUBLED.sub("", key)


def edits_between(meant: str, typed: str) -> Iterator[Edit]:
    """Letters that were left out, added, replaced or swapped, from left to right."""
    done = 0
    while True:
        for name, at, there in Levenshtein.editops(meant, typed).as_list():  # type: ignore[misc]
            if _swapped(meant, at, typed, there):
                yield done + at, meant[at : at + 2], typed[there : there + 2]
                done, meant, typed = done + at + 2, meant[at + 2 :], typed[there + 2 :]
                break
            yield done + at, meant[at] if name != "insert" else "", typed[there] if name != "delete" else ""
        else:
            return


def _swapped(meant: str, at: int, typed: str, there: int) -> bool:
    pair = meant[at : at + 2]
    if len(pair) < 2 or pair[::-1] != typed[there : there + 2]:
        return False
    return OSA.distance(meant[at + 2 :], typed[there + 2 :]) < OSA.distance(meant[at:], typed[there:])


def error_features(meant: str, typed: str, sounds_apart: int) -> Features:
    features: Features = defaultdict(float)
    padded, edits = f"^{meant}$", list(edits_between(meant, typed))
    for at, right, wrong in edits:
        before, after = padded[at], padded[at + 1 + len(right)]
        kind, rule = _kind(right, wrong, before, after), f"{right}>{wrong}"
        features[kind] += 1
        features[rule] += 1
        features[f"{before} {rule}"] += 1
        features[f"{rule} {after}"] += 1
        if right in VOWELS or wrong in VOWELS:
            # A word's first vowel is often the stressed one, which people hear clearly, except before an r.
            first = VOWELS.isdisjoint(meant[: max(0, at - 1)])
            features[f"{kind} in {'the first' if first else 'a later'} syllable"] += 1
            features["vowel before r"] += after == "r"
            features["vowel beside a vowel"] += before in VOWELS or after in VOWELS
        if before == "^" or after == "$":
            features[f"{kind} at the {'start' if before == '^' else 'end'}"] += 1
    for (at, right, wrong), (following, more, written) in itertools.pairwise(edits):
        if at + len(right) == following:
            features["adjacent edits"] += 1
            features[f"{right}{more}>{wrong}{written}"] += 1
    features["edits"] = len(edits)
    features["several edits"] = len(edits) > 1
    features["further edits by length"] = max(0, len(edits) - 1) * math.log(len(typed) / 8)
    features["sounds apart"] = sounds_apart
    features["same sound"] = not sounds_apart
    features["several edits and same sound"] = len(edits) > 1 and not sounds_apart
    features["edits besides doubling"] = OSA.distance(undoubled(meant), undoubled(typed))
    features["another first letter"] = meant[:1] != typed[:1]
    features["another last letter"] = meant[-1:] != typed[-1:]
    features["plural or not"] = meant.endswith("s") != typed.endswith("s")
    features["syllables apart"] = abs(_syllables(meant) - _syllables(typed))
    features["same sound and syllables"] = not sounds_apart and not features["syllables apart"]
    features["same letters"] = set(meant) == set(typed)
    return features


def _syllables(key: str) -> int:
    return len(_SYLLABLE.findall(key))


def _kind(right: str, wrong: str, before: str, after: str) -> str:
    if len(right) == 2:
        return "swap"
    if right and wrong:
        if right in VOWELS and wrong in VOWELS:
            return "vowel for vowel"
        pair = right, wrong
        return "like sound" if pair in LIKE_SOUNDS else "next key" if pair in NEXT_KEYS else "other letter"
    letter = right or wrong
    if letter in SEPARATORS:
        return "separator"
    if letter in (before, after):
        return "single for double" if right else "double for single"
    if wrong and ((wrong, before) in NEXT_KEYS or (wrong, after) in NEXT_KEYS):
        return "next key added"
    return f"{'vowel' if letter in VOWELS else 'consonant'} {'left out' if right else 'added'}"
