"""On real vectors: the built-in model, a copy with words hidden, and fastText's own."""

import contextlib
import json
import os
import random
import string

import numpy as np
import pytest
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath
from rapidfuzz import process
from rapidfuzz.distance import OSA

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.numerics.arrays import unit
from firth.oov import subwords
from firth.oov.composition import composed_estimate
from firth.oov.resolver import Resolver, oov_sections
from firth.oov.subwords import SUBWORDS, Subwords, subwords_section
from firth.tokenization.ngrams import ngram_buckets


@pytest.fixture(scope="module")
def lacking(builtin, tmp_path_factory):
    """The 20,000 commonest words without some, and those."""
    words = list(builtin)[:20_000]
    hidden = [word for word in words[2000::40] if word.isalpha() and len(word) > 3] + ["boxing"]
    kept = [word for word in words if word not in set(hidden)]
    path = tmp_path_factory.mktemp("lacking") / "model.firth"
    firth.write(path, kept, [builtin.vector(word) for word in kept], index="none")
    return firth.open(path), hidden


def by_spelling(model, words, word):
    near = process.extract(word, words, scorer=OSA.distance, limit=5)
    return sum(np.exp(-2 * edits) * unit(model.vector(other)) for other, edits, _ in near)


@pytest.mark.parametrize(
    "word",
    ["congruity", "internee", "perspicuity", "froward", "charwoman", "antonymous", "unhandy", "salver"],
)
def test_a_rare_word_is_not_taken_for_a_misspelling(builtin, word):
    assert word not in builtin
    assert builtin.resolve(word, unknown="guess").source != "spelling"
    assert "spelling" not in [found.source for found in builtin.ask("encode", [word]).inputs]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("quantisation", "quantization"), ("caldron", "cauldron"), ("digitiser", "digitizer")],
)
def test_another_spelling_of_a_word_is_that_word(builtin, typed, stored):
    found = builtin.resolve(typed)
    assert (found.source, found.based_on, found.confidence) == ("spelling", [stored], 0.9)


def test_real_words_are_estimated_and_seldom_rewritten(builtin, lacking):
    model, hidden = lacking
    found = [model.space.part(Resolver).estimate(word, guessing=True) for word in hidden]
    assert np.mean([one.source == "spelling" and not one.weak for one in found]) < 0.15
    assert model.resolve("boxing", unknown="guess").source == "subword"
    assert "being" not in model.resolve("boxing", unknown="guess").based_on
    truth, words = unit(np.array([builtin.vector(word) for word in hidden])), list(model)
    ours = unit(np.array([one.vector for one in found]))
    spelled = unit(np.array([by_spelling(model, words, word) for word in hidden]))
    assert np.vecdot(ours, truth).mean() > np.vecdot(spelled, truth).mean() + 0.05


def outcomes(model, truths, **options):
    """For each word that is answered, its confidence, whether it is related, and whether it was composed."""
    centre, answers = unit(model.space.vectors[:]).mean(axis=0), []
    for word, truth in truths.items():
        with contextlib.suppress(firth.UnknownWordError):
            found = model.resolve(word, **options)
            assert all(other in model for other in found.based_on)
            cosine = unit(unit(found.vector) - centre) @ unit(unit(truth) - centre)
            answers.append((found.confidence, cosine >= 0.25, found.source == "subword"))
    return np.array(answers).reshape(-1, 3).T


def test_weak_estimates_are_refused_and_confidence_is_calibrated(builtin, lacking):
    model, hidden = lacking
    truths = {word: builtin.vector(word) for word in hidden}
    _, related, _ = outcomes(model, truths)
    assert related.mean() >= 0.8
    assert related.sum() >= 0.4 * len(hidden)
    confidence, related, composed = outcomes(model, truths, unknown="guess")
    assert len(related) == len(hidden)
    # Lookalikes may lie together in this model, so confidence may be too low, but never too high.
    for part in ((composed > 0) & (confidence < 0.75), (composed > 0) & (confidence >= 0.75)):
        assert confidence[part].mean() < related[part].mean() + 0.1


def test_a_model_whose_spellings_say_nothing_knows_it(builtin, make_model):
    words = [word for word in list(builtin)[:4000] if word.isalpha()]
    hidden = set(words[500::12])
    model = make_model([word for word in words if word not in hidden], dim=128, index="none")
    found = list(filter(None, (composed_estimate(model.space, word) for word in hidden)))
    assert len(found) > 250
    assert all(one.weak for one in found)
    assert np.mean([one.confidence for one in found]) < 0.1  # No estimate is related to a random vector.


