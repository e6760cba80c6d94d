"""Finds a word's senses among its neighbours, and which of them a sentence uses.

A word's vector is about a weighted sum of its senses' vectors (Arora et al. 2018). So the neighbours spread
most along the line between two senses, and what is left of the word without one sense points at the other.
Each sense is found again from that remainder until they converge, as in matching pursuit.

Only products of a matrix with one vector are used. BLAS hands larger ones, and eigenvalue problems, to its
threads, and on a busy machine waiting for those takes twenty times as long as the work.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from firth.nearest.exact import candidates
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, top_k, unit
from firth.runtime import budget
from firth.space import Space

# These sizes were chosen on pseudo-words, which are pairs of unrelated words merged before training.
VOCABULARY = 30_000  # Only the most frequent words describe a sense, since rare ones have noisy vectors.
POOL, CLOSEST = 600, 100  # The senses' words come from the pool, and the first split from its closest.
CORE, WIDE = 6, 20  # This many words stand for a sense while it is sought, and once it is found.
STARTS, ROUNDS, MOST_SENSES = 3, 3, 4
POWER_ITERATIONS = 8  # An axis is only where the search starts, so it need not be exact.
# The weights in `_Pool._separation` are a logistic regression's, on 138 homonyms, 200 pseudo-words
# and 634 words with one meaning, in five models. The bias lets about one such word in ten be split.
NEARNESS, BRIDGE, SHARED, BIAS = 6.1, -6.7, -4.3, -0.5
LEAST_NEARNESS = 0.5  # Only one in twenty of the homonyms' senses is farther.
FURTHER = 1.0  # A third or a fourth sense needs these log odds, where a second needs zero.
# The rest were chosen by log loss, on pseudo-words and on 44 model-labelled sentences.
SMOOTHING = 1e-4  # A word that makes up this share of all text counts as half a clue.
# A clue whose cosine with a sense is z median deviations adds SHARPNESS × z^POWER to that sense's log odds.
SHARPNESS, POWER = 0.3, 1.5
# A vector understates how much commoner one sense is, and a rare sense's topic holds everyday words, as a
# river's holds "near". So evidence against the largest sense counts only beyond this many times the log ratio
# of their shares. On the pseudo-words, this costs about one point of accuracy.
DISCOUNT = 2.5


@dataclass
class Cluster:
    rows: Ints  # the most typical first
    direction: Floats  # at length 1, measured from the centre of the space
    share: float


class SenseInducer:
    """Get it with `space.part(SenseInducer)`."""

    def __init__(self, space: Space) -> None:
        budget.spend(budget.ELEMENT * len(space.words))
        self._space, self._vectors = space, space.vectors
        rows = space.frequency.most_frequent(VOCABULARY if space.frequency.known else len(space.words))
        self._rows = rows[space.vectors.scales[rows] > 0]
        sample = space.vectors.unit(self._rows[:: 1 + len(self._rows) * space.vectors.dim // 1_000_000])
        # The mean of a few words is their meaning, not something that all words share.
        self.centre: Floats = sample.sum(axis=0) / max(len(sample), POOL)
        self._sample = unit(sample[:: 1 + len(sample) // POOL] - self.centre)

    def induce(self, vector: Floats, left_out: list[int]) -> list[Cluster]:
        """The senses of the word with this unit vector, the largest first. There is always one."""
        word = unit(vector - self.centre)
        rows = candidates(self._vectors, word, POOL, self._rows)
        rows = rows[~np.isin(rows, left_out)]
        budget.spend(2 * budget.ELEMENT * len(rows) * len(word))
        points = unit(self._vectors.unit(rows) - self.centre)
        order = top_k(points @ word, POOL)
        rows, pool = rows[order], _Pool(word, points[order])
        if (senses := pool.senses()) is None:
            return [Cluster(rows, word, 1.0)]
        scores = pool.scores(senses)
        members = np.argsort(-scores, axis=1, kind="stable")
        directions = unit(pool.points[members[:, :WIDE]].sum(axis=1))
        shares = np.maximum(pool.coefficients(senses), 0.01)
        owners = scores.argmax(axis=0)
        return [
            Cluster(rows[members[i][owners[members[i]] == i]], directions[i], float(shares[i] / shares.sum()))
            for i in np.argsort(-shares).tolist()
        ]

    def probabilities(self, senses: list[Cluster], weights: dict[int, float]) -> Array:
        """The senses' shares, largest first, times the evidence of a sentence's weighted rows."""
        space, odds = self._space, np.log([sense.share for sense in senses])
        if len(senses) > 1 and weights:
            rows = np.fromiter(weights, np.intp)
            points = unit(space.vectors.unit(rows) - self.centre)
            fits = [(points @ sense.direction).clip(0) / self._deviation(sense.direction) for sense in senses]
            smoothing = max(SMOOTHING, 2 / len(space.words))  # In a small vocabulary, every word is frequent.
            clues = (smoothing / (smoothing + space.frequency.shares(rows))).sum()
            evidence = SHARPNESS * np.sqrt(clues) * (np.power(fits, POWER) @ list(weights.values()))
            evidence -= evidence[0]
            odds += evidence - evidence.clip(0, DISCOUNT * (odds[0] - odds))
        likelihoods: Array = np.exp(odds - odds.max())
        return np.asarray(likelihoods / likelihoods.sum())

    def _deviation(self, direction: Floats) -> float:
        """The size of a typical word's cosine with a direction. It differs much between models."""
        return max(float(np.median(np.abs(self._sample @ direction))), 0.01)


