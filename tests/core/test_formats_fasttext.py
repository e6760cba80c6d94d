import gzip
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath

import firth
from firth import InputError
from firth.formats import convert

UNKNOWN = ["governments", "ministerial", "departments"]


def converted(source, folder, **options):
    convert(source, folder / "out.firth", precision="float32", index="none", **options)
    return firth.open(folder / "out.firth")


@pytest.mark.parametrize(
    "name",
    [
        "lee_fasttext",
        "lee_fasttext_new",
        "crime-and-punishment",
        "non_ascii_fasttext",
        "toy-model-pretrained",
    ],
)
def test_words_and_counts_are_gensims(tmp_path, name):
    peer, model = load_facebook_vectors(datapath(f"{name}.bin")), converted(datapath(f"{name}.bin"), tmp_path)
    assert list(model) == list(filter(None, peer.index_to_key))
    assert model.space.frequency.counts.tolist() == [peer.get_vecattr(word, "count") for word in model]
    words = [word for word in model if word != "</s>"]  # gensim gives it n-grams, and fastText does not
    np.testing.assert_allclose([model.vector(word) for word in words], peer[words], atol=2e-6)


@pytest.mark.parametrize("name", ["toy-model", "crime-and-punishment", "pang_lee_polarity_fasttext"])
def test_the_bin_gives_the_vec_that_fasttext_wrote_beside_it(tmp_path, name):
    a, b = (converted(datapath(name + suffix), tmp_path).space.vectors[:] for suffix in (".bin", ".vec"))
    np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-6)


def test_words_in_another_encoding_keep_their_own_ngrams(tmp_path, caplog):
    peer = load_facebook_vectors(datapath("non_ascii_fasttext.bin"))  # the same text, in UTF-8
    assert len(converted(datapath("cp852_fasttext.bin"), tmp_path)) == len(peer)
    assert "encoding=" in caplog.text
    assert set(converted(datapath("cp852_fasttext.bin"), tmp_path, encoding="cp852")) == set(
        peer.index_to_key
    )


def test_unknown_words_get_fasttexts_answer_from_a_compressed_file_cut_to_a_limit(tmp_path):
    source = Path(datapath("lee_fasttext_new.bin"))
    (tmp_path / "m.gz").write_bytes(gzip.compress(source.read_bytes()))
    model, peer = converted(tmp_path / "m.gz", tmp_path, limit=1500), load_facebook_vectors(str(source))
    assert len(model) == 1500
    np.testing.assert_allclose([model.vector(word) for word in UNKNOWN], peer[UNKNOWN], atol=2e-6)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.gz", "out.firth"]


@pytest.mark.parametrize(
    ("at", "value"), [(8, 2**31 - 1), (8, 4), (40, 2**30), (48, 2**30), (64, 2**30), (4, 13)]
)
def test_a_header_that_lies_is_refused(tmp_path, at, value):
    data = bytearray(Path(datapath("toy-model.bin")).read_bytes())
    struct.pack_into("<i", data, at, value)
    (tmp_path / "m.bin").write_bytes(data)
    with pytest.raises(InputError, match="fastText"):
        converted(tmp_path / "m.bin", tmp_path)


@pytest.mark.parametrize("size", [4, 50, 200, 1000, -1])
def test_a_cut_download_is_refused(tmp_path, size):
    (tmp_path / "m.bin").write_bytes(Path(datapath("toy-model.bin")).read_bytes()[:size])
    with pytest.raises(InputError, match="cut short"):
        converted(tmp_path / "m.bin", tmp_path)


@pytest.mark.system
@pytest.mark.parametrize("shortest", [1, 3])
def test_vectors_equal_the_fasttext_programs(tmp_path, shortest):
    text = Path(datapath("lee_background.cor")).read_bytes()[:50_000] + "čaj 東京 ".encode() * 9
    (tmp_path / "text").write_bytes(text + b"caf\xe9s \xa3\xa35 " * 9)
    options = f"-dim 8 -bucket 5000 -epoch 1 -thread 1 -verbose 0 -minn {shortest}".split()
    subprocess.run(
        ["fasttext", "skipgram", "-input", "text", "-output", "m", *options], cwd=tmp_path, check=True
    )
    model = converted(tmp_path / "m.bin", tmp_path)
    stored = model.space.vectors[:]
    words = [*UNKNOWN, "čajs", "the"]
    printed = subprocess.check_output(
        ["fasttext", "print-word-vectors", tmp_path / "m.bin"], input=" ".join(words), encoding="utf-8"
    )
    expected = np.array([line.split()[1:] for line in printed.splitlines()], float)
    np.testing.assert_allclose([model.vector(word) for word in words], expected, rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(stored, converted(tmp_path / "m.vec", tmp_path).space.vectors[:], 1e-4, 1e-7)
