"""Turns the nearest rows into the results that a caller sees, with no variants of one word as padding."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from firth.errors import InputError
from firth.lexicon.filters import families, language_of_words
from firth.lexicon.word_sets import ComposedTerms, choose_set, look_up, missing_from
from firth.nearest.cosmul import cosmul
from firth.nearest.request import Hit, Search
from firth.nearest.searcher import Searcher
from firth.oov.multiword import parts_of
from firth.queries.answers import Ranking, Results
from firth.queries.declaration import PendingSearch
from firth.queries.terms import QueryTerms
from firth.runtime import budget
from firth.space import Space
from firth.tokenization.letter_case import InAnyCase
from firth.tokenization.normal_forms import bare, loose_key


def shortlist(
    space: Space,
    asked: QueryTerms,
    search: Search,
    exclude: Sequence[str],
    within: Sequence[str] | None,
    within_set: str | None,
    distinct: bool,
) -> PendingSearch[Results]:
    """Give `search` its filters, and make it find more rows than k where some are likely to be dropped."""
    if search.min_count and space.frequency.counts is None:
        raise InputError("min_count needs word counts, and this model has none. Use within instead.")
    search.raw |= any(found.row < 0 for found in asked.resolutions)
    if chosen := choose_set(space, within, within_set):
        search.within, search.exact = chosen.rows, search.exact or within is not None
    # Among given candidates, "nurse" may be the very answer that is wanted for "registered nurse".
    search.excluded = words = asked.words(parts=chosen is None)
    if exclude:
        search.excluded = words.union(map(space.words.__getitem__, look_up(space, exclude).rows.tolist()))
        search.skipped = len(search.excluded) - len(words)
    # Of rows that tie the first is found, but unless they are ranked, a later one may be a commoner spelling.
    k, spare = search.k, not (space.frequency.by_frequency or space.items)
    if not space.items:
        search.excluded_in_any_case = InAnyCase(space, words)
        search.k = 2 * k + 4 if distinct else k + spare

    def best(hits: list[Hit]) -> list[Hit]:
        """The search is widened until it has given enough."""
        while True:
            budget.spend(budget.OBJECT * len(hits))
            if chosen and chosen.terms:
                hits = hits + _best_terms(chosen.terms, search, (*words, *exclude))
                hits = sorted(hits, key=lambda hit: -hit.score)[: search.k]
            kept = hits if space.items else one_of_each_case(space, hits)
            if distinct and not space.items:
                kept = one_of_each_family(space, kept, asked, terms=chosen is None)
            if len(kept) >= k + spare or len(hits) < search.k:
                return [Hit(chosen.given.get(w, w), score) for w, score in kept[:k]] if chosen else kept[:k]
            search.k *= 4
            hits = space.part(Searcher).find(search)

    def finish(hits: list[Hit]) -> Ranking:
        if search.k > k or chosen or len({hit[1] for hit in hits}) < len(hits):
            hits = best(hits)
        metric = "cosine" if search.query.ndim == 1 else "3cosmul"
        return Ranking(asked.inputs, hits, metric, *missing_from(chosen))

    return PendingSearch(search, finish)


def _best_terms(terms: ComposedTerms, search: Search, excluded: Iterable[str]) -> list[Hit]:
    left_out = {loose_key(bare(word)) for word in excluded}
    cosines = terms.cosines(np.atleast_2d(search.query), search.min_count)
    scores = cosines[0].clip(-1, 1) if search.query.ndim == 1 else cosmul(cosines)
    places = np.flatnonzero(scores >= (-np.inf if search.min_score is None else search.min_score))
    ranked = (Hit(terms.names[at], float(scores[at])) for at in places[np.argsort(-scores[places])])
    allowed = (hit for hit in ranked if loose_key(bare(hit.word)) not in left_out)
    return list(itertools.islice(allowed, search.k))


def one_of_each_family(space: Space, hits: Sequence[Hit], asked: QueryTerms, terms: bool) -> list[Hit]:
    """The best hit of each family that no asked word belongs to.

    With `terms`, a term is also of the family of any asked word or better hit in it: young_king is king's.
    """
    language = space.part(language_of_words)
    heads = set(families(asked.words(parts=False), language))
    seen, kept = set(families(asked.words(parts=terms), language)), []
    for hit, family in zip(hits, families((hit.word for hit in hits), language), strict=True):
        parts = families(parts_of(hit.word), language) if terms and not hit.word.isalnum() else ()
        if family not in seen and heads.isdisjoint(parts):
            seen.add(family)
            heads.add(family)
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
