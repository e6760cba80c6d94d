import numpy as np
import pytest
from gensim.test.utils import datapath

import firth
from firth import InputError
from firth.formats import convert
from firth.numerics.arrays import unit


@pytest.fixture
def base(learn, topical, tmp_path):
    learn(topical, "base", dim=24, epochs=10)
    return tmp_path / "base.firth"


@pytest.fixture
def specialist(topical):
    return ["heading"] + [line.replace("c3", "novel") for line in topical if line[0] in "bcd"]


@pytest.mark.parametrize("method", ["skipgram", "cbow"])
def test_new_words_join_and_the_space_stays(learn, base, specialist, method):
    before, after = firth.open(base), learn(specialist, init=base, method=method)
    assert list(after) == [*before, "novel"]
    assert {hit.word[0] for hit in after.neighbors("novel")} == {"c"}
    assert {hit.word[0] for hit in before.neighbors(after.vector("novel"))} == {"c"}
    assert 0.9 < unit(before.vector("c1")) @ unit(after.vector("c1")) < 0.99999
    np.testing.assert_allclose(after.vector("a1"), before.vector("a1"), atol=1e-6)
    assert [step.get("init") for step in after.info().made] == [None, "base.firth"]


@pytest.mark.parametrize("scale", [0.01, 100])
def test_frozen_imported_vectors_of_any_scale_and_case(learn, base, specialist, make_model, tmp_path, scale):
    words = [word.upper() for word in firth.open(base)]
    before = make_model(words, firth.open(base).space.vectors[:] * scale, "imported", precision="float32")
    after = learn(specialist, init=tmp_path / "imported.firth", freeze=True)
    assert list(after) == [*words, "novel"]
    np.testing.assert_allclose(after.space.vectors[:-1], before.space.vectors[:], rtol=1e-5)
    assert {hit.word[0] for hit in after.neighbors("novel")} == {"C"}
    assert 0.3 < np.linalg.norm(after.vector("novel")) / np.linalg.norm(after.vector("C1")) < 3


def test_phrases_and_ngrams_are_carried(learn, news, tmp_path):
    learn(news, "base", method="fasttext", phrases=True, dim=16, epochs=1)
    after = learn(["zorbs in New York", "more zorbs"], init=tmp_path / "base.firth")
    assert {"subwords", "phrases"} <= set(after.info().sections)
    assert after.info().made[-1]["words"] == 4


def test_refusals(learn, base, topical):
    for corpus, settings, message in [
        (topical, {"dim": 50}, "24 dimensions"),
        (topical, {"freeze": True}, "no new word"),
        (["other words"], {}, "shares no word"),
    ]:
        with pytest.raises(InputError, match=message):
            learn(corpus, init=base, **settings)


def test_going_on_from_fasttext_reads_raw_text(learn, tmp_path):
    convert(datapath("lee_fasttext_new.bin"), tmp_path / "base.firth", index="none")
    model = learn(["The government said, the minister said."] * 20, init=tmp_path / "base.firth", epochs=1)
    assert list(model) == list(firth.open(tmp_path / "base.firth"))
    assert model.ask("text_vector", "Government, minister?!").coverage == 1
