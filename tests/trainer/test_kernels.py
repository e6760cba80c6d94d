"""Each update rule against a few lines of numpy."""

import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from firth_trainer.corpus.encoded import END, Corpus, IdFile, Vocabulary
from firth_trainer.predictive.kernels import Inputs, Scratch, cbow, pair, skipgram, subsample
from firth_trainer.predictive.plan import Plan
from firth_trainer.predictive.rows import GROUP, UPDATED, Step
from firth_trainer.predictive.targets import HierarchicalSoftmax, NegativeSampling, Targets, alias_table
from firth_trainer.predictive.words import WordLearner, keep_thresholds
from firth_trainer.simd import new_rows

WORDS, DIM, RATE = 40, 100, 0.2
STEP = Step(np.float32(RATE), np.float32(1), 0, 0, 1, DIM)
COUNTS = 1000 // np.arange(1, WORDS + 1)
IDS = np.array([3, 9, 4, 1, 30, END, 7, END, 12, 0, 5, END], np.int32)


def rows(count, seed):
    matrix = new_rows(count, DIM)
    matrix[:, :DIM] = np.random.default_rng(seed).normal(0, 0.2, (count, DIM))
    return matrix


def scratch():
    return Scratch(
        new_rows(18, DIM), np.empty(8, np.int32), np.empty((8, 8), np.int32), np.empty((11, 16), np.float32)
    )


