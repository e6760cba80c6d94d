"""The update rules. Threads run them on shared weights with no locks (Hogwild, Niu et al. 2011).

Each rule gives the summed loss of every `Step.measured`-th prediction, taken before learning from it, and
the number of predictions in that sum.
"""

import math
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Array, Floats
from firth.runtime.compiling import inlined, kernel
from firth_trainer.predictive.rows import (
    GROUP,
    UPDATED,
    Step,
    add_row,
    add_sum,
    score,
    set_row,
    set_sum,
    update_many,
    update_one,
)
from firth_trainer.predictive.targets import Targets
from firth_trainer.simd import SLOTS, fetch_row, fetch_value

BATCH = 10  # So many inputs learn in one step. With more, the summed change of a target can overshoot.
NARROW = 160  # With rows up to this width, one window's work is too short to hide a fetch.
GOLDEN = 0x9E3779B9  # Its multiples are spread evenly over 32 bits.
# These kernels allocate nothing, so counting references to their arrays would only cost time.
rule = kernel(_nrt=False)


class Inputs(NamedTuple):
    """Word w is the mean of the rows parts[starts[w] : starts[w + 1]]: its own, and any n-grams."""

    weights: Floats
    starts: Array
    parts: Array
    plasticity: Floats  # Each row takes this share of its changes.


class Scratch(NamedTuple):
    """A thread's own memory."""

    ring: Floats  # 2 R + 2 rows, where R is a power of two above twice the window
    sources: Array  # int32, at least R
    windows: Array  # int32, R rows of R: for each word in the ring, how many windows held it, and which
    work: Floats  # BATCH + 1 rows of 2 SLOTS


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
def _upcoming(targets: Targets, at: int, lead: int, group: int) -> int:
    """The group to fetch while `group` is learnt: its counterpart for the word `lead` places later."""
    skip = targets.first[min(at + lead, len(targets.first) - 1)] - targets.first[at]
    return min(group + skip, len(targets.rows) - 1)


@inlined
def _predict_from_one(
    inputs: Floats, sources: Array, to: int, outputs: Floats, targets: Targets, at: int, step: Step,
    work: Floats,
) -> float:  # fmt: skip
    """inputs[sources[0]] predicts the word at `at`. Its change is added to it, or else becomes inputs[to]."""
    loss, source = 0.0, sources[0]
    for group in range(targets.first[at], targets.last[at]):
        score(inputs, sources, 1, outputs, targets.rows, targets.signs, group, step, work)
        if at & (step.measured - 1) == 0:
            loss += _loss(work, 1, targets.signs, group)
        kept = np.float32(to == source or group > targets.first[at])
        upcoming = _upcoming(targets, at, 3, group)
        update_one(inputs, source, to, kept, outputs, targets.rows, group, upcoming, step, work)
    return loss


@inlined
def _predict_from_each(
    inputs: Floats, sources: Array, count: int, outputs: Floats, targets: Targets, at: int, sampled: bool,
    step: Step, work: Floats,
) -> float:  # fmt: skip
    """Each of inputs[sources[:count]] predicts the word at `at`, and takes its change."""
    loss, rows = 0.0, targets.rows
    for group in range(targets.first[at], targets.last[at]):
        score(inputs, sources, count, outputs, rows, targets.signs, group, step, work)
        if at & (step.measured - 1) == 0:
            loss += _loss(work, count, targets.signs, group)
        upcoming = _upcoming(targets, at, 2 if inputs.shape[1] <= NARROW else 1, group)
        for first in range(0, UPDATED if sampled else GROUP, UPDATED):
            second, third = _sample_negatives(work, count, group) if sampled else (first + 1, first + 2)
            chosen = rows[group, first], rows[group, second], rows[group, third]
            update_many(inputs, sources, count, outputs, chosen, SLOTS + first, rows, upcoming, step, work)
    return loss


