import json
from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath
from scipy.stats import spearmanr
from sklearn.preprocessing import normalize

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.errors import InputError, UnknownWordError
from firth.lexicon.wordnet import INSTALLED
from firth.storage.layout import Section
from firth_trainer.retrofit import retrofit


@pytest.fixture
def fitted(tmp_path):
    def fit(model, lexicon, strength=0.5):
        if isinstance(lexicon, str):
            (tmp_path / "pairs.csv").write_text(lexicon)
            lexicon = tmp_path / "pairs.csv"
        retrofit(model.space, lexicon, tmp_path / "fitted.firth", strength, WriteSettings(index="none"))
        return firth.open(tmp_path / "fitted.firth")

    return fit


@pytest.mark.parametrize("strength", [0.5, 0.9])
def test_vectors_solve_the_papers_equations(make_model, fitted, strength):
    random = np.random.default_rng(0)
    words, vectors = [f"w{n}" for n in range(400)], random.standard_normal((400, 700))
    pairs = random.choice(400, (300, 2))
    model = make_model(words, vectors, precision="float32", index="none")
    found = fitted(model, "".join(f"w{a},w{b}\n" for a, b in pairs), strength)
    linked = np.zeros((400, 400))
    linked[pairs[:, 0], pairs[:, 1]] = linked[pairs[:, 1], pairs[:, 0]] = 1
    np.fill_diagonal(linked, 0)
    solved = np.linalg.solve(np.eye(400) - strength * normalize(linked, "l1"), normalize(vectors))
    expected = normalize(solved) * np.linalg.norm(vectors, axis=1, keepdims=True)
    assert np.abs([found.vector(word) for word in words] - expected).max() < 2e-3


def test_antonyms_and_zero_vectors_pull_nothing(make_model, fitted):
    model = make_model(["hot", "cold", "zero"], [[1, 0], [0, 2], [0, 0]], index="none")
    found = fitted(model, "hot,cold,antonym\nhot,zero\n")
    assert [found.vector(word).tolist() for word in model] == [[1, 0], [0, 2], [0, 0]]


@pytest.mark.parametrize("precision", ["int8", "float16", "float32"])
def test_strength_zero_only_stores_the_lexicon(make_model, fitted, precision):
    model = make_model(["dog", "animal", "cat"], index="none", precision=precision)
    found = fitted(model, "dog,animal,hypernym\n", 0)
    assert all(found.vector(word) == pytest.approx(model.vector(word), abs=1e-6) for word in model)
    assert found.info().precision == precision
    assert found.relations("Dog").hypernyms == ["animal"]
    assert found.relations("animal").hyponyms == ["dog"]
    assert not any(vars(found.relations("cat")).values())
    with pytest.raises(UnknownWordError):
        found.relations("qqqq7")
    with pytest.raises(InputError, match="has no lexicon"):
        model.relations("dog")


def test_a_second_lexicon_joins_the_first_and_other_sources_are_carried(tmp_path, fitted):
    notes = {"notes": Section({"bytes": np.arange(3, dtype=np.uint8)})}
    contents = Contents(["hot", "cold", "warm"], np.eye(3), np.array([9, 5, 2]), sections=notes)
    save(tmp_path / "model.firth", contents, WriteSettings(index="none"))
    twice = fitted(fitted(firth.open(tmp_path / "model.firth"), "hot,cold,antonym\n"), "hot,warm\n")
    assert (twice.relations("hot").antonyms, twice.relations("hot").synonyms) == (["cold"], ["warm"])
    assert twice.space.file.section("notes").arrays["bytes"].tolist() == [0, 1, 2]
    assert twice.space.frequency.counts.tolist() == [9, 5, 2]
    assert [step["lexicon"] for step in twice.info().made] == ["pairs.csv", "pairs.csv"]


def test_from_the_shell(make_model, shell, tmp_path):
    make_model(
        ["sofa", "couch", "hot", "cold"], [[1, 0, 0], [0, 1, 0], [0, 0.1, 1], [0.1, 0, 1]], index="none"
    )
    (tmp_path / "pairs.txt").write_text("sofa couch\nhot cold antonym\n")
    done = shell("retrofit", "pairs.txt", "-m", "model.firth", "-o", "new.firth", "--json", cwd=tmp_path)
    assert json.loads(done.stdout) == {"words": 4, "moved": 2, "links": 4}
    options = ["-k", 1, "--percentile", 0, "--lexicon", "pairs.txt"]
    shell("synonyms", "-m", "new.firth", "-o", "rules.txt", *options, cwd=tmp_path)
    rules = (tmp_path / "rules.txt").read_text().splitlines()
    assert rules[1:] == ["couch => couch, sofa", "sofa => sofa, couch"]


@pytest.mark.system
def test_wordnet_gains_on_simlex(builtin, make_model, fitted):
    """The built-in model has already learnt from WordNet, so WordLlama's vectors show the whole gain."""
    import wordllama

    words = list(builtin)[:40_000]
    peer = wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True)
    unaware = make_model(words, peer.embed(words), index="none")
    with open(datapath("simlex999.txt")) as file:  # noqa: PTH123
        rows = [line.split() for line in file if not line.startswith("#")]
    rows = [(a, b, float(rating)) for a, b, rating in rows if a in unaware and b in unaware]

    def simlex(model):
        return spearmanr([model.similarity(a, b) for a, b, _ in rows], [row[2] for row in rows]).statistic

    assert len(rows) > 900
    assert simlex(fitted(unaware, INSTALLED)) - simlex(unaware) >= 0.05
    assert simlex(fitted(builtin, INSTALLED)) > simlex(builtin)
