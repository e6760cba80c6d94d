"""Stems, compounds and other relatives of a word, weighed by what such a link is worth in this model.

No language is built in. A sample of the model's own words shows how alike two words are when one has
"ness" where the other has nothing, or when they share their first seven letters (Soricut and Och 2015).
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Prefix

from firth.numerics.arrays import unit
from firth.oov.forms import Alphabetical, Forms, derived
from firth.oov.subwords import FittedNGrams
from firth.space import Space
from firth.spelling.speller import model_speller
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words
from firth.tokenization.normal_forms import LONGEST_WORD, is_ideographic, key_of

SHORTEST_STEM, CLEAR_STEM = 3, 5  # With fewer letters than the second, most stems are there by accident.
# Two common words joined in a new way mean what they say, unlike the worn compounds that a model holds.
COMPOUND, COMMON_WORD, COMMON_RULE = 0.35, 3e-6, 1e-3  # A cosine, a share of text, a share of words.
WINDOW = 8  # Alphabetical neighbours on each side.
SAMPLE, SAMPLED_FROM = 8_000, 100_000
LEAST_USES = 3
SHRINKAGE = 5.0  # The broader estimate counts for so many links.


class Link(NamedTuple):
    row: int
    start: int  # Where the part that both words share begins.
    end: int
    kind: str  # The sort of link and its lengths.
    rule: str  # The letters that differ.


class Relative(NamedTuple):
    cosine: float  # The one to expect, measured from the centre of the space.
    share: float  # The share of the model's words that the same rule forms.
    link: Link
    measured: float  # The cosine that the model's own words show for such a link.
    clear: str  # "half" of a compound of two common words, "stem" of a word with a usual affix, or "".


class Morphology:
    SECTION = "affixes"

    def __init__(self, space: Space) -> None:
        self._space, self.section = space, derived(space, self.SECTION, _measure)
        self._names, self._sample = Words(self.section.arrays), self.section.settings["sample"]
        self._uses, self._cosines = self.section.arrays["uses"].data, self.section.arrays["cosines"].data

    def of(self, key: str) -> list[Relative]:
        """The closest first."""
        relatives: dict[int, Relative] = {}
        for link in _links(self._space, key):
            measured, cosine = 0.0, 0.6 * ((link.end - link.start) / len(key)) ** 1.5  # For want of examples.
            for name in (link.kind, link.rule):
                place = self._names.find(name)
                uses, mean = (self._uses[place], self._cosines[place]) if place >= 0 else (0, 0)
                measured, cosine = (
                    (uses * mean + SHRINKAGE * x) / (uses + SHRINKAGE) for x in (measured, cosine)
                )
            share = 0 if link.kind.startswith("inner") else uses / self._sample
            is_stem = share >= COMMON_RULE and link.end - link.start >= CLEAR_STEM
            clear = "stem" if is_stem and not link.kind.startswith("beside") else ""
            relatives.setdefault(link.row, Relative(max(cosine, 0.01), share, link, measured, clear))
        rows = self._space.part(model_speller).split([key])[0]
        halves = [relatives[row] for row in rows if row in relatives and relatives[row].share < COMMON_RULE]
        if len(halves) == 2 and self._space.frequency.shares(rows).min() >= COMMON_WORD:
            # A word that straddles the cut, as "coffeemaker" does in "coffeemachine", is alike by accident.
            for row, start, end, *_ in [relative.link for relative in relatives.values()]:
                if start < halves[0].link.end < end and end - start <= len(key) - SHORTEST_STEM:
                    del relatives[row]
            for half in halves:
                relatives[half.link.row] = half._replace(cosine=max(half.cosine, COMPOUND), clear="half")
        return sorted((r for r in relatives.values() if self._space.vectors.scales[r.link.row]), reverse=True)


def _links(space: Space, key: str) -> Iterator[Link]:
    """Words that begin or end the key, longer ones inside it, and those with its beginning."""
    size, rows_of, order = len(key), space.part(Forms).rows, space.part(Alphabetical)
    shortest = 1 if is_ideographic(key) else SHORTEST_STEM
    heads = {cut: rows[0] for cut in range(shortest, size) if (rows := rows_of(key[:cut]))}
    tails = {cut: rows[0] for cut in range(1, size - shortest + 1) if (rows := rows_of(key[cut:]))}
    for cut, row in heads.items():
        sort = "first" if cut in tails and size - cut > shortest else "head"
        yield Link(row, 0, cut, _kind(sort, cut, size - cut), f"-{key[cut:]} -")
    for cut, row in tails.items():
        sort = "second" if cut in heads and cut > shortest else "tail"
        yield Link(row, cut, size, _kind(sort, size - cut, cut), f"{key[:cut]}- -")
    for start in range(2, min(6, size)):
        for end in range(size - 1, start + shortest, -1):
            if rows := rows_of(key[start:end]):
                kind = _kind("inner", end - start, size - end)
                yield Link(rows[0], start, end, kind, f"{key[:start]}-{kind}")
                break
    place = order.place(key)
    for side in (order.rows[max(0, place - WINDOW) : place][::-1], order.rows[place : place + WINDOW + 1]):
        for row in side.tolist():
            if (cut := Prefix.similarity(key, other := order.key(row))) < shortest:
                break
            # A phrase is no form of its first word, and a word's other cases are no further evidence.
            if cut < len(other) and "_" not in other[cut:] and rows_of(other)[:1] == [row]:
                kind = _kind(f"beside{min(len(other) - cut, 4)}", cut, size - cut)
                yield Link(row, 0, cut, kind, f"-{key[cut:]} -{other[cut:]}")


def _kind(sort: str, shared: int, rest: int) -> str:
    return f"{sort}:{min(shared, 9)}:{min(rest, 6)}"


def _measure(space: Space) -> Section:
    rows, centre = space.frequency.most_frequent(SAMPLED_FROM), space.part(FittedNGrams).centre
    sample = rows[:: math.ceil(len(rows) / SAMPLE)].tolist()
    found: dict[str, list[float]] = defaultdict(list)
    for row in sample:
        key = key_of(space.words[row])
        if links := list(_links(space, key)) if len(key) <= LONGEST_WORD else []:
            units = unit(space.vectors.unit([row, *(link.row for link in links)]) - centre)
            for link, cosine in zip(links, (units[1:] @ units[0]).tolist(), strict=True):
                found[link.kind].append(cosine)
                found[link.rule].append(cosine)
    kept = {name: cosines for name, cosines in found.items() if len(cosines) >= LEAST_USES}
    uses = np.array([len(cosines) for cosines in kept.values()], np.uint32)
    means = np.array([sum(cosines) / len(cosines) for cosines in kept.values()], np.float32)
    return Section({**pack_words(list(kept)), "uses": uses, "cosines": means}, {"sample": len(sample)})
