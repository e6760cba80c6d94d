"""Measures, on the model's own vectors, when a search may stop.

A search misses rows when its k-th score is so low that unrelated rows reach it by chance. So for each amount
of effort, sample queries with known answers give a floor: the score above which that effort is enough. Every
kind of query and every k must hold the recall there, and below all samples nothing is assumed.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from firth.nearest import exact
from firth.nearest.graph import FEWEST, MOST, Graph
from firth.nearest.index import FIRST_PROBES, Index
from firth.nearest.request import LEAST_COSINE, SPARE
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, unit
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.storage.vectors import Vectors

# 0.97 is promised. This holds for the hardest queries above a floor, so the mean of any kind is higher.
LEAST_RECALL = 0.975
MOST_MISSED = 0.008  # One kind of query may lose this share of its answers above a floor.
QUERIES, FEWEST_ABOVE = 120, 30  # There are so many of each kind, and a floor needs so many above it.
DEPTHS = (10, 40, 160, 640)  # The values of k at which the index is tested.
MARGINS = (0.015, 0.022, 0.03, 0.038, 0.046, 0.056, 0.068, 0.085, 0.11)
# The weights of the words in each kind of query, and how many of the first ones a walk may start from.
KINDS: dict[str, tuple[list[float], int]] = {
    "words": ([1], 0),
    "estimates": ([1, 0.45], 1),
    "analogies": ([1, 1, -1], 2),
    "pairs": ([1, 1], 2),
    "sums": ([1, 1, 1], 3),
    "means": ([1] * 30, 0),
    "differences": ([1, -1], 1),
    "negative_words": ([-1], 0),
    "random_vectors": ([], 0),
}
Measured = tuple[Array, Array]  # Some queries' scores and their recalls.
Steps = list[tuple[float, float]]


class Sample(NamedTuple):
    kind: str
    queries: Floats
    seeds: Ints
    answers: Ints  # For each query, the best rows, which may be those that it is made from.
    scores: Floats


def draw_samples(vectors: Vectors, usable: Ints, random: np.random.Generator) -> list[Sample]:
    """`usable` has the rows that are not zero, the most frequent first."""

    def draw(kind: str, weights: list[float], starts: int) -> tuple[str, Floats, Ints]:
        rows = usable[(len(usable) * random.random((QUERIES, len(weights))) ** 3).astype(int)]
        total = ROUNDING * random.standard_normal((QUERIES, vectors.dim))  # The terms may cancel, or be none.
        for weight, column in zip(weights, rows.T, strict=True):
            total += weight * vectors.unit(column)
        return kind, unit(total), rows[:, :starts]

    def solve(drawn: tuple[str, Floats, Ints]) -> Sample:
        return Sample(*drawn, *exact.nearest(vectors, drawn[1], DEPTHS[-1]))

    with one_blas_thread() as threads:
        samples = list(in_parallel(solve, [draw(kind, *how) for kind, how in KINDS.items()], threads))
        # In a real analogy a and b are alike. A word less one that is like it leaves a faint direction.
        words, third = samples[0], samples[1].seeds
        near = words.answers[np.arange(QUERIES), random.integers(1, 20, QUERIES)]
        offsets = words.queries - vectors.unit(near) + ROUNDING * samples[-1].queries
        # Along the principal axes, the rows of a cell differ most.
        axes = np.linalg.svd(words.queries, full_matrices=False)[2][np.arange(QUERIES) // 3 % vectors.dim]
        drawn = [
            (
                "principal_axes",
                unit(axes * random.choice([-5, 5], (QUERIES, 1)) + samples[-1].queries),
                third[:, :0],
            ),
            ("offsets", unit(offsets), third[:, :0]),
            (
                "related_analogies",
                unit(offsets + vectors.unit(third[:, 0])),
                np.c_[words.answers[:, 0], third],
            ),
        ]
        return samples + list(in_parallel(solve, drawn, threads))


def floor_of(groups: Sequence[Measured]) -> float:
    """The score above which these queries hold the recall, together and in each group."""
    scores, recalls = map(np.concatenate, zip(*groups, strict=True))
    order = scores.argsort(kind="stable")
    # From where this sum is least, every run of higher scores has a surplus.
    surplus = np.cumsum(recalls[order] - LEAST_RECALL)
    floors = [scores[order[surplus.argmin()]]] if surplus.min(initial=0) < 0 else []
    for scores, recalls in groups:
        order = (-scores).argsort(kind="stable")
        floors += scores[order[np.cumsum(1 - recalls[order]) > MOST_MISSED * max(QUERIES, len(order))]][
            :1
        ].tolist()
    return float(max(floors, default=-2))


def _add_step(steps: Steps, effort: float, by_depth: list[list[Measured]]) -> None:
    """An effort is kept if it lowers the floor."""
    scores = np.concatenate([scores for groups in by_depth for scores, _ in groups])
    floor = max(float(scores.min(initial=2)), *map(floor_of, by_depth))
    if floor < steps[-1][1] if steps else np.count_nonzero(scores > floor) >= FEWEST_ABOVE:
        steps.append((effort, floor))


def index_steps(index: Index, samples: list[Sample]) -> Steps:
    """Numbers of probes, and by how much the k-th score must then lead the promise of the next cell."""
    promises = np.array([index.promise(sample.queries) for sample in samples])
    homes = np.take_along_axis(promises, index.assignments[[sample.answers for sample in samples]], 2)
    scores, ordered, steps, probes = (
        np.array([s.scores for s in samples]),
        -np.sort(-promises),
        Steps(),
        FIRST_PROBES,
    )
    while probes < index.cells:
        found, leads = homes > ordered[..., probes, None], scores - ordered[..., probes, None]
        _add_step(
            steps,
            probes,
            [[*zip(leads[..., k - 1], found[..., :k].mean(axis=2), strict=True)] for k in DEPTHS],
        )
        probes += probes // 3
    return steps


def walk_steps(graph: Graph, vectors: Vectors, samples: list[Sample]) -> Steps:
    """Margins, and the k-th score above which a walk with that margin holds the recall."""

    def measure(k: int, sample: Sample) -> Measured:
        _, queries, seeds, _, truth = sample
        unsettled, found = truth[:, k - 1] <= (steps[-1][1] + 0.02 if steps else 2), []
        for place in np.flatnonzero(unsettled)[:: 1 if k == FEWEST else 3]:
            query, only = queries[place], np.array([[margin, -2]], np.float32)
            if (rows := graph.walk(query, seeds[place].tolist(), k, only, LEAST_COSINE)) is not None:
                scores = vectors.scores(query, rows)
                # The words asked and the rows kept to spare are no answers, so they count for nothing.
                right = scores[seeds.shape[1] : k - SPARE] >= truth[place, k - SPARE - 1] - ROUNDING
                found.append((scores[-1], right.mean()))
        scores, recalls = np.reshape(found, (-1, 2)).T
        return scores, recalls

    seeded, steps = [sample for sample in samples if sample.seeds.size], Steps()
    depths = [k for k in (FEWEST, MOST) if graph.can_walk(k)]
    with one_blas_thread() as threads:
        for margin in MARGINS if depths else ():
            _add_step(
                steps, margin, [list(in_parallel(partial(measure, k), seeded, threads)) for k in depths]
            )
    return steps


def index_recall(index: Index, vectors: Vectors, sample: Sample) -> float:
    """Recall@10 of whole searches, with the errors of the codes. Ties are equally right."""
    recalls = [
        1 if rows is None else np.mean(vectors.scores(query, rows) >= truth[9] - ROUNDING)
        for query, truth in zip(sample.queries[::3], sample.scores[::3], strict=True)
        for rows in [index.candidates(query, 10)]
    ]
    return round(float(np.mean(recalls)), 3)
