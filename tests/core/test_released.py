"""Files as each released format wrote them, and the answers that they gave then. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest

import firth
import firth_trainer
from firth.formats import convert
from firth.nearest import exact, released
from firth.nearest.graph import Graph
from firth.nearest.index import Index
from firth.queries.answers import to_json
from firth.storage.layout import FORMAT_VERSION

RELEASED = Path(__file__).with_name("released")
FIRST, SECOND = RELEASED / "format-1", RELEASED / "release-0.2.0"
FOLDERS = [*(RELEASED / f"format-{n}" for n in range(1, FORMAT_VERSION + 1)), SECOND]
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def without_new_fields(now, then):
    if isinstance(then, dict):
        return {key: without_new_fields(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [without_new_fields(*pair) for pair in zip(now, then, strict=True)]
    return now


@each_folder
def test_they_give_the_same_answers(folder):
    for line in (folder / "answers.jsonl").read_text().splitlines():
        line = line.replace('["character n-grams"]', "[]")  # based_on now holds only the model's words.
        case = json.loads(line, parse_float=lambda text: pytest.approx(float(text), abs=1e-4))
        answer = firth.open(folder / case["file"]).ask(case["query"], **case["given"])
        answer = json.loads(to_json(answer))
        if (case["file"], case["query"]) == ("documents.firth", "search"):
            for hit in case["answer"]["results"]:  # Today's ranker keeps their order, on its own scale.
                del hit["score"]
        assert without_new_fields(answer, case["answer"]) == case["answer"]


@each_folder
def test_they_verify_and_keep_every_source_section_when_rewritten(folder, tmp_path):
    paths = sorted(folder.glob("*.firth"))
    assert len(paths) >= 6
    for path in paths:
        old = firth.open(path)
        old.verify()
        old.warm()
        convert(path, tmp_path / path.name)
        new = firth.open(tmp_path / path.name)
        assert list(new) == list(old)
        assert new.space.file.names(derived=False) == old.space.file.names(derived=False)


@pytest.mark.parametrize("name", ["ivf", "ivfpq"])
@pytest.mark.parametrize("k", [10, 400])
def test_they_hold_the_recall_at_any_k(name, k):
    model = firth.open(FIRST / f"{name}.firth")
    units = model.space.vectors.unit(slice(None))
    found = [
        [hit.score >= np.sort(units @ q)[-k] - 1e-5 for hit in model.neighbors(q, k)] for q in units[::100]
    ]
    assert np.mean(found) >= 0.97


def test_their_codes_and_lists_are_still_read(monkeypatch):
    monkeypatch.setattr(exact, "gather_work", lambda *_: 1)  # So small a model is otherwise scanned.
    space = firth.open(FIRST / "ivfpq.firth").space
    index, units = Index(space, space.file.section(released.INDEX)), space.vectors.unit(slice(None))
    found = [np.isin(np.argsort(units @ query)[-10:], index.candidates(query, 10)) for query in units[::100]]
    assert np.mean(found) >= 0.97
    space = firth.open(FIRST / "words.firth").space
    lists, old = Graph(space, released.graph_section(space)), space.file.section("neighbor_lists").arrays
    assert [lists.listed(row) for row in old["rows"].tolist()] == old["nearest"].tolist()


def test_their_derived_sections_are_still_read():
    model = firth.open(FIRST / "words.firth")
    assert "firth convert" in model.info().search["note"]
    assert model.resolve("governmnet").based_on[0] == "government"
    assert model.text_similarity("New York", "new_york") == pytest.approx(1)


def test_doc2vec_infers_as_it_did():
    (vector,) = firth_trainer.infer(FIRST / "doc2vec.firth", ["the river"])
    assert vector == pytest.approx([0.02361, -0.02114, 0.12482, -0.05924], abs=1e-3)


def test_their_items_can_be_recommended_from():
    offers = firth.open(FIRST / "items.firth").recommend("SKU-01-03", k=4)
    assert [item[:6] for item, _ in offers] == ["SKU-01"] * 4


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("sofas", "P0"),
        ("ketle", "P1"),
        ("xk4410", "P1"),
        ("coffeetable", "P2"),
        ("headfones", "P3"),
        ("fridge", "P4"),
        ("cafe creme", "P6"),
    ],
)
def test_a_collection_of_0_2_0_finds_what_it_found(text, found):
    assert firth.open(SECOND / "collection.firth").search(text)[0].id == found


def test_a_classifier_of_0_2_0_labels_as_it_did():
    topics = firth.open(SECOND / "classifier.firth")
    texts = ["can you check my invoice?", "my parcel never came", "I forgot my password", "zzqx"]
    assert [topics.classify(text).label for text in texts] == ["billing", "delivery", "account", None]
    assert topics.classify(texts[0]).probability == pytest.approx(0.9643, abs=0.01)


def test_models_of_0_2_0_still_answer_unknown_words():
    assert firth.open(SECOND / "words.firth").resolve("goverment").based_on == ["government"]
    for name in ("subwords", "distilled", "static"):
        assert firth.open(SECOND / f"{name}.firth").vector("parcelbox").any()
