import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.numerics.arrays import unit
from firth.numerics.sums import weighted_sums
from firth.runtime import budget
from firth.runtime.threads import thread_limit
from firth.text import encoder
from firth.text.encoder import TextEncoder
from firth.text.terms import signatures
from firth.text.weighting import POOLING, pooling_section
from firth.tokenization.phrases import PHRASES, phrases_section
from firth.tokenization.tokenizer import model_tokenizer

RELEASED = Path(__file__).parent / "released/format-1"
ODD = [
    "INV-88123",
    "👍",
    "?!",
    "zzqxjk",
    "Жук ползёт",
    "東京都に住む",
    "a\0b",
    "x" * 5000,
    "c++ (.NET), U.S.",
    "İSTANBUL",
    "H\u0331alid and J\u030cuzjani",
]


@pytest.fixture(scope="module")
def news():
    """Sentences with names, numbers and misspellings."""
    sentences = Path(datapath("lee_background.cor")).read_text().replace("\n", " ").split(". ")[:600]
    return [*sentences, *ODD, "", "the goverment anounced a new parliment"]


def test_a_vector_depends_on_its_text_alone(news):
    together = firth.open().encode(news)
    assert (together.shape, together.dtype) == ((len(news), firth.open().dim), np.float32)
    model = firth.open()
    assert np.array_equal([model.encode(text) for text in reversed(news)], together[::-1])
    assert np.array_equal(model.encode(news[100:164]), together[100:164])
    assert np.array_equal(model.text_vector(news[7]), together[7])


def test_a_score_does_not_depend_on_the_place_in_the_list(builtin):
    words = [word for word in list(builtin)[300:500] if word.isalpha()]
    others = [f"a new {a}{b}" for a in words[:40] for b in words[100:140]]
    others = [" ".join(others[start : start + 8]) for start in range(0, len(others), 8)]
    query, typo = "the government announced a new parliament", "the goverment anounced a new parliment"
    for candidates in ([typo, *others], [*others, typo]):
        (best,) = builtin.text_rank(query, candidates, k=1)
        assert (best.text, best.score) == (typo, builtin.text_similarity(query, typo))
        assert best.score > 0.95


def test_one_odd_text_fails_nothing(builtin):
    vectors = builtin.encode([*ODD, "a\ud800", "", " \n", None, float("nan")])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * (len(ODD) + 1) + [0] * 4, abs=1e-6)
    assert len(np.unique(vectors, axis=0)) == len(ODD) + 2
    answer = builtin.ask("encode", ["the goverment", "zzqxjk", "?!", ""])
    assert (answer.tokens, answer.coverage) == ([2, 1, 0, 0], [0.5, 0, 0, 0])
    assert [asked.based_on for asked in answer.inputs if asked.word == "goverment"] == [["government"]]


def test_sources_are_those_of_the_estimates(builtin, news):
    bags = builtin.space.part(TextEncoder).read_batch([*news, "cloudboardings"], "estimate")
    assert Counter(bags.sources()) == Counter(estimate.source for estimate in bags.estimates())
    assert set(bags.sources()) == {"spelling", "subword"}


def test_unknown_error_refuses(builtin):
    assert builtin.encode(["the cat"], unknown="error").any()
    with pytest.raises(firth.UnknownWordError, match=r"goverment.*government"):
        builtin.encode(["the cat", "the goverment"], unknown="error")
    with pytest.raises(firth.InputError, match="no words"):
        firth.open(unknown="error").encode(["the cat", "?!"])


@pytest.mark.parametrize("holder", [iter, tuple, np.array, pa.array, lambda texts: np.array(texts, object)])
def test_any_iterable_of_any_length(builtin, holder):
    texts = ["a cat", "the dog barks", "rain"]
    assert np.array_equal(builtin.encode(holder(texts * 1500)), np.tile(builtin.encode(texts), (1500, 1)))


def test_what_is_not_a_list_of_texts_is_refused(builtin):
    assert builtin.encode([]).shape == (0, builtin.dim)
    for wrong in (b"cat", 7, None, {"cat": "dog"}, np.array([["cat", "dog"]])):
        with pytest.raises(firth.InputError, match="texts is a"):
            builtin.encode(wrong)
    with pytest.raises(firth.InputError, match=r"texts\[3000\] is of type list"):
        builtin.encode(["cat"] * 3000 + [["dog"]])


