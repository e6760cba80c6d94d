"""The file: what goes in comes out, and every way to be malformed is named."""

import gc
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors.numpy import load_file, save_file

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.storage.layout import HEADER_BYTES, Section

WORDS = ["cat", "Cat", "новый год", "a\nb", "東京"]
VECTORS = np.arange(20, dtype=np.float32).reshape(5, 4) - 7
ERROR = {"float32": 1e-6, "float16": 1e-3, "int8": 1e-2}  # relative to a vector's length


@pytest.fixture
def path(tmp_path):
    firth.write(tmp_path / "m.firth", WORDS, VECTORS, counts=[5, 4, 3, 2, 1])
    return tmp_path / "m.firth"


def edit_header(path, change):
    """Rewrites the header with a checksum that matches, as a faulty writer would."""
    data = path.read_bytes()
    header = json.loads(data[8:HEADER_BYTES])
    change(header)
    head = data[:8] + json.dumps(header, separators=(",", ":")).encode().ljust(HEADER_BYTES - 8)
    path.write_bytes(head + xxhash.xxh3_64_digest(head) + data[HEADER_BYTES + 8 :])


@given(
    st.data(), st.lists(st.text(min_size=1), min_size=1, max_size=30, unique=True), st.sampled_from([*ERROR])
)
def test_any_words_and_vectors_come_back(tmp_path_factory, data, words, precision):
    values = st.floats(-(2.0**100), 2.0**100, width=32).map(lambda x: x if abs(x) > 1e-25 else 0.0)
    vectors = data.draw(arrays(np.float32, (len(words), data.draw(st.integers(1, 20))), elements=values))
    path = tmp_path_factory.getbasetemp() / "property.firth"
    firth.write(path, words, vectors, precision=precision, index="none")
    model = firth.open(path)
    model.verify()
    assert list(model) == words
    assert "".join(words) + "!" not in model
    for word, vector in zip(words, vectors.astype(np.float64), strict=True):
        assert np.abs(model.vector(word) - vector).max() <= ERROR[precision] * np.linalg.norm(vector)


def test_safetensors_reads_the_words_and_vectors(path):
    tensors = load_file(path)
    text, offsets = tensors["words.text"].tobytes(), tensors["words.offsets"]
    assert [text[offsets[i] : offsets[i + 1]].decode() for i in range(5)] == WORDS
    assert tensors["vectors.directions"].dtype == np.float16
    vectors = tensors["vectors.directions"] * (tensors["vectors.scales"] * tensors["vectors.norms"])[:, None]
    np.testing.assert_allclose(vectors, VECTORS, atol=0.01)


def test_verify_finds_any_flipped_bit(path):
    data = path.read_bytes()
    used = len(data[:HEADER_BYTES].rstrip())
    places = [*range(60), *range(60, used, 7), used, HEADER_BYTES - 1, *range(HEADER_BYTES, len(data))]
    with path.open("r+b", buffering=0) as file:
        for place in places[:: 1 + len(places) // 4000]:
            os.pwrite(file.fileno(), bytes([data[place] ^ 1 << place % 8]), place)
            with pytest.raises(firth.ModelFileError):
                firth.open(path).verify()
            os.pwrite(file.fileno(), data[place : place + 1], place)
    firth.open(path).verify()


@pytest.mark.parametrize("size", [0, 5, 100, HEADER_BYTES + 3, -1])
def test_a_short_file_is_refused_at_opening(path, size):
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(firth.ModelFileError, match="cut short" if size else "empty"):
        firth.open(path)


def test_foreign_files_are_refused(tmp_path):
    save_file({"weights": VECTORS}, tmp_path / "other")
    (tmp_path / "text").write_text("cat 0.1 0.2 0.3\n" * 9)
    for name in ("other", "text"):
        with pytest.raises(firth.ModelFileError, match=r"not a firth model.*firth convert"):
            firth.open(tmp_path / name)
    os.mkfifo(tmp_path / "pipe")
    for other, why in (
        (tmp_path, "not a file"),
        (tmp_path / "pipe", "not a file"),
        (tmp_path / "x", "No such"),
    ):
        with pytest.raises(firth.ModelFileError, match=why):
            firth.open(other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h: h["__metadata__"].update(format_version="99"), "version 99, which is newer"),
        (lambda h: h["__metadata__"].update(sections="[]"), "damaged"),
        (lambda h: h["__metadata__"].update(sections="{}"), 'no "words" section'),
        (lambda h: h["vectors.directions"].update(shape=[4, 5]), "do not fit"),
        (lambda h: h["vectors.directions"].update(shape=[-5, -4]), "damaged"),
        (lambda h: h["vectors.directions"].update(dtype="U16"), "do not fit"),
        (lambda h: h["vectors.norms"].update(dtype="BOOL"), "damaged"),
        (lambda h: h["vectors.norms"].update(data_offsets=h["vectors.scales"]["data_offsets"]), "damaged"),
        (lambda h: h.pop("words.table"), "damaged"),
    ],
)
def test_a_malformed_header_is_refused(path, change, message):
    edit_header(path, change)
    with pytest.raises(firth.ModelFileError, match=message):
        firth.open(path)


