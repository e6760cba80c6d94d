"""The counting methods, from text to a model."""

import itertools
from typing import get_args

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial import distance

from firth.errors import InputError
from firth_trainer import train
from firth_trainer.counting import glove
from firth_trainer.counting.settings import PRESETS, Reduction, Weighting

# The index terms of the nine titles in Deerwester et al. (1990), table 2.
TITLES = {
    "c1": "human interface computer",
    "c2": "survey user computer system response time",
    "c3": "eps user interface system",
    "c4": "system human system eps",
    "c5": "user response time",
    "m1": "trees",
    "m2": "graph trees",
    "m3": "graph minors trees",
    "m4": "graph minors survey",
}
random = np.random.default_rng(0)
TOPICS = [[f"{topic}{letter}" for letter in "abcdefgh"] for topic in ("fish", "bird", "tree", "rock")]
TEXTS = [
    " ".join(random.permutation([*random.choice(TOPICS[n % 4], 6), "the", random.choice(np.ravel(TOPICS))]))
    for n in range(600)
]


@pytest.fixture
def learn(tmp_path):
    paths = (tmp_path / f"{number}.firth" for number in itertools.count())

    def learn(corpus=TEXTS, method="ppmi-svd", **settings):
        return train(
            corpus, next(paths), method=method, index="none", precision="float32", threads=1, **settings
        )

    return learn


def rows_of(model):
    return np.array([model.vector(word) for word in model], np.float64)


def assert_topics_found(model):
    for topic in TOPICS:
        assert {word for word, _ in model.neighbors(topic[0], k=4)} <= set(topic)


@pytest.mark.parametrize("method", PRESETS)
def test_each_preset_finds_the_topics(learn, method):
    model = learn(method=method, dim=4, **({"epochs": 100} if method == "glove" else {}))
    assert model.dim == 4
    assert_topics_found(model)


@pytest.mark.parametrize(
    ("weighting", "reduction"), list(itertools.product(get_args(Weighting), get_args(Reduction)))
)
def test_stages_combine_freely(learn, caplog, weighting, reduction):
    epochs = {"epochs": 60} if reduction == "glove" else {}
    model = learn(context="sentence", weighting=weighting, reduction=reduction, dim=4, **epochs)
    if reduction == "glove" and weighting in ("ppmi", "correlation"):
        assert "never sees the zeros" in caplog.text
    else:
        assert_topics_found(model)


@pytest.mark.parametrize(("reduction", "power"), [("svd", 0), ("svd", 0.5), ("svd", 1), ("pca", 1)])
def test_reductions_equal_a_dense_svd(learn, reduction, power):
    matrix = rows_of(learn(dim="none"))
    u, s, _ = np.linalg.svd(matrix - matrix.mean(axis=0) * (reduction == "pca"))
    expected, found = u[:, :4] * s[:4] ** power, rows_of(learn(dim=4, reduction=reduction, power=power))
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=2e-3)


def test_lsa_reproduces_deerwester(learn):
    model = learn(TITLES, "lsa", weighting="none", dim=2)
    values = model.info().made[-1]["first_singular_values"]
    assert (len(model), np.round(values, 2).tolist()) == (12, [3.34, 2.54])

    # The rank-2 matrix is (U S) Vᵀ, and the stored documents are V S.
    stored = model.space.file.section("documents").arrays
    documents = stored["directions"] * (stored["scales"] * stored["norms"])[:, None] / values
    human, user, minors = (documents @ model.vector(word) for word in ("human", "user", "minors"))
    assert np.corrcoef(human, user)[0, 1] == pytest.approx(0.94, abs=0.005)
    assert np.corrcoef(human, minors)[0, 1] == pytest.approx(-0.83, abs=0.005)

    # The paper's query finds c3 and c5, which share no word with it, and none of the m titles.
    found = model.search("human computer interaction", k=9)
    assert {hit.id for hit in found if hit.score > 0.9} == {"c1", "c2", "c3", "c4", "c5"}


@pytest.mark.parametrize(("weighting", "power"), [("tfidf", 1), ("length", 0.5), ("none", 0)])
def test_a_document_folds_in_onto_itself(learn, weighting, power):
    model = learn(TITLES, "lsa", weighting=weighting, power=power, dim=5)
    for key, title in TITLES.items():
        best = model.search(title, k=1)[0]
        assert (best.id, best.score) == (key, pytest.approx(1, abs=1e-3))


