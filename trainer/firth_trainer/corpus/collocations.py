"""Finds the phrases of a corpus, and rewrites its ids with each phrase as one token."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from firth.errors import InputError
from firth.io.streams import label_of
from firth.io.word_lists import read_words
from firth.numerics.arrays import Array
from firth.runtime.compiling import kernel
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth.tokenization.phrases import GLUE, Phrase, build_trie, join_ids
from firth.tokenization.tokenizer import Tokenizer
from firth_trainer.corpus.encoded import IdFile
from firth_trainer.corpus.encoder import count_ids

LEAST_COUNT = 5  # PMI overrates what is rarer
MOST_PAIRS = 1 << 24  # kept between blocks; past that, the rarest are forgotten
BLOCK = 1 << 22  # ids

_join = kernel(join_ids)


def listed_phrases(path: Path, tokenize: Tokenizer) -> list[Phrase]:
    """`New York` and `new_york` both name the phrase."""
    lines = (tuple(tokenize(line.replace(GLUE, " "))) for line in read_words(path))
    if not (phrases := [tokens for tokens in lines if len(tokens) > 1]):
        raise InputError(f"{label_of(path)} lists no phrase. Write two or more words on each line.")
    return phrases


def find_collocations(
    ids: IdFile, counts: Array, least: int, threshold: float, threads: int
) -> tuple[Array, Array]:
    """Pairs of ids, and their counts, with log(p(a b) / p(a) p(b)) / −log p(a b) ≥ threshold (Bouma 2009)."""
    least = max(least, LEAST_COUNT)
    eligible = np.append(counts >= least, [False] * 3)  # the markers index from the end

    def count(block: Array) -> tuple[Array, Array]:
        fit = eligible[block]
        keys = block[:-1].astype(np.int64) << 32 | block[1:]
        return np.unique(keys[fit[:-1] & fit[1:]], return_counts=True)

    keys, together = np.zeros(0, np.int64), np.zeros(0, np.int64)
    with Progress("Finding phrases", len(ids)) as progress:
        for new_keys, new_counts in in_parallel(count, ids.blocks(BLOCK), min(threads, 4), ahead=1):
            keys, together = _merge(keys, together, new_keys, new_counts)
            if len(keys) > MOST_PAIRS:
                kept = together > np.median(together)
                keys, together = keys[kept], together[kept]
            progress.advance(BLOCK)
    keys, together = keys[together >= least], together[together >= least]
    first, second, total = keys >> 32, keys & 0xFFFFFFFF, float(counts.sum())
    information = np.log(together * total / counts[first] / counts[second])
    found = (information >= threshold * np.log(total / together)) & (first != second)
    return np.column_stack([first, second])[found], together[found]


def _merge(keys: Array, counts: Array, more_keys: Array, more_counts: Array) -> tuple[Array, Array]:
    keys, counts = np.concatenate([keys, more_keys]), np.concatenate([counts, more_counts])
    order = np.argsort(keys, kind="stable")  # this merges two sorted runs in one pass
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts], np.add.reduceat(counts[order], firsts)


def join_phrases(
    ids: IdFile, tokens: list[str], phrases: Iterable[Phrase], threads: int
) -> tuple[IdFile, list[str], Array]:
    """The new ids, tokens and counts. A phrase and a token that are spelt alike are one."""
    numbers = {token: number for number, token in enumerate(tokens)}
    present = [phrase for phrase in phrases if all(token in numbers for token in phrase)]
    numbered = {
        tuple(numbers[token] for token in phrase): numbers.setdefault(GLUE.join(phrase), len(numbers))
        for phrase in present
    }
    trie = build_trie(numbered, len(tokens))
    joined, counts = IdFile(ids.folder), np.zeros(len(numbers), np.int64)
    for block in in_parallel(lambda block: block[: _join(block, *trie)], ids.blocks(), min(threads, 4)):
        count_ids(block, counts)
        joined.append(block)
    return joined, list(numbers), counts
