"""A corpus as word ids on the executors. Only its vocabulary, and any documents' keys, reach the driver."""

import itertools
import logging
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from pyspark import RDD, StorageLevel
from pyspark.sql import SparkSession

from firth.errors import FirthError, InputError, quoted
from firth.numerics.arrays import Array
from firth.runtime.progress import wait_for
from firth.tokenization.tokenizer import DEFAULT
from firth_trainer.corpus.encoded import DROP, END, GAP, Corpus, IdFile
from firth_trainer.corpus.encoder import Encoder, renumber, renumbering
from firth_trainer.corpus.loading import EMPTY, Needs, choose_words, summarize
from firth_trainer.corpus.settings import CorpusSettings, default_min_count
from firth_trainer.spark.files import fetch, find_files, fragments

log = logging.getLogger(__name__)


@dataclass
class Shard:
    """What one partition read. It is the partition's first element, and blocks of its own ids follow."""

    tokens: list[str] = field(default_factory=list)
    counts: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    words: int = 0
    texts: int = 0
    keys: list[str] | None = None
    dropped: Counter[str] = field(default_factory=Counter)
    error: FirthError | None = None  # raised on an executor, it would be retried, and buried in a Java trace


@dataclass(frozen=True)
class SparkCorpus:
    corpus: Corpus  # with no ids
    ids: "RDD[Array]"  # each partition holds whole texts
    texts: list[int]  # in each partition
    stored: "RDD[Any]"  # to unpersist


def read_on_spark(
    spark: SparkSession, paths: Sequence[str], settings: CorpusSettings, needs: Needs
) -> SparkCorpus:
    files, tokenizer = find_files(spark, paths), settings.tokenizer or DEFAULT

    def encode(rows: Iterable[Any]) -> Iterator[Any]:
        shard, encoder, ids = (
            Shard(keys=[] if needs.keys else None),
            Encoder(tokenizer, needs.sentences),
            IdFile(),
        )
        text = fragments(rows, files, settings, shard.dropped, shard.keys)
        try:
            for block in encoder.encode_text(fragment.encode(errors="replace") for fragment in text):
                ids.append(block)
                shard.texts += int(np.count_nonzero(block == END))
        except FirthError as error:
            yield Shard(error=error)
            return
        yield replace(shard, tokens=encoder.tokens, counts=encoder.counts, words=int(encoder.counts.sum()))
        yield from ids.blocks()

    stored = (
        fetch(spark, files, settings, whole=needs.keys).mapPartitions(encode).persist(StorageLevel.DISK_ONLY)
    )
    heads = stored.filter(lambda element: isinstance(element, Shard))
    shards = wait_for(
        "Reading", heads.map(lambda shard: replace(shard, tokens=[], counts=np.zeros(0))).collect
    )
    for shard in shards:
        if shard.error:
            raise shard.error
    if not (total := sum(shard.words for shard in shards)):
        raise InputError(EMPTY)
    dropped = sum((shard.dropped for shard in shards), Counter[str]())
    if lines := dropped["undecodable_lines"]:
        log.warning("Left out %d lines that are not UTF-8.", lines)

    least = settings.min_count or default_min_count(total)
    tokens, counts = wait_for("Counting words", lambda: _count_words(heads, least))
    vocabulary, _ = choose_words(tokens, counts, counts >= least, least, settings.max_words)
    summary = summarize(
        [PurePosixPath(path).name for path in paths], total, least, counts, vocabulary, dropped
    )
    keys = [key for shard in shards for key in shard.keys or ()] if needs.keys else None
    if keys and (commonest := Counter(keys).most_common(1)[0])[1] > 1:
        raise InputError(f"The id {quoted(commonest[0])} is in several files. Give each document its own.")
    numbers = spark.sparkContext.broadcast({word: number for number, word in enumerate(vocabulary.words)})
    rare = GAP if needs.gaps else DROP

    def final_ids(partition: Iterable[Any]) -> Iterator[Array]:
        elements = iter(partition)
        own = next(elements).tokens
        table = renumbering(len(own), np.zeros(0, np.int64))
        table[: len(own)] = list(map(numbers.value.get, own, itertools.repeat(rare)))
        return (renumber(np.array(block), table) for block in elements)

    corpus = Corpus(vocabulary, IdFile(), tokenizer, keys=keys, summary=summary)
    return SparkCorpus(corpus, stored.mapPartitions(final_ids), [shard.texts for shard in shards], stored)


def _count_words(shards: "RDD[Shard]", least: int) -> tuple[list[str], Array]:
    """Every distinct token's count. Those that are too rare to keep come without their text."""

    def pack(totals: Iterable[tuple[str, int]]) -> Iterator[tuple[list[str], list[int]]]:
        tokens, counts = [], []
        for token, count in totals:
            tokens.append(token if count >= least else "")
            counts.append(count)
        yield tokens, counts

    pairs = shards.flatMap(lambda shard: zip(shard.tokens, shard.counts.tolist(), strict=True))
    packs = pairs.reduceByKey(operator.add).mapPartitions(pack).collect()
    return [token for tokens, _ in packs for token in tokens], np.array([n for _, ns in packs for n in ns])
