"""Reads a corpus once: its tokens are numbered and counted, phrases joined, and rare words dropped."""

import itertools
import logging
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from firth.errors import InputError, option, quoted
from firth.items.sessions import read_sessions
from firth.numerics.arrays import Array
from firth.runtime.progress import Progress
from firth.storage.words import pack_words
from firth.tokenization.letter_case import SAMPLE
from firth.tokenization.phrases import GLUE, PHRASES, Phrase, phrases_section
from firth.tokenization.segmentation import UNSPACED_RUN
from firth.tokenization.tokenizer import DEFAULT, TOKENIZERS, default_for
from firth_trainer.corpus.collocations import find_phrases, join_phrases, listed_phrases
from firth_trainer.corpus.dependencies import arcs, read_trees, treebank_files
from firth_trainer.corpus.encoded import DROP, END, GAP, Corpus, IdFile, Vocabulary, rank
from firth_trainer.corpus.encoder import Encoder, renumber, renumbering
from firth_trainer.corpus.inputs import Source, entries_in, paths_in
from firth_trainer.corpus.settings import CorpusSettings, default_min_count
from firth_trainer.corpus.sources import SourceReader, find_files, one_line
from firth_trainer.memory import require_memory

log = logging.getLogger(__name__)
TOKEN_BYTES = 50  # Each distinct token will need so much memory, beyond its place in the encoder.
TSHEG = "\u0f0b"  # Tibetan has this between syllables, and nothing between words.
EMPTY = "The corpus holds no words. Check that it is the text that you meant to name."


@dataclass(frozen=True)
class Needs:
    """What a method asks of the corpus, beyond the words of each text."""

    keys: bool = False  # This asks for Corpus.keys. Blank texts are then left out.
    texts: bool = False  # With keys, this asks for Corpus.texts.
    gaps: bool = False  # This asks for the marker GAP.
    sentences: bool = False  # This asks for the marker STOP.
    arcs: bool = False  # This asks for dependency pairs, from CoNLL-U.
    known: Container[str] | None = None  # These words are kept however rare they are.
    phrases: Collection[Phrase] = ()  # These are joined whatever the settings say.
    folder: Path | None = None  # The ids are kept here, or else in the system's temporary folder.
    threads: int = 1


def read_corpus(source: Source, settings: CorpusSettings, needs: Needs | None = None) -> Corpus:
    needs, documents, dropped = needs or Needs(), dict[str, str](), Counter[str]()
    paths, source = paths_in(source)
    if needs.arcs:
        return _read_arcs(paths, settings, needs)
    tokenizer: str = settings.tokenizer or "whitespace"
    tokenized, texts = _texts(paths, source, settings, needs, documents, dropped)
    if tokenized:
        encoder = Encoder(tokenizer)
        blocks = encoder.encode_tokens(texts)
    else:
        sample, texts = _peek(texts)
        encoder = Encoder(tokenizer := choose_tokenizer(settings, sample), needs.sentences)
        blocks = encoder.encode_text(text.encode(errors="replace") for text in texts)
    listed = listed_phrases(settings.phrases_file, TOKENIZERS[tokenizer]) if settings.phrases_file else []
    ids = _store(blocks, encoder, needs.folder)
    tokens, counts = encoder.tokens, encoder.counts
    del encoder, blocks
    total = int(counts.sum())
    least = settings.min_count or (1 if settings.items else default_min_count(total))

    phrases = [*needs.phrases, *listed]
    if settings.phrases:
        phrases += find_phrases(ids, tokens, counts, least, settings, needs.threads)
    if phrases:
        ids, tokens, counts = join_phrases(ids, tokens, phrases, needs.threads)
    wanted = counts >= least
    for kept in filter(None, (needs.known, set(map(GLUE.join, listed)))):
        wanted |= np.fromiter(map(kept.__contains__, tokens), bool, len(tokens)) & (counts > 0)
    vocabulary, order = choose_words(tokens, counts, wanted, least, settings.max_words)
    table, final = renumbering(len(tokens), order, GAP if needs.gaps else DROP), IdFile(needs.folder)
    for block in ids.blocks():
        final.append(renumber(block, table))

    summary = summarize(paths or (), total, least, counts, vocabulary, dropped)
    if phrases:
        words = set(vocabulary.words)
        phrases = list(dict.fromkeys([*needs.phrases, *(p for p in phrases if GLUE.join(p) in words)]))
    if settings.phrases or listed:
        summary["phrases"] = len(phrases)
    return Corpus(
        vocabulary,
        final,
        tokenizer,
        settings.items,
        list(documents) if needs.keys else None,
        list(documents.values()) if needs.texts else None,
        sections={PHRASES: phrases_section(phrases)} if phrases else {},
        summary=summary,
    )


