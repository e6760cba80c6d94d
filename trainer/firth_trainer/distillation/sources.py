"""The words to store and the sentences to fit, from a corpus, a word list or the teacher's own tokeniser."""

import heapq
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from firth.build.contents import Contents
from firth.errors import InputError, option, quoted
from firth.io.delimited import PADDING
from firth.io.word_lists import COUNTED, read_word_list
from firth.numerics.arrays import Array, Floats
from firth.storage.layout import Section
from firth.tokenization.tokenizer import IMPORTED, TOKENIZERS
from firth_trainer.corpus.encoded import Vocabulary
from firth_trainer.corpus.inputs import Source, entries_in, paths_in
from firth_trainer.corpus.loading import Needs, read_corpus
from firth_trainer.corpus.settings import CorpusSettings, SourceSettings
from firth_trainer.corpus.sources import Document, SourceReader, find_files
from firth_trainer.distillation.settings import DistillSettings

log = logging.getLogger(__name__)
# One sentence. The teacher is slow on long texts, so it is cut at a space near 300 characters.
SENTENCE = re.compile(r"\S(?:.{10,300}?(?:[.?!](?=\s)|[。？！।؟])|.{0,300}(?=\s|$)|.{300})")
ZIPF_TOKENS = 1e8  # a list without counts is taken to come from a text this long


@dataclass
class Material:
    vocabulary: Vocabulary
    sentences: list[str]
    tokenizer: str
    summary: dict[str, Any] = field(default_factory=dict)

    def contents(self, rows: Floats, made: dict[str, Any], sections: dict[str, Section]) -> Contents:
        """A model of these words."""
        words, counts = self.vocabulary.words, self.vocabulary.counts
        made = made | {"words": len(words)} | self.summary
        return Contents(words, rows, counts, tokenizer=self.tokenizer, sections=sections, made=[made])


class Sample:
    """The `size` distinct sentences with the highest hashes: a fair sample that every run repeats."""

    def __init__(self, size: int) -> None:
        self._size, self._kept = size, set[str]()
        self._heap: list[tuple[int, str]] = []

    def add(self, text: str) -> None:
        for sentence in SENTENCE.findall(text) if self._size else ():
            encoded = sentence.strip().encode(errors="replace")
            key, full = xxhash.xxh3_64_intdigest(encoded), len(self._heap) == self._size
            if (not full or key > self._heap[0][0]) and (sentence := encoded.decode()) not in self._kept:
                self._kept.add(sentence)
                heapq.heappush(self._heap, (key, sentence))
                if full:
                    self._kept.remove(heapq.heappop(self._heap)[1])

    def sentences(self) -> list[str]:
        return [sentence for _, sentence in sorted(self._heap, reverse=True)]


def read_material(corpus: Source | None, settings: DistillSettings, folder: Path) -> Material | None:
    """None if there is neither a corpus nor a word list."""
    tokenizer = settings.tokenizer or IMPORTED
    listed = _read_list(settings.words) if settings.words else {}
    if corpus is None:
        for name in ("field", "min_count"):
            if getattr(settings, name) is not None:
                raise InputError(f"{option(name)} has no effect without a corpus. Leave it out.")
        return of_list(listed, tokenizer, settings.max_words) if listed else None

    sample = Sample(settings.max_sentences)
    paths, corpus = paths_in(corpus)
    if paths is None:
        SourceSettings(field=settings.field).refuse(["field"], "on texts that come from Python")
        entries = entries_in(corpus)[1]
        texts: Iterable[str] = (text if isinstance(text, str) else " ".join(text) for _, text in entries)
    else:
        reader = SourceReader(find_files(paths), SourceSettings(field=settings.field), Counter())
        texts = reader.fragments()

    def sampled() -> Iterator[Document]:
        for text in texts:
            sample.add(text)
            yield Document("", text)

    reading = CorpusSettings(tokenizer=settings.tokenizer, min_count=settings.min_count)
    known = set(_folded(listed, tokenizer))
    read = read_corpus(sampled(), reading, Needs(known=known, folder=folder))
    counts = dict(zip(read.vocabulary.words, read.vocabulary.counts.tolist(), strict=True))
    wanted = _folded(listed, read.tokenizer)
    for word, count in wanted.items():
        counts[word] = max(1, counts.get(word, 0) + count)
    kept = sorted(counts, key=lambda word: (word not in wanted, -counts[word]))[: settings.max_words]
    names = [path.absolute().name.encode(errors="replace").decode() for path in (paths or [])[:10]]
    summary = {"corpus": names, "tokens": read.summary["tokens"], "min_count": read.summary["min_count"]}
    return Material(_ranked(kept, counts), sample.sentences(), read.tokenizer, summary)


def of_list(listed: dict[str, int], tokenizer: str, most: int) -> Material:
    """Without counts, the order is taken for that of frequency, unless it is alphabetical."""
    counts = _folded(listed, tokenizer)
    if len(counts) < 2:
        raise InputError(f"A model needs two words or more. Give a corpus, or a longer {option('words')}.")
    if not any(counts.values()):
        counts = dict(zip(counts, _guess_counts(list(counts)).tolist(), strict=True))
    return Material(_ranked(sorted(counts, key=lambda word: -counts[word])[:most], counts), [], tokenizer)


def _guess_counts(words: list[str]) -> Array:
    ranks = np.arange(1, len(words) + 1)
    if np.mean(np.array(words[:-1]) <= np.array(words[1:])) > 0.9:
        return np.ones_like(ranks)
    return np.ceil(ZIPF_TOKENS / (ranks + 2.7) / 10).astype(np.int64)


def _ranked(words: Iterable[str], counts: dict[str, int]) -> Vocabulary:
    ranked = sorted(words, key=lambda word: (-counts[word], word))
    return Vocabulary(ranked, np.array([counts[word] for word in ranked], np.int64))


def _read_list(path: Path) -> dict[str, int]:
    """Each word with its count, or with 0. Counts are on every line, or in a column so named."""
    listed, counts = read_word_list(path, lambda words, numbers: True), Counter[str]()
    if not (words := [word for cell in listed.words if (word := cell.strip(PADDING))]):
        raise InputError(f"{path} holds no words. Write one on each line.")
    bare = [word for word in words if not COUNTED.fullmatch(word)]
    if not listed.counts and 0 < 2 * len(bare) < len(words):
        raise InputError(
            f"{path}: most lines end in a count, but {quoted(bare[0])} does not. "
            "Give every line a count. If the numbers are parts of the words, add a count of 1 after each."
        )
    for word, count in zip(listed.words, listed.counts or [0] * len(listed.words), strict=True):
        counts[word.strip(PADDING)] += count
    return counts


def _folded(listed: dict[str, int], tokenizer: str) -> dict[str, int]:
    """The words as texts are matched with them: folded, and a phrase joined by underscores."""
    counts: dict[str, int] = {}
    for entry, count in listed.items():
        if word := "_".join(TOKENIZERS[tokenizer].fold(entry).split()):
            counts[word] = counts.get(word, 0) + count
    return counts
