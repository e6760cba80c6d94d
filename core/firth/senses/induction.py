"""Finds a word's senses among its neighbours.

A word's vector is about a weighted sum of its senses' vectors (Arora et al. 2018). So the neighbours spread
most along the line between two senses, and what is left of the word without one sense points at the other.
Each sense is found again from that remainder until they settle, as in matching pursuit.
"""

from dataclasses import dataclass

import numpy as np

from firth.nearest.exact import candidates
from firth.numerics.arrays import Floats, Ints, unit
from firth.runtime import budget
from firth.space import Space

VOCABULARY = 30_000  # Only the most frequent words describe a sense, since rare ones have noisy vectors.
POOL, CLOSEST = 600, 100  # The senses' words come from the pool, and the first split from its closest.
CORE, WIDE = 6, 20  # This many words stand for a sense while it is sought, and once it is found.
FURTHER = 0.3  # A third or fourth sense must overlap this much less than a second.
STARTS, ROUNDS, MOST_SENSES = 3, 3, 4
# Groups that are related only through one meaning have the product of their cosines with the word as their
# cosine with each other. Different senses have much less. All the bounds are ratios that suit any model.
MOST_OVERLAP = 0.58  # of that product
LEAST_NEARNESS = 0.55  # of a sense's words to the word, as a share of the ten nearest words'
MARGIN = 0.28  # The overlap must also be this much less than that share, so a faint sense must be far apart.
LEAST_COHERENCE = 0.12  # The mean cosine between a sense's words, apart from the word itself.


@dataclass
class Cluster:
    rows: Ints  # the most typical first
    direction: Floats  # at length 1, measured from the centre of the space
    share: float


class SenseInducer:
    """Get it with `space.part(SenseInducer)`."""

    def __init__(self, space: Space) -> None:
        budget.spend(100 * len(space.words))
        self._vectors = space.vectors
        rows = space.frequency.most_frequent(VOCABULARY if space.frequency.known else len(space.words))
        self._rows = rows[space.vectors.scales[rows] > 0]
        sample = space.vectors.unit(self._rows[:: 1 + len(self._rows) * space.vectors.dim // 1_000_000])
        # The mean of a few words is their meaning, not something that all words share.
        self.centre: Floats = sample.sum(axis=0) / max(len(sample), POOL)

    def induce(self, vector: Floats, left_out: list[int]) -> list[Cluster]:
        """The senses of the word with this unit vector, the largest first. There is always one."""
        word = unit(vector - self.centre)
        rows = candidates(self._vectors, word, POOL, self._rows)
        rows = rows[~np.isin(rows, left_out)]
        budget.spend(200 * len(rows) * len(word))
        points = unit(self._vectors.unit(rows) - self.centre)
        order = np.argsort(-(points @ word), kind="stable")[:POOL]
        rows, pool = rows[order], _Pool(word, points[order])
        if (senses := pool.senses()) is None:
            return [Cluster(rows, word, 1.0)]
        scores = pool.scores(senses)
        members = np.argsort(-scores, axis=1, kind="stable")
        directions = unit(pool.points[members[:, :WIDE]].sum(axis=1))
        shares = np.maximum(np.linalg.lstsq(senses.T, word)[0], 0.01)
        owners = scores.argmax(axis=0)
        return [
            Cluster(rows[members[i][owners[members[i]] == i]], directions[i], float(shares[i] / shares.sum()))
            for i in np.argsort(-shares).tolist()
        ]


class _Pool:
    """A word and its neighbours, the nearest first, at length 1. `senses` has a unit row for each sense."""

    def __init__(self, word: Floats, points: Floats) -> None:
        self._word, self.points, self._nearness = word, points, points @ word
        self._offsets = points - self._nearness[:, None] * word

    def senses(self) -> Floats | None:
        """None where the word has one meaning."""
        if (self._nearness > 0).sum() < 2 * CORE:
            return None
        spread = self._offsets[:CLOSEST] * self._nearness[:CLOSEST, None] ** 4
        axes = unit(np.linalg.eigh(spread @ spread.T)[1][:, ::-1].T[:STARTS] @ spread)
        for axis in axes:
            ends = np.array([self._nearest(self._word + axis), self._nearest(self._word - axis)])
            senses = self._settled(ends[np.argsort(ends @ self._word)])
            if self._distinct(senses, 0):
                break
        else:
            return None
        while len(senses) < MOST_SENSES:
            more = self._settled(np.vstack([self._nearest(self._remainder(senses)), senses]))
            if not self._distinct(more, FURTHER):
                break
            senses = more
        return senses

    def scores(self, senses: Floats) -> Floats:
        """For each sense, the points' cosines with what the other senses leave of the word."""
        return (
            np.array([self._remainder(np.delete(senses, i, 0)) for i in range(len(senses))]) @ self.points.T
        )

    def _remainder(self, senses: Floats) -> Floats:
        return unit(self._word - np.linalg.lstsq(senses.T, self._word)[0] @ senses)

    def _nearest(self, target: Floats) -> Floats:
        return unit(self.points[np.argpartition(self.points @ target, -CORE)[-CORE:]].sum(axis=0))

    def _settled(self, senses: Floats) -> Floats:
        for i in list(range(len(senses))) * ROUNDS:
            senses[i] = self._nearest(self._remainder(np.delete(senses, i, 0)))
        return senses

    def _distinct(self, senses: Floats, stricter: float) -> bool:
        cores, near = np.argpartition(self.scores(senses), -CORE)[:, -CORE:], senses @ self._word
        sums = unit(self._offsets[cores]).sum(axis=1)
        coherence = (np.vecdot(sums, sums).min() - CORE) / (CORE * (CORE - 1))
        nearness = self._nearness[cores].mean(axis=1).min() / self._nearness[:10].mean()
        allowed = (min(MOST_OVERLAP, nearness - MARGIN) - stricter) * np.outer(near, near)
        apart = (senses @ senses.T < allowed)[np.triu_indices(len(senses), 1)].all()
        return bool(apart and nearness >= LEAST_NEARNESS and coherence >= LEAST_COHERENCE)
