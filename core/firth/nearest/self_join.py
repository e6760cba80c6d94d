"""Finds the nearest rows of very many rows at once, and measures how far each list can be trusted.

A row is multiplied with the rows of its best cells, and then with its neighbours' neighbours. Each product
is offered to the lists of both rows, which halves the misses. Each round probes twice as many cells, for the
rows whose last score is under the floor that a sample gives.
"""

from collections.abc import Iterator

import numpy as np

from firth.nearest import kernels
from firth.nearest.calibration import floor_of
from firth.nearest.exact import nearest_others
from firth.nearest.index import Index
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, blocks, groups
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.storage.vectors import Vectors

FIRST_PROBES = 12  # This settles a good part of the rows of spaCy's en_core_web_lg and of a skip-gram model.
DEPTHS = (12, 16, 24, 32)  # A list is trusted to one of these lengths, and the work aims at the first.
SAMPLE, QUERY_VALUES, SCORES_AT_ONCE = 500, 10_000_000, 150_000


class SelfJoin:
    def __init__(self, vectors: Vectors, index: Index, rows: Ints, length: int) -> None:
        """Lists of `length` for `rows`, which are in falling order of frequency."""
        self._vectors, self._index, self._rows = vectors, index, rows
        self._cells = [cell[vectors.scales[cell] > 0] for cell in groups(index.assignments, index.cells)]
        # The rows that get no list share a last one, which no score can enter.
        self._places = np.full(len(vectors), len(rows), np.int32)
        self._places[rows] = np.arange(len(rows))
        self.lists = np.full((len(rows) + 1, length), -1, np.int32)
        self._scores = np.full(self.lists.shape, -2, np.float32)
        self._scores[-1] = 2

    def run(self, exact: int, pairs: int, random: np.random.Generator) -> Array:
        """Fill the lists, and give the length to which each can be trusted.

        The first `exact` rows probe every cell. The others share about so many `pairs`, the first ones first.
        """
        count, length = len(self._rows), self.lists.shape[1]
        # One sample is even, and one leans to the frequent words, whose lists are often harder to find.
        powers = np.repeat([1, 4], SAMPLE if exact < count else 0)
        sample = (exact + (count - exact) * random.random(len(powers)) ** powers).astype(int)
        true_rows, truth = nearest_others(self._vectors, self._rows[sample], length)

        def trusted(depth: int, places: Ints) -> Array:
            """Which of these lists are good enough, to judge by the sample of them."""
            among, found = np.isin(sample, places), self._scores[sample, :depth]
            right = (self.lists[sample, :depth, None] == true_rows[:, None, :depth]).any(axis=2)
            right |= found >= truth[:, [depth - 1]] - ROUNDING
            floor = floor_of(found[among, -1], right[among].mean(axis=1), powers[among])
            return np.asarray(self._scores[places, depth - 1] > floor)

        probed, probes, depths = 0, FIRST_PROBES, np.zeros(count, np.uint8)
        doubtful = others = np.arange(exact, count)
        with Progress("Finding neighbours", pairs + exact * len(self._vectors)) as progress:
            self._probe(np.arange(count), 0, 0, progress)  # Few later products then enter a row's list.
            self._probe(np.arange(exact), 0, len(self._cells), progress)
            while len(doubtful) and probed < len(self._cells):
                cost = self._probe(doubtful, probed, probes, progress) + 1
                pairs -= cost
                affordable = max(0, pairs) * len(doubtful) * (probes - probed) // (cost * probes)
                settled = trusted(DEPTHS[0], doubtful)
                depths[doubtful[settled]] = DEPTHS[0]
                doubtful, probed, probes = doubtful[~settled][:affordable], probes, 2 * probes
        for depth in (depth for depth in DEPTHS[1:] if depth <= length):
            depths[others[trusted(depth, others)]] = depth
        depths[:exact] = length
        return depths

    def _probe(self, places: Ints, start: int, stop: int, progress: Progress) -> int:
        """Join rows with their cells from the `start`-th best to the `stop`-th. Gives the pairs.

        A row's own cell is joined where `stop` is 0, and only there.
        """
        vectors, rows, pairs = self._vectors, self._rows[places], 0
        rows = rows[self._index.assignments[rows].argsort(kind="stable")]  # Near rows want the same cells.

        def wishes(some: Ints) -> Array:
            wanted = np.zeros((len(some), len(self._cells)), bool)
            if stop:
                scores = self._index.cell_scores(vectors.unit(some))
                bars = np.c_[np.full(len(some), np.inf, "f"), np.sort(scores)[:, ::-1][:, :stop]]
                wanted = (scores >= bars[:, -1:]) & (scores < bars[:, [start]])
            wanted[np.arange(len(some)), self._index.assignments[some]] = not stop
            return np.packbits(wanted, axis=0)

        def jobs(chunk: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
            parts = (chunk[block] for block in blocks(len(chunk), 1, 256))
            wanted = np.concatenate(list(in_parallel(wishes, parts, threads))).T.copy()
            for members, bits in zip(self._cells, wanted, strict=True):
                asking = np.flatnonzero(np.unpackbits(bits).view(bool))
                for block in blocks(len(asking), len(members), SCORES_AT_ONCE):
                    yield asking[block], chunk[asking[block]], members

        def multiply(job: tuple[Ints, Ints, Ints]) -> tuple[Floats, Ints, Ints]:
            return queries.take(job[0], axis=0) @ vectors.unit(job[2]).T, *job[1:]

        lists, stored = (self._places, self.lists, self._scores), vectors.kernel_rows
        with one_blas_thread() as threads:
            for chunk in (rows[block] for block in blocks(len(rows), vectors.dim, QUERY_VALUES)):
                queries = vectors.unit(chunk)
                for cosines, left, right in in_parallel(multiply, jobs(chunk), threads, ahead=4):
                    kernels.offer_pairs(*lists, cosines, left, right, self._scores[self._places[right], -1])
                    progress.advance(cosines.size)
                    pairs += cosines.size
                if 0 < stop < len(self._cells) and vectors.dim >= kernels.LANES:
                    kernels.offer_second_neighbors(stored, vectors.scales, *lists, queries, chunk)
        return pairs
