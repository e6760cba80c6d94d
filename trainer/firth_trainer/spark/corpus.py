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

from firth import errors
from firth.errors import FirthError, InputError, quoted
from firth.numerics.arrays import Array
from firth.runtime.progress import wait_for
from firth.tokenization.letter_case import SAMPLE
from firth.tokenization.tokenizer import DEFAULT, default_for
from firth_trainer.corpus.encoded import DROP, END, GAP, Corpus, IdFile
from firth_trainer.corpus.encoder import Encoder, renumber, renumbering
from firth_trainer.corpus.loading import EMPTY, Needs, choose_words, summarize
from firth_trainer.corpus.settings import CorpusSettings, default_min_count
from firth_trainer.spark.files import PartitionReader, fetch
from firth_trainer.spark.listing import CorpusFile, Storage
from firth_trainer.spark.session import result_limit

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
    samples: dict[int, str] = field(default_factory=dict)
    error: FirthError | None = None  # If it were raised on an executor, Spark would retry and then bury it.


@dataclass(frozen=True)
class SparkCorpus:
    corpus: Corpus  # with no ids
    ids: "RDD[Array]"  # each partition holds whole texts
    texts: list[int]  # in each partition
    stored: "RDD[Any]"  # to unpersist
    result_limit: int  # bytes that one job may bring to the driver


def read_on_spark(
    spark: SparkSession, paths: Sequence[str], settings: CorpusSettings, needs: Needs
) -> SparkCorpus:
    files, tokenizer = Storage(spark).find(paths), settings.tokenizer or DEFAULT
    stored, shards = _encode(spark, files, settings, needs, tokenizer)
    samples = sorted(sample for shard in shards for sample in shard.samples.items())
    suited = default_for("".join(text for _, text in samples)[:SAMPLE])
    # The default tokeniser nearly always suits, so a rare second reading costs less than sampling first.
    if not settings.tokenizer and suited != tokenizer:
        stored.unpersist()
        stored, shards = _encode(spark, files, settings, needs, tokenizer := suited)
    if not (total := sum(shard.words for shard in shards)):
        raise InputError(EMPTY)
    dropped = sum((shard.dropped for shard in shards), Counter[str]())
    if lines := dropped["undecodable_lines"]:
        log.warning("Left out %d lines that are not UTF-8.", lines)

    least = settings.min_count or default_min_count(total)
    tokens, counts = wait_for("Counting words", lambda: _count_words(stored.filter(_is_shard), least))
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
    texts = [shard.texts for shard in shards]
    return SparkCorpus(corpus, stored.mapPartitions(final_ids), texts, stored, result_limit(spark))


def _encode(
    spark: SparkSession, files: list[CorpusFile], settings: CorpusSettings, needs: Needs, tokenizer: str
) -> "tuple[RDD[Any], list[Shard]]":
    """Each partition's shard and ids, kept on the executors; and the shards without their tokens."""
    flag_of = errors.flag_of

    def encode(rows: Iterable[Any]) -> Iterator[Any]:
        errors.flag_of = flag_of  # so that messages name options as the caller types them
        reader, texts = PartitionReader(files, settings, needs.keys), 0
        encoder, ids = Encoder(tokenizer, needs.sentences), IdFile()
        try:
            for block in encoder.encode_text(
                text.encode(errors="replace") for text in reader.fragments(rows)
            ):
                ids.append(block)
                texts += int(np.count_nonzero(block == END))
        except FirthError as error:
            yield Shard(error=error)
            return
        words = int(encoder.counts.sum())
        yield Shard(encoder.tokens, encoder.counts, words, texts, reader.keys, reader.dropped, reader.samples)
        yield from ids.blocks()

    rows = fetch(spark, files, settings, whole=needs.keys)
    stored = rows.mapPartitions(encode).persist(StorageLevel.DISK_ONLY)
    brief = stored.filter(_is_shard).map(lambda shard: replace(shard, tokens=[], counts=np.zeros(0)))
    shards = wait_for("Reading", brief.collect)
    for shard in shards:
        if shard.error:
            raise shard.error
    return stored, shards


def _is_shard(element: object) -> bool:
    return isinstance(element, Shard)


def _count_words(shards: "RDD[Shard]", least: int) -> tuple[list[str], Array]:
    """Every distinct token's count. Those that are too rare to keep travel as a histogram, without text."""

    def pack(totals: Iterable[tuple[str, int]]) -> Iterator[tuple[dict[str, int], Counter[int]]]:
        kept, rare = {}, Counter[int]()
        for token, count in totals:
            if count >= least:
                kept[token] = count
            else:
                rare[count] += 1
        yield kept, rare

    pairs = shards.flatMap(lambda shard: zip(shard.tokens, shard.counts.tolist(), strict=True))
    packs = pairs.reduceByKey(operator.add).mapPartitions(pack).collect()
    kept = {token: count for some, _ in packs for token, count in some.items()}
    rare = sum((some for _, some in packs), Counter[int]())
    counts = np.fromiter(itertools.chain(kept.values(), rare.elements()), np.int64)
    return [*kept, *[""] * rare.total()], counts
