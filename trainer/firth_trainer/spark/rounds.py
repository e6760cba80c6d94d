"""Skip-gram and CBOW in rounds: broadcast the model, learn from a share of each partition, merge.

A task's result depends only on the broadcast, its partition and the seed, so a retry replaces it exactly.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark import Broadcast, StorageLevel, TaskContext

from firth.build.contents import Contents
from firth.numerics.arrays import Array, blocks
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth.storage.vectors import dequantize
from firth_trainer.corpus.encoded import IdFile, Vocabulary
from firth_trainer.predictive.epochs import check_loss, first_and_last, piece_size, rate_at
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.words import WordLearner, isolated_words, standing_alone
from firth_trainer.spark.corpus import SparkCorpus
from firth_trainer.spark.merging import Change, Merger

ROUNDS = {"skipgram": 8, "cbow": 12}  # Each doubling of the partitions adds so many.
LONGEST_ROUND = 100_000_000  # A partition reads at most so many words in a round.
# Copies of a random model would each grow their own axes, so one partition first reads this many words alone.
WARM_UP = 2_000_000
# Piece n is read at the time n · GOLDEN mod 1 of an epoch, which shuffles the pieces and spreads them evenly.
GOLDEN = (5**0.5 - 1) / 2
BAND = 1 << 20  # The shuffle sums the changes in blocks of this many weights.
TOTALS = (-1, 0)  # This is the key of [loss, predictions, words]. The others are (matrix, first row).


@dataclass(frozen=True)
class Round:
    plan: Plan
    vocabulary: "Broadcast[Vocabulary]"
    weights: "Broadcast[list[Array]]"
    threads: int | None
    start: float  # Times are in epochs, and the warm-up is before 0.
    stop: float

    def learn(self, partition: int, pieces: Iterable[Array]) -> Iterator[tuple[tuple[int, int], Any]]:
        """On an executor: the rows that changed, and by how much."""
        plan, ids, jobs = self.plan, IdFile(), []
        epochs = (
            range(math.floor(self.start), math.ceil(self.stop)) if self.start >= 0 or not partition else ()
        )
        phases = {n: np.random.default_rng([plan.seed, partition, n + 1]).random() for n in epochs}
        for number, piece in enumerate(pieces):
            due = (epoch + (phase + number * GOLDEN) % 1 for epoch, phase in phases.items())
            if times := [time for time in due if self.start <= time < self.stop]:
                jobs += [(time, number, len(ids), len(ids) + len(piece)) for time in times]
                ids.append(piece)
        if not jobs:
            return
        learner = WordLearner(plan, self.vocabulary.value)
        matrices = list(zip(learner.matrices, self.weights.value, strict=True))
        for matrix, before in matrices:
            matrix[:] = dequantize(before)

        def work(job: tuple[float, int, int, int]) -> tuple[float, int, int]:
            time, number, start, stop = job
            random = np.random.Generator(np.random.SFC64([plan.seed, partition, number, int(time + 1)]))
            piece = ids.read(start, stop)
            words = int(np.count_nonzero(piece >= 0))
            return *learner.learn(piece, rate_at(plan, max(time, 0) / plan.epochs), random), words

        task = TaskContext.get()
        results = in_parallel(work, sorted(jobs), self.threads or (task.cpus() if task else 1))
        yield TOTALS, (partition, np.zeros(1, np.int64), np.sum(list(results), axis=0)[None])
        for which, (matrix, before) in enumerate(matrices):
            for band in blocks(len(matrix), plan.dim, BAND):
                change = matrix[band] - dequantize(before[band])
                rows = np.flatnonzero(change.any(axis=1))
                with np.errstate(over="ignore"):  # A run that diverged is caught by its loss.
                    yield (which, band.start), (partition, band.start + rows, change[rows].astype(np.float16))


def learn_in_rounds(read: SparkCorpus, plan: Plan, partitions: int | None, threads: int | None) -> Contents:
    context, vocabulary = read.ids.context, read.corpus.vocabulary
    learner, words = WordLearner(plan, vocabulary), int(vocabulary.counts.sum())
    alone = read.ids.map(lambda ids: np.unique(standing_alone(ids), return_counts=True)).collect()
    learner.isolated = isolated_words(read.corpus, itertools.starmap(np.repeat, alone))
    task_cores = int(context.getConf().get("spark.task.cpus") or 1)
    workers = partitions or max(1, context.defaultParallelism // task_cores)
    rounds = max(
        round(ROUNDS[plan.method] * math.log2(max(workers, 2))),
        words * plan.epochs // workers // LONGEST_ROUND,
    )
    # A result that may pass the session's limit is fetched in parts, with room for some to be larger.
    result_bytes = sum(map(len, learner.matrices)) * (2 * plan.dim + 16)
    parts = 1 if 2 * result_bytes < read.result_limit else math.ceil(3 * result_bytes / read.result_limit)
    reducers = max(parts, min(workers, context.defaultParallelism))
    size = piece_size(plan, words // workers // 8)

    def deal(partition: int, found: Iterable[Array]) -> Iterator[tuple[tuple[int, int], Array]]:
        cut = (ids[at : at + size] for ids in found for at in range(0, len(ids), size))
        return (((partition, number), piece) for number, piece in enumerate(cut))

    dealt = read.ids.mapPartitionsWithIndex(deal).repartitionAndSortWithinPartitions(workers, sum)
    pieces = dealt.values().persist(StorageLevel.MEMORY_AND_DISK)
    shared, merger, losses = context.broadcast(vocabulary), Merger(learner, vocabulary.counts), []
    bounds = [-min(1, WARM_UP * workers / words), *np.linspace(0, plan.epochs, rounds + 1).tolist()]
    try:
        with Progress("Training", words * plan.epochs, "words") as progress:
            for number, (start, stop) in enumerate(itertools.pairwise(bounds)):
                weights = context.broadcast([matrix.astype(np.float16) for matrix in learner.matrices])
                learn = Round(plan, shared, weights, threads, start, stop).learn
                sums = pieces.mapPartitionsWithIndex(learn).groupByKey(reducers).mapValues(_add_up)
                totals = dict(sums.collect() if parts == 1 else sums.toLocalIterator(prefetchPartitions=True))
                weights.destroy()
                loss, predictions, read_now = totals.pop(TOTALS)[1][0].tolist() if totals else (0, 0, 0)
                check_loss(plan, int(start), loss, predictions, learner.untrained_loss)
                losses += [[loss, predictions]] if predictions else []
                if losses and totals:
                    rate = rate_at(plan, (start + stop) / 2 / plan.epochs)
                    mean = losses[-1][0] / losses[-1][1]
                    inputs, outputs = (_join(totals, which, m) for which, m in enumerate(learner.matrices))
                    merger.merge(inputs, outputs, read_now, rate, mean)
                    progress.advance(read_now * (start >= 0), f"round {number} of {rounds}, loss {mean:.3f}")
    finally:
        pieces.unpersist()
    made = plan.made() | {"partitions": workers, "rounds": rounds} | first_and_last(losses)
    return learner.contents(read.corpus, made)


def _add_up(changes: Iterable[tuple[int, Array, Array]]) -> tuple[Array, Array, Array]:
    """The rows that any partition changed, their sums, and how many changed each."""
    ordered = sorted(changes, key=lambda change: change[0])  # Rounding is then the same in every run.
    rows, workers = np.unique(np.concatenate([own for _, own, _ in ordered]), return_counts=True)
    total = np.zeros((len(rows), ordered[0][2].shape[1]), np.float32)
    for _, own, change in ordered:
        total[np.searchsorted(rows, own)] += dequantize(change)
    with np.errstate(over="ignore"):
        return rows, total.astype(ordered[0][2].dtype), workers


def _join(totals: dict[tuple[int, int], tuple[Array, Array, Array]], which: int, like: Array) -> Change:
    change = Change(np.zeros(like.shape, np.float32), np.zeros(len(like), np.float32))
    for (matrix, _), (rows, total, workers) in totals.items():
        if matrix == which:
            change.total[rows], change.workers[rows] = dequantize(total), workers
    return change
