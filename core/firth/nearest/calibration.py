"""Measures, on the model's own vectors, when a search may stop.

Sample queries of many kinds get their true answers from a scan, and each kind must hold the recall at each k.
"""

import itertools
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from firth.nearest import exact
from firth.nearest.graph import FEWEST, MOST, Graph
from firth.nearest.index import Index
from firth.nearest.request import LEAST_COSINE, SPARE
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, unit
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.storage.vectors import Vectors

# 0.97 is promised, and the rest allows for the error of the sample. The index loses a little to its codes,
# and the join's floors are each chosen on few rows, so those two aim higher than a walk.
RECALL, WALK_RECALL = 0.986, 0.98
MARGINAL_RECALL = 0.95  # Even the hardest of the queries that are above a floor must reach this.
QUERIES, FEW = 200, 75  # There are so many of each kind. A mean is never taken over fewer than `FEW`.
DEPTHS = (10, 40, 160, 640)  # The values of k at which the index is tested.
MARGINS = (0.1, 0.125, 0.14, 0.16, 0.18)
# The weights of the words in each kind of query, and how many of the first ones a walk may start from.
KINDS: dict[str, tuple[list[float], int]] = {
    "words": ([1], 1),
    "estimates": ([1, 0.45], 1),
    "analogies": ([1, 1, -1], 2),
    "pairs": ([1, 1], 2),
    "sums": ([1, 1, 1], 3),
    "means": ([1] * 30, 0),
    "differences": ([1, -1], 1),
    "negative_words": ([-1], 0),
    "random_vectors": ([], 0),
}
Steps = list[tuple[float, float]]


class Sample(NamedTuple):
    queries: Floats
    seeds: Ints
    answers: Ints  # For each query, the best rows, which may be those that it is made from.
    scores: Floats


