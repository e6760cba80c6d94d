"""The exact scan. It goes a block at a time, so that the vectors are never copied whole."""

from collections.abc import Callable, Iterator

import faiss
import numpy as np

from firth.numerics.arrays import Floats, Ints, blocks
from firth.runtime import budget
from firth.runtime.progress import track
from firth.runtime.threads import allowed_threads, in_parallel, one_blas_thread, one_faiss_thread
from firth.storage.vectors import Vectors

QUERIES_AT_ONCE = 1024
LAST = 1 << 40  # Of equal scores the heap keeps the higher label, so labels count down from here.
BLOCK_VALUES = 400_000  # Past this, BLAS hands one query to threads, which stalls on a busy machine.
PART_VALUES, MOST_THREADS = 8_000_000, 4  # Threads share a scan in such parts. More only wait for memory.


def work(vectors: Vectors, rows: int | None = None) -> int:
    """What one query's scan costs, in the units of `budget`. Choosing the best costs 16 a row."""
    return (len(vectors) if rows is None else rows) * (vectors.dim + 16)


def gather_work(vectors: Vectors, rows: int) -> int:
    """What it costs to score so many rows from all over the file, each of which must wait for memory."""
    return rows * (3 * vectors.dim + 1000)


def candidates(vectors: Vectors, query: Floats, k: int, rows: Ints | None = None) -> Ints:
    """Of all rows, or those given, a few that are sure to hold the best `k` for one unit query."""
    count = len(vectors) if rows is None else len(rows)
    budget.foresee(work(vectors, count))
    scores, error = np.empty(count, np.float32), 0.0

    def score(part: slice) -> float:
        chosen = part if rows is None else rows[part]
        scores[part], part_error = vectors.estimates(query, chosen)
        scores[part][vectors.scales[chosen] == 0] = -np.inf
        return part_error

    # Rows that are gathered, or that BLAS multiplies, go in blocks that fit a core's cache.
    in_place = rows is None and vectors.directions.dtype != np.float32
    parts = list(blocks(count, vectors.dim, PART_VALUES if in_place else BLOCK_VALUES))
    threads = min(allowed_threads(), MOST_THREADS) if count * vectors.dim > 3 * PART_VALUES else 1
    errors = in_parallel(score, parts, threads) if threads > 1 else map(score, parts)
    for part, part_error in zip(parts, errors, strict=True):
        error = max(error, part_error)
        budget.spend(work(vectors, part.stop - part.start))
    least = np.partition(scores, -k)[-k] if count > k else -np.inf
    found: Ints = (scores > least - 2 * error).nonzero()[0]
    if rows is not None:
        found = rows[found]
    # Copies of one vector tie in any number, and the caller will hold all that it is given in memory.
    return found if len(found) < 2 * k + 1000 else nearest(vectors, query[None], k, found)[0][0]


def scan(vectors: Vectors, queries: Floats, rows: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
    """Cosines of unit `queries` with all rows, or those given, by block. A zero vector scores NaN."""
    count = len(vectors) if rows is None else len(rows)
    budget.foresee(work(vectors, count) * len(queries))
    for block in blocks(count, vectors.dim, BLOCK_VALUES if len(queries) < 16 else 1024 * vectors.dim):
        budget.spend(work(vectors, block.stop - block.start) * len(queries))
        chosen = block if rows is None else rows[block]
        scores = vectors.cosines(queries, chosen)
        if not (scales := vectors.scales[chosen]).all():
            scores[:, scales == 0] = np.nan
        yield block, scores


def nearest(
    vectors: Vectors,
    queries: Floats,
    k: int,
    rows: Ints | None = None,
    combine: Callable[[Floats], Floats] | None = None,
) -> tuple[Ints, Floats]:
    """The best `k` rows and their scores for each unit query, best first. Short results end in row -1.

    With `combine`, the queries are the terms of one question, and it turns their cosines into its score.
    """
    if len(queries) > QUERIES_AT_ONCE:
        parts = (
            nearest(vectors, queries[part], k, rows) for part in blocks(len(queries), 1, QUERIES_AT_ONCE)
        )
        found, scores = map(np.concatenate, zip(*parts, strict=True))
        return found, scores
    budget.spend(10 * budget.OBJECT)
    with one_faiss_thread():
        heaps = faiss.ResultHeap(1 if combine else len(queries), k, keep_max=True)
        for block, cosines in scan(vectors, queries, rows):
            scores = np.ascontiguousarray(combine(cosines) if combine else cosines)
            labels = LAST - np.arange(block.start, block.stop)
            heaps.heaps.addn_with_ids(len(labels), faiss.swig_ptr(scores), faiss.swig_ptr(labels), 0)
        heaps.finalize()
    found, filled = heaps.I, heaps.I >= 0
    found[filled] = LAST - found[filled] if rows is None else rows[LAST - found[filled]]
    return found, heaps.D


def nearest_others(vectors: Vectors, asked: Ints, k: int, among: Ints | None = None) -> tuple[Ints, Floats]:
    """`nearest` for each of the rows `asked`, itself aside, on every allowed thread."""
    parts = track("Finding neighbours", np.array_split(asked, len(asked) // 256 + 1))
    with one_blas_thread() as threads:
        found = in_parallel(lambda some: nearest(vectors, vectors.unit(some), k + 1, among), parts, threads)
        rows, cosines = map(np.concatenate, zip(*found, strict=True))
    # Each word is dropped from its own results, or else the last is: among its copies it may be missing.
    others = np.argsort(rows == asked[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(rows, others, 1), np.take_along_axis(cosines, others, 1)
