"""The update rules. Threads run them on shared weights with no locks (Hogwild, Niu et al. 2011).

Each rule gives the summed loss of every `Step.measured`-th prediction, taken before learning from it, and
the number of predictions in that sum.
"""

import math
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Array, Floats
from firth_trainer.compiling import inlined, kernel
from firth_trainer.predictive.rows import GROUP, Step, add_row, descend, fetch_row, set_row
from firth_trainer.predictive.targets import Targets

BATCH = 10  # inputs that learn in one step; with more, the summed change of a target can overshoot
NARROW = 160  # with rows up to this width, one window's work is too short to hide a fetch
# These kernels allocate nothing, so counting references to their arrays would only cost time.
rule = kernel(_nrt=False)


class Inputs(NamedTuple):
    """Word w is the mean of the rows parts[starts[w] : starts[w + 1]]: its own, and any n-grams."""

    weights: Floats
    starts: Array
    parts: Array
    plasticity: Floats  # for each row, the share of a change that it takes


class Scratch(NamedTuple):
    """A thread's own memory."""

    ring: Floats  # 2 R + 2 rows, where R is a power of two above twice the window
    sources: Array  # int32, at least R
    work: Floats  # BATCH rows of 2 SLOTS


@kernel
def subsample(ids: Array, thresholds: Array, bits: Array) -> Array:
    """The markers, and each word whose random bits do not pass its threshold. It overwrites `ids`."""
    size = 0
    for at in range(len(ids)):
        ids[size] = word = ids[at]
        size += (word < 0) | (bits[at] <= thresholds[max(word, 0)])
    return ids[:size]


@inlined
def _compose(vectors: Floats, row: int, words: Inputs, word: int) -> None:
    first, last = words.starts[word], words.starts[word + 1]
    weight = np.float32(1) / np.float32(last - first)
    set_row(vectors, row, weight, words.weights, words.parts[first])
    for part in range(first + 1, last):
        add_row(vectors, row, weight, words.weights, words.parts[part])


@rule
def compose_all(vectors: Floats, words: Inputs) -> None:
    for word in range(len(vectors)):
        _compose(vectors, word, words, word)


@inlined
def _predict(
    inputs: Floats, count: int, outputs: Floats, targets: Targets, at: int, lead: int, step: Step,
    sources: Array, work: Floats,
) -> float:  # fmt: skip
    """Teach inputs[sources[:count]] the word at `at`, and fetch the targets of the word `lead` later."""
    first, loss = targets.first[at], 0.0
    skip = targets.first[min(at + lead, len(targets.first) - 1)] - first
    for group in range(first, targets.last[at]):
        upcoming = min(group + skip, len(targets.rows) - 1)
        descend(inputs, sources, count, outputs, targets.rows, targets.signs, group, upcoming, step, work)
        if at & (step.measured - 1) == 0:
            loss += _loss(work, count, targets.signs, group)
    return loss


@rule
def _loss(scores: Floats, count: int, signs: Array, group: int) -> float:
    """−Σ log σ(sign × score)"""
    loss = 0.0
    for source in range(count):
        for slot in range(GROUP):
            if signs[group, slot]:
                wrong = -np.float64(signs[group, slot]) * scores[source, slot]
                loss += max(wrong, 0.0) + math.log(1 + math.exp(-abs(wrong)))
    return loss


@inlined
def _occurrences(ids: Array, at: int, reach: int) -> int:
    """Of the word at `at`, within `reach` of there."""
    count = 0
    for place in range(max(0, at - reach), min(len(ids), at + reach + 1)):
        count += ids[np.uint64(place)] == ids[at]
    return count