def _texts(
    paths: list[Path] | None, source: Source, settings: CorpusSettings, needs: Needs,
    documents: dict[str, str], dropped: Counter[str],
) -> tuple[bool, Iterator[Any]]:  # fmt: skip
    """Whether the texts are lists of tokens, and those lists or else the fragments of the text."""
    if paths is None:
        settings.refuse(("field", "id_field", "document", "session"), "on texts that come from Python")
        tokenized, entries = entries_in(source)
    elif tokenized := settings.items:
        sessions = read_sessions([file.path for file in find_files(paths)], settings.session, settings.fields)
        entries = ((str(number), items) for number, items in enumerate(sessions, 1))
    else:
        reader = SourceReader(find_files(paths), settings, dropped)
        if not needs.keys:
            return False, reader.fragments()
        entries = reader.documents()
    texts = _keep(entries, documents, needs.texts) if needs.keys else (text for _, text in entries)
    if tokenized:
        return True, texts
    return settings.items, map(str.split if settings.items else one_line, texts)


def _keep(entries: Iterable[tuple[str, Any]], documents: dict[str, str], with_texts: bool) -> Iterator[Any]:
    """The texts that are not blank. Their keys go into `documents`."""
    for key, text in entries:
        if text and not (isinstance(text, str) and text.isspace()):
            if key in documents or not key:
                raise InputError(f"The key {quoted(key)} is empty or taken. Give each document its own.")
            documents[key] = "" if not with_texts else text if isinstance(text, str) else " ".join(text)
            yield text


