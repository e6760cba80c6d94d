"""The feed-forward language model of Bengio et al. 2003, with the sampled softmax of Bengio and Senécal 2003.

    scores of the next word = b + U tanh(d + H [C(word −n), ..., C(word −1)])

The rows of C are the word vectors.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from firth.build.contents import Contents
from firth.errors import option
from firth.numerics.arrays import Array, Floats, blocks
from firth_trainer.corpus.encoded import END, Corpus, IdFile
from firth_trainer.memory import require_memory
from firth_trainer.predictive.kernels import add_rows
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.targets import NOISE_POWER
from firth_trainer.simd import new_rows, padded

BATCH = 128  # So many predictions share their negative samples.
# These shares of the rate are lower for weights that more of a batch's predictions change: H and d, and U.
DENSE_SHARE, OUTPUT_SHARE = 1 / 32, 1 / 4
MOST_REPEATS = 4  # A row that a batch names more often takes only this many times the mean of its changes.
# On 1.5 MB of Wikipedia, halving or doubling those three lowers the perplexity by 4% at most.
# At most HELD_OUT ids are kept to measure the perplexity, in runs of HELD_OUT_RUN, one run in HELD_OUT_EVERY.
HELD_OUT, HELD_OUT_EVERY, HELD_OUT_RUN = 20_000, 20, 200


class Layers(NamedTuple):
    """The weights that one batch touches, or their gradients."""

    contexts: Array  # batch × (n dim): the rows of C, side by side
    hidden: Array  # H
    hidden_bias: Array  # d
    outputs: Array  # rows of U: one for each prediction's true word, then those of the negative samples
    output_bias: Array  # their b, less the logarithm of the probability of their draw


def loss_and_gradients(layers: Layers, hits: Array) -> tuple[float, Layers]:
    """The summed −log softmax of each true word among itself and the negatives, less accidental `hits`."""
    batch = len(layers.contexts)
    true, false = layers.outputs[:batch], layers.outputs[batch:]
    state = np.tanh(layers.contexts @ layers.hidden + layers.hidden_bias)
    true_scores = np.vecdot(state, true) + layers.output_bias[:batch]
    false_scores = np.where(hits, -np.inf, state @ false.T + layers.output_bias[batch:])
    peaks = np.maximum(true_scores, false_scores.max(axis=1))
    true_errors, false_errors = np.exp(true_scores - peaks), np.exp(false_scores - peaks[:, None])
    totals = true_errors + false_errors.sum(axis=1)
    true_errors, false_errors = true_errors / totals - 1, false_errors / totals[:, None]
    errors = (true_errors[:, None] * true + false_errors @ false) * (1 - state * state)
    return float(np.sum(np.log(totals) + peaks - true_scores)), Layers(
        errors @ layers.hidden.T,
        layers.contexts.T @ errors,
        errors.sum(axis=0),
        np.concatenate([true_errors[:, None] * state, false_errors.T @ state]),
        np.concatenate([true_errors, false_errors.sum(axis=0)]),
    )


def _steps(rows: Array, rate: float) -> Floats:
    """The factor for each row's gradient. The sum for a row that a batch names often would overshoot."""
    _, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
    return np.asarray(-rate * np.minimum(1, MOST_REPEATS / counts[places]), np.float32)