@pytest.mark.parametrize(("old", "new"), [('"tokenizer":"', '"tokenizer":"other'), ('{"json":', '{"other":')])
def test_a_section_that_is_not_as_expected_is_refused_at_its_use(path, old, new):
    def change(header):
        header["__metadata__"]["sections"] = header["__metadata__"]["sections"].replace(old, new)
        header["made.other" if "json" in old else "made.json"] = header.pop("made.json")

    edit_header(path, change)
    model = firth.open(path)
    with pytest.raises(firth.ModelFileError, match="damaged"):
        model.info() if "json" in old else model.text_vector("cat")


def test_trailing_bytes_are_refused(path):
    path.write_bytes(path.read_bytes() + b"x")
    with pytest.raises(firth.ModelFileError, match="follow its last section"):
        firth.open(path)


@pytest.mark.parametrize(
    ("words", "vectors", "options", "message"),
    [
        (["a", "b"], [[1, 2], [np.nan, 1]], {}, r'"b" \(row 2\) holds NaN'),
        (["a"], [[1e300, 1]], {}, "too large"),
        (["a", "b", "a"], np.ones((3, 2)), {}, '"a" is both word 1 and word 3'),
        (["a", ""], np.ones((2, 2)), {}, "Word 2 is empty"),
        (["a", "\ud800"], np.ones((2, 2)), {}, "not valid Unicode"),
        (["a", None], np.ones((2, 2)), {}, "NoneType"),
        ({"a", "b"}, np.ones((2, 2)), {}, "in the order"),
        (["a"], np.ones((2, 2)), {}, "shape"),
        (["a", "b"], [[1], [1, 2]], {}, "differ in length"),
        ([], np.ones((0, 2)), {}, "no words"),
        (["a"], [[1]], {"counts": [-1]}, "counts"),
        (["a"], [[1]], {"counts": [0.5]}, "whole"),
        (["a"], [[1]], {"precision": "half"}, "precision"),
    ],
)
def test_a_refused_write_leaves_the_old_file(path, words, vectors, options, message):
    before = path.read_bytes()
    with pytest.raises(firth.InputError, match=message):
        firth.write(path, words, vectors, **options)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_an_open_model_outlives_its_replacement(path):
    old = firth.open(path)
    firth.write(path, ["dog"], [[1.0]])
    assert list(old) == WORDS
    assert list(firth.open(path)) == ["dog"]


@pytest.mark.parametrize("size", [None, 0, 100, HEADER_BYTES + 8])
def test_a_file_that_is_overwritten_in_place_is_noticed(path, tmp_path, size):
    firth.write(tmp_path / "other.firth", WORDS, -VECTORS, counts=[5, 4, 3, 2, 1])
    file = firth.open(path).space.file
    os.utime(path, (0, 0))
    moved = path.rename(tmp_path / "moved.firth")
    file.check_unchanged()
    moved.write_bytes((tmp_path / "other.firth").read_bytes()[:size])
    for check in (file.check_unchanged, file.verify):
        with pytest.raises(firth.ModelFileError, match="overwritten while it was open"):
            check()


def test_an_open_model_needs_no_descriptor(path):
    before = len([*Path("/proc/self/fd").iterdir()])
    models = [firth.open(path) for _ in range(20)]
    for model in models:
        model.space.file.close_descriptor()
    assert len([*Path("/proc/self/fd").iterdir()]) <= before
    models[0].verify()
    assert not models[0].space.vectors.directions.flags.writeable


def test_the_version_follows_all_but_the_history(path):
    def version(contents, **settings):
        save(path, contents, WriteSettings(**settings))
        return firth.open(path).version

    base = Contents(WORDS, VECTORS)
    changes = [
        {},
        {"words": WORDS[::-1]},
        {"vectors": VECTORS * 2},
        {"counts": np.ones(5)},
        {"counts": np.arange(5)},
        {"by_frequency": False},
        {"items": True},
        {"tokenizer": "whitespace"},
        {"sections": {"other": Section({"rows": np.arange(4)})}},
        {"sections": {"other": Section({"rows": np.arange(4).reshape(2, 2)})}},
        {"sections": {"other": Section({"rows": np.arange(4)}, {"shortest": 3})}},
    ]
    versions = [version(replace(base, **change), index="none") for change in changes] + [version(base)]
    assert len(set(versions)) == len(versions)
    assert version(replace(base, made=[{"step": "train", "seconds": 3}])) == versions[-1]


def test_an_unknown_source_section_is_skipped_and_carried(path):
    future = {"future": Section({"numbers": np.arange(3)}, {"mode": "x"})}
    save(path, replace(Contents.of(firth.open(path).space), sections=future), WriteSettings())
    save(path, Contents.of(firth.open(path).space), WriteSettings(precision="int8"))
    carried = firth.open(path).space.file.section("future")
    assert (carried.arrays["numbers"].tolist(), carried.settings) == ([0, 1, 2], {"mode": "x"})


def test_what_is_known_of_frequency(make_model):
    assert make_model(["the", "of", "and", "cat"]).info().frequency == "order"
    assert make_model(["and", "Cat", "of", "the"]).info().frequency == "unknown"
    assert make_model(["z", "y", "x"], items=True).info().frequency == "unknown"
    assert make_model(["a", "b", "c"], counts=[1, 9, 5]).space.frequency.most_frequent(2).tolist() == [1, 2]


def test_closing_lets_the_mapping_go_without_the_collector(path):
    gc.disable()
    try:
        with firth.open(path) as model:
            model.neighbors("cat")
            assert str(path) in Path("/proc/self/maps").read_text()
        del model
        assert str(path) not in Path("/proc/self/maps").read_text()
    finally:
        gc.enable()
