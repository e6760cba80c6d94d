"""The habits that a notebook user brings from other libraries."""

import copy
import inspect
import multiprocessing
import pickle
import pydoc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from gensim.models import KeyedVectors
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

import firth
import firth_trainer
from firth.editing import add, diff
from firth.formats import convert
from firth.plotting import plot
from firth.queries.catalog import QUERIES
from firth_trainer.brown.paths import cluster

WORDS = ["red", "green", "blue", "grey", "cat", "dog"]


@pytest.mark.parametrize("name", QUERIES)
def test_a_query_shows_its_own_parameters_and_docstring(name, builtin):
    declared = list(inspect.signature(QUERIES[name].function).parameters)[1:]
    for asker in (firth.connect("http://localhost:1"), builtin):
        method = getattr(asker, name)
        assert list(inspect.signature(method).parameters)[: len(declared)] == declared
        assert "partial" not in pydoc.render_doc(method)
    summary = "A float32 row at length 1" if name == "encode" else QUERIES[name].description.splitlines()[0]
    assert inspect.getdoc(method).startswith(summary)


@pytest.mark.parametrize(
    ("function", "keyword"),
    [(firth_trainer.train, "min_count"), (convert, "limit"), (cluster, "clusters"), (diff, "min_overlap")],
)
def test_options_are_typed_keywords(function, keyword):
    parameters = inspect.signature(function).parameters
    assert parameters[keyword].kind is inspect.Parameter.KEYWORD_ONLY
    assert all(p.kind is not p.VAR_KEYWORD for p in parameters.values())
    assert f"{keyword}: " in function.__doc__


def test_a_pickle_reopens_the_file_and_refuses_another_version(make_model, monkeypatch, tmp_path):
    make_model(WORDS)
    monkeypatch.chdir(tmp_path)
    model = firth.open("model.firth", unknown="error")
    monkeypatch.chdir("/")
    pickled = pickle.dumps(model)
    for twin in (pickle.loads(pickled), copy.deepcopy(model)):
        assert twin.neighbors("red") == model.neighbors("red")
        with pytest.raises(firth.UnknownWordError):
            twin.vector("greeen")
    make_model(WORDS[::-1])
    with pytest.raises(firth.ModelFileError, match="when the model was pickled"):
        pickle.loads(pickled)


def test_a_model_works_in_other_processes_and_in_a_pipeline(make_model):
    model = make_model(WORDS)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = list(pool.map(model.neighbors, WORDS))
    assert found == [model.neighbors(word) for word in WORDS]
    assert found[0].inputs[0].word == "red"
    pipeline = clone(make_pipeline(FunctionTransformer(model.__getitem__), Normalizer()))
    units = pipeline.fit_transform(["red", "cat"])
    assert units[0] @ units[1] == pytest.approx(model.similarity("red", "cat"), abs=1e-5)


def test_indexing_and_lists_of_words_work_as_in_gensim(make_model):
    vectors = np.random.default_rng(1).standard_normal((len(WORDS), 8), np.float32)
    model, theirs = make_model(WORDS, vectors, precision="float32"), KeyedVectors(8)
    theirs.add_vectors(WORDS, vectors)
    for key in ("cat", ["cat", "dog"], np.array(["dog"])):
        np.testing.assert_allclose(model[key], theirs[key], atol=1e-6, strict=True)
    expected = [word for word, _ in theirs.most_similar(["red", "green"])]
    assert [hit.word for hit in model.neighbors(["red", "green"])] == expected
    assert model[[]].shape == (0, 8)
    with pytest.raises(KeyError):
        model["qzxvkj"]


def test_integer_ids_are_taken_wherever_words_are(make_model):
    model = make_model([101, 102, 103, 2**60 + 1], items=True)
    assert [key in model for key in (101, np.int64(102), 7, 101.0, True)] == [True, True, False, False, False]
    assert model.neighbors(np.uint16(101), exclude=102) == model.neighbors("101", exclude=["102"])
    assert model.neighbors([101, 2**60 + 1]) == model.neighbors(positive=["101", str(2**60 + 1)])
    assert [hit.word for hit in model.neighbors(101, within=np.array([103]))] == ["103"]
    np.testing.assert_array_equal(model[np.array([102, 101])], [model["102"], model.vector(101)])
    with pytest.raises(firth.InputError):
        model.vector(101.5)


