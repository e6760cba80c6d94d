import numpy as np
import pytest

from firth import InputError
from firth_trainer import infer


@pytest.mark.parametrize("settings", [{}, {"paragraph": "dm", "phrases": True}, {"loss": "hierarchical"}])
def test_an_inferred_text_finds_its_document(learn, news, settings):
    model = learn({f"Story {n}": text for n, text in enumerate(news)}, method="doc2vec", dim=48, **settings)
    vectors = infer(model, news[:30])
    found = [model.neighbors(vector, k=1)[0].word for vector in vectors]
    assert sum(key == f"Story {n}" for n, key in enumerate(found)) >= 28
    np.testing.assert_array_equal(infer(model, [news[7]])[0], vectors[7])


@pytest.mark.parametrize("paragraph", ["dbow", "dm"])
def test_documents_are_keyed_by_line_across_pieces(learn, topical, tmp_path, paragraph):
    (tmp_path / "a.txt").write_text("\n".join(["", *topical, "..."]))
    model = learn(tmp_path / "a.txt", method="doc2vec", paragraph=paragraph, dim=16)
    assert list(model) == [str(line) for line in range(2, len(topical) + 3)]
    same_topic = [int(model.neighbors(key, k=1)[0].word) % 8 == int(key) % 8 for key in list(model)[:-1:7]]
    assert np.mean(same_topic) > 0.95
    assert not model.vector(list(model)[-1]).any()
    with pytest.raises(InputError, match="no word that the model knows"):
        infer(model, ["qzxvkj"])


def test_only_doc2vec_infers(make_model):
    with pytest.raises(InputError, match="text-vector"):
        infer(make_model(["a", "b"]), ["a"])