def hold_out(corpus: Corpus) -> tuple[Corpus, Array]:
    """The corpus less some runs from all over it, and those runs."""
    every = max(HELD_OUT_EVERY, len(corpus.ids) // HELD_OUT)
    run = max(1, min(HELD_OUT_RUN, len(corpus.ids) // (2 * every)))
    rest, held, start = IdFile(corpus.ids.folder), [], 0
    for ids in corpus.ids.blocks():
        chosen = np.arange(start, start + len(ids)) // run % every == 0
        cuts = np.diff(chosen, prepend=False)  # Each side gets an END where the other's ids were.
        held.append(np.where(chosen, ids, END)[chosen | cuts])
        rest.append(np.where(chosen, END, ids)[~chosen | cuts])
        start += len(ids)
    return replace(corpus, ids=rest), np.concatenate(held)


class LanguageModel:
    def __init__(self, plan: Plan, counts: Array, held_out: Array) -> None:
        words, width = len(counts), padded(plan.dim)
        require_memory(
            4 * words * (width + padded(plan.hidden)) + 8 * plan.window * width * plan.hidden,
            f"The weights of {words:,} words",
            f"Raise {option('min_count')}, or lower {option('max_words')}, {option('dim')} or "
            f"{option('hidden')}.",
        )
        self.plan, self._held_out, self.untrained_loss = plan, held_out, math.log(words + plan.negative)
        seen = counts - np.bincount(held_out[held_out >= 0], minlength=words) + 0.5
        self._unigram, noise = np.log(seen / seen.sum()), seen**NOISE_POWER / np.sum(seen**NOISE_POWER)
        self._cumulative_noise, self._log_noise = np.cumsum(noise), np.log(noise).astype(np.float32)
        random = np.random.default_rng(plan.seed)
        self._words = new_rows(words + 1, plan.dim)  # The last row stands before a text's start.
        self._words[:, : plan.dim] = random.standard_normal((words + 1, plan.dim), np.float32) * 0.05
        self._outputs, self._output_bias = new_rows(words, plan.hidden), self._unigram.astype(np.float32)
        # Padding starts at zero, and so gets no gradient.
        hidden = np.zeros((plan.window, width, padded(plan.hidden)), np.float32)
        shape = (plan.window, plan.dim, plan.hidden)
        hidden[:, : plan.dim, : plan.hidden] = random.normal(0, 1 / math.sqrt(plan.hidden), shape)
        self._hidden = hidden.reshape(-1, hidden.shape[2])
        self._hidden_bias = np.zeros(hidden.shape[2], np.float32)

    @property
    def weights(self) -> dict[str, Floats]:
        names = ("words", "hidden", "hidden_bias", "outputs", "output_bias")
        return {name: getattr(self, f"_{name}") for name in names}

    def learn(self, ids: Array, rate: float, random: np.random.Generator, text: int = 0) -> tuple[float, int]:
        histories, nexts = self._examples(ids)
        order, total = random.permutation(len(nexts)), 0.0
        for start in range(0, len(order), BATCH):
            history, true = histories[order[start : start + BATCH]], nexts[order[start : start + BATCH]]
            false = np.searchsorted(self._cumulative_noise[:-1], random.random(self.plan.negative))
            rows = np.concatenate([true, false])
            layers = Layers(
                self._words[history].reshape(len(true), -1),
                self._hidden,
                self._hidden_bias,
                self._outputs[rows],
                self._output_bias[rows] - self._log_noise[rows],
            )
            with np.errstate(all="ignore"):  # The loss shows if the run diverges.
                loss, gradients = loss_and_gradients(layers, true[:, None] == false)
                words, steps = history.ravel(), _steps(rows, rate * OUTPUT_SHARE)
                add_rows(self._words, words, _steps(words, rate), gradients.contexts.reshape(len(words), -1))
                add_rows(self._outputs, rows, steps, gradients.outputs)
                np.add.at(self._output_bias, rows, steps * gradients.output_bias)
                self._hidden -= rate * DENSE_SHARE * gradients.hidden
                self._hidden_bias -= rate * DENSE_SHARE * gradients.hidden_bias
            total += loss
        return total, len(nexts)

    def contents(self, corpus: Corpus, made: dict[str, Any]) -> Contents:
        return corpus.contents(self._words[:-1, : self.plan.dim], made | self._perplexities())

    def _perplexities(self) -> dict[str, float]:
        """Those of the held-out words, by the full softmax and by a unigram model."""
        from scipy.special import log_softmax  # Skip-gram starts sooner without scipy.

        histories, nexts = self._examples(self._held_out)
        total = 0.0
        for block in blocks(len(nexts), len(self._outputs), 1 << 23):
            contexts = self._words[histories[block]].reshape(len(nexts[block]), -1)
            state = np.tanh(contexts @ self._hidden + self._hidden_bias)
            scores = log_softmax(state @ self._outputs.T + self._output_bias, axis=1)
            total += float(scores[np.arange(len(scores)), nexts[block]].sum())
        totals = {"perplexity": total, "unigram_perplexity": self._unigram[nexts].sum()}
        return {name: round(math.exp(-value / len(nexts)), 1) for name, value in totals.items() if len(nexts)}

    def _examples(self, ids: Array) -> tuple[Array, Array]:
        """For each word, the `window` ids before it in its text; and the word."""
        places = np.flatnonzero(ids >= 0)
        last_end = np.maximum.accumulate(np.where(ids < 0, np.arange(len(ids)), -1))[places, None]
        before = places[:, None] + np.arange(-self.plan.window, 0)
        histories = np.where(before > last_end, ids[before.clip(0)], len(self._outputs))
        return histories.astype(np.int64), ids[places]
