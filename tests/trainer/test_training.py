import numpy as np
import pytest

from firth import InputError
from firth_trainer.settings import TrainSettings


@pytest.mark.parametrize("method", ["skipgram", "cbow", "fasttext"])
@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_each_method_finds_the_topics(learn, topical, purity, method, loss):
    model = learn(topical, method=method, loss=loss, dim=24, epochs=10, threads=3)
    made = model.info().made[-1]
    assert purity(model) > 0.99
    assert made["last_loss"] < made["first_loss"]
    if loss == "hierarchical":  # its loss is a cross-entropy, and a topic has 20 words
        assert made["last_loss"] == pytest.approx(np.log(20), rel=0.05)


def test_defaults_suit_a_small_real_corpus(learn, news):
    model = learn(news)
    assert {"palestinian", "sharon"} <= {hit.word for hit in model.neighbors("arafat")}
    assert model.similarity("afghanistan", "taliban") > model.similarity("afghanistan", "cricket") + 0.2


@pytest.mark.parametrize("items", [False, True])
def test_words_that_stand_in_for_each_other_are_alike_after_one_epoch(learn, items):
    texts = [f"the {a} {verb} the {b}" for a in ("cat", "dog") for verb in ("sees", "likes") for b in "xy"]
    assert learn(texts * 600, items=items, epochs=1, dim=16).neighbors("cat")[0].word == "dog"


@pytest.mark.parametrize("method", ["skipgram", "cbow", "fasttext", "nplm"])
def test_repetition_does_not_make_the_defaults_diverge(learn, method):
    made = learn(["a a a a a a a a b " * 2000], method=method, epochs=3).info().made[-1]
    assert made["last_loss"] < 1.5


def test_the_loss_of_an_untrained_model_is_that_of_a_coin(learn):
    words = np.random.default_rng(0).integers(0, 5000, (500, 40))
    made = learn(words, epochs=1, rate=1e-9, negative=3, min_count=1).info().made[-1]
    assert made["last_loss"] == pytest.approx(4 * np.log(2), abs=0.005)


def test_a_seed_decides_the_vectors_however_the_corpus_is_given(learn, topical, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(topical))
    forms = [tmp_path / "a.txt", [str(tmp_path / "a.txt")], iter(topical), (line.split() for line in topical)]
    vectors = [learn(form, epochs=2).vector("a1") for form in forms]
    assert all((vector == vectors[0]).all() for vector in vectors)
    assert (learn(topical, epochs=2, seed=2).vector("a1") != vectors[0]).any()


def test_token_lists_are_kept_as_they_are(learn):
    model = learn([["New York", "Big", "a\nb"]], epochs=1)
    assert (set(model), model.info().tokenizer) == ({"New York", "Big", "a\nb"}, "whitespace")


def test_a_word_without_any_context_gets_no_random_vector(learn, topical, purity):
    model = learn(["heading"] * 500 + topical, epochs=10, dim=24)
    assert "heading" not in model
    assert model.info().made[-1]["dropped"]["words_without_context"] == 1
    assert purity(model) > 0.99
    with pytest.raises(InputError, match="No line holds two words"):
        learn(["one", "word", "each"])


def test_fasttext_stores_ngrams_for_unknown_words(learn, news):
    model = learn(news, method="fasttext", dim=32, epochs=8)
    resolved = model.resolve("palestinianism")
    assert resolved.source == "subword"
    assert model.neighbors(resolved.vector, k=1)[0].word.startswith("palestin")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "lsa", "negative": 5}, 'negative= has no effect with method="lsa"'),
        ({"loss": "hierarchical", "negative": 5}, "negative= has no effect"),
        ({"buckets": 5}, "buckets= has no effect"),
        ({"freeze": True}, "without init="),
        ({"items": True, "phrases": True}, "with items=True"),
        ({"dim": "none"}, "counting methods"),
        ({"dim": 0}, "dim"),
        ({"vector_size": 5}, "no such parameter"),
    ],
)
def test_an_option_without_effect_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        TrainSettings(**settings)