@rule
def slide(
    ids: Array, reaches: Array, window: int, averaged: bool, words: Inputs, documents: Floats, document: int,
    outputs: Floats, targets: Targets, step: Step, scratch: Scratch,
) -> tuple[float, int]:  # fmt: skip
    """The words within reaches[i] of place i predict the word there.

    Each does so alone (skip-gram), or their mean does if `averaged` (CBOW); the mean takes in the text's own
    row of `documents` if there are any (PV-DM). As in word2vec, each part of a mean takes its whole change.

    A word's vector is composed once, as it enters the window, and lives in a ring. Its change goes back to
    its rows as it leaves. All the words of a window share its targets (Ji et al. 2016), so a row of the
    weights is loaded once for many predictions. Copies of one word in the ring all make the same change, so
    where there are more than two, each gives back only a share.
    """
    ring, sources, work = scratch
    size = len(ring) // 2 - 1
    mask, mean, one = size - 1, 2 * size, np.float32(1)
    loss, predictions, start, stop = 0.0, 0, 0, 0
    for at in range(-window, len(ids) + window):
        coming, entering, leaving = at + window + 2, at + window, at - window
        if coming < len(ids) and ids[coming] >= 0:
            word = ids[coming]
            for part in range(words.starts[word], words.starts[word + 1]):
                fetch_row(words.weights, words.parts[part])

        if entering < len(ids) and ids[entering] >= 0:
            slot = entering & mask
            _compose(ring, slot, words, ids[entering])
            set_row(ring, size + slot, one, ring, slot)

        if 0 <= at < len(ids) and ids[at] < 0:
            start, document = at + 1, document + 1
        elif 0 <= at < len(ids):
            stop = max(stop, at)
            while stop < len(ids) and ids[stop] >= 0:
                stop += 1
            low = max(start, at - reaches[at])
            count = min(stop - 1, at + reaches[at]) - low
            for n in range(count):
                sources[n] = (low + n + (low + n >= at)) & mask
            learners, rows, lead = count, sources, 2 if ring.shape[1] <= NARROW else 1
            if averaged and count + len(documents):
                weight = one / np.float32(count + (len(documents) > 0))
                if len(documents):
                    set_row(ring, mean, weight, documents, document)
                else:
                    set_row(ring, mean, weight, ring, sources[0])
                for n in range(len(documents) == 0, count):
                    add_row(ring, mean, weight, ring, sources[n])
                set_row(ring, mean + 1, -one, ring, mean)
                sources[count] = mean
                learners, rows, lead = 1, sources[count:], 2
            for n in range(0, learners, BATCH):
                batch = min(BATCH, learners - n)
                loss += _predict(ring, batch, outputs, targets, at, lead, step, rows[n:], work)
            predictions += learners * (at & (step.measured - 1) == 0)
            if averaged and learners:
                add_row(ring, mean, one, ring, mean + 1)
                for n in range(count):
                    add_row(ring, sources[n], one, ring, mean)
                if len(documents):
                    add_row(documents, document, one, ring, mean)

        if leaving >= 0 and ids[leaving] >= 0:
            slot, word = leaving & mask, ids[leaving]
            add_row(ring, slot, -one, ring, size + slot)
            share = np.float32(2) / np.float32(max(2, _occurrences(ids, leaving, 2 * window)))
            for part in range(words.starts[word], words.starts[word + 1]):
                row = words.parts[part]
                add_row(words.weights, row, share * words.plasticity[row], ring, slot)
    return loss, predictions


@rule
def pair(
    rows: Array, inputs: Floats, outputs: Floats, targets: Targets, step: Step, scratch: Scratch
) -> tuple[float, int]:
    """inputs[rows[i]] predicts the target i: a document its word (PV-DBOW), or a word its arc."""
    loss, predictions = 0.0, 0
    for at in range(len(rows)):
        fetch_row(inputs, rows[min(at + 3, len(rows) - 1)])
        loss += _predict(inputs, 1, outputs, targets, at, 3, step, rows[at:], scratch.work)
        predictions += at & (step.measured - 1) == 0
    return loss, predictions


@rule
def add_rows(matrix: Floats, rows: Array, factors: Floats, changes: Floats) -> None:
    """matrix[rows] += factors × changes, where a row may be named twice."""
    for at in range(len(rows)):
        add_row(matrix, rows[at], factors[at], changes, at)
