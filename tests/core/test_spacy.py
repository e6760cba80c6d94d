"""spaCy 3.8 wrote `spacy_pipeline/vocab`, and `expected.json` holds what its `get_vector` gives."""

import json
import shutil
from pathlib import Path

import msgpack
import numpy as np
import pytest
from gensim.models import KeyedVectors

import firth
import firth_trainer
from firth import InputError
from firth.editing import add, align, concat, diff
from firth.formats import convert
from firth.formats.spacy import murmur64a

PIPELINE = Path(__file__).with_name("spacy_pipeline")
EXPECTED = json.loads((PIPELINE / "expected.json").read_text("utf-8"))
ROWS = len({tuple(vector) for vector in EXPECTED.values()})


@pytest.fixture
def converted(tmp_path):
    convert(PIPELINE, tmp_path / "spacy.firth", precision="float32")
    return tmp_path / "spacy.firth"


def assert_holds(path, expected, rows):
    model = firth.open(path, unknown="error")
    assert sorted(model) == sorted(expected)
    assert len(model) == model.info().words == len(expected)
    assert all(word in model for word in expected)
    np.testing.assert_allclose(model[list(expected)], list(expected.values()), atol=1e-5)
    assert len(model.space.vectors) == rows


@pytest.mark.parametrize("folder", ["package", "package/pipeline-1.0", "package/pipeline-1.0/vocab"])
def test_every_key_has_its_vector_and_no_row_is_stored_twice(folder, tmp_path):
    shutil.copytree(PIPELINE, tmp_path / "package/pipeline-1.0")
    done = convert(tmp_path / folder, tmp_path / "out.firth", precision="float32")
    assert (done.read, done.words, done.skipped) == ("spaCy", len(EXPECTED), 0)
    assert_holds(tmp_path / "out.firth", EXPECTED, ROWS)
    assert list(firth.open(tmp_path / "out.firth"))[:6] == ["the", "number", "time", "_", "nurse", "Paris"]


def test_an_export_has_a_row_for_every_key(converted, tmp_path):
    assert convert(converted, tmp_path / "out.vec", skip_bad_rows=True).skipped == 1
    theirs = KeyedVectors.load_word2vec_format(tmp_path / "out.vec")
    assert set(theirs.index_to_key) == EXPECTED.keys() - {"ice cream"}
    np.testing.assert_allclose(theirs.vectors, [EXPECTED[word] for word in theirs.index_to_key], atol=1e-5)


def test_a_limit_counts_rows_and_keeps_their_keys(tmp_path):
    convert(PIPELINE, tmp_path / "out.firth", limit=2, precision="float32")
    assert_holds(tmp_path / "out.firth", {w: EXPECTED[w] for w in ("the", "The", "THE", "number")}, 2)


def test_editing_one_key_leaves_those_that_shared_its_row(converted, tmp_path):
    changes = {"sofa": [1, 2, 3, 4], "NURSE": [4, 3, 2, 1], "new": [0, 1, 0, 1]}
    done = add(converted, tmp_path / "out.firth", changes, remove=["Paris", "THE"])
    expected = {w: v for w, v in (EXPECTED | changes).items() if w not in ("Paris", "THE")}
    assert (done.words, done.added, done.replaced, done.removed) == (len(expected), 1, 2, 2)
    assert_holds(tmp_path / "out.firth", expected, ROWS + 3)
    changed = diff(converted, tmp_path / "out.firth")
    assert (changed.gained_words, changed.lost_words) == (["new"], ["Paris", "THE"])


