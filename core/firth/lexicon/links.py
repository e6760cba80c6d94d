"""A lexicon is a list of links between words. A model keeps those of its own words as a source section."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Literal, get_args

import numpy as np

from firth.errors import InputError
from firth.oov.resolver import Resolver
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words

SECTION = "lexicon"
Relation = Literal["synonyms", "similar", "antonyms", "hypernyms", "hyponyms", "base_forms"]
RELATIONS: tuple[Relation, ...] = get_args(Relation)
Link = tuple[str, Relation, str]  # ("dog", "hypernyms", "canine"): the last is among the first's hypernyms


def spelled_as_in(space: Space) -> Callable[[str], str]:
    """Gives a lexicon's word as the model spells it, or as it is if the model lacks it."""
    find = space.part(Resolver).find
    return cache(lambda word: space.words[row] if (row := find(word)) >= 0 else word)


class Lexicon:
    """Word i's links are at `starts[i]:starts[i + 1]` of `others` (word numbers) and `relations`."""

    def __init__(self, section: Section) -> None:
        self.section = section
        self._words, self._names = Words(section.arrays), section.settings["relations"]
        self._starts, self._others, self._relations = (
            section.arrays[name] for name in ("starts", "others", "relations")
        )

    @classmethod
    def of(cls, links: Iterable[Link]) -> "Lexicon":
        """A repeated link is kept once, and each word's links keep their order."""
        numbers: dict[str, int] = {}
        codes = {relation: code for code, relation in enumerate(RELATIONS)}
        numbered = (
            (numbers.setdefault(word, len(numbers)), codes[relation], numbers.setdefault(other, len(numbers)))
            for word, relation, other in links
        )
        table = np.fromiter(numbered, (np.uint32, 3))
        keys = np.ravel_multi_index(tuple(table.T), (len(numbers) + 1, len(codes), len(numbers) + 1))
        firsts = np.unique(keys, return_index=True)[1]
        words, relations, others = table[firsts[np.lexsort((firsts, table[firsts, 0]))]].T
        arrays = {
            "starts": words.searchsorted(np.arange(len(numbers) + 1)).astype(np.uint32),
            "others": others.astype(np.uint32),
            "relations": relations.astype(np.uint8),
        }
        return cls(Section(pack_words(list(numbers)) | arrays, {"relations": list(RELATIONS)}))

    def __len__(self) -> int:
        return len(self._others)

    def __iter__(self) -> Iterator[Link]:
        for number, word in enumerate(self._words):
            for relation, other in self._links(number):
                yield word, relation, other

    def related(self, word: str) -> dict[Relation, list[str]]:
        found: dict[Relation, list[str]] = {relation: [] for relation in RELATIONS}
        if (number := self._words.find(word)) >= 0:
            for relation, other in self._links(number):
                found[relation].append(other)
        return found

    def _links(self, number: int) -> Iterator[tuple[Relation, str]]:
        span = slice(*self._starts[number : number + 2])
        for code, other in zip(self._relations[span].tolist(), self._others[span].tolist(), strict=True):
            yield self._names[code], self._words[other]


def stored_lexicon(space: Space) -> Lexicon:
    """The model's own. Get it with `space.part(stored_lexicon)`."""
    if SECTION not in space.file:
        raise InputError(
            "This model has no lexicon. To store one and leave the vectors as they are, run: "
            "firth retrofit LEXICON -m MODEL -o NEW.firth --strength 0"
        )
    return Lexicon(space.file.section(SECTION))