@inlined
def _sample_negatives(work: Floats, count: int, group: int) -> tuple[int, int]:
    """Two slots to stand for all but the first. Their gradients, rescaled, move to the second and third.

    Most negative samples already score low, and have almost nothing to teach. So two are drawn in proportion
    to their gradients, by systematic sampling, and weighted so that the expected update stays the same.
    """
    sums, total = len(work) - 1, np.float32(0)
    for slot in range(1, GROUP):
        total += abs(work[sums, slot])
    half = total * np.float32(0.5)
    point = half * np.float32((group * GOLDEN & 0xFFFFFFFF) / 2**32)
    second = third = 1
    passed = np.float32(0)
    for slot in range(1, GROUP - 1):
        passed += abs(work[sums, slot])
        second += passed <= point
        third += passed <= point + half
    tiny = np.float32(1e-30)
    weights = half / (abs(work[sums, second]) + tiny), half / (abs(work[sums, third]) + tiny)
    for c in range(count):
        steps = work[c, np.uint64(SLOTS + second)], work[c, np.uint64(SLOTS + third)]
        work[c, SLOTS + 1], work[c, SLOTS + 2] = steps[0] * weights[0], steps[1] * weights[1]
    return second, third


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
def _share(ids: Array, at: int, window: int) -> np.float32:
    """Nearby copies of a word all make the same change, so of more than two, each gives back only a share."""
    count = 0
    for place in range(max(0, at - 2 * window), min(len(ids), at + 2 * window + 1)):
        count += ids[np.uint64(place)] == ids[at]
    return np.float32(2) / np.float32(max(2, count))


@inlined
def _enter(ring: Floats, mask: int, words: Inputs, ids: Array, at: int) -> bool:
    """Compose the word at `at`, if there is one, in the ring. Fetch the rows of a word that comes soon."""
    if at + 6 < len(ids):  # Each of these look-ups needs the one before it.
        fetch_value(words.starts, ids[at + 6])
        fetch_value(words.parts, words.starts[max(ids[at + 4], 0)])
        coming = max(ids[at + 2], 0)
        for part in range(words.starts[coming], words.starts[coming + 1]):
            fetch_row(words.weights, words.parts[part])
            fetch_value(words.plasticity, words.parts[part])
    if at >= len(ids) or ids[at] < 0:
        return False
    _compose(ring, at & mask, words, ids[at])
    return True


@inlined
def _context(
    ids: Array, at: int, reach: int, start: int, stop: int, mask: int, sources: Array
) -> tuple[int, int]:
    """Put the ring's rows for the context of `at` in `sources`. Gives their number, and the text's end.

    The text begins at `start`, and is known to reach `stop` at least.
    """
    stop = max(stop, at)
    while stop < len(ids) and ids[stop] >= 0:
        stop += 1
    low = max(start, at - reach)
    count = min(stop - 1, at + reach) - low
    for n in range(count):
        sources[n] = (low + n + (low + n >= at)) & mask
    return count, stop


@rule
def skipgram(
    ids: Array, reaches: Array, window: int, words: Inputs, sampled: bool, outputs: Floats, targets: Targets,
    step: Step, scratch: Scratch,
) -> tuple[float, int]:  # fmt: skip
    """Each word within reaches[i] of place i predicts the word there.

    A word's vector is composed once, as it enters the window, and lives in a ring. Its change goes back to
    its rows as it leaves. All the words of a window share its targets (Ji et al. 2016), so a row of the
    weights is loaded once for many predictions. With `sampled`, see `_sample_negatives`.
    """
    ring, sources, _, work = scratch
    size = len(ring) // 2 - 1
    mask, one = size - 1, np.float32(1)
    loss, predictions, start, stop = 0.0, 0, 0, 0
    for at in range(-window, len(ids) + window):
        entering, leaving = at + window, at - window
        if _enter(ring, mask, words, ids, entering):
            set_row(ring, size + (entering & mask), -one, ring, entering & mask)

        if 0 <= at < len(ids) and ids[at] < 0:
            start = at + 1
        elif 0 <= at < len(ids):
            count, stop = _context(ids, at, reaches[at], start, stop, mask, sources)
            for n in range(0, count, BATCH):
                batch = min(BATCH, count - n)
                loss += _predict_from_each(
                    ring, sources[n:], batch, outputs, targets, at, sampled, step, work
                )
            predictions += count * (at & (step.measured - 1) == 0)

        if leaving >= 0 and ids[leaving] >= 0:
            slot, word, share = leaving & mask, ids[leaving], _share(ids, leaving, window)
            sources[0], sources[1] = slot, size + slot  # The word as it is, and minus what it was.
            for part in range(words.starts[word], words.starts[word + 1]):
                row = words.parts[part]
                add_sum(words.weights, row, share * words.plasticity[row], ring, sources, 2)
    return loss, predictions