def test_adding_aligning_and_joining_keep_every_key(converted, make_model, tmp_path):
    out, plain = tmp_path / "out.firth", tmp_path / "plain.firth"
    make_model(["own"], [[1, 1, 1, 1]], "plain", precision="float32")
    add(plain, out, PIPELINE)
    assert_holds(out, EXPECTED | {"own": [1, 1, 1, 1]}, ROWS + 1)
    make_model(list(EXPECTED), list(EXPECTED.values()), "plain", precision="float32")
    align(converted, tmp_path / "aligned.firth", to=out)
    assert_holds(tmp_path / "aligned.firth", EXPECTED, ROWS)
    doubled = {word: np.tile(vector / np.linalg.norm(vector), 2) for word, vector in EXPECTED.items()}
    for other, rows in ((converted, ROWS), (plain, len(EXPECTED))):
        concat([converted, other], tmp_path / "joined.firth")
        assert_holds(tmp_path / "joined.firth", doubled, rows)


def test_training_on_gives_an_alias_that_learns_a_row_of_its_own(converted, tmp_path):
    lines = ["the couch nurse futon", "the futon doctor couch"] * 50
    model = firth_trainer.train(lines, tmp_path / "out.firth", init=converted, threads=1)
    assert sorted(model) == sorted([*EXPECTED, "futon"])
    np.testing.assert_allclose(model[["sofa", "settee"]], [EXPECTED["sofa"]] * 2, atol=1e-5)
    assert not np.allclose(model["couch"], model["sofa"], atol=1e-4)
    assert model.similarity("couch", "sofa") > 0.9


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vectors.cfg", b'{"mode": "floret"}', "floret's hash buckets"),
        ("key2row", msgpack.packb({}), "no word vectors"),
        ("key2row", msgpack.packb({432: 99}), "key2row is damaged"),
        ("key2row", b"\x8f\x01", "key2row is damaged"),
        ("strings.json", b"[1, 2]", "strings.json is damaged"),
        ("strings.json", b'["the", ', "strings.json is damaged"),
        ("vectors", b"version https://git-lfs", "vectors is damaged"),
        ("vectors", (PIPELINE / "vocab/vectors").read_bytes()[:200], "vectors is damaged"),
        ("vectors", None, "vectors cannot be read"),
    ],
)
def test_a_folder_that_cannot_be_read_is_told_why(name, content, message, tmp_path):
    folder = shutil.copytree(PIPELINE / "vocab", tmp_path / "vocab")
    (folder / name).unlink()
    if content:
        (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        convert(folder, tmp_path / "out.firth")
    assert not (tmp_path / "out.firth").exists()


def test_shuffled_keys_are_named_in_lower_case_and_not_taken_for_ranks(tmp_path):
    folder, random = shutil.copytree(PIPELINE / "vocab", tmp_path / "vocab"), np.random.default_rng(0)
    small = [f"word{row:04}" for row in range(1000)]
    rows = {word: row for row, word in enumerate([*small, *map(str.upper, small)])}
    (folder / "strings.json").write_text(json.dumps(list(rows)))
    with (folder / "vectors").open("wb") as file:
        np.save(file, np.tile(random.standard_normal((1000, 4), np.float32), (2, 1)))
    for keys, frequency in ((list(rows), "order"), (random.permutation(list(rows)).tolist(), "unknown")):
        hashes = murmur64a([key.encode() for key in keys], 8).tolist()
        (folder / "key2row").write_bytes(msgpack.packb(dict(zip(hashes, map(rows.get, keys), strict=True))))
        convert(folder, tmp_path / "out.firth", index="none")
        model = firth.open(tmp_path / "out.firth")
        assert (model.info().frequency, len(model), len(model.space.vectors)) == (frequency, 2000, 1000)
        assert all(hit.word.islower() for hit in model.neighbors("WORD0001", 999))


def test_a_pipeline_whose_words_mostly_borrow_a_vector_is_warned_of(tmp_path, caplog):
    folder = shutil.copytree(PIPELINE / "vocab", tmp_path / "vocab")
    convert(folder, tmp_path / "out.firth", index="none")
    assert "lg model" not in caplog.text
    keys = msgpack.unpackb((folder / "key2row").read_bytes(), strict_map_key=False)
    (folder / "key2row").write_bytes(msgpack.packb(dict.fromkeys(keys, 0)))
    convert(folder, tmp_path / "out.firth", index="none")
    assert f"{len(keys)} keys share 1 vectors" in caplog.text
