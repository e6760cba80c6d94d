"""The words to store and the sentences to fit, from a corpus, a word list or the teacher's own tokeniser."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from firth.errors import InputError, option, quoted
from firth.io.delimited import PADDING
from firth.io.word_lists import COUNTED, read_word_list
from firth.tokenization.phrases import Phrases, stored_phrases
from firth.tokenization.tokenizer import IMPORTED, TOKENIZERS
from firth_trainer.corpus.encoded import Vocabulary
from firth_trainer.corpus.inputs import Source, entries_in, paths_in
from firth_trainer.corpus.loading import Needs, read_corpus
from firth_trainer.corpus.settings import CorpusSettings, SourceSettings
from firth_trainer.corpus.sources import Document, SourceReader, find_files
from firth_trainer.distillation.settings import DistillSettings
from firth_trainer.distillation.subwords import whole_words
from firth_trainer.predictive.continuing import Start

# One sentence. The teacher is slow on long texts, so it is cut at a space near 300 characters.
SENTENCE = re.compile(r"\S(?:.{10,300}?(?:[.?!](?=\s)|[。？！।؟])|.{0,300}(?=\s|$)|.{300})")
ZIPF_TOKENS = 1e8  # a list without counts is taken to come from a text this long


class Material(NamedTuple):
    vocabulary: Vocabulary
    sentences: list[str]
    tokenizer: str
    phrases: Phrases
    summary: dict[str, Any]


class Sample:
    """The `size` distinct sentences with the lowest hashes: a fair sample that every run repeats."""

    def __init__(self, size: int) -> None:
        self._size, self._kept = size, set[bytes]()

    def add(self, text: str) -> None:
        self._kept.update(sentence.strip().encode(errors="replace") for sentence in SENTENCE.findall(text))
        if len(self._kept) > 2 * self._size:
            self._kept = set(map(str.encode, self.sentences()))

    def sentences(self) -> list[str]:
        return list(map(bytes.decode, sorted(self._kept, key=xxhash.xxh3_64_intdigest)[: self._size]))


def read_material(
    corpus: Source | None, settings: DistillSettings, start: Start | None, pieces: str | None, folder: Path
) -> Material:
    """With neither a corpus nor a word list, the words come from `pieces`, the teacher's tokeniser."""
    tokenizer = start.settings.tokenizer if start else settings.tokenizer
    listed = _read_list(settings.words) if settings.words else {}
    if corpus is None:
        settings.refuse(("field", "min_count", "init"), "without a corpus")
        listed = listed or dict.fromkeys(whole_words(pieces) if pieces else (), 0)
        counts = _list_counts(_folded(listed, tokenizer or IMPORTED))
        kept = sorted(counts, key=lambda word: -counts[word])[: settings.max_words]
        return Material(_ranked(kept, counts), [], tokenizer or IMPORTED, Phrases([]), {})

    sample, (paths, corpus) = Sample(settings.max_sentences), paths_in(corpus)
    if paths is None:
        settings.refuse(["field"], "on texts that come from Python")
        entries = entries_in(corpus)[1]
        texts: Iterable[str] = (text if isinstance(text, str) else " ".join(text) for _, text in entries)
    else:
        texts = SourceReader(find_files(paths), SourceSettings(field=settings.field), Counter()).fragments()

    def sampled() -> Iterator[Document]:
        for text in texts:
            sample.add(text)
            yield Document("", text)

    phrases = stored_phrases(start.space) if start else []
    known = {*_folded(listed, tokenizer or IMPORTED), *(start.rows if start else ())}
    reading = CorpusSettings(tokenizer=tokenizer, min_count=settings.min_count)
    read = read_corpus(sampled(), reading, Needs(known=known, phrases=phrases, folder=folder))
    counts = dict(zip(read.vocabulary.words, read.vocabulary.counts.tolist(), strict=True))
    wanted = _folded(listed, read.tokenizer)
    for word, count in wanted.items():
        counts[word] = max(1, counts.get(word, 0) + count)
    kept = sorted(counts, key=lambda word: (word not in wanted, -counts[word]))[: settings.max_words]
    names = [path.absolute().name.encode(errors="replace").decode() for path in (paths or [])[:10]]
    summary = {"corpus": names, "tokens": read.summary["tokens"], "min_count": read.summary["min_count"]}
    return Material(_ranked(kept, counts), sample.sentences(), read.tokenizer, Phrases(phrases), summary)


def _list_counts(counts: dict[str, int]) -> dict[str, int]:
    """Without counts, the order is taken for that of frequency, unless it is alphabetical."""
    if len(words := list(counts)) < 2:
        raise InputError(f"A model needs two words or more. Give a corpus, or a longer {option('words')}.")
    if any(counts.values()):
        return counts
    if np.mean(np.array(words[:-1]) <= np.array(words[1:])) > 0.9:
        return dict.fromkeys(words, 1)
    return {word: math.ceil(ZIPF_TOKENS / (rank + 2.7) / 10) for rank, word in enumerate(words, 1)}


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
    counts = Counter[str]()
    for entry, count in listed.items():
        if word := "_".join(TOKENIZERS[tokenizer].fold(entry).split()):
            counts[word] += count
    return counts