@rule
def cbow(
    ids: Array, reaches: Array, window: int, words: Inputs, documents: Floats, document: int, outputs: Floats,
    targets: Targets, step: Step, scratch: Scratch,
) -> tuple[float, int]:  # fmt: skip
    """The mean of the words within reaches[i] of place i predicts the word there.

    The mean takes in the text's own row of `documents` if there are any (PV-DM). As in word2vec, each part of
    a mean takes its whole change. The first half of the ring holds the words, and the second the change that
    each window made. A word takes the sum of its windows' changes at once, when the last has passed.
    """
    ring, sources, windows, work = scratch
    size = len(ring) // 2 - 1
    mask, mean, one = size - 1, 2 * size, np.float32(1)
    loss, predictions, start, stop = 0.0, 0, 0, 0
    for at in range(-window, len(ids) + window):
        entering, leaving = at + window, at - window
        if _enter(ring, mask, words, ids, entering):
            windows[entering & mask, 0] = 0

        if 0 <= at < len(ids) and ids[at] < 0:
            start, document = at + 1, document + 1
        elif 0 <= at < len(ids):
            count, stop = _context(ids, at, reaches[at], start, stop, mask, sources)
            change, parts = size + (at & mask), count
            for n in range(count):
                slot = np.uint64(sources[n])
                windows[slot, 0] += 1
                windows[slot, np.uint64(windows[slot, 0])] = change
            if len(documents):
                set_row(ring, mean + 1, one, documents, document)
                sources[count], parts = mean + 1, count + 1
            if parts:
                set_sum(ring, mean, one / np.float32(parts), ring, sources, parts)
                sources[0] = mean
                loss += _predict_from_one(ring, sources, change, outputs, targets, at, step, work)
                predictions += at & (step.measured - 1) == 0
            if len(documents):
                add_row(documents, document, one, ring, change)

        if leaving >= 0 and ids[leaving] >= 0 and windows[leaving & mask, 0]:
            count = windows[leaving & mask, 0]
            word, share, changes = ids[leaving], _share(ids, leaving, window), windows[leaving & mask, 1:]
            for part in range(words.starts[word], words.starts[word + 1]):
                row = words.parts[part]
                add_sum(words.weights, row, share * words.plasticity[row], ring, changes, count)
    return loss, predictions


@rule
def pair(
    rows: Array, inputs: Floats, outputs: Floats, targets: Targets, step: Step, scratch: Scratch
) -> tuple[float, int]:
    """inputs[rows[i]] predicts the target i: a document its word (PV-DBOW), or a word its arc."""
    loss, predictions = 0.0, 0
    for at in range(len(rows)):
        fetch_row(inputs, rows[min(at + 3, len(rows) - 1)])
        loss += _predict_from_one(inputs, rows[at:], rows[at], outputs, targets, at, step, scratch.work)
        predictions += at & (step.measured - 1) == 0
    return loss, predictions


@rule
def add_rows(matrix: Floats, rows: Array, factors: Floats, changes: Floats) -> None:
    """matrix[rows] += factors × changes, where a row may be named twice."""
    for at in range(len(rows)):
        add_row(matrix, rows[at], factors[at], changes, at)
