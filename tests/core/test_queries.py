"""Each query against gensim or scipy, on the same vectors."""

import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.spatial import distance
from scipy.stats import entropy

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.storage.layout import Section
from firth.storage.words import pack_words

WORDS = [f"w{n}" for n in range(300)]
VECTORS = (np.random.default_rng(0).standard_normal((300, 24)) * np.arange(1, 301)[:, None]).astype(
    np.float32
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("queries") / "m.firth"
    firth.write(path, WORDS, VECTORS, counts=np.arange(300, 0, -1), precision="float32")
    return firth.open(path)


@pytest.fixture(scope="module")
def peer():
    vectors = KeyedVectors(24)
    vectors.add_vectors(WORDS, VECTORS)
    return vectors


def same(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    np.testing.assert_allclose([s for _, s in ours], [s for _, s in theirs], atol=1e-5, rtol=1e-5)


def test_neighbors(model, peer):
    same(model.neighbors("w1"), peer.most_similar("w1"))
    same(model.neighbors("w1", 1000), peer.most_similar("w1", topn=299))
    same(model.neighbors(VECTORS[7], k=3), peer.similar_by_vector(VECTORS[7], topn=3))
    same(model.neighbors(VECTORS[7].tolist(), k=3), peer.similar_by_vector(VECTORS[7], topn=3))


def test_weighted_words(model, peer):
    same(model.neighbors("w1", positive="w2", negative=["w3"]), peer.most_similar(["w1", "w2"], ["w3"]))
    ours = model.neighbors(positive=["w1", "w2"], negative=["w3"], weights=[2, 0.5, 0.25])
    same(ours, peer.most_similar([("w1", 2), ("w2", 0.5), ("w3", -0.25)]))


def test_analogies(model, peer):
    same(model.analogy("w1", "w2", "w3"), peer.most_similar(["w2", "w3"], ["w1"]))
    answer = model.ask("analogy", "w1", "w2", "w3", method="3cosmul")
    same(answer.results, peer.most_similar_cosmul(["w2", "w3"], ["w1"]))
    assert answer.metric == "3cosmul"


def test_filters(model, peer):
    everyone = peer.most_similar("w1", topn=299)
    same(model.neighbors("w1", 100, min_score=0.3), [hit for hit in everyone if hit[1] >= 0.3])
    same(model.neighbors("w1", min_count=281), peer.most_similar("w1", restrict_vocab=20))
    same(model.neighbors("w1", exclude=[word for word, _ in everyone[:150]]), everyone[150:160])
    same(model.neighbors("w1", 1000, closer_than=everyone[40][0]), everyone[:40])


def test_within_reports_what_the_model_lacks(model, peer):
    found = model.neighbors("w1", within=["w9", "w8", "w8", "w1", "SKU-1"])
    same(found, [hit for hit in peer.most_similar("w1", topn=299) if hit[0] in ("w8", "w9")])
    assert found.missing == ["SKU-1"]
    assert model.neighbors("w1", within=[]) == []
    assert model.neighbors("w1", 1, within=WORDS[50:60])[0].word == peer.most_similar_to_given(
        "w1", WORDS[50:60]
    )


def test_a_named_set_is_read_again_when_it_changes(model):
    model.space.sets.mkdir()
    shop = model.space.sets / "shop.txt"
    shop.write_bytes(b"\xef\xbb\xbfw5\r\n\r\ngone 1\r\n")
    found = model.analogy("w1", "w2", "w3", within_set="shop")
    assert ([hit.word for hit in found], found.missing) == (["w5"], ["gone 1"])
    shop.write_text("w6\n")
    assert model.neighbors("w1", within_set="shop")[0].word == "w6"
    with pytest.raises(firth.InputError, match=r"no set .*sets: shop"):
        model.neighbors("w1", within_set="other")


def test_comparing(model, peer):
    assert model.similarity("w1", "w2") == pytest.approx(peer.similarity("w1", "w2"), abs=1e-6)
    expected = 1 - distance.cdist(VECTORS[:3], VECTORS[:5], "cosine")
    np.testing.assert_allclose(model.similarities(WORDS[:3], WORDS[:5]), expected, atol=1e-6)
    np.testing.assert_allclose(model.similarities(WORDS[:3]), expected[:, :3], atol=1e-6)
    np.testing.assert_allclose(model.similarities("w0", WORDS[:5]), expected[:1], atol=1e-6)
    for start in range(0, 100, 5):
        words = WORDS[start : start + 5]
        assert model.odd_one_out(words) == peer.doesnt_match(words)
        assert model.rank(*words[:2]) == peer.rank(*words[:2])


def test_metrics_agree_with_scipy(tmp_path, model):
    rows = np.array([[4.0, 0, 1, 2], [1, 3, 0, 2], [1, 0, 1, 1], [1, 1, 0, 1]])
    columns = {"columns": Section(pack_words(["p", "q", "r", "s"]))}
    save(
        tmp_path / "c.firth", Contents([*"abcd"], rows, sections=columns), WriteSettings(precision="float32")
    )
    counted, (a, b, c, d) = firth.open(tmp_path / "c.firth"), rows
    for metric, pair, expected in [
        ("euclidean", "ab", distance.euclidean(a, b)),
        ("manhattan", "ab", distance.cityblock(a, b)),
        ("dice", "ab", 1 - distance.braycurtis(a, b)),
        ("jaccard", "cd", 1 - distance.jaccard(c, d)),
        ("jensen-shannon", "ab", distance.jensenshannon(a, b, 2) ** 2),
        ("kl", "ab", entropy(a, 0.01 * a / a.sum() + 0.99 * b / b.sum(), base=2)),
    ]:
        assert counted.similarity(*pair, metric=metric) == pytest.approx(expected, abs=1e-5), metric
    with pytest.raises(firth.InputError, match="kl compares"):
        model.similarity("w1", "w2", metric="kl")


def test_padded_vectors(model):
    vectors, lengths = model.vectors([["w1", "w2", "w1"], ["w3"], []])
    assert lengths.tolist() == [3, 1, 0]
    np.testing.assert_allclose(vectors[0], VECTORS[[1, 2, 1]], atol=1e-5)
    assert not vectors[1, 1:].any()
    left = model.vectors(["w1 w2 w3", "w4"], length=2, pad="left").vectors
    np.testing.assert_allclose(left, [VECTORS[1:3], [np.zeros(24), VECTORS[4]]], atol=1e-5)
    with pytest.raises(firth.UnknownWordError):
        model.vectors([["SKU-1"]])
    assert model.ask("vectors", [["SKU-1"]], missing="zeros").inputs[0].source == "missing"


@pytest.mark.parametrize("pad", ["left", "right"])
def test_many_tokens_get_the_vectors_that_each_gets_alone(make_model, pad):
    model = make_model(["cat", "dog", "7"], [[1, 2], [3, 4], [5, 6]])
    answer = model.ask("vectors", [["dog", "??", "Cat", "dog"], [], [7]], missing="zeros", pad=pad)
    last = [[5, 6], [0, 0], [0, 0], [0, 0]][:: 1 if pad == "right" else -1]
    assert answer.vectors.round(2).tolist() == [[[3, 4], [0, 0], [1, 2], [3, 4]], [[0, 0]] * 4, last]
    assert [given.source for given in answer.inputs] == ["exact", "missing", "normalized", "exact"]
    assert model[iter(["dog", 7, "Cat", "dog"])].round(2).tolist() == [[3, 4], [5, 6], [1, 2], [3, 4]]
    with pytest.raises(firth.InputError):
        model[["cat", ["dog"]]]


def test_asked_words_are_left_out_in_any_case_unless_they_are_ids(make_model):
    words = ["may", "May", "MAY", "mAy", "maY", "MAy", "june", "july"]
    vectors = [[1, n / 10] for n in range(8)]
    assert [hit.word for hit in make_model(words, vectors).neighbors("may", 1)] == ["june"]
    assert [hit.word for hit in make_model(words, vectors, items=True).neighbors("may", 1)] == ["May"]


def test_a_zero_vector_is_kept_but_has_no_cosine(make_model):
    model = make_model(["a", "<pad>", "b"], [[1, 0], [0, 0], [-1, 0]])
    assert model.vector("<pad>").tolist() == [0, 0]
    assert model.neighbors("a") == model.neighbors("a", within=["<pad>", "b"]) == [("b", -1)]
    assert model.rank("a", "b") == 1
    for ask in (lambda: model.similarity("a", "<pad>"), lambda: model.neighbors(positive=["a", "b"])):
        with pytest.raises(firth.ZeroVectorError):
            ask()


def test_a_batch_gives_the_single_answers_and_an_error_for_each_bad_query(model):
    good = [{"word": word, "k": 1 + n, "exact": True} for n, word in enumerate(WORDS[:40])]
    *answers, unknown, bad, junk = model.batch("neighbors", [*good, {"word": "SKU-1"}, {"k": 0}, 7])
    assert [answer.results for answer in answers] == [model.neighbors(**given) for given in good]
    assert isinstance(unknown, firth.UnknownWordError)
    assert isinstance(bad, firth.InputError)
    assert isinstance(junk, firth.InputError)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give a word"),
        ({"word": 4.2}, "word: .*string"),
        ({"word": "\ud800"}, "word: "),
        ({"word": "w1", "k": 1001}, "k: .*1000"),
        ({"word": "w1", "topn": 3}, "topn: There is no such parameter"),
        ({"vector": [1, 2]}, "2 values.*24"),
        ({"vector": [np.nan] * 24}, "finite"),
        ({"positive": ["w1"], "weights": [1, 2]}, "one weight for each"),
        ({"word": "w1", "within_set": "../x"}, "within_set"),
    ],
)
def test_bad_parameters_are_named(model, given, message):
    with pytest.raises(firth.InputError, match=message):
        model.neighbors(**given)