def made_up_words(count):
    draw, onsets = (
        random.Random(0),
        [
            "b",
            "bl",
            "cr",
            "d",
            "fl",
            "g",
            "gr",
            "j",
            "k",
            "l",
            "m",
            "n",
            "p",
            "pl",
            "r",
            "s",
            "sk",
            "sn",
            "st",
            "t",
            "tr",
            "v",
            "w",
            "z",
        ],
    )
    parts = onsets, "aeiou", [*"bdgklmnprst", "nk", "mp", "", "", ""]
    return ["".join(map(draw.choice, parts * draw.choice([2, 2, 3]))) for _ in range(count)]


def test_made_up_words_and_names_of_tools_are_refused(builtin):
    resolver = builtin.space.part(Resolver)
    assert np.mean([resolver.estimate(word) is None for word in made_up_words(200)]) >= 0.85
    tools = [
        "jira",
        "trello",
        "figma",
        "golang",
        "numpy",
        "pytorch",
        "zendesk",
        "hubspot",
        "zapier",
        "grafana",
        "istio",
    ]
    tools += ["airbyte", "tailscale", "vitest", "opentelemetry", "temporalio", "snyk", "turborepo"]
    guesses = [resolver.estimate(word, guessing=True) for word in tools if resolver.find(word) < 0]
    assert sum(found.source != "spelling" for found in guesses) >= 5  # A stored name tests nothing.
    assert all(found.confidence < 0.8 for found in guesses if found.source != "spelling")


def test_lookalikes_that_lie_together_give_no_confidence(builtin, tmp_path):
    """Each vector is the mean of random n-gram vectors, so the stored words say that letters tell all."""
    words = [word for word in list(builtin)[:6000] if word.isalpha()]
    table = np.random.default_rng(0).standard_normal((20_000, 50), np.float32)
    section = subwords_section(table, 3, 6, len(table))
    contents = Contents(
        words, Subwords(section).vectors(words), by_frequency=True, sections={SUBWORDS: section}
    )
    save(tmp_path / "model.firth", contents, WriteSettings(index="none"))
    model = firth.open(tmp_path / "model.firth")
    found = [model.resolve(word, unknown="guess") for word in made_up_words(60) if word not in model]
    assert np.quantile([one.confidence for one in found], 0.9) < 0.4


def test_a_words_other_cases_are_no_evidence(builtin, make_model):
    words = [word for word in list(builtin)[:3000] if word.isascii() and word.isalpha() and len(word) > 2]
    hidden = words[1000::10]
    kept = [word for word in words if word not in hidden]
    cased = [form(word) for word in kept for form in (str.lower, str.title, str.upper)]
    vectors = np.random.default_rng(0).standard_normal((len(kept), 100)).repeat(3, axis=0)
    estimate = make_model(cased, vectors, index="none").space.part(Resolver).estimate
    assert sum(found.source == "subword" for found in filter(None, map(estimate, hidden))) < 0.04 * len(
        hidden
    )


def test_stems_and_compounds(builtin):
    found = builtin.resolve("unfriendliness")
    assert found.source == "subword"
    assert "friendl" in found.based_on[0]
    assert sum(entry.weight for entry in found.evidence) == pytest.approx(1, abs=0.002)
    assert {"coffee", "machine"} <= set(builtin.resolve("coffeemachine").based_on[:3])


@pytest.mark.parametrize("word", ["unfollowable", "dogwalker", "chessclub", "phoneless", "deduplicating"])
def test_a_clear_compound_or_inflection_is_answered(builtin, word):
    found = builtin.resolve(word)
    assert (found.source, found.based_on[0][:4] in word) == ("subword", True)


def test_noise_and_ids_are_refused(builtin):
    draw, estimate = random.Random(0), builtin.space.part(Resolver).estimate
    noise = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(6, 10))) for _ in range(400)]
    assert np.mean([estimate(word) is None for word in noise]) >= 0.95
    for word in ("qzxvkj", "SKU-99812", "user_42", "k1ng", "QX-ZV", "me@example.com", "x" * 500, "⨂⨁"):
        with pytest.raises(firth.UnknownWordError):
            builtin.resolve(word)
    with pytest.raises(firth.UnknownWordError, match="Did you mean"):
        builtin.resolve("qzxvkj")


