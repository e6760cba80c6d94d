"""Ranks the items that are likely to come next in a session.

    score(j) = (share(j) + PRIOR * popularity(j) ** POPULARITY) * exp(SIMILARITY * (cosine(j) - 1))
               * trend(j) ** TREND

share(j) is j's part of the weight of a basket item's companions, and cosine(j) is with that item's vector.
Both are means over the basket, in which later items count more. The commonest item's popularity is 1.
"""

from collections.abc import Sequence

import numpy as np

from firth.items.companions import Companions
from firth.nearest.request import Hit, Search
from firth.nearest.searcher import Searcher
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, top_k
from firth.runtime import budget
from firth.space import Space

# On held-out baskets of UCI Online Retail, halving or doubling any of these five gains under 0.001 of hit@10.
PRIOR, POPULARITY, SIMILARITY, TREND = 0.002, 0.25, 2.5, 0.45
SMOOTHING = 10.0  # Added to the total weight of an item's companions, so that a rare item has less say.
LATEST = 25  # Only so many of a basket's items are scored from. All of them are left out of the answer.
CANDIDATES_PER_RESULT = 3


class Recommender:
    """Get it with `space.part(Recommender)`."""

    def __init__(self, space: Space) -> None:
        self._space, self._companions = space, space.part(Companions)
        budget.spend(10 * budget.ELEMENT * len(space.words))
        shares, trends = space.frequency.shares(np.arange(len(space.words))), self._companions.trends
        self._priors = PRIOR * (shares / shares.max()) ** POPULARITY
        self._boosts = trends**TREND
        self._recent_shares = shares * trends
        self._most_popular: Ints = np.argsort(-self._recent_shares, kind="stable")
        # An item that was only ever alone in its session says nothing of what goes with it.
        self.informative = (space.vectors.scales > 0) | (self._companions.sizes > 0)

    def recommend(self, basket: Sequence[int], k: int, excluded: Ints, within: Ints | None) -> list[Hit]:
        """`basket` holds at least one row, the latest last. `within` must rise."""
        latest = list(dict.fromkeys(reversed(basket)))[:LATEST]
        budget.spend(budget.OBJECT * (2 * len(latest) + k))
        weights = np.arange(1, len(latest) + 1, dtype=np.float32) ** -self._companions.decay
        weights /= weights.sum()
        centre = weights @ self._space.vectors.unit(latest)
        rows, shares = self._shares(latest, weights)
        allowed = _allowed(rows, excluded, within)
        rows, shares = rows[allowed], shares[allowed]
        if len(rows) < (wanted := CANDIDATES_PER_RESULT * k):
            more = np.union1d(
                self._nearest(centre, wanted, excluded, within), self._popular(k, excluded, within)
            )
            more = np.setdiff1d(more, rows, assume_unique=True)
            rows, shares = np.append(rows, more), np.append(shares, np.zeros(len(more)))
        budget.spend(len(rows) * len(centre))
        closeness = np.exp(SIMILARITY * (self._space.vectors.scores(centre, rows) - 1))
        scores = (shares + self._priors[rows]) * closeness * self._boosts[rows]
        best = top_k(scores, k, rows)
        return self._hits(rows[best], scores[best])

    def popular(self, k: int, excluded: Ints, within: Ints | None) -> list[Hit]:
        """The items seen most of late, each with its share of the latest sessions."""
        budget.spend(budget.OBJECT * k)
        rows = self._popular(k, excluded, within)
        return self._hits(rows, self._recent_shares[rows])

    def _shares(self, basket: list[int], weights: Floats) -> tuple[Ints, Array]:
        others, counted, owners = self._companions.of(basket)
        factors = weights / (np.bincount(owners, counted, len(basket)) + SMOOTHING)
        rows, places = np.unique(others, return_inverse=True)
        return rows, np.bincount(places, counted * factors[owners], len(rows))

    def _nearest(self, centre: Floats, k: int, excluded: Ints, within: Ints | None) -> Ints:
        words, hits = self._space.words, list[Hit]()
        if (length := np.linalg.norm(centre)) > ROUNDING:
            left_out = {words[row] for row in excluded.tolist()}
            search = Search(centre / length, k, within=within, excluded=left_out)
            hits = self._space.part(Searcher).find(search)
        return np.array([words.find(hit.word) for hit in hits], np.intp)

    def _popular(self, k: int, excluded: Ints, within: Ints | None) -> Ints:
        if within is None:
            rows = self._most_popular[: k + len(excluded)]
        else:
            budget.spend(10 * budget.ELEMENT * len(within))
            rows = within[top_k(self._recent_shares[within], k + len(excluded))]
        return rows[_allowed(rows, excluded, None)][:k]

    def _hits(self, rows: Ints, scores: Array) -> list[Hit]:
        return list(map(Hit, map(self._space.words.__getitem__, rows.tolist()), scores.tolist()))


def _allowed(rows: Ints, excluded: Ints, within: Ints | None) -> Array:
    allowed = ~_among(rows, np.sort(excluded))
    return allowed if within is None else allowed & _among(rows, within)


def _among(rows: Ints, rising: Ints) -> Array:
    """Unlike `np.isin`, this takes no longer for a set of a million."""
    return np.asarray(rising.searchsorted(rows, "right") > rising.searchsorted(rows))
