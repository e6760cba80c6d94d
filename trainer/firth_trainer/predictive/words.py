"""Skip-gram and CBOW (Mikolov et al. 2013), and what the other learners share with them."""

import math
from typing import Any, Protocol

import numpy as np

from firth.arrays import Array, Floats, blocks
from firth.contents import Contents
from firth_trainer.corpus.encoded import Corpus, Vocabulary
from firth_trainer.memory import require_memory
from firth_trainer.predictive.kernels import BATCH, Inputs, Scratch, Step, pair, slide, subsample
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.rows import SLOTS, new_rows, padded
from firth_trainer.predictive.targets import HierarchicalSoftmax, NegativeSampling, Objective

MEASURED = 64  # places in each piece, at least, at which the loss is taken


class Learner(Protocol):
    """A method: its weights, and its update rule."""

    chance: float  # the loss of a prediction that knows nothing

    @property
    def weights(self) -> dict[str, Floats]:
        """All that learning changes, to be read or overwritten in place."""

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        """Learn from ids that start in the text numbered `text`, and overwrite them. Any thread may call.

        Gives the summed loss of a sample of the predictions, and their number.
        """

    def contents(self, corpus: Corpus, made: dict[str, Any]) -> Contents: ...


class WordLearner:
    def __init__(self, plan: Plan, vocabulary: Vocabulary, predicted: Vocabulary | None = None) -> None:
        self.plan, counts = plan, (predicted or vocabulary).counts
        starts, parts = self._parts(vocabulary)
        rows = int(parts.max()) + 1
        require_memory(
            4 * padded(plan.dim) * (rows + len(counts)),
            f"The weights of {len(vocabulary):,} words at {plan.dim} dimensions",
            "Raise --min-count, or lower --max-words or --dim.",
        )
        self.inputs = Inputs(new_rows(rows, plan.dim), starts, parts, np.ones(rows, np.float32))
        self.outputs, self.output_share = new_rows(len(counts), plan.dim), 1.0
        randomize(self.inputs.weights[: len(vocabulary)], plan)
        self.thresholds = keep_thresholds(vocabulary.counts, plan.sample)
        self.lonely: Array = np.zeros(0, np.int64)  # words with no context: they get zeros, not noise
        self.objective: Objective
        if plan.loss == "hierarchical":
            self.objective, decisions = HierarchicalSoftmax(counts), math.log2(len(counts))
        else:
            self.objective, decisions = NegativeSampling(counts, plan.negative), plan.negative + 1
        self.chance = decisions * math.log(2)

    def _parts(self, vocabulary: Vocabulary) -> tuple[Array, Array]:
        """`Inputs.starts` and `Inputs.parts`. A word's own row is its id."""
        return np.arange(len(vocabulary) + 1), np.arange(len(vocabulary), dtype=np.int32)

    @property
    def weights(self) -> dict[str, Floats]:
        return {"inputs": self.inputs.weights, "outputs": self.outputs}

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        return self._slide(
            self._thin(ids, random), rate, random, self.plan.method == "cbow", self.outputs[:0]
        )

    def contents(self, corpus: Corpus, made: dict[str, Any]) -> Contents:
        """This ends the learning: the weights become the vectors."""
        vectors = self.inputs.weights
        if self.plan.loss == "negative" and self.plan.context == "window":
            # Each word then has an output row too. The sum scores better (Levy, Goldberg and Dagan 2015).
            vectors += self.outputs
            if not corpus.items:
                vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors[self.lonely] = 0
        return corpus.contents(vectors[:, : self.plan.dim], made)

    def _thin(self, ids: Array, random: np.random.Generator) -> Array:
        return subsample(ids, self.thresholds, _bits(random, len(ids)))

    def _slide(
        self,
        ids: Array,
        rate: float,
        random: np.random.Generator,
        averaged: bool,
        documents: Floats,
        text: int = 0,
    ) -> tuple[float, int]:
        window = self.plan.window
        reaches = (1 + ((_bits(random, len(ids)) >> 16) * window >> 16)).view(np.int32)
        targets, step = self.objective(ids, random), self._step(rate, len(ids))
        return slide(
            ids,
            reaches,
            window,
            averaged,
            self.inputs,
            documents,
            text,
            self.outputs,
            targets,
            step,
            self._scratch(),
        )

    def _pair(
        self, rows: Array, inputs: Floats, predicted: Array, rate: float, random: np.random.Generator
    ) -> tuple[float, int]:
        targets, step = self.objective(predicted, random), self._step(rate, len(rows))
        return pair(rows, inputs, self.outputs, targets, step, self._scratch())

    def _step(self, rate: float, places: int) -> Step:
        return Step(float(rate), self.output_share, 1 << (places // (2 * MEASURED)).bit_length())

    def _scratch(self) -> Scratch:
        size, width = 1 << (2 * self.plan.window).bit_length(), padded(self.plan.dim)
        memory = np.empty((2 * size + 3) * width, np.float32)
        ring = memory[-memory.ctypes.data % 64 // 4 :][: (2 * size + 2) * width].reshape(-1, width)
        return Scratch(ring, np.empty(size, np.int32), np.empty((BATCH, 2 * SLOTS), np.float32))


class ArcLearner(WordLearner):
    """Skip-gram in which a word predicts its dependency contexts (Levy and Goldberg 2014)."""

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        words, contexts = ids.reshape(-1, 2).T
        kept = _bits(random, len(words)) <= self.thresholds[words]
        return self._pair(words[kept], self.inputs.weights, contexts[kept], rate, random)


def randomize(rows: Floats, plan: Plan) -> None:
    """Uniform within ±1 / dim."""
    random = np.random.default_rng(plan.seed)
    for block in blocks(len(rows), plan.dim):
        values = random.random((block.stop - block.start, plan.dim), np.float32)
        rows[block, : plan.dim] = (values - 0.5) * (2 / plan.dim)


def keep_thresholds(counts: Array, sample: float) -> Array:
    """A word with the share f of the text is kept with the chance √(sample / f) + sample / f, of 2³² − 1."""
    ratio = sample * counts.sum() / counts if sample else np.ones(len(counts))
    return np.asarray(np.minimum(np.sqrt(ratio) + ratio, 1) * (2**32 - 1), np.uint32)


def _bits(random: np.random.Generator, count: int) -> Array:
    return random.bit_generator.random_raw(count // 2 + 1).view(np.uint32)[:count]
