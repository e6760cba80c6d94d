"""Chooses the built-in model's words: everyday English and the encyclopedia's, without misspellings."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

import wordfreq
from rapidfuzz.distance import OSA

EVERYDAY_WEIGHT = 0.8  # of wordfreq in a word's share; the rest is Wikipedia's
TOKENS = 1e9  # counts are given for a text this long
SCOWL_SIZE = 70  # its larger lists hold rare words that are far more often mistakes
LISTED_BONUS = 2  # at the cut, a dictionary's word outranks a name that is this many times as frequent
COMMONER = 12  # a misspelling is at least this many times rarer than the word that was meant
COMMON_POSSESSIVE = 4e-6
# Everyday words that wordfreq splits or is too old to have. Each is counted as one word in a million.
ADDED = """c++ c# f# .net at&t r&b r&d q&a e-mail e-mails e-book e-commerce x-ray x-rays t-shirt t-shirts
u-turn covid-19 chatgpt openai"""
BY_EAR = str.maketrans("czk", "sss", "aeiouyh")


def dictionary_words(scowl: Path) -> set[str]:
    """SCOWL's words, names and abbreviations in every national spelling, without its doubtful variants."""
    lists = [path for path in scowl.iterdir() if int(path.suffix[1:]) <= SCOWL_SIZE]
    lists = [path for path in lists if "variant_3" not in path.name]
    return {word for path in lists for word in path.read_text("utf-8").lower().split()}


def choose_words(
    wikipedia: Mapping[str, int], listed: set[str], tokenize: Callable[[str], list[str]], size: int
) -> dict[str, int]:
    """`size` words with their counts, the most frequent first."""
    everyday, total = wordfreq.get_frequency_dict("en"), sum(wikipedia.values())
    everyday = dict.fromkeys(ADDED.split(), 1e-6) | everyday
    listed, shares = listed | set(ADDED.split()), {}
    for word in sorted(everyday.keys() | wikipedia.keys()):
        edited = wikipedia.get(word, 0) / total
        # wordfreq writes every digit of a longer number as 0, so only Wikipedia can count those.
        numeric = sum(map(str.isdigit, word)) > 1 and word not in listed
        common = edited if numeric else everyday.get(word, 0)
        share = EVERYDAY_WEIGHT * common + (1 - EVERYDAY_WEIGHT) * edited
        if share > 1e-8 and _is_wanted(word, share) and tokenize(word) == [word]:
            shares[word] = share

    def worth(word: str) -> float:
        return shares[word] * (LISTED_BONUS if word in listed else 1)

    candidates = sorted(shares, key=worth, reverse=True)[: size * 3 // 2]
    meant = defaultdict(list)
    for word in candidates:
        if word in listed:
            for key in _deletions(word):
                meant[key].append(word)

    def is_misspelled(word: str) -> bool:
        if word in listed or not word.replace("'", "").isalpha():
            return False
        near = {other for key in _deletions(word) for other in meant.get(key, ())}
        if wikipedia.get(word, 0) >= max(6, total * everyday.get(word, 0) / 8):
            # Editors mend mistakes, so what they keep is a name or a term, unless it is a famous mistake.
            return any(
                sorted(word) == sorted(other) and shares[other] > 5000 * shares[word] for other in near
            )
        return any(_is_misspelling(word, other, shares[word], shares[other]) for other in near)

    words = [word for word in candidates if not is_misspelled(word)][:size]
    return {word: round(shares[word] * TOKENS) for word in sorted(words, key=shares.get, reverse=True)}


def _is_wanted(word: str, share: float) -> bool:
    """Rare possessives and numbers are left to the estimates, which do as well."""
    if "_" in word:
        return False
    if word.endswith("'s"):
        return share > COMMON_POSSESSIVE
    if any(map(str.isdigit, word)):
        return share > 4e-7
    return max(word) < "\u0250" or share > 1e-6 or not word.isalpha()


def _is_misspelling(word: str, other: str, share: float, other_share: float) -> bool:
    if word == other.replace("'", ""):
        return True
    if other_share < COMMONER * share:
        return False
    if len(word) <= 3 and share > 5e-7:  # one letter parts any short abbreviation from some word
        return sorted(word) == sorted(other)
    edits, sound_alike = OSA.distance(word, other), _consonants(word) == _consonants(other)
    if edits == 2:
        return len(word) >= 7 and (sound_alike or (share < 1e-7 and other_share > 100 * share))
    # A frequent word with a letter added or changed is more often a coinage: gmail, spacex, repost.
    typical = sound_alike or len(word) < len(other) or sorted(word) == sorted(other)
    return edits == 1 and (share < 3e-7 or (typical and word[0] == other[0]))


def _consonants(word: str) -> list[str]:
    """What stays the same when a word is spelled by ear."""
    return [letter for letter, _ in groupby(word.translate(BY_EAR))]


def _deletions(word: str) -> Iterator[str]:
    """Words that are an edit apart share one of these keys, as do most that are two apart."""
    yield word
    yield from (word[:place] + word[place + 1 :] for place in range(len(word)))
    yield "".join(_consonants(word)).upper() if len(word) >= 7 else word