def test_unreduced_rows_are_named_and_comparable(learn):
    texts = ["cat purrs", "cat eats", "cat eats", "dog eats", "dog barks", "dog barks", "dog barks"]
    model = learn(texts, weighting="none", dim="none")
    assert [(row.context, row.weights) for row in model.contexts(["cat", "dog"])] == [
        ("eats", pytest.approx([2, 1]))
    ]
    assert [row.context for row in model.contexts("dog")] == ["barks", "eats"]
    assert (answer := model.ask("contexts", "dog", k=1)).total == 2 and len(answer.results) == 1
    cat, dog = [1, 2, 0], [0, 1, 3]
    assert model.similarity("cat", "dog", metric="manhattan") == pytest.approx(distance.cityblock(cat, dog))
    divergence = distance.jensenshannon(cat, dog, base=2) ** 2
    assert model.similarity("cat", "dog", metric="jensen-shannon") == pytest.approx(divergence)
    with pytest.raises(InputError, match="--dim none"):
        learn(dim=4).contexts("fisha")


def test_pairs_with_one_relation_are_neighbours(learn):
    cuts, lives = ["mason stone", "tailor cloth", "butcher meat"], ["fish water", "bird air", "mole soil"]
    texts = [pair.replace(" ", " cuts the ") for pair in cuts] + [
        pair.replace(" ", " lives in ") for pair in lives
    ]
    model = learn(texts, context="pattern", dim="none")
    assert {word for word, _ in model.neighbors("mason:stone", k=2)} == {"tailor:cloth", "butcher:meat"}
    assert "X cuts the Y" in [row.context for row in model.contexts(["mason:stone", "tailor:cloth"])]


def test_the_same_seed_gives_the_same_vectors(learn):
    versions = [learn(method="glove", dim=4, seed=seed).version for seed in (1, 1, 2)]
    assert versions[0] == versions[1] != versions[2]


def test_glove_kernel_is_adagrad_on_the_papers_loss():
    matrix, dim, x_max = csr_array(random.integers(0, 30, (5, 40)).astype(np.float32)), 7, 20.0
    (w, of_w), (c, of_c) = state = [glove._start(count, dim, random) for count in matrix.shape]
    w, of_w, c, of_c = (array.astype(np.float64) for array in (w, of_w, c, of_c))
    for (i, j), x in zip(np.argwhere(matrix.toarray()), matrix.data, strict=True):
        slope = min(1, x / x_max) ** 0.75 * (w[i] @ c[j] + of_w[i, 0] + of_c[j, 0] - np.log(x))
        for vector, scalars, gradient in ((w[i], of_w[i], slope * c[j]), (c[j], of_c[j], slope * w[i])):
            scalars[1:3] += slope**2, np.mean(gradient[:dim] ** 2)
            scalars[0] -= glove.RATE * slope / np.sqrt(scalars[1])
            vector -= glove.RATE * gradient / np.sqrt(scalars[2])
    runs = glove._runs(matrix.indptr.astype(np.int64))
    glove._learn(runs, matrix.indices, matrix.data, *state[0], *state[1], x_max, dim)
    for found, expected in zip(itertools.chain(*state), (w, of_w, c, of_c), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("method", ["ppmi-svd", "coals", "hellinger-pca", "glove"])
def test_a_word_with_no_context_gets_no_made_up_direction(learn, method):
    model = learn(["alone"] * 200 + TEXTS, method, dim=4, **({"epochs": 100} if method == "glove" else {}))
    assert "alone" not in model and model.info().made[-1]["dropped"]["words_without_context"] == 1
    assert_topics_found(model)
    assert not learn([*TEXTS, "alone"], method, dim=4, items=True).vector("alone").any()


def test_a_tiny_corpus_gives_the_dimensions_that_it_has(learn, caplog):
    assert learn(TITLES, "lsa").dim == 9
    assert "only 9 independent dimensions" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "lsa", "window": 3}, "window= has no effect"),
        ({"method": "glove", "power": 1}, "power= has no effect"),
        ({"method": "coals", "shift": 5}, "shift= has no effect"),
        ({"epochs": 3}, "epochs= has no effect"),
        ({"dim": "none", "reduction": "pca"}, "reduction= has no effect"),
        ({"corpus": ["one", "two", "three"]}, "No word was seen with a context"),
        ({"corpus": ["all on one line"], "method": "lsa"}, "one document"),
        ({"corpus": ["a b", "b c"], "context": "pattern"}, "No two words"),
        ({"shift": 1e9}, "leaves nothing"),
    ],
)
def test_refusals(learn, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        learn(**settings)
    assert not list(tmp_path.iterdir())
