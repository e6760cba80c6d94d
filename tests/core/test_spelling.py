"""The one speller: alone, against plain Python, and through every query that calls it."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

import firth
from firth.documents.indexing import index_documents
from firth.spelling import kernels, weights
from firth.spelling.letters import Packed
from firth.spelling.speller import Speller, model_speller

MISSPELLED = {
    "missispi": "mississippi",
    "ommitted": "omitted",
    "nessesary": "necessary",
    "hedphones": "headphones",
    "definately": "definitely",
    "goverment": "government",
    "fotograph": "photograph",
    "Elefant": "elephant",
    "tomorow": "tomorrow",
    "occurance": "occurrence",
    "computre": "computer",
    "kign": "king",
    "kingg": "king",
    "sissors": "scissors",
    "helllloooooo": "hello",
    "coooool": "cool",
}
MEANT = sorted(set(MISSPELLED.values()))


@pytest.fixture(scope="module")
def collection(builtin, tmp_path_factory):
    path = tmp_path_factory.mktemp("spelling") / "collection.firth"
    index_documents([(word, f"a page about the {word}") for word in MEANT], builtin.space, path)
    return firth.open(path)


@pytest.mark.parametrize(("typed", "meant"), MISSPELLED.items())
def test_every_query_reads_a_misspelling_as_the_same_word(builtin, collection, typed, meant):
    alone = builtin.resolve(typed)
    assert (alone.source, alone.based_on) == ("spelling", [meant])
    assert np.array_equal(alone.vector, builtin.vector(meant))
    assert meant not in dict(builtin.neighbors(typed))
    assert builtin.suggest(typed, by="spelling")[0] == alone.suggestions[0] == meant
    (in_text,) = builtin.ask("encode", [f"the {typed}"]).inputs
    assert (in_text.based_on, in_text.confidence) == ([meant], alone.confidence)
    assert builtin.text_similarity(typed, meant) == pytest.approx(1, abs=1e-3)
    assert collection.search(typed)[0].id == meant
    for model in (collection, builtin):
        assert meant in dict(model.expand(typed)[0].terms)


def test_typing_errors_are_found_and_no_answer_depends_on_its_batch(builtin):
    draw, speller = random.Random(0), builtin.space.part(model_speller)
    meant = draw.sample([word for word in list(builtin)[:20_000] if len(word) > 6 and word.isalpha()], 300)
    typed = []
    for word in meant:
        at = draw.randrange(1, len(word) - 2)
        typed.append(word[:at] + draw.choice(["", word[at] * 2, word[at] + "e"]) + word[at + 1 :])
    rows, confidences = speller.correct(typed)
    assert np.mean(rows == [builtin.space.words.find(word) for word in meant]) > 0.85
    alone = [speller.correct([word]) for word in typed]
    assert [row for (row,), _ in alone] == rows.tolist()
    assert [confidence for _, (confidence,) in alone] == pytest.approx(confidences)


@pytest.mark.parametrize(
    ("words", "typed", "meant"),
    [
        (["footstep", "photoshop", "mouse"], "Fotoshop", "photoshop"),
        (["PARIS", "Paris", "table"], "pariss", "Paris"),
        (["table", "don't"], "dont", "don't"),
        (["table", "café"], "cafe", "café"),
        (["table", "mouse"], "mouse", "mouse"),
        (["table", "quantization"], "quantisation", "quantization"),
        (["lamp", "table"], "fable", None),
        (["lamp", "congruity"], "incongruity", None),
        (["lamp", "mouse"], "m0use", None),
        (["lamp", "nodes"], "Node.js", None),
        (["北京大学", "上海"], "南京大学", None),
        ([], "mouse", None),
    ],
)
def test_any_vocabulary_will_do(words, typed, meant):
    (row,), (confidence,) = Speller(words, np.arange(1, len(words) + 1)).correct([typed])
    assert (words[row] if row >= 0 else None, confidence > 0.5) == (meant, meant is not None)


def test_counts_choose_between_equally_near_words():
    for counts, meant in ([1000, 1], 0), ([1, 1000], 1), ([0, 1], 1):
        found = Speller(["zorblat", "zorblet"], np.array(counts)).candidates("zorblit")
        assert (found[0][0], sum(p for _, p in found)) == (meant, pytest.approx(1))


def test_compounds_and_stems():
    words = ["cloud", "storage", "clouds", "age", "car", "pets", "carpet"]
    speller = Speller(words, np.full(len(words), 10))

    def parts(term, *covered):
        return [words[row] for row in speller.split([term], *covered)[0] if row >= 0]

    assert parts("CloudStorage") == ["cloud", "storage"]
    assert parts("storagexq") == parts("cloud9storage") == parts("cloudxstorage") == []
    assert parts("storagexq", 0.5) == ["storage"]
    assert parts("carzzzzzzzz", 0.5) == []


def test_the_letter_model_follows_its_formula():
    words, asked = ["banana", "bandana", "cabana", "nab"], "bandit"
    padded = ["   " + word + " " for word in words]
    grams = Counter(
        word[end - n : end] for word in padded for end in range(4, len(word) + 1) for n in (1, 2, 3, 4)
    )
    expected, text = 0, f"   {asked} "
    for end in range(4, len(text) + 1):
        share = 1 / 32
        for gram in (text[end - n : end] for n in (1, 2, 3, 4)):
            context = sum(count for other, count in grams.items() if other[:-1] == gram[:-1])
            share = (grams[gram] + kernels.SMOOTHING * share) / (context + kernels.SMOOTHING)
        expected += math.log(share)
    assert Speller(words, np.ones(4)).index.log_probabilities(Packed([asked])) == pytest.approx([expected])


@given(st.text("abe", min_size=3, max_size=8), st.integers(0, 7), st.text("abe", max_size=2))
def test_edits_are_counted_as_in_the_optimal_string_alignment(word, at, letters):
    typed, index = word[:at] + letters + word[at + 1 :], Speller([word], np.ones(1)).index
    index.arrays.priors[:] = 0
    index._errors = index._errors._replace(costs=np.full(1 << 17, 5, np.int8), exact=np.zeros(4))
    _, ((row,),), ((score,),), _ = index.rank(Packed([typed]), 1)
    if row >= 0:
        assert -score / (20 * kernels.COST_UNIT) == pytest.approx(OSA.distance(word, typed))
    else:
        assert OSA.distance(word, typed) > 1 or len(set(word)) == 1 or len(set(typed)) == 1


@given(st.lists(st.text(max_size=70), max_size=4), st.lists(st.text(max_size=300), max_size=4))
def test_any_strings_are_safe(words, terms):
    words, terms = [*words, "𝐚𐐨" * 32, "ab" * 32], [*terms, *words, "𐐨a" * 32, "\ud83d", "ba" * 32, "a\0b"]
    speller = Speller(words, np.ones(len(words)))
    rows, confidences = speller.correct(terms)
    assert rows.max() < len(words)
    assert ((confidences >= 0) & (confidences <= 1)).all()
    assert speller.split(terms, 0.5).shape == (len(terms), 2)


def test_a_feature_without_its_weight_is_an_error():
    features = dict.fromkeys(weights.fitted()["context"], 1)
    assert weights.score("context", features) == pytest.approx(sum(weights.fitted()["context"].values()))
    features["sentence"] = features.pop("sentences")
    with pytest.raises(KeyError, match="'sentence', 'sentences'"):
        weights.score("context", features)


def test_a_model_that_is_asked_only_stored_words_builds_no_speller(make_model):
    model = make_model(["table", "mouse"])
    model.warm(texts=False)
    model.neighbors("Table")
    assert not model.space.has_loaded(model_speller)
    model.warm()
    assert model.space.has_loaded(model_speller)
