import csv

import numpy as np
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

import firth
from firth import InputError
from firth.formats import convert

WORDS = [
    "the",
    ",",
    '"',
    "007",
    "nan",
    "-",
    "=",
    "-ing",
    "@you",
    "海",
    "10\xa0km",
    "a\u2028b",
    "word",
    '"hi"',
]
OUTPUTS = [
    "vec",
    "txt.gz",
    "bin",
    "bin.zst",
    "glove",
    "glove.txt.xz",
    "csv",
    "CSV.bz2",
    "parquet",
    "npz",
    "tsv",
]


@pytest.fixture
def source(make_model):
    return make_model(WORDS, precision="float32", index="none", counts=np.arange(len(WORDS), 0, -1))


def path_of(model):
    return model.space.file.path


@pytest.mark.parametrize("suffix", OUTPUTS)
def test_every_output_reads_back(source, tmp_path, suffix):
    convert(path_of(source), tmp_path / f"out.{suffix}")
    convert(tmp_path / f"out.{suffix}", tmp_path / "back.firth", precision="float32", index="none")
    back = firth.open(tmp_path / "back.firth")
    assert list(back) == WORDS
    np.testing.assert_allclose(back.space.vectors[:], source.space.vectors[:], rtol=1e-6)


@pytest.mark.parametrize("suffix", ["vec", "vec.gz", "bin", "glove"])
def test_gensim_reads_every_bit(source, tmp_path, suffix):
    convert(path_of(source), path := tmp_path / f"out.{suffix}")
    peer = KeyedVectors.load_word2vec_format(str(path), binary=suffix == "bin", no_header=suffix == "glove")
    assert peer.index_to_key == WORDS
    assert np.array_equal(peer.vectors, source.space.vectors[:])


def test_other_libraries_read_the_tables(source, tmp_path):
    for suffix in ("csv", "npz", "parquet", "tsv"):
        convert(path_of(source), tmp_path / f"out.{suffix}")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    arrays, table = np.load(tmp_path / "out.npz"), pq.read_table(tmp_path / "out.parquet").to_pydict()
    for words, vectors in (
        ([row[0] for row in rows], [row[1:] for row in rows]),
        (arrays["words"].tolist(), arrays["vectors"]),
        (table["word"], table["vector"]),
        ((tmp_path / "out.metadata.tsv").read_text().split("\n")[:-1], np.loadtxt(tmp_path / "out.tsv")),
    ):
        assert words == WORDS
        assert np.array_equal(np.array(vectors, np.float32), source.space.vectors[:])
    assert table["count"] == arrays["counts"].tolist() == source.space.frequency.counts.tolist()


@pytest.mark.parametrize(
    ("suffix", "word", "written"),
    [
        ("vec", "new york", "new_york"),
        ("bin", "a\nb", "a_b"),
        ("glove", "a\tb", "a_b"),
        ("tsv", "a\rb", "a_b"),
        ("tsv", "\xa0", "_"),
        ("tsv", "\u3000\u2028", "_\u2028"),
        ("npz", "a\0", "a_"),
        ("csv", "=1+1", "_1+1"),
        ("csv", "@SUM(A1)", "_SUM(A1)"),
    ],
)
def test_a_word_that_the_format_cannot_hold(make_model, tmp_path, suffix, word, written):
    source, out = path_of(make_model(["one", word, "two"], index="none")), tmp_path / f"out.{suffix}"
    with pytest.raises(InputError, match=r"(?s)cannot hold.*replace_with=") as refusal:
        convert(source, out)
    assert firth.errors.quoted(word) in str(refusal.value)
    assert not out.exists()
    for options, words in (
        ({"replace_with": "_"}, ["one", written, "two"]),
        ({"skip_bad_rows": True}, ["one", "two"]),
    ):
        convert(source, out, **options)
        convert(out, tmp_path / "back.firth", index="none")
        back = firth.open(tmp_path / "back.firth")
        assert list(back) == words
        np.testing.assert_allclose(back.vector("two"), firth.open(source).vector("two"), atol=2e-3)


def test_csv_holds_spaces_and_newlines(make_model, tmp_path):
    words = [" the", "the", "a\r\nb", "new york", " "]
    convert(path_of(make_model(words, index="none")), tmp_path / "out.csv")
    convert(tmp_path / "out.csv", tmp_path / "back.firth", index="none")
    assert list(firth.open(tmp_path / "back.firth")) == words


def test_a_replacement_never_merges_two_words(make_model, tmp_path):
    with pytest.raises(InputError, match="another word already"):
        convert(path_of(make_model(["a b", "a_b"], index="none")), tmp_path / "out.vec", replace_with="_")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("o.vec", {"precision": "int8"}),
        ("o.vec", {"items": True}),
        ("o.firth", {"replace_with": "_"}),
        ("o.firth", {"member": "a"}),
        ("o.firth", {"encoding": "latin-1"}),
        ("o.firth.gz", {}),
        ("o.vec.zip", {}),
        ("o.unheard", {}),
    ],
)
def test_options_and_names_that_make_no_sense(source, tmp_path, name, options):
    with pytest.raises(InputError):
        convert(path_of(source), tmp_path / name, **options)


def test_a_model_is_cut_down_with_its_sections(tmp_path, caplog):
    path = tmp_path / "m.firth"
    convert(datapath("lee_fasttext_new.bin"), path, precision="int8", index="none")
    before = firth.open(path)
    convert(path, path := tmp_path / "small.firth", limit=100, index="none")
    after = firth.open(path)
    assert list(after) == list(before)[:100]
    assert after.info().precision == "int8"
    assert after.info().sections["subwords"] == before.info().sections["subwords"]
    convert(path, tmp_path / "m.vec")
    assert "subwords" in caplog.text


def test_float16_keeps_cosines_within_a_thousandth(tmp_path):
    peer = KeyedVectors.load_word2vec_format(datapath("euclidean_vectors.bin"), binary=True, limit=500)
    firth.write(tmp_path / "m.firth", peer.index_to_key, peer.vectors, index="none")
    ours, theirs = firth.open(tmp_path / "m.firth").space.vectors.unit(slice(None)), peer.get_normed_vectors()
    assert np.abs(ours @ ours.T - theirs @ theirs.T).max() < 1e-3