def test_rank_counts_the_words_that_neighbors_gives(make_model):
    model = make_model(["cat", "Cat", "CAT", "dog", "Dog", "car", "bus"], dim=3)
    for word in ("cat", "cAt", "Dog"):
        found = model.neighbors(word)
        assert [model.rank(word, hit.word) for hit in found] == list(range(1, len(found) + 1))


def test_an_error_names_the_keyword_in_python_and_the_flag_in_the_shell(shell, tmp_path):
    (corpus := tmp_path / "a.txt").write_text("a b c")
    with pytest.raises(firth.InputError, match='min_ngram= has no effect with method="cbow"'):
        firth_trainer.train(corpus=corpus, output=tmp_path / "a.firth", method="cbow", min_ngram=3)
    refused = shell("train", corpus, "-o", tmp_path / "a.firth", "--method", "cbow", "--min-ngram", 3, code=1)
    assert "--min-ngram has no effect with --method cbow" in refused.stderr


def test_plotting_is_a_python_call(make_model, tmp_path):
    plot(make_model(WORDS), ["red"], str(tmp_path / "a.svg"), neighbors=5)
    assert all(f">{word}<" in (tmp_path / "a.svg").read_text() for word in WORDS)


@pytest.mark.parametrize("size", [None, 0])
def test_no_call_answers_from_a_file_that_was_overwritten_in_place(make_model, size):
    model, other = (make_model(words, name=words[0]) for words in (["cat", "dog"], ["dog", "cat"]))
    model.neighbors("cat")
    model.space.file.path.write_bytes(other.space.file.path.read_bytes()[:size])
    for call in (
        lambda: model.neighbors("cat"),
        lambda: model.batch("neighbors", [{"positive": ["cat"]}]),
        lambda: model["cat"],
        lambda: "cat" in model,
        lambda: list(model),
        model.info,
    ):
        with pytest.raises(firth.ModelFileError, match="overwritten"):
            call()


class Frame:
    """It iterates as a pandas DataFrame does."""

    columns, ndim = ("101", "102"), 2

    def __iter__(self):
        return iter(self.columns)


def test_a_data_frame_is_not_read_as_its_headings(make_model, tmp_path):
    model, path = make_model([101, 102, 103], items=True), tmp_path / "out.firth"
    for call in (
        lambda: model[Frame()],
        lambda: model.neighbors(Frame()),
        lambda: model.neighbors(103, within=Frame()),
        lambda: model.recommend(Frame()),
        lambda: firth.write(path, Frame(), np.eye(2)),
        lambda: add(tmp_path / "model.firth", path, remove=Frame()),
        lambda: firth_trainer.train(Frame(), path, items=True),
    ):
        with pytest.raises(firth.InputError, match="table"):
            call()


def test_a_set_is_refused_only_where_order_counts(make_model):
    model = make_model(["a", "b", "c"], items=True)
    assert model.neighbors(positive={"a", "b"})[0].word == "c"
    for call in (
        lambda: model.neighbors(positive={"a", "b"}, weights=[1, 0]),
        lambda: model.recommend({"a"}),
    ):
        with pytest.raises(firth.InputError, match="A set has no order"):
            call()


def test_add_takes_the_keys_that_write_takes(make_model, tmp_path):
    make_model([101, 102, 103], dim=2, items=True)
    paths = tmp_path / "model.firth", tmp_path / "out.firth"
    for key in (101.0, None):
        with pytest.raises(firth.InputError, match="strings or whole numbers"):
            add(*paths, {key: [1, 0]})
    add(*paths, {104: [1, 0]}, remove=101)
    assert list(firth.open(paths[1])) == ["102", "103", "104"]
