"""Reasons why two words that share their contexts are still not synonyms."""

import re
from collections.abc import Sequence
from functools import cache

from firth.lexicon.links import Lexicon, Relation

_DIGITS = re.compile(r"\d+")


class SynonymFilters:
    def __init__(self, lexicons: Sequence[Lexicon]) -> None:
        self._related = cache(lambda word: [lexicon.related(word) for lexicon in lexicons])

    def to(self, a: str, b: str) -> str | None:
        if _DIGITS.findall(a) != _DIGITS.findall(b):  # mp3 is not mp4
            return "numbers"
        first, second = ({word} | self._follow({word}, "base_forms") for word in (a, b))
        if self._follow(first, "antonyms") & second:
            return "antonyms"
        near_first, near_second = (
            forms | self._follow(forms, "synonyms", "similar") for forms in (first, second)
        )
        if near_first & second:
            return None
        if self._follow(near_first, "antonyms") & near_second:  # huge ~ large, the opposite of small ~ tiny
            return "antonyms"
        above_first, above_second = self._follow(first, "hypernyms"), self._follow(second, "hypernyms")
        if above_first & above_second and not (above_first & second or above_second & first):
            return "siblings"  # two kinds of one thing, like Monday and Tuesday
        return None

    def _follow(self, words: set[str], *relations: Relation) -> set[str]:
        entries = (entry for word in words for entry in self._related(word))
        return {other for entry in entries for relation in relations for other in entry[relation]}