def _peek(fragments: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The start of the text, and all of it again."""
    first, size = [], 0
    while size < SAMPLE and (fragment := next(fragments, None)) is not None:
        first.append(fragment)
        size += len(fragment)
    return "".join(first)[:SAMPLE], itertools.chain(first, fragments)


def choose_tokenizer(settings: CorpusSettings, sample: str) -> str:
    """The tokeniser for a corpus that starts with `sample`. One that would not find its words is refused."""
    if settings.tokenizer and not TOKENIZERS[settings.tokenizer].segment:
        chunks = [chunk for chunk in sample.split() if UNSPACED_RUN.search(chunk) or TSHEG in chunk]
        text = " ".join(chunks)
        if 2 * len(text) > len(sample) and len(TOKENIZERS[DEFAULT](text)) > 3 * len(chunks):
            raise InputError(
                "The corpus is in a script without spaces between its words, so whole clauses would become "
                f"words. Leave out {option('tokenizer')}, and it will be segmented."
            )
    return settings.tokenizer or default_for(sample)


def _store(blocks: Iterable[Array], encoder: Encoder, folder: Path | None) -> IdFile:
    ids, checked = IdFile(folder), 1 << 20
    with Progress("Reading", unit="words") as progress:
        for block in blocks:
            ids.append(block)
            progress.advance(int(np.count_nonzero(block >= 0)))
            if len(encoder) > checked:
                checked += 1 << 20
                advice = "Clean the corpus of ids and markup, or train on a part of it."
                require_memory(TOKEN_BYTES * checked, f"The {len(encoder):,} distinct words so far", advice)
    if not len(encoder):
        raise InputError(EMPTY)
    return ids


def choose_words(
    tokens: list[str], counts: Array, wanted: Array, least: int, most: int | None = None
) -> tuple[Vocabulary, Array]:
    """The vocabulary, and the place of each of its words in `tokens`."""
    order = rank(tokens, counts, wanted, most)
    if len(order) < 2:
        found = "Only one word" if len(order) else "No word"
        raise InputError(
            f"{found} occurs {least} times or more. Give more text, or a lower {option('min_count')}."
            if np.count_nonzero(counts) > 1
            else "The corpus holds only one distinct word. Give more text."
        )
    words = [tokens[place] for place in order.tolist()]
    pack_words(words)  # This refuses a word that cannot be stored now, and not after the training.
    return Vocabulary(words, counts[order]), order


def summarize(
    paths: Iterable[str | Path],
    total: int,
    least: int,
    counts: Array,
    kept: Vocabulary,
    dropped: Counter[str],
) -> dict[str, Any]:
    names = [Path(path).absolute().name.encode(errors="replace").decode() for path in paths]
    rare_tokens = int(counts.sum() - kept.counts.sum())
    if 2 * rare_tokens > total:
        log.warning(
            "Most of the text is in words too rare to keep. "
            f"See {option('min_count')}, {option('max_words')}, {option('tokenizer')}."
        )
    return {
        "corpus": names if len(names) <= 10 else [*names[:9], f"and {len(names) - 9:,} more"],
        "tokens": total,
        "words": len(kept),
        "min_count": least,
        "dropped": {
            "rare_words": int(np.count_nonzero(counts)) - len(kept),
            "rare_tokens": rare_tokens,
            "undecodable_lines": dropped["undecodable_lines"],
        },
    }


def _read_arcs(paths: list[Path] | None, settings: CorpusSettings, needs: Needs) -> Corpus:
    if paths is None:
        raise InputError(f"{option('context', 'dependency')} reads CoNLL-U files. Pass their paths.")
    settings.refuse(("field", "items", "phrases", "phrases_file"), f"with {option('context', 'dependency')}")
    tokenizer = settings.tokenizer or DEFAULT
    encoder, occurrences = Encoder(tokenizer), Counter[str]()

    def pairs() -> Iterator[list[str]]:
        for file in treebank_files(paths):
            for tree in read_trees(file.path, TOKENIZERS[tokenizer].fold):
                occurrences.update(node.word for node in tree)
                # One encoder numbers both. No word holds a tab, so one tells a context from a word.
                yield [name for word, context in arcs(tree) for name in (word, f"\t{context}")]

    ids = _store(encoder.encode_tokens(pairs()), encoder, needs.folder)
    names, total = encoder.tokens, occurrences.total()
    least = settings.min_count or default_min_count(total)
    counts = np.array([occurrences[name] for name in names])
    wanted, paired = (counts == 0) & (encoder.counts >= least), np.zeros(len(names), bool)
    contexts, context_order = choose_words([name[1:] for name in names], encoder.counts, wanted, least)
    for block in ids.blocks(whole_texts=True):
        words, seen_with = block[block != END].reshape(-1, 2).T
        paired[words[wanted[seen_with]]] = True
    vocabulary, order = choose_words(names, counts, paired & (counts >= least), least, settings.max_words)
    table, final = renumbering(len(names), order), IdFile(needs.folder)
    table[context_order] = np.arange(len(context_order))
    for block in ids.blocks(whole_texts=True):
        numbered = table[block[block != END]].reshape(-1, 2)
        final.append(numbered[(numbered >= 0).all(axis=1)])
    summary = summarize(paths, total, least, counts, vocabulary, Counter()) | {"contexts": len(contexts)}
    return Corpus(vocabulary, final, tokenizer, contexts=contexts, summary=summary)