def draw_samples(vectors: Vectors, usable: Ints, random: np.random.Generator) -> dict[str, Sample]:
    """`usable` has the rows that are not zero, the most frequent first."""
    noise, drawn = unit(random.standard_normal((QUERIES, vectors.dim))), {}
    for kind, (weights, starts) in KINDS.items():
        rows = usable[(len(usable) * random.random((QUERIES, len(weights))) ** 3).astype(int)]
        terms = (weight * vectors.unit(column) for weight, column in zip(weights, rows.T, strict=True))
        drawn[kind] = sum(terms, np.zeros_like(noise)), rows[:, :starts]
    (words, first), third = drawn["words"], drawn["estimates"][1]
    # In a real analogy a and b are alike. A word less one that is like it leaves a faint direction.
    near = exact.nearest_others(vectors, first[:, 0], 20)[0][np.arange(QUERIES), np.arange(QUERIES) % 20]
    drawn["offsets"] = words - vectors.unit(near), first[:, :0]
    # An estimate adds to its stem what rare words share. Their many cells then hide that of the stem.
    shared = unit(sum(map(vectors.unit, random.choice(usable, (30, QUERIES))), ROUNDING * noise))
    drawn["blends"] = words + 0.85 * shared, first[:, :0]
    drawn["related_analogies"] = drawn["offsets"][0] + vectors.unit(third[:, 0]), np.c_[first, third]
    # Along the principal axes, the rows of a cell differ most.
    with one_blas_thread():
        axes = np.linalg.svd(words, full_matrices=False)[2][np.arange(QUERIES) // 3 % vectors.dim]
    drawn["principal_axes"] = axes * random.choice([-5, 5], (QUERIES, 1)) + noise, first[:, :0]

    def solve(kind: str) -> tuple[str, Sample]:
        queries = unit(drawn[kind][0] + ROUNDING * noise)  # The terms may cancel, or be none.
        return kind, Sample(queries, drawn[kind][1], *exact.nearest(vectors, queries, DEPTHS[-1]))

    with one_blas_thread() as threads:
        return dict(in_parallel(solve, drawn, threads))


def floor_of(scores: Array, recalls: Array, groups: Ints, recall: float = RECALL) -> float:
    """The lowest score above which the queries of each group hold the recall.

    A search misses rows when its k-th score is so low that unrelated rows reach it by chance.
    """
    order = (-scores).argsort(kind="stable")
    members, recalls = groups[order, None] == np.unique(groups), recalls[order]
    missed, counts = (members * (1 - recalls[:, None])).cumsum(axis=0), members.cumsum(axis=0)
    holds = (missed <= (1 - recall) * counts.clip(FEW)).all(axis=1)
    # Up to where this sum is greatest, every last run of queries has a surplus.
    surplus = np.r_[0, np.cumsum(recalls - MARGINAL_RECALL) * holds]
    return float(np.r_[scores[order], scores.min(initial=2) - ROUNDING][surplus.argmax()])


def index_steps(index: Index, samples: Collection[Sample]) -> Steps:
    """The margin that a search needs, for each third of the queries by their best cell's score."""
    queries, _, answers, truth = zip(*samples, strict=True)
    with one_blas_thread():  # More threads change a product's last digits, and with them the file's version.
        cell_scores, scores = index.cell_scores(np.concatenate(queries)), np.concatenate(truth)
    bars = cell_scores - index.penalties[(-cell_scores).argsort().argsort()]
    bars = np.take_along_axis(bars, index.assignments[np.concatenate(answers)], 1)
    best, kinds, steps = cell_scores.max(axis=1), np.arange(len(scores)) // QUERIES, Steps()
    for third in np.array_split((-best).argsort(), 3):
        margin = 0.0
        for kind, k in itertools.product(range(len(samples)), DEPTHS):
            some = third[kinds[third] == kind]
            # A search that has less of a margin than this misses the answer.
            needed = -np.sort(bars[some, :k] - scores[some, k - 1, None], None)
            margin = needed[int((1 - RECALL) * k * max(len(some), FEW)) :].max(initial=margin)
        steps.append((float(margin), float(best[third[-1]])))
    return steps


def walk_steps(graph: Graph, vectors: Vectors, samples: Collection[Sample]) -> Steps:
    """A margin, and the k-th score above which a walk with it holds the recall, unless too few are above.

    A second pair is for a small k and several seeds, which hold the recall at lower scores than a difference.
    """

    def measure(job: tuple[Sample, int]) -> Array:
        """The k-th scores and the recalls, by margin and query."""
        (queries, seeds, _, truth), k = job
        measured = np.tile([[[-2.0]], [[0.0]]], (len(MARGINS), QUERIES if k == FEWEST else FEW))
        for place, query in enumerate(queries[: measured.shape[2]]):
            for rung, margin in enumerate(MARGINS):
                if (rows := graph.walk(query, seeds[place], k, LEAST_COSINE, (margin, -2.0))) is not None:
                    scores = vectors.scores(query, rows)
                    # The words asked and the rows kept to spare are no answers, so they count for nothing.
                    right = scores[seeds.shape[1] : k - SPARE] >= truth[place, k - SPARE - 1] - ROUNDING
                    measured[:, rung:, place] = [[scores[-1]], [right.mean()]]
                    if right.all():
                        break
        return measured

    jobs = [(s, k) for s in samples for k in (FEWEST, MOST) if s.seeds.size and graph.can_walk(k)]
    if not jobs:
        return []
    with one_blas_thread() as threads:
        parts = list(in_parallel(measure, jobs, threads))
    easier = [part for part, (s, k) in zip(parts, jobs, strict=True) if k == FEWEST and s.seeds.shape[1] > 1]
    return general + _walk_step(easier) if (general := _walk_step(parts)) else []


def _walk_step(parts: list[Array]) -> Steps:
    scores, recalls = np.concatenate(parts, axis=2)
    groups = np.arange(len(parts)).repeat([part.shape[2] for part in parts])
    floors = np.array([floor_of(s, r, groups, WALK_RECALL) for s, r in zip(scores, recalls, strict=True)])
    above = (scores > floors[:, None]).sum(axis=1)
    # A wider margin slows every walk, so it must save one in twenty from the index.
    rung = int((above >= 0.95 * above.max()).argmax())
    return [(MARGINS[rung], float(floors[rung]))] if above[rung] >= FEW else []


def index_recall(index: Index, vectors: Vectors, sample: Sample) -> float:
    """Recall@10 of whole searches, with the errors of the codes. Ties are equally right."""
    recalls = [
        1 if rows is None else np.mean(vectors.scores(query, rows) >= truth[9] - ROUNDING)
        for query, truth in zip(sample.queries[::3], sample.scores[::3], strict=True)
        for rows in [index.candidates(query, 10)]
    ]
    return round(float(np.mean(recalls)), 3)
