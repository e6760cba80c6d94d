"""Finds the phrases of a corpus, and rewrites its ids with each phrase as one token."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from firth.errors import InputError
from firth.io.streams import label_of
from firth.io.word_lists import read_words
from firth.numerics.arrays import Array, top_k
from firth.runtime.compiling import kernel
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth.tokenization.phrases import GLUE, Phrase, build_trie, join_ids
from firth.tokenization.tokenizer import Tokenizer
from firth_trainer.corpus.encoded import IdFile
from firth_trainer.corpus.encoder import count_ids
from firth_trainer.corpus.settings import PHRASE_THRESHOLD, CorpusSettings

LEAST_COUNT = 5  # PMI overrates what is rarer. This is word2phrase's bound, and gensim's.
MOST_WORDS = 4  # A phrase has at most so many.
CONNECTORS = 15  # So many of the commonest words may stand inside a phrase. Each has a code of four bits.
MOST_PAIRS = 1 << 24  # So many are counted. Past that, the rarest are forgotten.
BLOCK = 1 << 22  # ids
# A pair's key has its two ids, of 27 bits each, and between them the codes of two connectors.
_ID = (1 << 27) - 1

_join = kernel(join_ids)


def listed_phrases(path: Path, tokenize: Tokenizer) -> list[Phrase]:
    """`New York` and `new_york` both name the phrase."""
    lines = (tuple(tokenize(line.replace(GLUE, " "))) for line in read_words(path))
    if not (phrases := [tokens for tokens in lines if len(tokens) > 1]):
        raise InputError(f"{label_of(path)} lists no phrase. Write two or more words on each line.")
    return phrases


def find_phrases(
    ids: IdFile, tokens: list[str], counts: Array, least: int, settings: CorpusSettings, threads: int
) -> list[Phrase]:
    """Pairs whose log(p(a b) / p(a) p(b)) / −log p(a b) reaches the threshold (Bouma 2009).

    One or two connectors may stand between them, as in "statue of liberty". The pairs are joined, and the
    next round pairs them with their neighbours in turn: new_york and city.
    """
    least, threshold = max(least, LEAST_COUNT), settings.phrase_threshold or PHRASE_THRESHOLD
    connectors = top_k(counts, CONNECTORS)
    between = [(), *((tokens[number],) for number in connectors.tolist())]
    found: dict[str, Phrase] = {}
    joined, names, known = ids, tokens, 0
    for _ in range(MOST_WORDS - 1):
        if found:
            known = len(names)
            joined, names, counts = join_phrases(ids, tokens, found.values(), threads)
        keys, together = _count_pairs(joined, counts >= least, connectors, known, threads)
        first, second, total = keys >> 35, keys & _ID, float(counts.sum())
        information = np.log(together * total / counts[first] / counts[second])
        good = (together >= least) & (information >= threshold * np.log(total / together)) & (first != second)
        if settings.max_words and settings.max_words < len(counts) + good.sum():
            # A phrase that will not be kept must not take its words out of the text.
            good &= together >= np.sort(np.concatenate([counts, together[good]]))[-settings.max_words]
        before = len(found)
        for key in keys[good].tolist():
            head, tail = (found.get(name, (name,)) for name in (names[key >> 35], names[key & _ID]))
            if len(phrase := head + between[key >> 31 & 15] + between[key >> 27 & 15] + tail) <= MOST_WORDS:
                found.setdefault(GLUE.join(phrase), phrase)
        if len(found) == before:
            break
    return list(found.values())


def _count_pairs(
    ids: IdFile, frequent: Array, connectors: Array, known: int, threads: int
) -> tuple[Array, Array]:
    """The keys and counts of the pairs of `frequent` ids, except those whose ids are both below `known`."""
    frequent = np.append(frequent, [False] * 3)  # The markers index from the end.
    codes = np.zeros(len(frequent), np.int8)
    codes[connectors] = 1 + np.arange(len(connectors))

    def count(block: Array) -> tuple[Array, Array]:
        fit, new, code, keys = frequent[block], block >= known, codes[block], []
        for gap in range(3):
            size = max(0, len(block) - gap - 1)
            paired = fit[:size] & fit[gap + 1 :] & (new[:size] | new[gap + 1 :])
            for at in range(gap + 2 if gap else 0):
                paired &= (code[at : at + size] > 0) == (0 < at <= gap)
            starts = np.flatnonzero(paired)
            keys.append(block[starts].astype(np.int64) << 35 | block[starts + gap + 1])
            for at in range(1, gap + 1):
                keys[-1] |= code[starts + at].astype(np.int64) << 35 - 4 * at
        return np.unique(np.concatenate(keys), return_counts=True)

    keys, together = np.zeros(0, np.int64), np.zeros(0, np.int64)
    with Progress("Finding phrases", len(ids)) as progress:
        for new_keys, new_counts in in_parallel(count, ids.blocks(BLOCK), min(threads, 4), ahead=1):
            keys, together = _merge(keys, together, new_keys, new_counts)
            if len(keys) > MOST_PAIRS:
                kept = together > np.median(together)
                keys, together = keys[kept], together[kept]
            progress.advance(BLOCK)
    return keys[together >= LEAST_COUNT], together[together >= LEAST_COUNT]


def _merge(keys: Array, counts: Array, more_keys: Array, more_counts: Array) -> tuple[Array, Array]:
    keys, counts = np.concatenate([keys, more_keys]), np.concatenate([counts, more_counts])
    order = np.argsort(keys, kind="stable")  # This merges two sorted runs in one pass.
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
