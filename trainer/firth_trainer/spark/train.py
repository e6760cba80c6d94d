"""`firth train --spark`."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pyspark import StorageLevel
from scipy.sparse import csr_array

from firth.build.contents import Contents
from firth.errors import InputError, option
from firth.numerics.arrays import Array
from firth.runtime.progress import Progress, wait_for
from firth_trainer.corpus.encoded import IdFile
from firth_trainer.corpus.loading import Needs
from firth_trainer.counting.settings import PRESETS, recipe_of
from firth_trainer.counting.summing import BAND, Tally
from firth_trainer.counting.train import needs_of, train_counting
from firth_trainer.predictive.plan import plan_for
from firth_trainer.settings import TrainSettings
from firth_trainer.spark.corpus import SparkCorpus, read_on_spark
from firth_trainer.spark.rounds import learn_in_rounds
from firth_trainer.spark.session import spark_session

BANDS_AT_ONCE = 8  # The driver fetches this many bands together, and they must fit its JVM.
BAND_BYTES = 24 * BAND  # One band takes at most so much.


def train_on_spark(paths: Sequence[str], settings: TrainSettings) -> Contents:
    assert settings.spark
    _refuse_what_is_local(paths, settings)
    recipe = recipe_of(settings) if settings.method in PRESETS else None
    needs = needs_of(settings, recipe) if recipe else Needs()
    with spark_session(settings.spark) as spark:
        read = read_on_spark(spark, paths, settings, needs)
        try:
            if recipe:
                contents = train_counting(read.corpus, recipe, partial(count_on_spark, read, recipe.memory))
            else:
                plan = plan_for(settings, read.corpus.summary["tokens"], len(read.corpus.vocabulary))
                contents = learn_in_rounds(read, plan, settings.partitions, settings.threads)
        finally:
            read.stored.unpersist()
    return replace(contents, made=[contents.made[-1] | {"spark": True}])


def count_on_spark(corpus: SparkCorpus, megabytes: float, tally: Tally) -> Iterator[csr_array]:
    """Each partition is tallied as it would be locally, and a shuffle adds up the bands."""
    megabytes, first_texts = megabytes / 2, [0, *itertools.accumulate(corpus.texts)]
    bands = tally.bands(megabytes / 2)

    def count(partition: int, blocks: Iterable[Array]) -> Iterator[tuple[int, csr_array]]:
        ids = IdFile()
        for block in blocks:
            ids.append(block)
        for part in tally.parts(ids, megabytes, first_texts[partition]):
            yield from enumerate(map(tally.of(part), bands))

    at_once = min(BANDS_AT_ONCE, corpus.result_limit // BAND_BYTES)
    groups = -(-len(bands) // at_once)
    counts = corpus.ids.mapPartitionsWithIndex(count)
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


def _refuse_what_is_local(paths: Sequence[str], settings: TrainSettings) -> None:
    local = {
        option("method", settings.method): settings.method not in ("skipgram", "cbow", *PRESETS),
        option("context", "dependency"): settings.context == "dependency",
        "Standard input": "-" in paths,
    } | {
        option(name, True if getattr(settings, name) is True else None): getattr(settings, name)
        for name in ("items", "phrases", "phrases_file", "init", "checkpoint")
    }
    for what, asked in local.items():
        if asked:
            raise InputError(
                f"{what} works on one machine only. Leave it out, or leave out {option('spark')}."
            )
    if settings.method in PRESETS:
        settings.refuse(["partitions"], "on the counts, which are the same however the corpus is split")
