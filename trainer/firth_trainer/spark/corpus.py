"""A corpus as word ids on the executors. Only its vocabulary, and any documents' keys, reach the driver."""

import itertools
import logging
import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyspark import RDD, StorageLevel
from pyspark.sql import SparkSession

from firth import errors
from firth.errors import FirthError, InputError, quoted
from firth.numerics.arrays import Array
from firth.runtime.progress import wait_for
from firth.tokenization.letter_case import SAMPLE
from firth.tokenization.tokenizer import DEFAULT
from firth_trainer.corpus.encoded import DROP, GAP, Corpus, IdFile
from firth_trainer.corpus.encoder import Encoder, renumber, renumbering
from firth_trainer.corpus.loading import EMPTY, Needs, choose_tokenizer, choose_words, summarize
from firth_trainer.corpus.settings import CorpusSettings, default_min_count
from firth_trainer.spark.files import Shard, fetch
from firth_trainer.spark.listing import CorpusFile, Storage
from firth_trainer.spark.session import result_limit

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SparkCorpus:
    corpus: Corpus
    ids: "RDD[Array]"  # Each partition holds whole texts.
    texts: list[int]  # in each partition
    stored: "RDD[Any]"  # to unpersist
    result_limit: int  # bytes that one job may bring to the driver


def read_on_spark(
    spark: SparkSession, paths: Sequence[str], settings: CorpusSettings, needs: Needs
) -> SparkCorpus:
    files, tokenizer = Storage(spark).find(paths), settings.tokenizer or DEFAULT
    stored, shards = _encode(spark, files, settings, needs, tokenizer)
    samples = sorted(sample for shard in shards for sample in shard.samples.items())
    suited = choose_tokenizer(settings, "".join(text for _, text in samples)[:SAMPLE])
    # The default tokeniser nearly always suits, so a rare second reading costs less than sampling first.
    if suited != tokenizer:
        stored.unpersist()
        stored, shards = _encode(spark, files, settings, needs, tokenizer := suited)
    dropped = sum((shard.dropped for shard in shards), Counter[str]())
    if lines := dropped["undecodable_lines"]:
        log.warning("Left out %d lines that are not UTF-8.", lines)

    # The driver gets all the counts as a histogram, and only the tokens that are frequent enough to keep.
    pairs = stored.filter(_is_shard).flatMap(lambda shard: zip(shard.tokens, shard.counts, strict=True))
    totals = pairs.reduceByKey(operator.add)
    histogram = Counter(wait_for("Counting words", totals.values().countByValue))
    counts = np.sort(np.fromiter(histogram.elements(), np.int64))[::-1]
    if not (total := int(counts.sum())):
        raise InputError(EMPTY)
    least = settings.min_count or default_min_count(total)
    kept = wait_for("Fetching the words", totals.filter(lambda pair: pair[1] >= least).collect)
    tokens = [token for token, _ in sorted(kept, key=lambda pair: -pair[1])]
    vocabulary, _ = choose_words(tokens, counts, counts >= least, least, settings.max_words)
    summary = summarize(paths, total, least, counts, vocabulary, dropped)
    keys = [key for shard in shards for key in shard.keys] if needs.keys else None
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
    corpus.ids.texts = sum(texts)
    return SparkCorpus(corpus, stored.mapPartitions(final_ids), texts, stored, result_limit(spark))


def _encode(
    spark: SparkSession, files: list[CorpusFile], settings: CorpusSettings, needs: Needs, tokenizer: str
) -> "tuple[RDD[Any], list[Shard]]":
    """Each partition's shard and ids, kept on the executors; and the shards without their tokens."""
    flag_of = errors.flag_of

    def encode(rows: Iterable[Any]) -> Iterator[Any]:
        errors.flag_of = flag_of  # Messages then name options as the caller types them.
        shard, encoder, ids = Shard(), Encoder(tokenizer, needs.sentences), IdFile()
        try:
            for block in encoder.encode_text(shard.read(rows, files, settings, needs.keys)):
                ids.append(block)
        except FirthError as error:
            shard.error = error
        yield replace(shard, tokens=encoder.tokens, counts=encoder.counts.tolist(), texts=ids.texts)
        yield from ids.blocks()

    rows = fetch(spark, files, settings, whole=needs.keys)
    stored = rows.mapPartitions(encode).persist(StorageLevel.DISK_ONLY)
    brief = stored.filter(_is_shard).map(lambda shard: replace(shard, tokens=[], counts=[]))
    shards = wait_for("Reading", brief.collect)
    for shard in shards:
        if shard.error:
            raise shard.error
    return stored, shards


def _is_shard(element: object) -> bool:
    return isinstance(element, Shard)