def test_a_released_file_gives_a_text_of_stored_words_the_released_formula():
    model = firth.open(RELEASED / "words.firth")
    section, counts = model.space.file.section("texts"), model.space.frequency.counts
    words, chance = [word for word in model if word.isalpha()], random.Random(0)
    texts = [chance.choices(words[: chance.choice([9, len(words)])], k=12) for _ in range(300)]
    for text, vector in zip(texts, model.encode(map(" ".join, texts)), strict=True):
        seen = Counter(text)
        shares = np.array([counts[model.space.words.find(word)] for word in seen]) / counts.sum()
        weights = np.log1p(1 / (100 * shares)) * np.sqrt(list(seen.values()))
        centred = weights @ (model[seen] / section.settings["length"] - section.arrays["mean"])
        axes = section.arrays["axes"]
        assert vector == pytest.approx(unit(centred - centred @ axes.T @ axes), abs=1e-5)


def written(path, words, vectors, precision="float32", tokenizer="vocabulary", **sections):
    contents = Contents(words, vectors, tokenizer=tokenizer, sections=sections)
    save(path, contents, WriteSettings(precision=precision))
    return firth.open(path)


@pytest.mark.parametrize("precision", ["float32", "float16", "int8"])
@pytest.mark.parametrize(("diagonal", "power"), [(False, 0.5), (True, 0.5), (True, 1)])
def test_a_pooled_text_is_the_projected_sum_of_its_rows(tmp_path, precision, diagonal, power):
    generator, dim = np.random.default_rng(0), 70
    words, rows = [f"w{n}" for n in range(50)], generator.standard_normal((50, dim)) ** 5
    projection = np.diag(generator.random(dim)) if diagonal else np.cov(generator.random((dim, 99)))
    pooling = pooling_section(projection, damped=power < 1)
    model = written(tmp_path / "m.firth", words, rows, precision, **{POOLING: pooling})
    counts = generator.poisson(np.linspace(0.1, 3, 40)[:, None], (40, 50))
    texts = [" ".join(generator.permutation(np.repeat(words, row))) + " 12345 12345" for row in counts]
    expected = counts**power @ model[words] @ projection + 2**power * 0.7 * signatures(["12345"], dim)
    assert model.encode(texts) == pytest.approx(unit(expected), abs=1e-5)


def test_phrases_are_joined_within_a_text(tmp_path):
    words, phrases = ["new", "york", "new_york"], {PHRASES: phrases_section([("new", "york")])}
    model = written(tmp_path / "m.firth", words, np.eye(3), **phrases)
    assert model.encode(["New York", "new", "york"] * 4000) == pytest.approx(np.eye(3)[[2, 0, 1] * 4000])


@pytest.fixture(scope="module", params=["words", "turkish", "unicode", "whitespace", "vocabulary"])
def with_phrases(request, tmp_path_factory):
    """The model lacks the token "1", and the phrase "c c"."""
    phrases = [("a", "c"), ("a", "c", "a", "a"), ("c", "1"), ("1", "1", "a")]
    words, path = ["a", "c", *map("_".join, phrases)], tmp_path_factory.mktemp("phrases") / "m.firth"
    sections = {PHRASES: phrases_section([*phrases, ("c", "c")])}
    return written(path, words, np.eye(6), tokenizer=request.param, **sections)


PARTS = [*"aIcH1 .,;()\"'+#&-?\n\t\0\x0c\xa0éא’\u0331ﷺ語", " a ", " c ", " 1 ", "abcdefg", "ABCDEFGH"]


@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=30).map("".join), min_size=1, max_size=5))
def test_the_kernel_reads_a_text_as_the_tokeniser_does(with_phrases, texts):
    space = with_phrases.space
    for text, read in zip(texts, space.part(TextEncoder).read_each(texts), strict=True):
        expected = Counter(space.part(model_tokenizer)(text))
        assert list(zip(read.terms, read.counts, strict=True)) == list(expected.items())


def test_chunks_that_share_a_beginning_are_told_apart(make_model):
    words = [("a" * size + end) for size in range(1, 70) for end in ("", "b")]
    model = make_model(words, np.eye(len(words)))
    assert model.encode(words).argmax(axis=1).tolist() == list(range(len(words)))


