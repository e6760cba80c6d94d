"""Tells synonyms from other words that share their contexts."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from rapidfuzz.distance import OSA

from firth.documents.analysis import fold, unaccented
from firth.documents.vocabulary import SAMPLE, language_of, stem
from firth.lexicon.links import Lexicon, Relation, spelled_as_in
from firth.lexicon.wordnet import WordNet
from firth.runtime import budget
from firth.space import Space
from firth.tokenization.normal_forms import bare, plain

RelationLookup = Callable[[str, Relation], list[str]]  # It gives a word's synonyms, antonyms and so on.
MAIN_SYNONYMS = 3  # A lexicon lists a word's usual sense first, and its rarer senses mislead a search.
SHORTEST_VARIANT = 4  # A word with fewer letters is within two edits of too many others.
_DIGITS, _SEPARATORS = re.compile(r"\d+"), re.compile(r"(?<!\d)[_./]|[_./](?!\d)")  # 1.5 is not 15.


def language_of_words(space: Space) -> str:
    """Get it with `space.part(language_of_words)`."""
    budget.block()
    return language_of([fold(space.words[row]) for row in space.frequency.most_frequent(SAMPLE).tolist()])


def families(words: Iterable[str], language: str) -> list[str]:
    """A key that the forms of a word share: "king's" and "Kings", or "e-mails" and "email"."""
    folded = [_SEPARATORS.sub("", fold(plain(bare(word)))) or word for word in words]
    return list(map(unaccented, stem(folded, language)))


def lookup_in(lexicon: Lexicon | WordNet, space: Space) -> RelationLookup:
    """Its words are spelled as the model spells them."""
    if isinstance(lexicon, Lexicon):
        related = cache(lexicon.related)
        return lambda word, relation: related(word)[relation]
    stored = spelled_as_in(space)
    return cache(lambda word, relation: [stored(other) for _, _, other in lexicon.links(word, relation)])


class SynonymFilters:
    def __init__(self, lexicons: Sequence[RelationLookup], language: str) -> None:
        self._lexicons, self._language = lexicons, language

    def one_word(self, a: str, b: str) -> bool:
        """Whether they are forms or spellings of one word, as "lamps" and "lamp" or "colour" and "color"."""
        if len(set(families((a, b), self._language))) == 1:
            return True
        alike = a[:2] == b[:2] and min(len(a), len(b)) >= SHORTEST_VARIANT and OSA.distance(a, b) <= 2
        return alike and self.synonyms(a, b)

    def synonyms(self, a: str, b: str) -> bool:
        return any(
            b in lookup(a, "synonyms")[:MAIN_SYNONYMS] and a in lookup(b, "synonyms")[:MAIN_SYNONYMS]
            for lookup in self._lexicons
        )

    def reason_to_drop(self, a: str, b: str) -> str | None:
        if _DIGITS.findall(a) != _DIGITS.findall(b):  # mp3 is not mp4.
            return "numbers"
        first, second = ({word} | self._related({word}, "base_forms") for word in (a, b))
        if self._related(first, "antonyms") & second:
            return "antonyms"
        if first & second or (near_first := self._near(first)) & second:
            return None
        # "huge" is near "large", which is the opposite of "small", which is near "tiny".
        if (opposites := self._related(near_first, "antonyms")) and opposites & self._near(second):
            return "antonyms"
        above_first, above_second = self._related(first, "hypernyms"), self._related(second, "hypernyms")
        if above_first & above_second and not (above_first & second or above_second & first):
            return "siblings"  # They are two kinds of one thing, like Monday and Tuesday.
        return None

    def _near(self, words: set[str]) -> set[str]:
        return words | self._related(words, "synonyms") | self._related(words, "similar")

    def _related(self, words: set[str], relation: Relation) -> set[str]:
        return {other for word in words for lookup in self._lexicons for other in lookup(word, relation)}
