"""Each update rule against a few lines of numpy."""

import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from firth_trainer.corpus.encoded import END
from firth_trainer.predictive.kernels import Inputs, Scratch, pair, slide, subsample
from firth_trainer.predictive.rows import GROUP, Step, new_rows
from firth_trainer.predictive.targets import HierarchicalSoftmax, NegativeSampling, alias_table
from firth_trainer.predictive.words import keep_thresholds

WORDS, DIM, RATE = 40, 20, 0.2
STEP = Step(np.float32(RATE), np.float32(1), 0, 0, 1)
COUNTS = 1000 // np.arange(1, WORDS + 1)
IDS = np.array([3, 9, 4, 1, 30, END, 7, END, 12, 0, 5, END], np.int32)


def rows(count, seed):
    matrix = new_rows(count, DIM)
    matrix[:, :DIM] = np.random.default_rng(seed).normal(0, 0.5, (count, DIM))
    return matrix


def scratch():
    return Scratch(new_rows(18, DIM), np.empty(8, np.int32), np.empty((10, 16), np.float32))


def predict(vectors, outputs, targets, at):
    """Moves `outputs`. Gives the change of `vectors`, and the loss."""
    moved, loss = vectors.copy(), 0
    for group in range(targets.first[at], targets.last[at]):
        named, signs = targets.rows[group], targets.signs[group, :GROUP]
        scores, before = moved @ outputs[named].T, moved.copy()
        steps = RATE * signs * expit(-signs * scores)
        loss -= np.log(expit(signs * scores))[:, signs != 0].sum()
        moved += steps @ outputs[named]
        np.add.at(outputs, named, steps.T @ before)
    return moved - vectors, loss


@pytest.mark.parametrize("objective", [NegativeSampling(COUNTS, 8), HierarchicalSoftmax(COUNTS)])
@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize(("averaged", "texts"), [(False, 0), (True, 0), (True, 4)])
def test_slide(objective, parts, averaged, texts):
    inputs, outputs, documents = rows(WORDS * parts, 1), rows(WORDS, 2), rows(texts, 3)
    plasticity = np.linspace(0, 1, len(inputs), dtype=np.float32)
    targets = objective(IDS, np.random.default_rng(0))
    reaches = np.random.default_rng(0).integers(1, 4, len(IDS), np.int32)

    start = inputs.reshape(WORDS, parts, -1).mean(axis=1)
    words, outs, docs, total, count = start.copy(), outputs.copy(), documents.copy(), 0, 0
    text = 1 + np.cumsum(IDS == END)
    for at in np.flatnonzero(IDS >= 0):
        near = [
            w for n, w in enumerate(IDS) if 0 < abs(n - at) <= reaches[at] and w >= 0 and text[n] == text[at]
        ]
        own = [text[at]] if texts else []
        if len(vectors := np.concatenate([words[near], docs[own]])):
            change, loss = predict(vectors.mean(0, keepdims=True) if averaged else vectors, outs, targets, at)
            words[near] += change
            docs[own] += change[:1]
            total, count = total + loss, count + len(change)
    expected = inputs + plasticity[:, None] * np.repeat(words - start, parts, axis=0)

    composed = Inputs(
        inputs, np.arange(WORDS + 1) * parts, np.arange(len(inputs), dtype=np.int32), plasticity
    )
    result = slide(IDS, reaches, 3, averaged, composed, documents, 1, outputs, targets, STEP, scratch())
    assert result == (pytest.approx(total, rel=1e-3), count)
    for found, wanted in [(inputs, expected), (outputs, outs), (documents, docs)]:
        np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_pair_with_a_copy_of_the_hot_rows():
    inputs, outputs, sources = rows(3, 1), rows(WORDS + 5, 2), np.array([0, 0, 2, 1], np.int32)
    targets = NegativeSampling(COUNTS, 5)(IDS[:4], np.random.default_rng(0))
    moved = targets._replace(rows=np.where(targets.rows < 5, targets.rows + WORDS, targets.rows))
    expected, outs = inputs.copy(), outputs.copy()
    for at, source in enumerate(sources):
        expected[[source]] += predict(expected[[source]], outs, moved, at)[0]
    pair(sources, inputs, outputs, targets, STEP._replace(hot=5, copy=WORDS), scratch())
    np.testing.assert_allclose(inputs, expected, atol=1e-3)
    np.testing.assert_allclose(outputs, outs, atol=1e-3)


@given(st.lists(st.integers(1, 10**9) | st.integers(1, 3), min_size=1, max_size=50))
def test_the_alias_table_gives_each_word_its_share(weights):
    own, aliases = alias_table(np.array(weights, float)).T
    shares = own / 2**32 + np.bincount(aliases, 1 - own / 2**32, len(weights))
    np.testing.assert_allclose(shares / len(weights), np.divide(weights, sum(weights)), atol=1e-8)


def test_false_words_follow_the_noise_distribution_and_are_never_the_true_one():
    targets = NegativeSampling(COUNTS, 5)(np.zeros(200_000, np.int32), np.random.default_rng(0))
    noise = targets.rows[:, 1:]
    np.testing.assert_allclose(
        np.bincount(noise.ravel()) / noise.size, COUNTS**0.75 / sum(COUNTS**0.75), rtol=0.07
    )
    assert (targets.signs[:, 1:GROUP] == np.where(noise == 0, 0, -1)).all()


def test_hierarchical_softmax_is_a_distribution_with_huffmans_code_lengths():
    targets = HierarchicalSoftmax(COUNTS)(np.arange(WORDS), None)
    scores = np.random.default_rng(0).normal(size=WORDS)
    paths = [(targets.rows[a:b], targets.signs[a:b, :GROUP]) for a, b in zip(*targets[2:], strict=True)]
    assert sum(expit(signs * scores[nodes])[signs != 0].prod() for nodes, signs in paths) == pytest.approx(1)
    heap, cost = sorted(COUNTS), 0
    while len(heap) > 1:
        heapq.heappush(heap, merged := heapq.heappop(heap) + heapq.heappop(heap))
        cost += merged
    assert COUNTS @ [np.count_nonzero(signs) for _, signs in paths] == cost


def test_subsampling_keeps_what_word2vec_keeps():
    ids = np.tile(np.array([0, 1, END], np.int32), 50_000)
    bits = np.random.default_rng(0).integers(2**32, size=len(ids), dtype=np.uint32)
    kept = subsample(ids, keep_thresholds(np.array([990, 10]), 0.01), bits)
    assert np.bincount(kept + 1) / 50_000 == pytest.approx([1, (1 / 99) ** 0.5 + 1 / 99, 1], abs=0.005)
