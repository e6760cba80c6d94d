import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer

import firth
from firth.numerics.arrays import unit
from firth.text.fitting import fit

WORDS = [f"w{''.join(letters)}" for letters in itertools.product("abcdefghijkl", repeat=3)]


@pytest.fixture
def lopsided():
    """Vectors far from the origin, with two directions that dwarf the rest."""
    return np.random.default_rng(0).standard_normal((len(WORDS), 24)) * ([4, 3] + [1] * 22) + 5


def test_the_vector_is_the_weighted_sum(make_model):
    model = make_model(["the", "cat", "purrs"], np.eye(3), counts=[990, 9, 1], precision="float32")
    weights = np.log1p(1 / (100 * np.array([0.99, 0.009, 0.001]))) * np.sqrt([2, 1, 1])
    assert model.text_vector("The cat, the PURRS!") == pytest.approx(unit(weights), abs=1e-6)


def test_rank_stands_in_for_counts_unless_the_words_are_sorted(make_model):
    first, second, third = make_model(["the", "of", "cat"], np.eye(3)).text_vector("the of cat")
    assert first < second < third
    assert np.ptp(make_model(["cat", "of", "the"], np.eye(3), name="sorted").text_vector("the of cat")) < 1e-6


def test_the_correction_centres_and_levels(make_model, lopsided):
    section = fit(make_model(WORDS, lopsided).space)
    centred = lopsided / section.settings["length"] - section.arrays["mean"]
    corrected = centred - centred @ section.arrays["axes"].T @ section.arrays["axes"]
    spreads = np.linalg.svd(corrected, compute_uv=False)
    assert spreads[0] < 1.4 * spreads[-1]
    assert np.abs(corrected.mean(axis=0) / corrected.std(axis=0)).max() < 0.1


@pytest.mark.parametrize("scale", [1, 1e-20, 1e20])
def test_a_file_without_the_section_answers_the_same_at_any_scale(make_model, lopsided, scale):
    built, bare = make_model(WORDS, lopsided), make_model(WORDS, lopsided * scale, "bare", index="none")
    assert "texts" in built.info().sections
    assert "texts" not in bare.info().sections
    assert bare.text_vector("wabc wbbb 17") == pytest.approx(built.text_vector("wabc wbbb 17"), abs=2e-3)


def test_similarity_beats_word_overlap_on_the_lee_corpus(builtin):
    texts = Path(datapath("lee.cor")).read_text("latin-1").splitlines()
    upper = np.triu_indices(len(texts), 1)
    ratings = np.loadtxt(datapath("similarities0-1.txt"))[upper]
    scores = np.zeros((len(texts), len(texts)))
    for row, text in zip(scores, texts, strict=True):
        for found in builtin.text_rank(text, texts, k=len(texts)):
            row[found.index] = found.score
    overlap = TfidfVectorizer().fit_transform(texts)
    baseline = spearmanr((overlap @ overlap.T).toarray()[upper], ratings)[0]
    assert spearmanr(scores[upper], ratings)[0] > baseline + 0.15
    assert scores == pytest.approx(scores.T, abs=1e-5)
    assert scores.diagonal() == pytest.approx(1, abs=1e-5)
    assert scores[3, 7] == builtin.text_similarity(texts[3], texts[7])


@pytest.mark.parametrize(("one", "other"), [("88123", "99456"), ("88123", "88124"), ("1998", "1999")])
def test_texts_that_differ_in_a_number_differ(builtin, one, other):
    a, b = f"refund order {one}", f"refund order {other}"
    assert 0.4 < builtin.text_similarity(a, b) < 0.85
    assert builtin.text_vector(a) @ builtin.text_vector(b) < 0.999
    assert builtin.text_similarity(a, f"Order {one}: REFUND") == pytest.approx(1)


def test_answers_report_what_was_not_known(builtin):
    answer = builtin.ask("text_vector", "the goverment zzqxjk zzqxjk", unknown="estimate")
    assert (answer.tokens, answer.coverage, answer.unknown_tokens) == (4, 0.25, ["goverment", "zzqxjk"])
    assert [(asked.word, asked.based_on[0]) for asked in answer.inputs] == [("goverment", "government")]
    assert builtin.text_similarity("the goverment", "the government") > 0.9
    with pytest.raises(firth.UnknownWordError, match="goverment"):
        builtin.text_vector("the goverment", unknown="error")


def test_a_text_with_no_known_word_is_an_error(builtin, make_model):
    with pytest.raises(firth.UnknownWordError, match="No word of"):
        builtin.text_vector("zzqxjk 8812399")
    with pytest.raises(firth.UnknownWordError, match="Add a commoner word"):
        builtin.text_vector("cloudboardings")
    with pytest.raises(firth.InputError, match="no words"):
        builtin.text_vector(" ?! ")
    model = make_model(["down", "none", "up"], [[-1, 0], [0, 0], [1, 0]])
    with pytest.raises(firth.UnknownWordError):
        model.text_vector("none")
    with pytest.raises(firth.ZeroVectorError):
        model.text_vector("up down")


def test_ranking_names_the_candidates_that_it_cannot_read(builtin):
    candidates = ["the stock market fell", "", "a puppy plays in the park", "zzqxjk"]
    answer = builtin.ask("text_rank", "a dog runs outside", candidates)
    assert ([found.index for found in answer.results], answer.unreadable) == ([2, 0], [1, 3])
    assert builtin.ask("text_rank", "a dog", ["a cat", ""], unknown="error").unreadable == [1]


@pytest.mark.parametrize("index", ["auto", "none"])
def test_the_commonest_letter_case_stands_for_a_word(make_model, index):
    words = ["the", "London", "año", "The", "london", "ano"]
    model = make_model(words, np.eye(6), counts=[900, 80, 70, 60, 2, 1], index=index)
    for text, row in [("London", 1), ("london", 1), ("The", 0), ("AÑO", 2), ("Ano", 5)]:
        assert model.text_vector(text) == pytest.approx(np.eye(6)[row])


def test_without_frequencies_the_lower_case_stands_for_a_word(make_model):
    model = make_model(["Cat", "cat", "dog"], np.eye(3))
    assert model.encode(["Cat", "Cat …"]) == pytest.approx(np.eye(3)[[1, 1]])


def test_a_cased_model_reads_any_case(make_model):
    model = make_model(["Paris", "France", "cat"], np.eye(3))
    assert model.ask("text_similarity", "PARIS, france", "Paris France").coverage == [1, 1]


def test_long_texts_and_limits(builtin):
    text = " ".join(itertools.islice(builtin, 9000))
    assert builtin.text_similarity(text, text) == pytest.approx(1)
    with pytest.raises(firth.LimitError):
        builtin.text_vector("cat " * 30_000)
    with pytest.raises(firth.LimitError, match="firth index"):
        builtin.text_rank("cat", [text] * 50)


def test_items_are_not_read_as_text(make_model):
    with pytest.raises(firth.InputError, match="items"):
        make_model(["a", "b"], items=True).text_vector("a b")


@given(st.text(max_size=40))
def test_any_text_has_a_unit_vector_and_is_like_itself(builtin, noise):
    text = f"cat {noise}"
    answer = builtin.ask("text_vector", text)
    assert np.linalg.norm(answer.vector) == pytest.approx(1, abs=1e-5)
    assert max(Counter(answer.unknown_tokens).values(), default=1) == 1
    assert builtin.text_similarity(text, text) == pytest.approx(1, abs=1e-5)
