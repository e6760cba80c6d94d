"""Chooses the built-in model's words: everyday English and the encyclopedia's, without misspellings."""

import functools
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import wordfreq
from rapidfuzz.distance import OSA, JaroWinkler

from corpus import tokenize
from firth.numerics.arrays import Floats, blocks, top_k, unit

EVERYDAY_WEIGHT = 0.8  # of wordfreq in a word's share; the rest is Wikipedia's
SCOWL_SIZE = 70  # its larger lists hold rare words that are far more often mistakes
LISTED_BONUS = 2  # at the cut, a dictionary's word outranks a name that is this many times as frequent
COMMONER = 12  # a misspelling is at least this many times rarer than the word that was meant
NEW_WORD = re.compile(r"[a-z][a-z0-9]{2,}")
NOISE = re.compile(r"([a-z])\1\1|\d[.,]\d|^\w\.\w$")  # as in "nooo", "29.8" and "a.k"
MOST_NEW_USES, LEAST_NEW_SHARE, LEAST_PACKAGED = 3, 3e-8, 12
SOFTWARE = "software", "app", "javascript", "saas", "database"
# The next four lines were chosen by reading samples of what they keep and drop.
MEANING_COSINE, SOFTWARE_COSINE, COMMON_NEW_SHARE = 0.58, 0.33, 1.5e-7  # A newcomer must pass one of these.
NEAREST, MOST_LOOKALIKES, ALIKE = 4, 2, 0.78  # The last is a Jaro-Winkler similarity.
MISTAKE_COSINE, OFTEN_TYPED = 0.25, 2e-5  # The second is a share of all text.
SHORT, FAINT_LIKENESS = 4, 0.7  # Three faint likenesses count as two clear ones.
LEAST_SHARE, ADDED_SHARE = 1e-8, 5e-7
CONTRACTION = re.compile(r"(it|s?he|that|t?here|what|who|where|when|why|how|let)'s")
_added = tomllib.loads(Path(__file__).with_name("added.toml").read_text("utf-8"))
GLOSSES = {word: gloss.split() for gloss, words in _added["glosses"].items() for word in words.split()}
ADDED = frozenset([*_added["words"].split(), *GLOSSES])
ADDED_TERMS = ["_".join(term.split()) for term in re.split(r"[,\n]", _added["terms"].strip())]
BY_EAR = str.maketrans("czk", "sss", "aeiouyh")


def dictionary_words(scowl: Path, kind: str = "*") -> set[str]:
    """SCOWL's words, names and abbreviations in every national spelling, without its doubtful variants."""
    lists = [path for path in scowl.glob(f"*-{kind}.*") if int(path.suffix[1:]) <= SCOWL_SIZE]
    lists = [path for path in lists if "variant_3" not in path.name]
    return {word for path in lists for word in path.read_text("utf-8").lower().split()}


def word_shares(wikipedia: Mapping[str, int]) -> dict[str, float]:
    """Each word's share of English text, for all that could be stored."""
    everyday, total, shares = _everyday(), sum(wikipedia.values()), {}
    for word in sorted(everyday.keys() | wikipedia.keys()):
        edited = wikipedia.get(word, 0) / total
        # wordfreq writes every digit of a longer number as 0, so only Wikipedia can count those.
        numeric = sum(map(str.isdigit, word)) > 1 and word not in ADDED
        common = edited if numeric else everyday.get(word, 0)
        share = EVERYDAY_WEIGHT * common + (1 - EVERYDAY_WEIGHT) * edited
        if share > LEAST_SHARE and _is_wanted(word, share) and tokenize(word) == [word]:
            shares[word] = share
    return shares


