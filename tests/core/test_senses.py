import numpy as np
import pytest

import firth
from firth.numerics.arrays import unit

TOPICS, EACH, DIM = "abcdefghijkl", 40, 96


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Twelve topics of forty words, and words that are made from one, two and three of them."""
    random = np.random.default_rng(0)
    topics = dict(zip(TOPICS, unit(random.standard_normal((len(TOPICS), DIM))), strict=True))
    vectors = {
        f"{name}{n}": topic + 0.7 * unit(random.standard_normal(DIM))
        for name, topic in topics.items()
        for n in range(EACH)
    }
    a, b, c, d, e, f = list(topics.values())[:6]
    vectors |= {"one": f, "two": 0.6 * a + 0.4 * b, "Two": 0.6 * a + 0.4 * b, "three": c + d + e}
    firth.write(path := tmp_path_factory.mktemp("senses") / "m.firth", vectors, list(vectors.values()))
    return firth.open(path)


def topics_of(senses):
    return ["".join({word[0] for word in sense.words}) for sense in senses]


def test_planted_senses_are_found_with_their_shares(planted):
    assert topics_of(planted.senses("one")) == ["f"]
    assert topics_of(planted.senses("two")) == ["a", "b"]
    assert [sense.share for sense in planted.senses("two")] == pytest.approx([0.6, 0.4], abs=0.07)
    assert sorted(topics_of(planted.senses("three"))) == ["c", "d", "e"]
    assert {len(planted.senses(f"{name}{n}")) for name in "ghijkl" for n in range(5)} == {1}


def test_a_sentence_chooses_the_sense(planted):
    ranked = planted.senses("two", context="b1 two b7, and g3")
    assert topics_of(ranked) == ["b", "a"]
    assert ranked[0].probability > 0.9
    assert {hit.word[0] for hit in planted.neighbors("two", context="b1 two b7")} == {"b"}
    assert planted.neighbors("one", context="b1 one b7") == planted.neighbors("one")


def test_a_sentence_that_tells_nothing_leaves_the_shares(planted):
    for sense in planted.senses("two", context="qqq two"):
        assert sense.probability == pytest.approx(sense.share, abs=1e-3)


@pytest.mark.parametrize("vectors", [[[1.0]], [[1, 0], [-1, 0]], np.ones((30, 3)), np.eye(20)])
def test_a_degenerate_model_gives_one_sense_and_a_map(vectors, make_model):
    model = make_model([f"w{n}" for n in range(len(vectors))], vectors)
    assert [sense.share for sense in model.senses("w0", context="w1")] == [1]
    assert np.isfinite([point.coordinates for point in model.overview()]).all()


@pytest.mark.parametrize(
    ("word", "meanings"),
    [
        ("bass", ["guitar", "fish"]),
        ("jaguar", ["car", "leopard"]),
        ("mouse", ["rodent", "cursor"]),
        ("apple", ["computer", "fruit"]),
        ("python", ["programming", "snake"]),
        ("piano", ["music"]),
        ("tuesday", ["monday"]),
        ("cheese", ["butter"]),
    ],
)
def test_the_built_in_model_splits_words_as_a_person_would(word, meanings, builtin):
    senses = builtin.senses(word)
    assert (len(senses) > 1) == (len(meanings) > 1)
    nearest = {int(np.argmax([builtin.similarities(m, s.words).mean() for s in senses])) for m in meanings}
    assert len(nearest) == len(meanings)


@pytest.mark.parametrize("word", ["paris", "invoice"])
def test_two_aspects_of_one_meaning_are_one_sense(word, builtin):
    assert len(builtin.senses(word)) == 1


def test_with_little_evidence_the_commonest_sense_wins_and_is_not_sure(builtin):
    music, fish = builtin.senses("bass")[:2]
    for sentence in ("Where is the nearest bass?", "I need to get the bass today", "the bass", "the"):
        best = builtin.senses("bass", context=sentence)[0]
        assert best.words == music.words
        assert best.probability == pytest.approx(music.share, abs=0.1)
    assert builtin.senses("bass", context="We caught a bass in the river")[0].words == fish.words
    assert builtin.senses("bass", context="She plays bass in a band")[0].probability > 0.95


def test_an_everyday_sentence_means_the_bank_that_keeps_money(builtin):
    for sentence in ("Where is the nearest bank?", "I need to go to the bank today", "the bank"):
        assert "banking" in builtin.senses("bank", context=sentence)[0].words


def test_the_overview_keeps_topics_together(planted):
    points = [point for point in planted.overview() if point.word[1:].isdigit()]
    places = np.array([point.coordinates for point in points])
    assert np.abs(places).max() <= 1
    closest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert np.mean([points[a].word[0] == points[b].word[0] for a, b in enumerate(closest)]) > 0.97
    assert planted.overview(5) == planted.overview()[:5]


def test_a_context_that_tells_nothing_chooses_no_sense(builtin):
    assert builtin.neighbors("bass", context="qzxvkj", exact=True) == builtin.neighbors("bass", exact=True)
