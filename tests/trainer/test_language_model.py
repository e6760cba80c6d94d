import numpy as np
import pytest

from firth_trainer.corpus.loading import read_corpus
from firth_trainer.corpus.settings import CorpusSettings
from firth_trainer.predictive.language_model import Layers, hold_out, loss_and_gradients


def test_gradients_agree_with_finite_differences():
    random = np.random.default_rng(0)
    layers = Layers(*(random.normal(size=shape) for shape in [(3, 6), (6, 4), 4, (8, 4), 8]))
    clashes = random.random((3, 5)) < 0.2
    for layer, gradient in zip(layers, loss_and_gradients(layers, clashes)[1], strict=True):
        for index in np.ndindex(layer.shape):
            losses = []
            for nudge in (1e-6, -2e-6, 1e-6):
                layer[index] += nudge
                losses.append(loss_and_gradients(layers, clashes)[0])
            assert (losses[0] - losses[1]) / 2e-6 == pytest.approx(gradient[index], abs=1e-6)


def test_held_out_words_are_not_trained_on():
    corpus = read_corpus([list(range(n, n + 50)) for n in range(0, 9000, 50)], CorpusSettings())
    rest, held = hold_out(corpus)
    ids = np.concatenate([rest.ids.read(0, len(rest.ids)), held])
    assert sorted(ids[ids >= 0]) == list(range(9000))
    assert 400 < np.count_nonzero(held >= 0) < 700


def test_perplexity_is_well_below_a_unigram_models(learn, news):
    made = learn(news, method="nplm", dim=32, hidden=48, epochs=3).info().made[-1]
    assert made["perplexity"] < 0.7 * made["unigram_perplexity"]


def test_perplexity_cannot_beat_the_source(learn, topical):
    made = learn(topical, method="nplm", dim=16, hidden=32).info().made[-1]
    assert 20 < made["perplexity"] < 35  # 20 words to a topic, and 160 at the start of a line
    assert made["unigram_perplexity"] == pytest.approx(160, rel=0.05)
