"""Skip-gram and CBOW (Mikolov et al. 2013), and what the other learners share with them."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from firth.build.contents import Contents
from firth.errors import InputError, option
from firth.numerics.arrays import Array, Floats, blocks
from firth.numerics.pca import best_rotation, whitening
from firth.oov.subwords import SUBWORDS, subwords_section
from firth.tokenization.ngrams import ngram_buckets
from firth_trainer.corpus.encoded import Corpus, Vocabulary
from firth_trainer.memory import require_memory
from firth_trainer.predictive import kernels
from firth_trainer.predictive.kernels import BATCH, Inputs, Scratch
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.rows import UPDATED, Step
from firth_trainer.predictive.targets import HierarchicalSoftmax, NegativeSampling, Targets
from firth_trainer.simd import SLOTS, new_rows, padded

# An output row is hot, and so copied for each thread, if its word occurs this often in all the epochs.
HOT_VISITS, MOST_HOT, COPIES = 8000, 1024, 15
SMALL_VOCABULARY = 1000  # With fewer words, every negative sample is updated, and outputs are not rotated.
LARGE_VOCABULARY = 30_000  # From so many words, a negative sample serves more windows.
ANCHORS = 30_000  # The rotation and the whitening are estimated from so many of the most frequent words.
# These were chosen on 7 million words of Wikipedia, by Google's analogies and four sets of rated pairs.
OUTPUT_WEIGHT = {"skipgram": 0.25, "cbow": 2}  # More helps skip-gram's analogies, but harms its rare words.
WHITENING = 0.15  # Each axis of CBOW's vectors is divided by its variance to this power. 0.5 whitens in full.
MEASURED = 64  # The loss is taken at this many places in each piece, or more.


class WordLearner:
    """The weights of a method, and its update rule."""

    def __init__(self, plan: Plan, vocabulary: Vocabulary, predicted: Vocabulary | None = None) -> None:
        self.plan, counts = plan, (predicted or vocabulary).counts
        starts, parts = self._parts(vocabulary)
        rows = int(parts.max()) + 1
        what = f"The weights of {len(vocabulary):,} words at {plan.dim} dimensions"
        require_memory(4 * padded(plan.dim) * (rows + len(counts)), what)
        self.inputs = Inputs(new_rows(rows, plan.dim), starts, parts, np.ones(rows, np.float32))
        self._hot = int(np.count_nonzero(counts[:MOST_HOT] * plan.epochs >= HOT_VISITS))
        self._all_outputs = new_rows(len(counts) + COPIES * self._hot, plan.dim)
        self._free_copies = [*range(len(counts), len(self._all_outputs), self._hot or 1), 0]
        self._threads = 1  # This is the most that have been at work together.
        self.outputs, self.output_share = self._all_outputs[: len(counts)], np.float32(1)
        self.documents = new_rows(0, plan.dim)  # Only doc2vec has any.
        randomize(self.inputs.weights[: len(vocabulary)], plan)
        self.thresholds = keep_thresholds(vocabulary.counts, plan.sample)
        self.isolated: Array = np.zeros(0, np.int64)  # These words have no context, and so learn nothing.
        self.objective: HierarchicalSoftmax | NegativeSampling
        if plan.loss == "hierarchical":
            self.objective, decisions = HierarchicalSoftmax(counts), math.log2(len(counts))
        else:
            # A draw from a large vocabulary misses the cache, so it is used for longer.
            reuse = 16 if len(counts) >= LARGE_VOCABULARY and plan.method in ("skipgram", "cbow") else 4
            self.objective, decisions = NegativeSampling(counts, plan.negative, reuse), plan.negative + 1
        # Updating only some of the negative samples adds noise, which a small vocabulary cannot spare.
        self.sampled = (
            plan.loss == "negative" and plan.negative >= UPDATED and len(counts) >= SMALL_VOCABULARY
        )
        self.untrained_loss = decisions * math.log(2)  # This is the loss of guessing.

    def _parts(self, vocabulary: Vocabulary) -> tuple[Array, Array]:
        """`Inputs.starts` and `Inputs.parts`. A word's own row is its id."""
        return np.arange(len(vocabulary) + 1), np.arange(len(vocabulary), dtype=np.int32)

    @property
    def matrices(self) -> list[Floats]:
        """The inputs and the outputs, without their padding."""
        return [self.inputs.weights[:, : self.plan.dim], self.outputs[:, : self.plan.dim]]

    @property
    def weights(self) -> dict[str, Floats]:
        """All that learning changes, to be read or overwritten in place."""
        return {"inputs": self.inputs.weights, "outputs": self.outputs}

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        """Learn from ids that start in the text numbered `text`, and overwrite them. Any thread may call.

        Returns the summed loss of a sample of the predictions, and their number.
        """
        ids, window = self._subsample(ids, random), self.plan.window
        reaches = (1 + ((_bits(random, len(ids)) >> 16) * window >> 16)).view(np.int32)
        with self._step(rate, ids, random) as step:
            if self.plan.method in ("cbow", "doc2vec"):
                return kernels.cbow(ids, reaches, window, self.inputs, self.documents, text, *step)
            return kernels.skipgram(ids, reaches, window, self.inputs, self.sampled, *step)

    def contents(self, corpus: Corpus, made: dict[str, Any]) -> Contents:
        """This ends the learning: the weights become the vectors."""
        vectors, outputs = self.matrices
        if self.plan.loss == "negative" and self.plan.context == "window":
            # Each word then has an output row too. The sum scores better (Levy, Goldberg and Dagan 2015).
            if corpus.items or len(vectors) < SMALL_VOCABULARY:
                # A full sum would push apart words that are alike but never meet, such as rival items.
                outputs *= 0.25
                vectors += outputs
            else:
                outputs *= OUTPUT_WEIGHT[self.plan.method]
                _add_aligned(vectors, outputs)
                if self.plan.method == "cbow":
                    _whiten(vectors)
            if not corpus.items:
                vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors[self.isolated] = 0
        if len(self.isolated) and not corpus.items:  # A word that is left out can still be estimated.
            corpus, kept = corpus.without(self.isolated)
            for block in blocks(len(kept), self.plan.dim):
                vectors[block] = vectors[kept[block]]
        return corpus.contents(vectors[: len(corpus.vocabulary)], made)

    def _subsample(self, ids: Array, random: np.random.Generator) -> Array:
        return kernels.subsample(ids, self.thresholds, _bits(random, len(ids)))

    @contextmanager
    def _step(
        self, rate: float, predicted: Array, random: np.random.Generator
    ) -> Iterator[tuple[Floats, Targets, Step, Scratch]]:
        """The last four arguments of every kernel, for a call that predicts these ids.

        Threads that write one row at once stall each other, so each takes its own copy of the hot outputs.
        Afterwards it hands back its share of the change. Every thread moves these rows most of the way to
        their best values, so the sum of the whole changes would overshoot.
        """
        targets, scratch = self.objective(predicted, random), self._scratch()
        try:
            copy = self._free_copies.pop()
        except IndexError:
            copy = None  # There are more threads than copies.
        self._threads = max(self._threads, COPIES + 1 - len(self._free_copies))
        if copy:
            shared, own = self.outputs[: self._hot], self._all_outputs[copy : copy + self._hot]
            own[:] = before = shared.copy()
        measured = 1 << (len(predicted) // (2 * MEASURED)).bit_length()
        step = Step(np.float32(rate), self.output_share, self._hot, copy or 0, measured, self.plan.dim)
        yield self._all_outputs, targets, step, scratch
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


class SubwordLearner(WordLearner):
    """fastText (Bojanowski et al. 2017): a word is the mean of its own row and those of its n-grams.

    Only the buckets that some word uses have a row.
    """

    def __init__(self, plan: Plan, vocabulary: Vocabulary) -> None:
        super().__init__(plan, vocabulary)
        # N-grams start at zero, so that none carries noise to an unknown word. The words' rows start larger.
        parts = np.diff(self.inputs.starts)[:, None]
        self.inputs.weights[: len(vocabulary)] *= np.sqrt(parts, dtype=np.float32)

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
        kernels.compose_all(vectors, self.inputs)
        hashing = plan.min_ngram, plan.max_ngram, plan.buckets
        section = subwords_section(weights[words:, : plan.dim], *hashing, used=self._used, precision="int8")
        return corpus.contents(vectors[:, : plan.dim], made, **{SUBWORDS: section})


class ArcLearner(WordLearner):
    """Skip-gram in which a word predicts its dependency contexts (Levy and Goldberg 2014)."""

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        words, contexts = ids.reshape(-1, 2).T
        kept = _bits(random, len(words)) <= self.thresholds[words]
        with self._step(rate, contexts[kept], random) as step:
            return kernels.pair(words[kept], self.inputs.weights, *step)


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
    """Shrink the principal axes that vary most. CBOW learns them first, and they dominate its cosines."""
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


def isolated_words(corpus: Corpus, alone: Iterable[Array]) -> Array:
    """The words that stand alone wherever they occur."""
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
    """Fill the rows with values that are uniform within ±1 / dim, as word2vec does."""
    random = np.random.default_rng(plan.seed)
    for block in blocks(len(rows), plan.dim):
        values = random.random((block.stop - block.start, plan.dim), np.float32)
        rows[block, : plan.dim] = (values - 0.5) * (2 / plan.dim)


def keep_thresholds(counts: Array, sample: float) -> Array:
    """word2vec keeps a word of frequency f with probability √(sample / f) + sample / f. Here 1 is 2³² − 1."""
    ratio = sample * counts.sum() / counts if sample else np.ones(len(counts))
    return np.asarray(np.minimum(np.sqrt(ratio) + ratio, 1) * (2**32 - 1), np.uint32)


def _bits(random: np.random.Generator, count: int) -> Array:
    return random.bit_generator.random_raw(count // 2 + 1).view(np.uint32)[:count]
