"""Turns the nearest rows into the results that a caller sees, with no variants of one word as padding."""

import itertools
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from firth.lexicon.filters import families, language_of_words
from firth.lexicon.word_sets import ComposedTerms, WordSet
from firth.nearest.cosmul import cosmul
from firth.nearest.request import Hit, Search
from firth.nearest.searcher import Searcher
from firth.runtime import budget
from firth.space import Space
from firth.tokenization.normal_forms import bare, loose_key


class Shortlist:
    """Makes `search` find more rows than the k results, where some are likely to be dropped."""

    __slots__ = ("_asked", "_chosen", "_distinct", "_exclude", "_k", "_search", "_space")

    def __init__(
        self,
        space: Space,
        search: Search,
        chosen: WordSet | None,
        asked: Collection[str],
        exclude: Sequence[str],
        distinct: bool,
    ) -> None:
        self._space, self._search, self._chosen, self._k = space, search, chosen, search.k
        self._asked, self._exclude, self._distinct = asked, exclude, distinct and not space.items
        if self._distinct:
            search.k = 2 * search.k + 4
        elif not space.frequency.by_frequency and not space.items:
            search.k += 1  # Of rows that tie the first is found, but another may be the commoner spelling.

    def best(self, hits: list[Hit]) -> list[Hit]:
        """From the hits of the search, which is widened until it has given enough."""
        space, search, chosen, k = self._space, self._search, self._chosen, self._k
        if search.k == k and chosen is None and len({hit[1] for hit in hits}) == len(hits):
            return hits
        while True:
            budget.spend(budget.OBJECT * len(hits))
            if chosen and chosen.terms:
                hits = sorted(hits + self._best_terms(chosen.terms), key=lambda hit: -hit.score)[: search.k]
            kept = hits if space.items else one_of_each_case(space, hits)
            if self._distinct:
                kept = one_of_each_family(space, kept, self._asked)
            # Unless the rows are in order of frequency, the last hit may have a commoner spelling to come.
            whole = len(kept) > k or (len(kept) == k and (space.frequency.by_frequency or space.items))
            if whole or len(hits) < search.k:
                return (
                    [Hit(chosen.given.get(word, word), score) for word, score in kept[:k]]
                    if chosen
                    else kept[:k]
                )
            search.k *= 4
            hits = space.part(Searcher).find(search)

    def _best_terms(self, terms: ComposedTerms) -> list[Hit]:
        search, left_out = self._search, {loose_key(bare(word)) for word in (*self._asked, *self._exclude)}
        cosines = terms.cosines(np.atleast_2d(search.query), search.min_count)
        scores = cosines[0].clip(-1, 1) if search.query.ndim == 1 else cosmul(cosines)
        places = np.flatnonzero(scores >= (-np.inf if search.min_score is None else search.min_score))
        ranked = (Hit(terms.names[at], float(scores[at])) for at in places[np.argsort(-scores[places])])
        allowed = (hit for hit in ranked if loose_key(bare(hit.word)) not in left_out)
        return list(itertools.islice(allowed, search.k))


def one_of_each_family(space: Space, hits: Sequence[Hit], asked: Iterable[str]) -> list[Hit]:
    """The best hit of each family that no asked word belongs to."""
    language = space.part(language_of_words)
    seen, kept = set(families(asked, language)), []
    for hit, family in zip(hits, families((hit.word for hit in hits), language), strict=True):
        if family not in seen:
            seen.add(family)
            kept.append(hit)
    return kept


def one_of_each_case(space: Space, hits: Sequence[Hit]) -> list[Hit]:
    """Words that differ only in case, and have one vector, are one hit in the commonest spelling."""
    if len({hit.word.casefold() for hit in hits}) == len(hits):
        return list(hits)
    counts, known = space.frequency.counts, space.frequency.known
    best: dict[tuple[str, bytes], tuple[tuple[int, int], Hit]] = {}
    for hit in hits:
        row = space.words.find(hit.word)
        capitals = 0 if known else sum(map(str.isupper, hit.word))
        rarity = (capitals if counts is None else -int(counts[row]), row)
        key = (hit.word.casefold(), space.vectors.directions[row].tobytes())
        best[key] = min(best.get(key, (rarity, hit)), (rarity, hit))
    return [hit for _, hit in best.values()]
