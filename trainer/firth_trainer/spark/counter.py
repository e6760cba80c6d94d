"""Co-occurrence counts: each partition is tallied as it would be locally, and a shuffle adds up the bands."""

import itertools
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pyspark import StorageLevel
from scipy.sparse import csr_array

from firth.numerics.arrays import Array
from firth.runtime.progress import Progress, wait_for
from firth_trainer.corpus.encoded import IdFile
from firth_trainer.counting.summing import BAND, Tally
from firth_trainer.spark.corpus import SparkCorpus

BANDS_AT_ONCE = 8  # The driver fetches this many bands together, and they must fit its JVM.
BAND_BYTES = 24 * BAND  # the most that one band takes


@dataclass(frozen=True)
class SparkCounter:
    corpus: SparkCorpus
    megabytes: float

    def texts(self) -> int:
        return sum(self.corpus.texts)

    def sum(self, tally: Tally) -> Iterator[csr_array]:
        megabytes, first_texts = self.megabytes / 2, [0, *itertools.accumulate(self.corpus.texts)]
        bands = tally.bands(megabytes / 2)

        def count(partition: int, blocks: Iterable[Array]) -> Iterator[tuple[int, csr_array]]:
            ids = IdFile()
            for block in blocks:
                ids.append(block)
            for part in tally.parts(ids, megabytes, first_texts[partition]):
                yield from enumerate(map(tally.of(part), bands))

        at_once = min(BANDS_AT_ONCE, self.corpus.result_limit // BAND_BYTES)
        groups = -(-len(bands) // at_once)
        counts = self.corpus.ids.mapPartitionsWithIndex(count)
        totals = counts.reduceByKey(operator.add, groups, lambda band: band // at_once)
        ordered = totals.mapPartitions(lambda group: sorted(group, key=operator.itemgetter(0)))
        try:
            wait_for("Counting", ordered.persist(StorageLevel.DISK_ONLY).count)
            with Progress("Fetching the counts", len(bands)) as progress:
                for _, band in ordered.toLocalIterator(prefetchPartitions=True):
                    yield band
                    progress.advance()
        finally:
            ordered.unpersist()
