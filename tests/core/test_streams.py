import bz2
import gzip
import lzma
import zipfile

import pytest
from xopen import xopen

from firth import InputError
from firth.io.streams import open_bytes, read_lines

TEXT = "".join(f"línea {n}\n" for n in range(2000)).encode()


def pack(path, data=TEXT):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("folder/text", data)
            archive.writestr("__MACOSX/folder/._text", b"x")
            archive.writestr("README.md", b"x")
    elif path.suffix == ".zst":
        with xopen(path, "wb", threads=0) as file:
            file.write(data)
    else:
        path.write_bytes({".gz": gzip, ".bz2": bz2, ".xz": lzma}[path.suffix].compress(data))
    return path


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst", ".zip"])
def test_compression_is_told_by_content_and_damage_is_named(tmp_path, suffix):
    path = pack(tmp_path / f"a{suffix}").rename(tmp_path / "unnamed")
    assert "".join(read_lines(path)).encode() == TEXT
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="unnamed is damaged or cut short"):
        list(read_lines(path))


def test_a_file_that_a_browser_unpacked_keeps_working(tmp_path):
    (tmp_path / "a.gz").write_bytes(b"\xef\xbb\xbfa\r\nb\rc\xe2\x80\xa8d")
    assert list(read_lines(tmp_path / "a.gz")) == ["a\r\n", "b\r", "c\u2028d"]


@pytest.mark.parametrize(("data", "line"), [(b"a\nb\ncaf\xe9\n", 3), ("a\n".encode("utf-16-le"), 1)])
def test_other_encodings_are_refused_by_line(tmp_path, data, line):
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(InputError, match=f"line {line}: this is not UTF-8"):
        list(read_lines(tmp_path / "a"))


def test_the_callers_own_errors_pass_through(tmp_path):
    with pytest.raises(EOFError), open_bytes(pack(tmp_path / "a.gz")):
        raise EOFError


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(InputError, match=f"Cannot read {path}"):
            list(read_lines(path))


def test_a_model_in_the_place_of_text_is_named(make_model):
    with pytest.raises(InputError, match="is a model, where text is expected"):
        list(read_lines(make_model(["cat"], [[1, 0]]).space.file.path))
