import contextlib
import gzip
import json
import re
import resource
import sqlite3
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth import InputError
from firth.formats import convert

CASES = Path(__file__).with_name("vector_cases")
REFUSALS = {
    "empty-file": "is empty",
    "fewer-rows-than-header": "claims 8 rows.*ends after 5 rows",
    "gensim-pickle": "Python pickle.*save_word2vec_format",
    "git-lfs-pointer": "Git LFS pointer",
    "html-error-page": "HTML page",
    "huge-header-count": "claims 1000000000000 rows, more than the file holds",
    "more-rows-than-header": "more rows than the 4",
    "nan-value": "NaN",
    "short-row": "3 values where 5",
}
PETS = {"cat": [0.5, -1.25, 2.0], "dog": [1.5, 0.25, -3.0], "eel": [0.75, 8.0, 0.125]}
MATRIX = np.array(list(PETS.values()))


@pytest.fixture
def load(tmp_path):
    """Converts a file, or text or bytes saved under `name`, and gives its words and vectors."""

    def load(source, name="vectors", **options):
        if not isinstance(source, Path):
            (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
            source = tmp_path / name
        convert(source, tmp_path / "out.firth", precision="float32", index="none", **options)
        model = firth.open(tmp_path / "out.firth")
        return {word: model.vector(word) for word in model}

    return load


def assert_same(found, expected, tolerance=1e-6):
    assert list(found) == list(expected)
    np.testing.assert_allclose(list(found.values()), list(expected.values()), rtol=1e-6, atol=tolerance)


def binary(rows, ending=b"\n", kind="<f4"):
    body = [word + b" " + np.array(vector, kind).tobytes() + ending for word, vector in rows]
    return b"%d %d\n" % (len(rows), len(rows[0][1])) + b"".join(body)


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_files_as_people_have_them(load, case, caplog, tmp_path):
    expected = json.loads((CASES / case / "expected.json").read_text())
    if "vectors" in expected:
        assert_same(load(CASES / case / expected["input"]), expected["vectors"], expected["tolerance"])
        assert bool(caplog.text) == expected.get("warns", False)
        return
    with pytest.raises(InputError, match=REFUSALS[case]) as refusal:
        load(CASES / case / expected["input"])
    assert "line" not in expected or f"line {expected['line']}:" in str(refusal.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name",
    [
        "EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt",
        "crime-and-punishment.vec",
        "euclidean_vectors.bin",
        "high_precision.kv.bin",
        "high_precision.kv.txt",
        "lee_fasttext.vec",
        "poincare_vectors.bin",
        "test_glove.txt",
        "w2v_keyedvectors_load_test.modeldata",
        "word2vec_pre_kv_c",
    ],
)
def test_real_files_read_as_in_gensim(load, name):
    peer = KeyedVectors.load_word2vec_format(
        datapath(name), binary=name.endswith(".bin"), no_header="glove" in name, unicode_errors="replace"
    )
    assert_same(load(Path(datapath(name))), dict(zip(peer.index_to_key, peer.vectors, strict=True)))


@pytest.mark.parametrize(
    "text",
    [
        "\n3 3 \n  cat   0.5 -1.25  2\ndog\t1.5 .25 -3.\neel +0.75 8e0 0.125",
        "3\t3\rcat 0.5 -1.25 2\rdog 1.5 0.25 -3\reel 0.75 8 0.125\r",
        "cat,0.5,-1.25,2\ndog,1.5,0.25,-3\neel,0.75,8,0.125\n",
        "cat , 0.5, -1.25, 2\ndog , 1.5, 0.25, -3\neel , 0.75, 8, 0.125\n",
        "Pets 2024;;;\n;;;\nWord;x;y;z\ncat;0,5;-1,25;2\ndog;1,5;0,25;-3\n;;;\neel;0,75;8;0,125\n",
        "\t0\t1\t2\ncat\t0.5\t-1.25\t2\ndog\t1.5\t0.25\t-3\neel\t0.75\t8\t0.125\n",
        ",token,0,1,2\n0,cat,0.5,-1.25,2\n1,dog,1.5,0.25,-3\n2,eel,0.75,8,0.125\n",
        "0,1,2,word\n0.5,-1.25,2,cat\n1.5,0.25,-3,dog\n0.75,8,0.125,eel\n",
        '"V1"\t"V2"\t"V3"\n"cat"\t0.5\t-1.25\t2\n"dog"\t1.5\t0.25\t-3\n"eel"\t0.75\t8\t0.125\n',
        '"V1" "V2" "V3"\n"cat" 0.5 -1.25 2\n"dog" 1.5 0.25 -3\n"eel" 0.75 8 0.125\n',
        "word,d1,d10,d2\ncat,0.5,2,-1.25\ndog,1.5,-3,0.25\neel,0.75,0.125,8\n",
        "word,count,a,b,c\ncat,9,0.5,-1.25,2\ndog,7,1.5,0.25,-3\neel,1,0.75,8,0.125\n",
        'text,embedding\ncat,"[0.5, -1.25, 2]"\ndog,"[ 1.5 0.25\n -3. ]"\neel,"[0.75,8,0.125]"\n',
        "cat\t0.5,-1.25,2\ndog\t1.5,0.25,-3\neel\t0.75,8,0.125\n",
    ],
)
def test_layouts_of_text(load, text):
    assert_same(load(text), PETS)


@pytest.mark.parametrize("word", ["route 66", "a  b", " ", "#", '"', "nan", "1.5", "3 2", "<html>", "{"])
@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_odd_words_even_in_the_first_row(load, word, header):
    found = load(f"{header}{word} 0.5 0.25\nb 1.0 2.0\nc 3.0 4.0\nd 5.0 6.0\n")
    assert_same(found, {word: [0.5, 0.25], "b": [1, 2], "c": [3, 4], "d": [5, 6]})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b 0.1 0.2 0.3", "3 values where 2"),
        ("b 0.1 0.2 x 0.3 0.4", "5 values where 2"),
        ("b", "0 values where 2"),
        ("b 0.1 1,5", '"1,5" in place of a number'),
        ("b 0.1 -inf", "infinite"),
        ("b 0.1 1e39", "too large"),
        (" 0.1 0.2", "no word"),
    ],
)
def test_a_bad_row_is_refused_or_skipped(load, row, message, caplog):
    text = f"a 1.0 2.0\n\n{row}\nc 3.0 4.0\n"
    with pytest.raises(InputError, match=f"line 3: .*{re.escape(message)}"):
        load(text)
    assert_same(load(text, skip_bad_rows=True), {"a": [1, 2], "c": [3, 4]})
    assert "line 3" in caplog.text
    assert_same(load(text, limit=1), {"a": [1, 2]})


