"""Going on from a model: its words keep their places and its space keeps its axes, and new words join."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from firth.build.contents import Contents
from firth.errors import InputError, option
from firth.formats.selection import overlaid
from firth.io.streams import label_of
from firth.numerics.arrays import Array, Floats, Ints
from firth.space import Space
from firth.storage.layout import COLUMNS
from firth.tokenization.letter_case import TURKISH, casing_of
from firth.tokenization.tokenizer import DEFAULT, IMPORTED, TOKENIZERS
from firth_trainer.corpus.encoded import Corpus, Vocabulary
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.words import WordLearner
from firth_trainer.settings import TrainSettings

LENGTH = 3.5  # Old vectors are scaled to this length, which is typical of skip-gram, to suit the rate.
HALF_RATE_COUNT = 1000  # An old word that occurs this often in the new text learns at half the rate.
NOT_WORDS = {"inference": "doc2vec", "documents": "a collection of documents", COLUMNS: "unreduced counts"}


class Start:
    """The model that `--init` names. It holds a token if it has that word, in any case that folds to it."""

    def __init__(self, path: Path, settings: TrainSettings) -> None:
        self.space, self.name = Space(path), path.name
        self.contents, dim = Contents.of(self.space), self.space.vectors.dim
        if kinds := [kind for name, kind in NOT_WORDS.items() if name in self.space.file]:
            raise InputError(
                f"{label_of(path)} is {kinds[0]}, which {option('init')} cannot go on from. Train afresh."
            )
        if settings.dim not in (None, dim):
            raise InputError(
                f"{label_of(path)} has {dim} dimensions, not {settings.dim}. Leave out {option('dim')}."
            )
        if settings.items and not self.space.items:
            raise InputError(
                f"{label_of(path)} holds words, not items. "
                f"Leave out {option('items', True)}, or convert that model as items."
            )
        self.tokenizer = reads_corpus = settings.tokenizer or self.space.tokenizer
        if self.tokenizer == IMPORTED:  # Splitting by its vocabulary would never find a new word.
            reads_corpus = "turkish" if casing_of(self.space) is TURKISH else DEFAULT
        inherited = {"items": True} if self.space.items else {"tokenizer": reads_corpus}
        self.settings = type(settings)(**settings.model_dump(exclude_unset=True) | inherited | {"dim": dim})
        fold, words = TOKENIZERS[self.settings.tokenizer or "whitespace"].fold, self.contents.words
        self.rows = {fold(words[row]): row for row in reversed(range(len(words)))}
        self.rows.update((word, row) for row, word in enumerate(words) if fold(word) == word)

    def extended(
        self, seen: Vocabulary, rows: Ints, vectors: Floats, kept: Array, learnt: Array, made: dict[str, Any]
    ) -> Contents:
        """The model with the `kept` words of a corpus. A word whose row is -1 joins it at the end.

        Each array has an entry for each word `seen`. Only the `learnt` words take their new vectors.
        """
        before, new, rows, counts = self.contents, kept & (rows < 0), rows.copy(), None
        added = [seen.words[word] for word in np.flatnonzero(new)]
        rows[new], taken = len(before.words) + np.arange(len(added)), set(added)
        if before.counts is not None:
            counts = np.concatenate([before.counts.astype(np.int64), np.zeros(len(added), np.int64)])
            counts[rows[kept]] += seen.counts[kept]
        changed = np.flatnonzero(learnt)[np.argsort(rows[learnt])]
        return replace(
            before,
            words=[*before.words, *added],
            vectors=overlaid(before.vectors, rows[changed], vectors[changed], len(before.words) + len(added)),
            counts=counts,
            aliases={alias: row for alias, row in before.aliases.items() if alias not in taken},
            tokenizer=self.tokenizer,
            made=[*before.made, made | {"init": self.name, "new_words": len(added)}],
        )


class ContinuingLearner(WordLearner):
    """A model's file has no output weights, so they are learnt anew, to fit the old vectors."""

    def __init__(self, plan: Plan, vocabulary: Vocabulary, start: Start) -> None:
        super().__init__(plan, vocabulary)
        self._start = start
        own = np.array([start.rows.get(word, -1) for word in vocabulary.words])
        self._rows = np.where(own >= 0, own, list(map(start.space.words.find, vocabulary.words)))
        # An alias starts from the row that it shares, and gets a row of its own if it learns.
        self._new = (self._rows if plan.freeze else own) < 0
        self._old = old = self._rows >= 0
        if not old.any():
            raise InputError(
                f"The corpus shares no word with {start.name}. Check {option('tokenizer')}, or train afresh."
            )
        if plan.freeze and old.all():
            raise InputError(
                f"The corpus has no new word, so {option('freeze', True)} would leave all as it is. "
                "Leave it out."
            )
        vectors, counts = start.space.vectors[self._rows[old]], vocabulary.counts[old]
        self._scale = LENGTH / (float(np.median(np.linalg.norm(vectors, axis=1))) or LENGTH)
        vectors *= self._scale
        self.inputs.weights[: len(old), : plan.dim][old] = vectors
        self.inputs.plasticity[old] = 0 if plan.freeze else counts / (counts + HALF_RATE_COUNT)

    def contents(self, corpus: Corpus, made: dict[str, Any]) -> Contents:
        kept = np.ones(len(self._new), bool)
        self.inputs.weights[self.isolated[self._new[self.isolated]]] = 0
        # Without a vector, a new word that had no context can still be estimated.
        kept[self.isolated] = ~self._new[self.isolated] | self._start.space.items
        vectors = self.inputs.weights[: len(kept), : self.plan.dim] / np.float32(self._scale)
        rows, learnt = np.where(self._new, -1, self._rows), kept & (self.inputs.plasticity > 0)
        contents = self._start.extended(corpus.vocabulary, rows, vectors, kept, learnt, made | corpus.summary)
        return replace(contents, sections=contents.sections | corpus.sections)
