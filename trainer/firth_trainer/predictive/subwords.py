"""fastText: skip-gram with a word as the mean of its row and its n-grams' (Bojanowski et al. 2017)."""

from typing import Any

import numpy as np

from firth.build.contents import Contents
from firth.errors import InputError, option
from firth.numerics.arrays import Array, Floats
from firth.oov.subwords import SUBWORDS, subwords_section
from firth.tokenization.ngrams import ngram_buckets
from firth_trainer.corpus.encoded import Corpus, Vocabulary
from firth_trainer.predictive.kernels import compose_all
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.words import WordLearner


class SubwordLearner(WordLearner):
    """Only the buckets that some word uses have a row."""

    def __init__(self, plan: Plan, vocabulary: Vocabulary) -> None:
        super().__init__(plan, vocabulary)
        # N-grams start at zero, so that none carries noise to an unknown word. Own rows make up for it.
        self.inputs.weights[: len(vocabulary)] *= np.sqrt(np.diff(self.inputs.starts), dtype=np.float32)[
            :, None
        ]

    def _parts(self, vocabulary: Vocabulary) -> tuple[Array, Array]:
        plan, words = self.plan, len(vocabulary)
        buckets, offsets = ngram_buckets(vocabulary.words, plan.min_ngram, plan.max_ngram, plan.buckets)
        if not len(buckets):
            raise InputError(
                f"No word is long enough for an n-gram of {plan.min_ngram}. Lower {option('min_ngram')}."
            )
        self._used, rows = np.unique(buckets, return_inverse=True)
        parts = np.insert(words + rows, offsets[:-1], np.arange(words))
        return offsets + np.arange(words + 1), parts.astype(np.int32)

    def contents(self, corpus: Corpus, made: dict[str, Any]) -> Contents:
        plan, weights, words = self.plan, self.inputs.weights, len(corpus.vocabulary)
        vectors: Floats = np.empty((words, weights.shape[1]), np.float32)
        compose_all(vectors, self.inputs)
        hashing = plan.min_ngram, plan.max_ngram, plan.buckets
        section = subwords_section(weights[words:, : plan.dim], *hashing, used=self._used, precision="int8")
        return corpus.contents(vectors[:, : plan.dim], made, **{SUBWORDS: section})