def test_rows_and_line_numbers_survive_block_edges(load):
    vectors = np.random.default_rng(0).standard_normal((2500, 200)).astype(np.float32)
    rows = [(f"w{n}".encode(), vector) for n, vector in enumerate(vectors)]
    expected = {word.decode(): vector for word, vector in rows}
    assert_same(load(binary(rows, b"")), expected)
    text = "".join(f"{word} {' '.join(map(str, vector.tolist()))}\r\n" for word, vector in expected.items())
    assert_same(load(text), expected)
    with pytest.raises(InputError, match="line 2501"):
        load(text + "cut 0.1")


@pytest.mark.parametrize("ending", [b"", b"\n"])
@pytest.mark.parametrize("word", [b"new york", b"new car"])
def test_a_space_in_a_binary_word_is_not_misread(load, ending, word):
    vectors = np.random.default_rng(0).standard_normal((3, 20))
    with pytest.raises(InputError, match="out of step"):
        load(binary(list(zip([b"a", word, b"c"], vectors, strict=True)), ending))


def test_binary_files_that_are_cut_or_float64(load):
    rows = [(word.encode(), np.array(vector) / 3) for word, vector in PETS.items()]
    with pytest.raises(InputError, match=r"claims 3 rows.*after 2 rows"):
        load(binary(rows)[:-5])
    assert list(load(binary(rows)[:-5], skip_bad_rows=True)) == ["cat", "dog"]
    with pytest.raises(InputError):
        load(binary(rows, kind="<f8"))


def test_another_encoding_must_be_named(load):
    data = "café 1.0 2.0\nthe 3.0 4.0\n".encode("latin-1")
    with pytest.raises(InputError, match=r"line 1.*encoding="):
        load(data)
    assert list(load(data, encoding="latin-1")) == ["café", "the"]


