import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from firth.errors import InputError, LimitError, UnknownWordError
from firth.plotting import plot

ODD = ["<script>", "$x^2$", "a&b", "東京", "bell\a"]


@pytest.fixture
def model(make_model):
    """Three tight groups, a0 to a4, b0 to b4 and c0 to c4, and words that could upset a drawing."""
    noise = 0.05 * np.random.default_rng(0).standard_normal((20, 8))
    words = [f"{group}{n}" for group in "abc" for n in range(5)] + ODD
    return make_model(words, np.eye(8)[:4].repeat(5, axis=0) + noise, index="none")


def labels(path):
    """Each text of an SVG, with its place."""
    found = {}
    for text in ElementTree.parse(path).iterfind(".//{*}text"):
        place = (
            [text.get("x"), text.get("y")] if text.get("x") else re.findall(r"[-\d.]+", text.get("transform"))
        )
        found[text.text] = np.array(place[:2], float)
    return found


@pytest.mark.parametrize("method", ["pca", "tsne", "dendrogram"])
def test_alike_words_are_drawn_together(model, tmp_path, method):
    plot(model, ["a0", "b0", "c0"], tmp_path / "words.svg", neighbors=4, method=method)
    places = {word: place for word, place in labels(tmp_path / "words.svg").items() if word in model}
    assert len(places) == 15
    centres = {group: np.mean([places[f"{group}{n}"] for n in range(5)], axis=0) for group in "abc"}
    for word, place in places.items():
        assert min(centres, key=lambda group: np.linalg.norm(centres[group] - place)) == word[0]


@pytest.mark.parametrize("method", ["pca", "dendrogram"])
def test_words_stay_text(model, tmp_path, method):
    plot(model, ODD, tmp_path / "odd.svg", neighbors=0, method=method)
    assert {*ODD[:4], "bell\\x07"} <= set(labels(tmp_path / "odd.svg"))


def test_the_axes_say_how_much_they_explain(model, tmp_path):
    plot(model, ["a0", "b0"], tmp_path / "two.svg", neighbors=0, method="pca")
    assert "Component 1: 100% of the variance" in labels(tmp_path / "two.svg")


def test_a_character_that_no_font_has_is_reported(make_model, tmp_path, caplog):
    plot(make_model(["a", "\U00010a00\U00030edd"], index="none"), ["a"], tmp_path / "rare.png", neighbors=1)
    assert "No installed font has" in caplog.text


def test_refusals_write_nothing(model, tmp_path):
    for words, neighbors, method, name, error in [
        (["a0", "b0"], 0, "pca", "out.jpg", InputError),
        (["a0", "a0"], 0, "pca", "out.png", InputError),
        (["a0", "a1", "b0"], 0, "tsne", "out.png", InputError),
        (["a0", "b0"], 500, "pca", "out.png", LimitError),
        (["a0", "zzzz99"], 0, "pca", "out.png", UnknownWordError),
    ]:
        with pytest.raises(error):
            plot(model, words, tmp_path / name, neighbors=neighbors, method=method)
    assert not list(tmp_path.glob("*out*"))


def test_from_the_shell(shell, tmp_path):
    (tmp_path / "words.txt").write_text("cat\ndog\n")
    done = shell("plot", "Paris", "--words-file", "words.txt", "-o", "words.PNG", cwd=tmp_path)
    assert "is read as" in done.stderr
    assert imread(tmp_path / "words.PNG").shape[1] > 800