def predict(vectors, outputs, targets, at, together, moving=True):
    """Moves `outputs`, so many rows together. Gives the change of `vectors`, and the loss."""
    change, loss = np.zeros_like(vectors), 0
    for group in range(targets.first[at], targets.last[at]):
        named, signs = targets.rows[group], targets.signs[group, :GROUP]
        scores = (now := vectors + moving * change) @ outputs[named].T
        steps = RATE * signs * expit(-signs * scores)
        loss -= np.log(expit(signs * scores))[:, signs != 0].sum()
        for some in np.split(np.arange(GROUP), GROUP // together):
            seen = vectors + change if together > 1 else now
            change += steps[:, some] @ outputs[named[some]]
            np.add.at(outputs, named[some], steps[:, some].T @ seen)
    return change, loss


@pytest.mark.parametrize("objective", [NegativeSampling(COUNTS, 8), HierarchicalSoftmax(COUNTS)])
@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize(("averaged", "texts"), [(False, 0), (True, 0), (True, 4)])
def test_skipgram_and_cbow(objective, parts, averaged, texts):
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
        if len(vectors := np.concatenate([(start if averaged else words)[near], docs[own]])):
            if averaged:
                change, loss = predict(vectors.mean(0, keepdims=True), outs, targets, at, 1, moving=False)
            else:
                change, loss = predict(vectors, outs, targets, at, UPDATED)
            words[near] += change
            docs[own] += change[:1]
            total, count = total + loss, count + len(change)
    expected = inputs + plasticity[:, None] * np.repeat(words - start, parts, axis=0)

    composed = Inputs(
        inputs, np.arange(WORDS + 1) * parts, np.arange(len(inputs), dtype=np.int32), plasticity
    )
    rule, own = (cbow, (documents, 1)) if averaged else (skipgram, (False,))
    result = rule(IDS, reaches, 3, composed, *own, outputs, targets, STEP, scratch())
    assert result == (pytest.approx(total, rel=1e-3), count)
    for found, wanted in [(inputs, expected), (outputs, outs), (documents, docs)]:
        np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_updating_a_sample_of_the_negatives_makes_the_same_change_on_average():
    def change(sampled, shift):
        """Of one text, which is moved along so that other samples are drawn."""
        ids = np.concatenate([np.full(shift, END), IDS[:5]]).astype(np.int32)
        own = NegativeSampling(COUNTS, 5)(IDS[:5], np.random.default_rng(0))
        places = np.arange(len(ids) + 1, dtype=np.int32)
        named, signs = (np.pad(part, [(shift, 0), (0, 0)]) for part in own[:2])
        inputs, outputs = 3 * rows(WORDS, 1), 3 * rows(WORDS, 2)
        before = np.vstack([inputs, outputs])
        words = Inputs(
            inputs, np.arange(WORDS + 1), np.arange(WORDS, dtype=np.int32), np.ones(WORDS, np.float32)
        )
        targets, step = Targets(named, signs, places[:-1], places[1:]), STEP._replace(rate=np.float32(1e-4))
        skipgram(ids, np.full(len(ids), 3, np.int32), 3, words, sampled, outputs, targets, step, scratch())
        return np.vstack([inputs, outputs]) - before

    exact, samples = change(False, 0), [change(True, shift) for shift in range(200)]
    assert np.linalg.norm(samples[0] - exact) > 0.2 * np.linalg.norm(exact)
    assert np.linalg.norm(np.mean(samples, axis=0) - exact) < 0.02 * np.linalg.norm(exact)


def test_pair_with_a_copy_of_the_hot_rows():
    inputs, outputs, sources = rows(3, 1), rows(WORDS + 5, 2), np.array([0, 0, 2, 1], np.int32)
    targets = NegativeSampling(COUNTS, 5)(IDS[:4], np.random.default_rng(0))
    moved = targets._replace(rows=np.where(targets.rows < 5, targets.rows + WORDS, targets.rows))
    expected, outs = inputs.copy(), outputs.copy()
    for at, source in enumerate(sources):
        expected[[source]] += predict(expected[[source]], outs, moved, at, 1)[0]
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


@pytest.mark.parametrize("reuse", [4, 16])
def test_each_draw_serves_so_many_places_that_lie_apart(reuse):
    sampling = NegativeSampling(np.ones(10_000), 5, reuse)
    noise = sampling(np.zeros(512, np.int32), np.random.default_rng(0)).rows[:, 1:]
    _, draws = np.unique(noise, axis=0, return_inverse=True)
    for draw in range(draws.max() + 1):
        assert np.diff(np.flatnonzero(draws == draw)).tolist() == [16] * (reuse - 1)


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


def test_outputs_that_point_against_the_inputs_do_not_cancel_them():
    plan, words = Plan(dim=16), [f"w{n}" for n in range(1000)]
    corpus = Corpus(Vocabulary(words, np.full(1000, 9)), IdFile())
    learner = WordLearner(plan, corpus.vocabulary)
    start = learner.inputs.weights - learner.inputs.weights.mean(axis=0)
    learner.outputs[:] = start * np.tile([1, -1], 8) + 3
    np.testing.assert_allclose(learner.contents(corpus, {}).vectors, 1.25 * start, atol=1e-4)


def test_cbow_shrinks_the_axes_that_vary_most():
    corpus = Corpus(Vocabulary([f"w{n}" for n in range(1000)], np.full(1000, 9)), IdFile())
    learner = WordLearner(Plan("cbow", dim=16), corpus.vocabulary)
    start = np.random.default_rng(0).normal(size=(1000, 16))
    axes = np.linalg.svd(start - start.mean(axis=0), full_matrices=False)[0]
    learner.inputs.weights[:] = axes * [10, *[1] * 14, 0]
    spreads = learner.contents(corpus, {}).vectors.std(axis=0)
    assert spreads / spreads[1] == pytest.approx([10**0.7, *[1] * 14, 0], abs=1e-3)


def test_the_second_of_two_threads_hands_back_half_its_change_to_the_hot_rows():
    vocabulary = Vocabulary([f"w{n}" for n in range(WORDS)], 100 * COUNTS)
    alone, second = (WordLearner(Plan(sample=0), vocabulary) for _ in range(2))
    for seed in range(2):
        alone.outputs[:] = second.outputs[:] = start = rows(WORDS, seed)
        alone.learn(IDS.copy(), RATE, np.random.default_rng(seed))
        with second._step(RATE, IDS, np.random.default_rng(0)):  # The first thread is at work meanwhile.
            second.learn(IDS.copy(), RATE, np.random.default_rng(seed))
        assert np.abs(alone.outputs - start).max() > 1e-2
        np.testing.assert_allclose(second.outputs, (start + alone.outputs) / 2, atol=1e-6)