def test_unspaced_text_is_split_by_an_imported_vocabulary(make_model):
    model = make_model(["我们", "喜欢", "自然语言", "猫"], np.eye(4))
    assert (model.encode("我们喜欢自然语言。") > 0).tolist() == [True, True, True, False]


def test_a_new_word_is_read_by_its_stems(make_model):
    model = make_model(["the", "snow", "board", "cloud"], np.eye(4, 200))
    assert model.encode(["boards", "cloud's"]).argmax(axis=1).tolist() == [2, 3]
    assert set(model.encode("cloudboard").argsort()[-2:]) == {2, 3}


def test_threads_and_a_full_cache_change_nothing(builtin, news, monkeypatch):
    expected = builtin.encode(news)
    monkeypatch.setattr(encoder, "MOST_BYTES", 300_000)
    monkeypatch.setattr(encoder, "BATCH_TEXTS", 20)
    model = firth.open()
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(model.encode, [news[start : start + 9] for start in range(0, len(news), 9)])
    assert np.array_equal(np.concatenate(list(parts)), expected)
    with thread_limit(2):
        assert np.array_equal(model.encode(iter(news)), expected)
    model.encode(" ".join(map(str, range(10**6, 10**6 + 2000))))
    assert "_cache" not in vars(model.space.part(TextEncoder))


def test_work_that_was_stopped_is_not_left_to_the_next_caller(monkeypatch):
    model, steps = firth.open(), iter(range(5))
    model.warm()

    def leave():
        if next(steps, None) is None:
            raise budget.OverBudget

    monkeypatch.setattr(budget, "checkpoint", ContextVar("checkpoint", default=leave))
    with pytest.raises(budget.OverBudget):
        model.encode(" ".join(map(str, range(10**6, 10**6 + 100_000))))
    monkeypatch.setattr(budget, "allowance", ContextVar("allowance", default=budget.MILLISECOND))
    assert model.encode("hello").any()


def test_words_alone_load_no_compiler():
    asked = "m = firth.open(); m.vector('cat'); m.similarity('cat', 'dog'); m.neighbors('cat')"
    subprocess.run(
        [sys.executable, "-c", f"import firth, sys; {asked}; assert 'numba' not in sys.modules"], check=True
    )


def test_half_an_emoji_is_no_word_and_no_error(builtin):
    cut, whole = "thanks for the help \ud83d", "thanks for the help"
    assert np.array_equal(builtin.text_vector(cut), builtin.encode(whole))
    assert np.array_equal(builtin.ask("encode", [cut]).vectors, builtin.encode([cut]))
    ((text, score),) = builtin.text_rank(cut, [cut])
    assert (text, score) == (f"{whole} \ufffd", pytest.approx(1))


def test_a_text_of_misspellings_alone_is_read(builtin):
    assert builtin.text_similarity("goverment parliment", "government parliament") > 0.9


def test_a_call_that_runs_out_of_budget_can_be_made_again(builtin, news):
    model, expected, refused = firth.open(), builtin.encode(news[-30:]), 0
    model.warm()
    for allowed in np.geomspace(1e6, 1e9, 40):
        token = budget.allowance.set(int(allowed))
        try:
            assert np.array_equal(model.encode(news[-30:]), expected)
        except budget.OverBudget:
            refused += 1
        finally:
            budget.allowance.reset(token)
    assert 0 < refused < 40


@pytest.mark.parametrize("count", [1, 20, 500])
def test_weighted_sums_equal_scipy(count):
    values = np.random.default_rng(1).random((count, 60), np.float32)
    matrix = scipy.sparse.csr_array(np.where(values < 0.04, 25 * values, 0))
    table = np.random.default_rng(0).standard_normal((60, 7), np.float32)
    assert weighted_sums(table, matrix.indices, matrix.data, matrix.indptr) == pytest.approx(
        matrix @ table, abs=1e-5
    )


@pytest.mark.parametrize("text", ["große maßnahmen", "οδός αθήνας"])
def test_capitals_that_lose_a_letter_or_an_accent_keep_the_vector(make_model, text):
    model = make_model(["die", "große", "maßnahmen", "οδός", "αθήνας"])
    capitals = text.upper().replace("Ό", "Ο").replace("Ή", "Η")
    assert model.encode(capitals) @ model.encode(text) == pytest.approx(1, abs=1e-5)
