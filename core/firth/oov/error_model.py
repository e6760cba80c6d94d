"""How likely it is that someone who meant one word wrote another (Kernighan, Church and Gale 1990)."""

import itertools
from collections.abc import Iterator

from rapidfuzz.distance import OSA

# In log odds. Fitted to half of Wikipedia's list of common misspellings, mixed with random typing errors.
COSTS = {
    "single for double": 0.8,
    "separator": 1.5,
    "swap": 2.3,
    "vowel left out": 2.7,
    "double for single": 3.0,
    "consonant left out": 3.5,
    "like sound": 4.1,
    "vowel for vowel": 4.6,
    "vowel added": 4.9,
    "consonant added": 5.5,
    "next key": 5.7,
    "other letter": 7.1,
    "at the start": 1.4,
    "at the end": 0.6,
    "cut short or extended": 1.4,
}
VOWELS = frozenset("aeiouyаеиоуыэюяіαεηιουω")
SEPARATORS = frozenset("_'.")
_SOUNDS = "ckq csz st gj mn bp dt fv vw xs сз бп дт вф гк жш шщ ьъ"
_KEYS = "qwertyuiop asdfghjkl zxcvbnm qaz wsx edc rfv tgb yhn ujm ik ol aw se dr ft gy hu ji ko lp"
LIKE_SOUNDS = {pair for group in _SOUNDS.split() for pair in itertools.permutations(group, 2)}
NEXT_KEYS = {pair for row in _KEYS.split() for a, b in itertools.pairwise(row) for pair in ((a, b), (b, a))}

Errors = tuple[str, ...]


def cost(slips: Errors) -> float:
    return sum(map(COSTS.__getitem__, slips))


def errors_between(meant: str, typed: str, edits: int) -> Errors:
    """The likeliest way to turn `meant` into `typed`, which are `edits` apart."""
    sounded = meant.replace("ph", "f"), typed.replace("ph", "f")
    if OSA.distance(*sounded) == edits - 2 and ("ph" in meant) != ("ph" in typed):
        return "like sound", *errors_between(*sounded, edits - 2)
    slips = min(_ways(meant, typed, edits, ""), key=cost)
    if meant[:1] != typed[:1]:
        slips += ("at the start",)
    if meant[-1:] != typed[-1:]:
        slips += (
            "cut short or extended" if meant.startswith(typed) or typed.startswith(meant) else "at the end",
        )
    return slips


def _ways(meant: str, typed: str, edits: int, before: str) -> Iterator[Errors]:
    if not edits:
        yield ()
        return
    while meant[:1] == typed[:1]:
        before, meant, typed = meant[0], meant[1:], typed[1:]
    for used, written in ((1, 0), (0, 1), (1, 1), (2, 2)):
        wrong, rest = typed[:written], typed[written:]
        if used > len(meant) or written > len(typed) or (used == 2 and wrong != meant[1::-1]):
            continue
        if OSA.distance(meant[used:], rest) == edits - 1:
            slip = _name(meant[:used], wrong, before)
            for others in _ways(meant[used:], rest, edits - 1, wrong[-1:] or before):
                yield slip, *others


def _name(right: str, wrong: str, before: str) -> str:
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
    if letter == before:
        return "single for double" if right else "double for single"
    return f"{'vowel' if letter in VOWELS else 'consonant'} {'left out' if right else 'added'}"
