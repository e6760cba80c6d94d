import numpy as np
import pytest
from gensim.test.utils import datapath
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

import firth
from firth import InputError
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.editing import add, align, concat, diff
from firth.formats import convert
from firth.numerics.arrays import unit
from firth.storage.layout import Section
from firth.tokenization.phrases import PHRASES, phrases_section, stored_phrases

WORDS = [f"w{n}" for n in np.random.default_rng(0).permutation(300)]
VECTORS = np.random.default_rng(1).standard_normal((300, 8))
TURN = ortho_group.rvs(8, random_state=2)


@pytest.fixture
def model(tmp_path):
    def write(name, words=WORDS, vectors=VECTORS, precision="float32", **fields):
        path = tmp_path / f"{name}.firth"
        save(
            path,
            Contents(words, np.asarray(vectors), **fields),
            WriteSettings(precision=precision, index="none"),
        )
        return path

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.firth"


def test_add_replaces_in_place_appends_and_removes(model, out, tmp_path):
    note = Section({"bytes": np.arange(3, dtype=np.uint8)}, {"from": "a later version"})
    source = model(
        "m", ["a", "b", "c"], [[1, 0], [0, 2], [3, 3]], counts=np.array([9, 5, 2]), sections={"note": note}
    )
    (tmp_path / "new.txt").write_text("d 4 0\nb 0 -7\n")
    for vectors in (tmp_path / "new.txt", {"d": [4, 0], "b": [0, -7]}):
        done = add(source, out, vectors, remove=["a"])
        result = firth.open(out)
        assert (done.added, done.replaced, done.removed) == (1, 1, 1)
        assert list(result) == ["b", "c", "d"]
        np.testing.assert_allclose(result.space.vectors[:], [[0, -7], [3, 3], [4, 0]], rtol=1e-6)
        assert result.space.frequency.counts.tolist() == [5, 2, 0]
        assert result.space.file.section("note").settings == note.settings
        assert result.neighbors("d", 1)[0].word == "c"


@pytest.mark.parametrize("precision", ["int8", "float16"])
def test_add_keeps_the_precision_and_the_other_vectors(model, precision):
    path = model("m", precision=precision)
    before = firth.open(path).space.vectors[:]
    add(path, path, model("more", ["new"], VECTORS[:1]), index="none")
    after = firth.open(path)
    assert after.info().precision == precision
    np.testing.assert_allclose(
        after.space.vectors[:300], before, atol=0 if precision == "int8" else 2e-3, rtol=1e-5
    )


@pytest.mark.parametrize(
    ("vectors", "remove", "message"),
    [
        (None, [], "nothing to change"),
        ({"x": [1, 2]}, [], "not 8 numbers"),
        ({"x": [np.nan] * 8}, [], "NaN"),
        ({"w1": [1] * 8}, ["w1"], "both"),
        (None, ["absent"], '"absent"'),
        (None, WORDS, "no words"),
        (datapath("test_glove.txt"), [], "50 dimensions"),
    ],
)
def test_add_refuses(model, out, vectors, remove, message):
    with pytest.raises(InputError, match=message):
        add(model("m"), out, vectors, remove=remove)
    assert not out.exists()


def test_integer_ids_can_be_removed(make_model, out):
    add(make_model(["1", "2"], items=True).space.file.path, out, remove=[1])
    assert list(firth.open(out)) == ["2"]


def test_a_collections_rows_are_not_edited(model, out):
    source = model("m", items=True, sections={"documents": Section()})
    with pytest.raises(InputError, match="collection"):
        add(source, out, remove=["w1"])
    with pytest.raises(InputError, match="collection"):
        convert(source, out, limit=5)


def test_a_joined_cosine_is_the_weighted_mean(model, out):
    other = 100 * np.random.default_rng(3).standard_normal((200, 5))
    paths = model("a", precision="int8"), model("b", ["extra", *WORDS[198::-1]], other)
    done = concat(paths, out, weights=[3, 1])
    a, b, joined = map(firth.open, (*paths, out))
    assert (list(joined), joined.dim, done.left_out) == (WORDS[:199], 13, 102)
    assert joined.info().precision == "float32"
    means = {w: (3 * a.similarity(WORDS[0], w) + b.similarity(WORDS[0], w)) / 4 for w in WORDS[1:199]}
    best = max(means, key=means.get)
    assert joined.neighbors(WORDS[0], 1) == [(best, pytest.approx(means[best], abs=1e-5))]
    concat(paths, out, keep="all", index="none")
    assert list(firth.open(out)) == [*WORDS, "extra"]
    np.testing.assert_allclose(firth.open(out).vector("extra"), [0] * 8 + [*unit(other[0])], atol=1e-6)


def test_concat_drops_no_section_unasked(model, out):
    words, spatial = Section({"a": np.ones(2)}), Section({"a": np.ones((1, 8))}, spatial=("a",))
    paths = model("a", sections={"subwords": spatial}), model("b", sections={"note": words})
    with pytest.raises(InputError, match="drop= subwords"):
        concat(paths, out)
    concat(paths, out, drop=["subwords"], index="none")
    assert {"subwords", "note"} & set(firth.open(out).info().sections) == {"note"}
    with pytest.raises(InputError, match="drop= note"):
        concat([paths[1], model("c", sections={"note": Section({"a": np.zeros(2)})})], out)