def test_a_zip_of_several_models_lists_them(load, tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("glove.1d.txt", "a 0.5\n")
        archive.writestr("glove.2d.txt", "a 0.5 1\n")
    with pytest.raises(InputError, match=r"(?s)--member.*glove\.1d\.txt.*glove\.2d\.txt"):
        load(tmp_path / "glove.zip")
    assert_same(load(tmp_path / "glove.zip", member="glove.2d.txt"), {"a": [0.5, 1]})


def test_arrays_with_their_word_lists(load, tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(MATRIX.astype(">f8")))
    with pytest.raises(InputError, match="words="):
        load(tmp_path / "a.npy")
    (tmp_path / "a.vocab").write_text("cat 9\ndog 5\neel 5\n")
    assert_same(load(tmp_path / "a.npy"), PETS)
    assert firth.open(tmp_path / "out.firth").space.frequency.counts.tolist() == [9, 5, 5]
    (tmp_path / "short").write_text("cat\ndog\n")
    with pytest.raises(InputError, match="3 vectors, but 2 words"):
        load(tmp_path / "a.npy", words=tmp_path / "short")
    np.savetxt(tmp_path / "bare", MATRIX)
    with pytest.raises(InputError, match="no words"):
        load(tmp_path / "bare")
    assert_same(load(tmp_path / "bare", words=tmp_path / "a.vocab"), PETS)
    np.savez_compressed(tmp_path / "b.npz", list(PETS), MATRIX.astype(np.float16))
    assert_same(load(tmp_path / "b.npz"), PETS)
    np.savez(tmp_path / "c.npz", words=np.array(list(PETS), object), vectors=MATRIX)
    with pytest.raises(InputError, match="pickled"):
        load(tmp_path / "c.npz")
    assert_same(load(tmp_path / "c.npz", words=tmp_path / "a.vocab"), PETS)


@pytest.mark.parametrize(
    "columns",
    [
        {"id": [7, 8, 9], "token": list(PETS), "embedding": list(PETS.values())},
        {"0": MATRIX[:, 0], "1": MATRIX[:, 1], "2": MATRIX[:, 2], "__index_level_0__": list(PETS)},
        {"noun": pa.array(list(PETS)).dictionary_encode(), "v": list(MATRIX.astype(np.float16))},
    ],
)
def test_layouts_of_parquet(load, tmp_path, columns):
    pq.write_table(pa.table(columns), tmp_path / "p")
    assert_same(load(tmp_path / "p"), PETS)
    assert_same(load(gzip.compress((tmp_path / "p").read_bytes())), PETS)


def test_gaps_in_parquet(load, tmp_path):
    vectors = [[1.0, 2], None, [1], [1, None], [3, 4], [5, 6]]
    pq.write_table(pa.table({"item_id": [1, 2, 3, 4, None, 6], "v": vectors}), tmp_path / "p")
    with pytest.raises(InputError, match='row 2: "2" has 0 values'):
        load(tmp_path / "p")
    assert_same(load(tmp_path / "p", skip_bad_rows=True), {"1": [1, 2], "6": [5, 6]})


@contextlib.contextmanager
def little_memory():
    """A gigabyte more than the process has mapped."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + (1 << 30), limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize("place", [7, 9, 12], ids=["unpacked-size", "packed-size", "values"])
def test_a_parquet_page_that_claims_gigabytes_is_damaged(load, tmp_path, place):
    pq.write_table(pa.table({"word": list(PETS), "v": list(PETS.values())}), tmp_path / "p")
    assert_same(load(tmp_path / "p"), PETS)
    data = (tmp_path / "p").read_bytes()
    assert data[place - 1] == 0x15  # Thrift's mark of a 32-bit field, here of the first page's header
    with little_memory(), pytest.raises(InputError, match="is damaged"):
        load(data[:place] + b"\xfe\xff\xff\xff\x0f" + data[place + 1 :])


def test_a_sound_parquet_file_is_not_blamed_for_a_lack_of_memory(load, tmp_path, monkeypatch):
    def fail(*_):
        raise pa.ArrowMemoryError("malloc of size 4096 failed")

    pq.write_table(pa.table({"word": list(PETS), "v": list(PETS.values())}), tmp_path / "p")
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", fail)
    with pytest.raises(MemoryError):
        load(tmp_path / "p")


def test_a_numpy_header_that_claims_gigabytes_is_damaged(load):
    with little_memory(), pytest.raises(InputError, match="is damaged"):
        load(b"\x93NUMPY\x02\x00\xff\xff\xff\xff" + bytes(100))


def test_prose_is_sent_to_the_trainer(load):
    with pytest.raises(InputError, match=r"holds no vectors.*firth train"):
        load(
            "Cats\nThe cat sat, in 1990, on a mat.\nIt purred, 3, times.\n"
            + "It slept, and woke, and ate.\n" * 3
        )


def test_another_database_is_not_magnitude(load, tmp_path):
    sqlite3.connect(tmp_path / "db").execute("CREATE TABLE other (a)").connection.close()
    with pytest.raises(InputError, match="not Magnitude's"):
        load(tmp_path / "db")


SEEDS = [
    *(path.read_bytes() for path in sorted(CASES.glob("*/vectors.*")) if path.stat().st_size),
    Path(datapath("toy-model.bin")).read_bytes(),
]


@given(st.sampled_from(SEEDS), st.integers(0, 400), st.integers(0, 8), st.binary(max_size=8), st.booleans())
def test_damage_gives_a_sound_model_or_a_refusal(tmp_path_factory, seed, at, gone, new, skip):
    folder = tmp_path_factory.getbasetemp()
    (folder / "damaged").write_bytes(seed[:at] + new + seed[at + gone :])
    try:
        done = convert(folder / "damaged", folder / "damaged.firth", index="none", skip_bad_rows=skip)
    except InputError:
        return
    model = firth.open(folder / "damaged.firth")
    model.verify()
    assert len(model) == done.words


def test_importing_firth_leaves_pyarrow_alone():
    subprocess.run(
        [sys.executable, "-c", "import firth, sys; assert 'pyarrow' not in sys.modules"], check=True
    )
