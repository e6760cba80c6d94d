"""Skip-gram and CBOW (Mikolov et al. 2013), and what the other learners share with them."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np

from firth.build.contents import Contents
from firth.errors import InputError, option
from firth.numerics.arrays import Array, Floats, blocks
from firth.numerics.pca import best_rotation, whitening
from firth_trainer.corpus.encoded import Corpus, Vocabulary
from firth_trainer.memory import require_memory
from firth_trainer.predictive.kernels import BATCH, Inputs, Scratch, cbow, pair, skipgram, subsample
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.rows import UPDATED, Step
from firth_trainer.predictive.targets import HierarchicalSoftmax, NegativeSampling, Objective
from firth_trainer.simd import SLOTS, new_rows, padded

HOT_VISITS, MOST_HOT = 8000, 1024  # an output row is hot if its word occurs this often in all the epochs
COPIES = 15
NATURAL_VOCABULARY, LARGE_VOCABULARY = 1000, 30_000  # words, at least
ANCHORS = 30_000  # the most frequent words, whose input and output rows are aligned
WHITENING = 0.15  # Of CBOW's vectors: the power of the variance that each axis is divided by. 0.5 is in full.
MEASURED = 64  # places in each piece, at least, at which the loss is taken


class Learner(Protocol):
    """A method: its weights, and its update rule."""

    untrained_loss: float  # the loss of a prediction that knows nothing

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
            f"Raise {option('min_count')}, or lower {option('max_words')} or {option('dim')}.",
        )
        self.inputs = Inputs(new_rows(rows, plan.dim), starts, parts, np.ones(rows, np.float32))
        self._hot = int(np.count_nonzero(counts[:MOST_HOT] * plan.epochs >= HOT_VISITS))
        self._all_outputs = new_rows(len(counts) + COPIES * self._hot, plan.dim)
        self._free_copies = [*range(len(counts), len(self._all_outputs), self._hot or 1), 0]
        self._threads = 1  # the most that have been at work together
        self.outputs, self.output_share = self._all_outputs[: len(counts)], 1.0
        randomize(self.inputs.weights[: len(vocabulary)], plan)
        self.thresholds = keep_thresholds(vocabulary.counts, plan.sample)
        self.lonely: Array = np.zeros(0, np.int64)  # the words that have no context, and so learn nothing
        self.objective: Objective
        if plan.loss == "hierarchical":
            self.objective, decisions = HierarchicalSoftmax(counts), math.log2(len(counts))
        else:
            # A draw from a large vocabulary misses the cache, so it is used for longer.
            reuse = 16 if len(counts) >= LARGE_VOCABULARY and plan.method in ("skipgram", "cbow") else 4
            self.objective, decisions = NegativeSampling(counts, plan.negative, reuse), plan.negative + 1
        # Updating only some of the negative samples adds noise, which a small vocabulary cannot spare.
        self.sampled = (
            plan.loss == "negative" and plan.negative >= UPDATED and len(counts) >= NATURAL_VOCABULARY
        )
        self.untrained_loss = decisions * math.log(2)

    def _parts(self, vocabulary: Vocabulary) -> tuple[Array, Array]:
        """`Inputs.starts` and `Inputs.parts`. A word's own row is its id."""
        return np.arange(len(vocabulary) + 1), np.arange(len(vocabulary), dtype=np.int32)

    @property
    def weights(self) -> dict[str, Floats]:
        return {"inputs": self.inputs.weights, "outputs": self.outputs}

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        no_documents = self.outputs[:0] if self.plan.method == "cbow" else None
        return self._slide(self._thin(ids, random), rate, random, no_documents)

    def contents(self, corpus: Corpus, made: dict[str, Any]) -> Contents:
        """This ends the learning: the weights become the vectors."""
        vectors = self.inputs.weights
        if self.plan.loss == "negative" and self.plan.context == "window":
            # Each word then has an output row too. The sum scores better (Levy, Goldberg and Dagan 2015).
            if corpus.items or len(vectors) < NATURAL_VOCABULARY:
                # The sum cancels what tells words that never meet, such as two rival items, to be alike.
                self.outputs *= 0.25
                vectors += self.outputs
            else:
                # More of skip-gram's outputs would help analogies, but lower the scores of rare words.
                self.outputs *= 2 if self.plan.method == "cbow" else 0.25
                _add_aligned(vectors[:, : self.plan.dim], self.outputs[:, : self.plan.dim])
                if self.plan.method == "cbow":
                    _whiten(vectors[:, : self.plan.dim])
            if not corpus.items:
                vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors[self.lonely] = 0
        if len(self.lonely) and not corpus.items:  # without a vector, such a word can still be estimated
            corpus, kept = corpus.without(self.lonely)
            for block in blocks(len(kept), self.plan.dim):
                vectors[block] = vectors[kept[block]]
        return corpus.contents(vectors[: len(corpus.vocabulary), : self.plan.dim], made)

    def _thin(self, ids: Array, random: np.random.Generator) -> Array:
        return subsample(ids, self.thresholds, _bits(random, len(ids)))

    def _slide(
        self,
        ids: Array,
        rate: float,
        random: np.random.Generator,
        documents: Floats | None,
        text: int = 0,
    ) -> tuple[float, int]:
        """Skip-gram; or with `documents`, which may be empty, CBOW."""
        window = self.plan.window
        reaches = (1 + ((_bits(random, len(ids)) >> 16) * window >> 16)).view(np.int32)
        outputs, targets, scratch = self._all_outputs, self.objective(ids, random), self._scratch()
        with self._step(rate, len(ids)) as step:
            if documents is None:
                return skipgram(
                    ids, reaches, window, self.inputs, self.sampled, outputs, targets, step, scratch
                )
            return cbow(ids, reaches, window, self.inputs, documents, text, outputs, targets, step, scratch)

    def _pair(
        self, rows: Array, inputs: Floats, predicted: Array, rate: float, random: np.random.Generator
    ) -> tuple[float, int]:
        with self._step(rate, len(rows)) as step:
            return pair(
                rows, inputs, self._all_outputs, self.objective(predicted, random), step, self._scratch()
            )

    @contextmanager
    def _step(self, rate: float, places: int) -> Iterator[Step]:
        """Threads that write one row at once stall each other, so each takes its own copy of the hot outputs.

        Afterwards it hands back its share of the change. Every thread moves these rows most of the way to
        their best values, so the sum of the whole changes would overshoot.
        """
        try:
            copy = self._free_copies.pop()
        except IndexError:
            copy = None  # there are more threads than copies
        self._threads = max(self._threads, COPIES + 1 - len(self._free_copies))
        if copy:
            shared, own = self.outputs[: self._hot], self._all_outputs[copy : copy + self._hot]
            own[:] = before = shared.copy()
        measured = 1 << (places // (2 * MEASURED)).bit_length()
        yield Step(
            np.float32(rate), np.float32(self.output_share), self._hot, copy or 0, measured, self.plan.dim
        )
        if copy:
            shared += (own - before) / self._threads
        if copy is not None:
            self._free_copies.append(copy)

    def _scratch(self) -> Scratch:
        size, width = 1 << (2 * self.plan.window).bit_length(), padded(self.plan.dim)
        memory = np.zeros((2 * size + 3) * width, np.float32)
        ring = memory[-memory.ctypes.data % 64 // 4 :][: (2 * size + 2) * width].reshape(-1, width)
        sources, windows = np.empty(size, np.int32), np.empty((size, size), np.int32)
        return Scratch(ring, sources, windows, np.empty((BATCH + 1, 2 * SLOTS), np.float32))


class ArcLearner(WordLearner):
    """Skip-gram in which a word predicts its dependency contexts (Levy and Goldberg 2014)."""

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        words, contexts = ids.reshape(-1, 2).T
        kept = _bits(random, len(words)) <= self.thresholds[words]
        return self._pair(words[kept], self.inputs.weights, contexts[kept], rate, random)


def _add_aligned(inputs: Floats, outputs: Floats) -> None:
    """Add the outputs after the rotation that best maps them onto the inputs (orthogonal Procrustes).

    Words of one grammatical form seldom meet, so along the directions that mark a form, a word's two rows
    point opposite ways. A plain sum would cancel those directions, and lose the syntactic analogies.
    """
    frequent = [rows[:ANCHORS] - rows.mean(axis=0) for rows in (outputs, inputs)]
    rotation = best_rotation(frequent[0].T @ frequent[1])
    for block in blocks(*inputs.shape):
        inputs[block] += outputs[block] @ rotation


def _whiten(vectors: Floats) -> None:
    """Shrink the principal axes that vary most. CBOW learns them first, and they rule its cosines."""
    frequent = vectors[:ANCHORS] - vectors[:ANCHORS].mean(axis=0)
    axes, gains = whitening(frequent.T @ frequent, WHITENING, floor=0.01)
    transform = (axes * gains) @ axes.T
    for block in blocks(*vectors.shape):
        vectors[block] = vectors[block] @ transform


def standing_alone(ids: Array) -> Array:
    """The occurrences of words in a block whose text holds no other word, though it may repeat this one."""
    marked = np.concatenate([[-1], ids, [-1]], dtype=ids.dtype)
    marks, repeats = np.flatnonzero(marked < 0), np.flatnonzero(marked[1:] == marked[:-1])
    first, last = marks[:-1] + 1, marks[1:] - 1
    alone = repeats.searchsorted(last) - repeats.searchsorted(first) == last - first
    return np.asarray(marked[first[alone]].repeat((last + 1 - first)[alone]))


def lonely_words(corpus: Corpus, alone: Iterable[Array]) -> Array:
    """Those that stand alone wherever they occur."""
    left = corpus.vocabulary.counts.copy()
    for ids in alone:
        np.subtract.at(left, ids, 1)
    if not left.any():
        raise InputError(
            "No session holds two items, so there is nothing to learn. Put spaces or tabs between the ids."
            if corpus.items
            else "No line holds two words, so there is nothing to learn. Put a sentence or more on each line."
        )
    return np.flatnonzero(left == 0)


def randomize(rows: Floats, plan: Plan) -> None:
    """Uniform within ±1 / dim."""
    random = np.random.default_rng(plan.seed)
    for block in blocks(len(rows), plan.dim):
        values = random.random((block.stop - block.start, plan.dim), np.float32)
        rows[block, : plan.dim] = (values - 0.5) * (2 / plan.dim)


def keep_thresholds(counts: Array, sample: float) -> Array:
    """A word with the share f of the text is kept with probability √(sample / f) + sample / f, of 2³² − 1."""
    ratio = sample * counts.sum() / counts if sample else np.ones(len(counts))
    return np.asarray(np.minimum(np.sqrt(ratio) + ratio, 1) * (2**32 - 1), np.uint32)


def _bits(random: np.random.Generator, count: int) -> Array:
    return random.bit_generator.random_raw(count // 2 + 1).view(np.uint32)[:count]
