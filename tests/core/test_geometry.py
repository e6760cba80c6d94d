import numpy as np
import pytest
from scipy.stats import percentileofscore
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from firth.errors import InputError, LimitError, UnknownWordError, ZeroVectorError

WORDS = [f"w{n}" for n in range(300)]
VECTORS = np.random.default_rng(1).standard_normal((300, 16)) * np.linspace(3, 1, 16) + 2


@pytest.fixture
def model(make_model):
    return make_model([*WORDS, "zero"], np.vstack([VECTORS, np.zeros(16)]), precision="float32", index="none")


@pytest.mark.parametrize("count", [5, 16, 200])
def test_projection_is_scikit_learns_pca(model, count):
    found = model.project(WORDS[:count], dim=3)
    pca = PCA(3)
    expected = pca.fit_transform(normalize(VECTORS[:count]))
    coordinates = np.array([point.coordinates for point in found.points])
    assert [point.word for point in found.points] == WORDS[:count]
    assert coordinates * np.sign(coordinates[0] * expected[0]) == pytest.approx(expected, abs=1e-5)
    assert found.explained_variance == pytest.approx(pca.explained_variance_ratio_, abs=1e-6)


def test_a_map_does_not_flip_with_the_order_of_its_words(model):
    forward, backward = model.project(WORDS[:9]).points, model.project(WORDS[8::-1]).points[::-1]
    assert np.allclose([p.coordinates for p in forward], [p.coordinates for p in backward], atol=1e-6)


def test_dimensions_past_the_rank_are_zero(model):
    line = model.project(["w1", "w2"], dim=20)
    assert line.explained_variance == pytest.approx([1] + [0] * 19)
    assert all(point.coordinates[1:] == [0] * 19 for point in line.points)
    point = model.project(["w1", "w1", "w1"])
    assert point.explained_variance == point.points[0].coordinates == [0, 0]


def test_axis_gives_percentiles_of_the_vocabulary(model):
    units = normalize(VECTORS)
    line = units[[3, 4, 5]].mean(axis=0) - units[[1, 2]].mean(axis=0)
    scores = units @ line / np.linalg.norm(line)
    placed = model.axis(WORDS[::-1], negative=["w1", "w2"], positive=["w3", "w4", "w5"])[::-1]
    assert [p.word for p in placed] == WORDS
    assert [p.score for p in placed] == pytest.approx(scores, abs=1e-6)
    assert [p.percentile for p in placed] == pytest.approx(percentileofscore(scores, scores, "mean"))


def test_swapping_the_poles_mirrors_the_percentile(model):
    (up,), (down,) = (model.axis("w9", negative=a, positive=b) for a, b in (("w1", "w2"), ("w2", "w1")))
    assert up.percentile + down.percentile == pytest.approx(100)


def test_valence_in_the_built_in_model(builtin):
    poles = {"negative": ["bad", "sad", "unpleasant"], "positive": ["good", "happy", "pleasant"]}
    nice = ["friendship", "garden", "holiday", "gift", "honest", "sunshine", "peace", "beautiful"]
    nasty = ["torture", "disease", "prison", "murder", "cruel", "poison", "disaster", "ugly"]
    high, low = ([p.percentile for p in builtin.axis(words, **poles)] for words in (nice, nasty))
    assert np.mean(low) < 100 / 3 < 200 / 3 < np.mean(high)


def test_refusals(model):
    with pytest.raises(InputError, match="same place"):
        model.axis("w1", negative=["w2", "w3"], positive=["w3", "w2"])
    with pytest.raises(InputError, match="negative"):
        model.axis("w1", negative=[], positive="w3")
    with pytest.raises(ZeroVectorError):
        model.project(["w1", "zero"])
    with pytest.raises(UnknownWordError):
        model.project(["w1", "w999"], unknown="error")
    with pytest.raises(InputError, match="at least 2"):
        model.project(["w1"])
    with pytest.raises(LimitError):
        model.project(["w1"] * 2001)
