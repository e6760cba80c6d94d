"""doc2vec: a vector for each document, which predicts the document's words (Le and Mikolov 2014)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from firth.build.contents import Contents
from firth.errors import InputError, option, quoted
from firth.numerics.arrays import Array, Floats
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words
from firth.tokenization.phrases import Phrases, stored_phrases
from firth.tokenization.tokenizer import TOKENIZERS
from firth_trainer.corpus.encoded import END, Corpus, Vocabulary
from firth_trainer.memory import require_memory
from firth_trainer.predictive.kernels import pair
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.words import WordLearner, randomize
from firth_trainer.simd import new_rows, padded

INFERENCE = "inference"  # This section holds the words and their weights.
LEAST_INFERENCE_EPOCHS = 20


class DocumentLearner(WordLearner):
    """Documents start at zero, so none keeps any noise, and one with no known word has no direction."""

    def __init__(self, plan: Plan, vocabulary: Vocabulary, documents: int) -> None:
        require_memory(
            4 * padded(plan.dim) * (documents + 2 * len(vocabulary)),
            f"The weights of {documents:,} documents and their words at {plan.dim} dimensions",
            f"Lower {option('dim')}, or train on a part and infer the rest.",
        )
        super().__init__(plan, vocabulary)
        self.documents = new_rows(documents, plan.dim)
        if plan.paragraph == "dbow":
            randomize(self.outputs, plan)

    @property
    def weights(self) -> dict[str, Floats]:
        words = super().weights if self.plan.paragraph == "dm" else {"outputs": self.outputs}
        return words | {"documents": self.documents}

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        if self.plan.paragraph == "dm":
            return super().learn(ids, rate, random, text)
        ids = self._subsample(ids, random)
        ends = ids == END
        with self._step(rate, ids[~ends], random) as step:
            return pair((text + np.cumsum(ends, dtype=np.int32))[~ends], self.documents, *step)

    def contents(self, corpus: Corpus, made: dict[str, Any]) -> Contents:
        assert corpus.keys is not None
        weights = {name: rows[:, : self.plan.dim] for name, rows in self.weights.items()}
        vectors = weights.pop("documents")
        arrays = {name: rows.astype(np.float16) for name, rows in weights.items()}
        # The mean tells no document from another, so it is removed. That of a few is shrunk toward zero.
        learnt = np.asarray(vectors.any(axis=1, keepdims=True))
        centre = vectors.sum(0, np.float64, keepdims=True) / (learnt.sum() + 10)
        arrays["centre"] = centre.astype(np.float32)
        np.subtract(vectors, arrays["centre"], out=vectors, where=learnt)
        spatial = tuple(arrays)
        arrays |= pack_words(corpus.vocabulary.words) | {"counts": corpus.vocabulary.counts}
        return Contents(
            corpus.keys,
            vectors,
            items=True,
            tokenizer=corpus.tokenizer,
            sections=corpus.sections | {INFERENCE: Section(arrays, vars(self.plan), spatial)},
            made=[made | corpus.summary | {"documents": len(corpus.keys)}],
        )


def infer_vectors(space: Space, texts: Iterable[str | Sequence[str]]) -> Floats:
    """Each text is learnt alone, as a document is, while all the other weights stay as they are."""
    if INFERENCE not in space.file:
        raise InputError("Only a doc2vec model can infer. For a model of words, use text-vector.")
    section = space.file.section(INFERENCE)
    plan, words = replace(Plan(**section.settings), dim=space.vectors.dim), Words(section.arrays)
    learner = DocumentLearner(plan, Vocabulary(list(words), section.arrays["counts"]), 1)
    for name in learner.weights.keys() - {"documents"}:
        learner.weights[name][:, : plan.dim] = section.arrays[name]
    learner.output_share, learner.inputs.plasticity[:] = np.float32(0), 0
    tokenize, phrases, vectors = TOKENIZERS[space.tokenizer], Phrases(stored_phrases(space)), []
    with Progress("Inferring", unit="texts") as progress:
        for number, text in enumerate(texts, 1):
            tokens = phrases.join(tokenize(text) if isinstance(text, str) else list(text))
            if not (ids := [row for row in map(words.find, tokens) if row >= 0]):
                raise InputError(
                    f"Text {number}, {quoted(' '.join(tokens))}, has no word that the model knows."
                )
            vectors.append(_fit(learner, np.array(ids, np.int32)))
            progress.advance()
    inferred: Floats = np.array(vectors, np.float32).reshape(-1, plan.dim) - section.arrays["centre"]
    return inferred


def _fit(learner: DocumentLearner, ids: Array) -> Floats:
    plan, random = learner.plan, np.random.default_rng(learner.plan.seed)
    learner.documents[:] = 0
    for _ in range(100):  # Subsampling may leave nothing of a few frequent words, and then it is repeated.
        for rate in np.linspace(plan.rate, 0, max(plan.epochs, LEAST_INFERENCE_EPOCHS), endpoint=False):
            learner.learn(ids.copy(), rate, random)
        if learner.documents.any():
            break
    return learner.documents[0, : plan.dim].copy()
