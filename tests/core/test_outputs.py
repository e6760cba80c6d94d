"""No output takes the place of a file that its owner would miss."""

import errno
import fcntl
import gzip
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import firth
from firth import InputError
from firth.formats import convert
from firth.io.atomic import MODEL, drafting, replacing
from firth.io.reports import write_csv

SUFFIXES = ["firth", "vec", "txt.gz", "bin", "glove", "csv", "parquet", "npz", "tsv"]


@pytest.fixture
def source(make_model):
    return make_model(["кот", "dog", "7"], dim=3, index="none").space.file.path


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_only_a_file_of_the_same_format_is_replaced(source, tmp_path, suffix):
    others = [b"my only copy\n", b"12 34\n5 6 7\n", b"word,count\ncat,3\n", b"1\t2\n3\t4\n"]
    pq.write_table(pa.table({"word": ["a"], "vector": [[1.0]], "note": ["mine"]}), tmp_path / "mine")
    np.savez(tmp_path / "mine.npz", words=["a"], vectors=[[1.0]], notes=["mine"])
    others += [(tmp_path / name).read_bytes() for name in ("mine", "mine.npz")]
    for other in {*SUFFIXES} - {suffix, "txt.gz", "vec" if suffix == "txt.gz" else ""}:
        convert(source, tmp_path / f"other.{other}")
        others.append((tmp_path / f"other.{other}").read_bytes())
    output = tmp_path / f"out.{suffix}"
    for data in others:
        output.write_bytes(gzip.compress(data) if suffix.endswith("gz") else data)
        before = snapshot(tmp_path)
        with pytest.raises(InputError, match="exists, and is not"):
            convert(source, output)
        assert snapshot(tmp_path) == before
    output.write_bytes(b"")
    assert [convert(source, output, limit=limit).words for limit in (3, 2)] == [3, 2]


def test_an_input_is_never_replaced_with_less(source, tmp_path):
    convert(source, text := tmp_path / "v.vec")
    (link := tmp_path / "link.vec").symlink_to(text)
    before = snapshot(tmp_path)
    for given, output, options in (
        (text, text, {"limit": 1}),
        (text, link, {"limit": 1}),
        (source, source, {"limit": 1}),
        (source, source, {"precision": "int8"}),
    ):
        with pytest.raises(InputError, match="would lose"):
            convert(given, output, **options)
    assert snapshot(tmp_path) == before
    assert convert(source, source).words == 3


def test_the_projectors_labels_do_not_replace_other_metadata(source, tmp_path):
    (tmp_path / "out.metadata.tsv").write_text("word\tnote\ncat\tmine\n")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=r"out\.metadata\.tsv exists"):
        convert(source, tmp_path / "out.tsv")
    assert snapshot(tmp_path) == before


def test_a_report_replaces_only_a_report(tmp_path):
    report, path = [["id", "label", "probability"], ["1", "a", 0.5]], tmp_path / "labels.csv"
    path.write_text("id,label,text\n1,a,my example\n")
    with pytest.raises(InputError, match="exists, and is not"):
        write_csv(path, report)
    path.write_text('"id";"label";"probability"\n')
    write_csv(path, report)
    write_csv(path, report)


@pytest.mark.parametrize("exists", [True, False])
def test_a_symbolic_link_is_written_through(tmp_path, exists):
    (tmp_path / "releases").mkdir()
    target, link = tmp_path / "releases" / "1.firth", tmp_path / "current.firth"
    link.symlink_to("releases/1.firth")
    if exists:
        firth.write(target, ["old"], [[1.0]], index="none")
    firth.write(link, ["new"], [[1.0]], index="none")
    assert link.is_symlink()
    assert list(firth.open(target)) == ["new"]


def test_a_killed_writers_draft_is_removed_but_a_live_ones_is_not(tmp_path):
    path = tmp_path / "m.firth"
    for name in (".m.firth.0123abcd.partial", ".m.firth.0123abcd.lock", ".m.firth.4567abcd.partial"):
        (tmp_path / name).write_text("half")
    with replacing(path, MODEL) as live:
        live.write_text("last")
        firth.write(path, ["dog"], [[1.0]], index="none")
    assert snapshot(tmp_path) == {path: b"last"}


def test_the_draft_itself_is_not_locked(tmp_path):
    """On an SMB share, a lock would bar the descriptor that writes it."""
    with replacing(tmp_path / "out", MODEL) as draft, draft.open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_file_system_without_locks_is_written(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", refuse)
    path = tmp_path / "out"
    with replacing(path, MODEL) as outer:
        outer.write_text("last")
        with replacing(path, MODEL) as inner:
            inner.write_text("first")
    assert snapshot(tmp_path) == {path: b"last"}


def test_a_killed_readers_unpacked_copy_is_removed_by_the_next_writer(tmp_path):
    script = "import os, pathlib, firth.io.atomic as a\n"
    script += "with a.drafting(pathlib.Path()): os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert len(list(tmp_path.iterdir())) == 2
    with drafting(tmp_path) as live:
        firth.write(tmp_path / "m.firth", ["dog"], [[1.0]], index="none")
        assert live.exists()
    assert [path.name for path in tmp_path.iterdir()] == ["m.firth"]