class _Pool:
    """A word and its neighbours, the nearest first, at length 1. `senses` has a unit row for each sense."""

    def __init__(self, word: Floats, points: Floats) -> None:
        self._word, self.points, self._nearness = word, points, points @ word

    def senses(self) -> Floats | None:
        """None where the word has one meaning."""
        if (self._nearness > 0).sum() < 2 * CORE:
            return None
        splits = []
        for axis in self._principal_axes():
            ends = np.array([self._nearest(self._word + axis), self._nearest(self._word - axis)])
            splits.append(self._converged(ends[np.argsort(ends @ self._word)]))
        if self._separation(senses := max(splits, key=self._separation)) < 0:
            return None
        while len(senses) < MOST_SENSES:
            more = self._converged(np.vstack([self._nearest(self._remainder(senses)), senses]))
            if self._separation(more) < FURTHER:
                break
            senses = more
        return senses

    def scores(self, senses: Floats) -> Floats:
        """For each sense, the points' cosines with what the other senses leave of the word."""
        return np.array([self.points @ self._remainder(np.delete(senses, i, 0)) for i in range(len(senses))])

    def coefficients(self, senses: Floats) -> Floats:
        """The weights of the sum of `senses` that is nearest to the word."""
        gram = np.vecdot(senses[:, None], senses) + ROUNDING * 10 * np.eye(len(senses), dtype=np.float32)
        return np.asarray(np.linalg.solve(gram, senses @ self._word), np.float32)

    def _principal_axes(self) -> Iterator[Floats]:
        """Of the closest points' offsets from the word, with the nearest of them weighing most."""
        nearness = self._nearness[:CLOSEST, None]
        spread = (self.points[:CLOSEST] - nearness * self._word) * nearness**4
        for _ in range(STARTS):
            axis = spread[np.vecdot(spread, spread).argmax()]
            for _ in range(POWER_ITERATIONS):
                axis = unit(spread @ axis @ spread)
            yield axis
            spread -= np.outer(spread @ axis, axis)

    def _remainder(self, senses: Floats) -> Floats:
        return unit(self._word - self.coefficients(senses) @ senses)

    def _nearest(self, target: Floats) -> Floats:
        return unit(self.points[top_k(self.points @ target, CORE)].sum(axis=0))

    def _converged(self, senses: Floats) -> Floats:
        for i in list(range(len(senses))) * ROUNDS:
            senses[i] = self._nearest(self._remainder(np.delete(senses, i, 0)))
        return senses

    def _separation(self, senses: Floats) -> float:
        """Above zero if even the two most alike of the senses are different meanings.

        Each meaning has words near the word itself. Few neighbours bridge the two, and the very nearest are
        not shared between them. All three are shares of the ten nearest words' cosine, to suit any model.
        """
        members, closest = np.argsort(-self.scores(senses))[:, :WIDE], self.points[: CLOSEST // 2]
        wide = [closest @ direction for direction in unit(self.points[members].sum(axis=1))]
        bridge = max(np.sort(np.minimum(*pair))[-WIDE:].mean() for pair in combinations(wide, 2))
        narrow = [closest[:WIDE] @ sense for sense in senses]
        shared = max(np.minimum(*pair).mean() for pair in combinations(narrow, 2))
        nearness, scale = self._nearness[members[:, :CORE]].mean(axis=1).min(), self._nearness[:10].mean()
        if nearness < LEAST_NEARNESS * scale:
            return -1
        return float(BIAS + (NEARNESS * nearness + BRIDGE * bridge + SHARED * shared) / scale)