def test_sentences_place_a_word_among_its_kind(builtin):
    sentences = ["A bottle of tezguino is on the table", "Tezguino makes you drunk"]
    found = builtin.resolve("tezguino", context=sentences)
    assert found.source == "context"
    assert {"bottle", "drunk"} <= set(found.based_on[:4])
    drinks = {"beer", "wine", "whisky", "whiskey", "vodka", "liquor", "liqueur", "drink", "beverage", "rum"}
    assert len(drinks & set(dict(builtin.neighbors(found.vector)))) >= 2
    assert builtin.resolve("goverment", context="The goverment won the election").source == "spelling"


def test_a_fitted_ngram_is_the_shrunken_mean_of_its_words(make_model):
    words = ["xaaa", "yaaa", "zaaa", "bcd", "efg", "hij"]  # Only "aaa", "aa>" and "aaa>" have three uses.
    model = make_model(words, dim=4, index="none")
    offsets = unit(model.space.vectors[:]) - unit(model.space.vectors[:]).mean(axis=0)
    expected = subwords.GAIN * offsets[:3].sum(axis=0) / (3 + subwords.SHRINKAGE)
    # Six words leave room for two of those, and "<qaaa>" has nine n-grams.
    found = model.space.part(subwords.FittedNGrams).vectors(["qaaa", "bcd"])
    assert found == pytest.approx(np.array([expected * 2 / 9, np.zeros(4)]), abs=0.002)


def test_sections_are_small_and_give_what_first_use_builds(lacking, tmp_path):
    model, hidden = lacking
    sections = oov_sections(model.space, True)
    assert sum(a.nbytes for section in sections.values() for a in section.arrays.values()) < 50 * len(model)
    contents = Contents(list(model), model.space.vectors, sections=sections)
    save(tmp_path / "stored.firth", contents, WriteSettings(index="none"))
    stored = firth.open(tmp_path / "stored.firth").space.part(Resolver)
    for word in hidden[:40]:
        built, read = model.space.part(Resolver).estimate(word), stored.estimate(word)
        assert (built and built.based_on) == (read and read.based_on)


def test_the_shell_gives_the_same_estimate_in_another_process(builtin, shell):
    printed = shell("resolve", "unfriendliness", "--json", env={**os.environ, "PYTHONHASHSEED": "7"}).stdout
    answer, found = json.loads(printed), builtin.resolve("unfriendliness")
    assert answer["evidence"] == [vars(entry) for entry in found.evidence]
    assert np.array_equal(np.float32(answer["vector"]), found.vector)


@pytest.mark.parametrize(("precision", "tolerance"), [(None, 1e-6), ("float16", 1e-3), ("int8", 1e-2)])
def test_trained_ngrams_give_fasttexts_answer_in_a_turned_space(tmp_path, precision, tolerance):
    peer = load_facebook_vectors(datapath("lee_fasttext_new.bin"))
    hashing, asked = (
        (peer.min_n, peer.max_n, peer.bucket),
        ["nightss", "Governmentish", "goverment", "mp3", "rhythm", "pizza", "fjord", "lynx"],
    )
    used = np.unique(ngram_buckets(asked, *hashing)[0]) if precision else None
    rows = peer.vectors_ngrams if used is None else peer.vectors_ngrams[used]
    section = subwords_section(rows, *hashing, used=used, precision=precision)
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((peer.vector_size,) * 2, np.float32))[0]
    section.arrays.update({key: section.arrays[key] @ turn for key in section.spatial})
    contents = Contents(peer.index_to_key, peer.vectors @ turn, sections={SUBWORDS: section})
    save(tmp_path / "model.firth", contents, WriteSettings())
    model = firth.open(tmp_path / "model.firth")
    for word in asked:
        assert model.resolve(word).source == "subword"
        assert model.vector(word) == pytest.approx(peer[word] @ turn, abs=tolerance)
    for word in ("qzxvkj", "SKU-99812"):
        with pytest.raises(firth.UnknownWordError):
            model.vector(word)


def test_a_compound_too_short_for_the_trained_ngrams_is_read_by_its_parts(tmp_path):
    words, draw = ["我", "喜欢", "马", "白"], np.random.default_rng(0)
    sections = {SUBWORDS: subwords_section(draw.standard_normal((50, 8), np.float32), 5, 5, 50)}
    save(
        tmp_path / "zh.firth",
        Contents(words, draw.standard_normal((4, 8)), sections=sections),
        WriteSettings(),
    )
    assert sorted(firth.open(tmp_path / "zh.firth").resolve("白马").based_on) == ["白", "马"]