def test_align_is_scipys_procrustes(model, out):
    moved = (VECTORS + 0.3 * np.random.default_rng(4).standard_normal(VECTORS.shape)) @ TURN
    done = align(model("new", WORDS[::-1], moved[::-1]), out, to=model("old", WORDS[:200], VECTORS[:200]))
    rotation, _ = orthogonal_procrustes(unit(moved[:200]), unit(VECTORS[:200]))
    np.testing.assert_allclose(firth.open(out).space.vectors[::-1], moved @ rotation, atol=1e-4)
    assert done.anchors == 200
    assert done.cosine_before == pytest.approx(np.vecdot(unit(moved), unit(VECTORS))[:200].mean(), abs=1e-5)
    assert done.cosine_after == pytest.approx(
        np.vecdot(unit(moved @ rotation), unit(VECTORS))[:200].mean(), 1e-5
    )
    assert 0.9 < done.cosine_held_out < 0.99


def test_align_by_dictionary(model, out, tmp_path):
    new, old = model("new", [f"le_{word}" for word in WORDS], VECTORS @ TURN), model("old")
    with pytest.raises(InputError, match="dictionary="):
        align(new, out, to=old)
    (tmp_path / "d").write_text("fr;en\n" + "".join(f"le_{word};{word}\r\n" for word in WORDS[:20]))
    assert align(new, out, to=old, dictionary=tmp_path / "d", index="none").anchors == 20
    np.testing.assert_allclose(firth.open(out).space.vectors[:], VECTORS, atol=1e-4)
    with pytest.raises(InputError, match="too few"):
        align(new, out, to=old, dictionary=tmp_path / "d", anchors=5)


def test_align_turns_the_ngrams_too(model, out, tmp_path):
    convert(
        datapath("lee_fasttext_new.bin"), path := tmp_path / "new.firth", precision="float32", index="none"
    )
    new, turn = firth.open(path), ortho_group.rvs(10, random_state=0)
    align(path, out, to=model("old", list(new), new.space.vectors[:] @ turn), index="none")
    assert "ministerial" not in new
    np.testing.assert_allclose(
        firth.open(out).vector("ministerial"), new.vector("ministerial") @ turn, atol=5e-3
    )


def test_align_refuses_other_dimensions_and_named_columns(model, out):
    with pytest.raises(InputError, match="8 dimensions"):
        align(model("a"), out, to=model("b", vectors=VECTORS[:, :4]))
    with pytest.raises(InputError, match="drop= columns"):
        align(model("a", sections={"columns": Section()}), out, to=model("b"))


def test_diff_sees_through_a_rotation_and_finds_the_word_that_moved(model):
    old = model("old")
    same = diff(old, model("turned", WORDS[::-1], VECTORS[::-1] @ TURN), min_overlap=1, max_lost=0)
    assert (same.overlap, same.moved, same.failures) == (1, [], [])
    assert same.cosine < 0.5 < 0.999 < same.cosine_aligned
    vectors = VECTORS.copy()
    vectors[250] *= -1
    found = diff(old, model("new", ["fresh", *WORDS[1:]], vectors @ TURN), max_lost=0, min_cosine=0.9)
    assert (found.gained_words, found.lost_words, found.moved[0].word) == (["fresh"], WORDS[:1], WORDS[250])
    assert len(found.failures) == 2


def test_overlap_is_that_of_brute_force(model):
    narrow = VECTORS[:, :6]
    a, b = (np.argsort(-unit(v) @ unit(v).T)[:, 1:6] for v in (VECTORS, narrow))
    overlaps = np.array([len({*x} & {*y}) / 5 for x, y in zip(a, b, strict=True)])
    found = diff(model("old"), model("new", vectors=narrow), k=5, min_overlap=0.9)
    assert [band.overlap for band in found.by_frequency] == pytest.approx(
        [overlaps[:100].mean(), overlaps[100:].mean()]
    )
    assert (found.overlap, found.cosine, len(found.failures)) == (pytest.approx(overlaps.mean()), None, 1)


def test_models_with_no_word_in_common_fail_the_gate(model):
    assert diff(model("old"), model("new", ["x", "y"], VECTORS[:2]), min_overlap=0.1).failures


def test_concat_merges_phrases_and_needs_nothing_dropped_for_the_built_in_model(model, out):
    own = model(
        "own", ["cat", "dog", "big_cat"], VECTORS[:3], sections={PHRASES: phrases_section([("big", "cat")])}
    )
    other = model("other", ["a_b"], VECTORS[:1], sections={PHRASES: phrases_section([("a", "b")])})
    concat([own, other], out, keep="all")
    assert stored_phrases(firth.open(out).space) == [("big", "cat"), ("a", "b")]
    concat(["builtin", own], out)
    mean = np.mean([firth.open(path).similarity("cat", "dog") for path in (None, own)])
    assert firth.open(out).similarity("cat", "dog") == pytest.approx(mean, abs=1e-4)
    assert firth.open(out).encode("cat dog").any()


def test_builtin_names_the_built_in_model_unless_a_file_has_that_name(model, builtin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert firth.open("builtin").version == builtin.version
    convert("builtin", "some.firth", limit=5)
    assert list(firth.open("some.firth")) == list(builtin)[:5]
    model("own").rename("builtin")
    assert list(firth.open("builtin")) == WORDS
    assert convert("builtin", "all.vec").words == len(WORDS)