def choose_words(
    shares: Mapping[str, float], wikipedia: Mapping[str, int], listed: set[str], size: int
) -> list[str]:
    """`size` of these words, without misspellings, the most useful first."""
    everyday, total, listed = _everyday(), sum(wikipedia.values()), listed | ADDED

    def worth(word: str) -> float:
        return (shares[word] + everyday.get(word, 0)) * (LISTED_BONUS if word in listed else 1)

    candidates = sorted(shares, key=worth, reverse=True)[: size * 3 // 2]
    meant = _by_deletions(word for word in candidates if word in listed)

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

    return [word for word in candidates if not is_misspelled(word)][:size]


def newcomers(
    shares: Mapping[str, float], wikipedia: Mapping[str, int], old: set[str], debian: set[str]
) -> list[str]:
    """The words that people write and Wikipedia hardly has: new words, brands, surnames and mistakes."""
    everyday = _everyday()
    return [
        word
        for word in shares
        if word not in old
        and NEW_WORD.fullmatch(word)
        and wikipedia.get(word, 0) <= MOST_NEW_USES
        and everyday.get(word, 0) > (LEAST_SHARE if word in debian else LEAST_NEW_SHARE)
    ]


def software_words(debian: Mapping[str, int], shares: Mapping[str, float]) -> dict[str, float]:
    """The words that Debian's descriptions often use and the other sources lack, each with a small share."""
    often = (word for word, count in debian.items() if count >= LEAST_PACKAGED and word not in shares)
    return {
        word: LEAST_NEW_SHARE for word in often if NEW_WORD.fullmatch(word) and not word.startswith("lib")
    }


def evidenced(
    doubtful: Sequence[str], words: Sequence[str], rows: Mapping[str, Floats]
) -> dict[str, list[str]]:
    """Each doubtful word's nearest `words`, unless it lies among lookalikes, where no source knew it."""
    table, found = np.array([rows[word] for word in words]).T, {}
    for block in blocks(len(doubtful), len(words), 1 << 24):
        for word, cosines in zip(
            doubtful[block], np.array([rows[w] for w in doubtful[block]]) @ table, strict=True
        ):
            nearest = [words[place] for place in top_k(cosines, NEAREST + 1) if words[place] != word][
                :NEAREST
            ]
            if sum(_likeness(word, other) for other in nearest) < MOST_LOOKALIKES:
                found[word] = nearest
    return found


def is_worth_storing(newcomer: str, share: float, nearest: Sequence[str], rows: Mapping[str, Floats]) -> bool:
    """A misspelling lies beside the word that was meant. Of the rest, rare surnames are not worth a row."""
    if any(OSA.distance(newcomer, other) <= 1 + (len(newcomer) > 6) for other in nearest):
        return False
    software = rows[newcomer] @ unit(sum(map(rows.get, SOFTWARE))) > SOFTWARE_COSINE
    return software or share > COMMON_NEW_SHARE or rows[newcomer] @ rows[nearest[0]] > MEANING_COSINE


def well_spelled(
    new: Iterable[str], common: Iterable[str], shares: Mapping[str, float], rows: Mapping[str, Floats]
) -> list[str]:
    """A brand may be spelled like a mistake, as "lyft" is, but it has a meaning of its own."""
    meant = _by_deletions(common)

    def is_mistake(word: str, other: str) -> bool:
        slip = shares[other] > OFTEN_TYPED and set(word) == set(other) - {"'"}
        alike = slip or rows[word] @ rows[other] > MISTAKE_COSINE
        return alike and _is_misspelling(word, other, shares[word], shares[other])

    near = {word: {other for key in _deletions(word) for other in meant.get(key, ())} for word in new}
    return [word for word in near if not any(is_mistake(word, other) for other in near[word])]


def _likeness(word: str, other: str) -> float:
    """Whether two words only look alike. Short ones often do by chance, so a faint likeness counts less."""
    if min(len(word), len(other)) > SHORT and (word in other or other in word):
        return 0
    if JaroWinkler.similarity(word, other) >= ALIKE:
        return 1
    return FAINT_LIKENESS * (len(word) <= SHORT and OSA.distance(word, other) <= min(2, len(word) - 1))


@functools.cache
def _everyday() -> dict[str, float]:
    shares = wordfreq.get_frequency_dict("en")
    return shares | {word: max(shares.get(word, 0), ADDED_SHARE) for word in ADDED}


def _is_wanted(word: str, share: float) -> bool:
    """Possessives and rare numbers are left to the estimates, which do as well."""
    if "_" in word:
        return False
    if word.endswith("'s"):
        return bool(CONTRACTION.fullmatch(word))
    if NOISE.search(word):
        return share > 2e-6
    if any(map(str.isdigit, word)):
        return share > 3e-7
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


def _by_deletions(words: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for word in words:
        for key in _deletions(word):
            found[key].append(word)
    return found


def _deletions(word: str) -> Iterator[str]:
    """Words that are an edit apart share one of these keys, as do most that are two apart."""
    yield word
    yield from (word[:place] + word[place + 1 :] for place in range(len(word)))
    yield "".join(_consonants(word)).upper() if len(word) >= 7 else word
