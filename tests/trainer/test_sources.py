import bz2
import gzip
import lzma

import pytest
from xopen import xopen

from firth import InputError
from firth_trainer.corpus.loading import read_corpus
from firth_trainer.corpus.settings import CorpusSettings, SourceSettings
from firth_trainer.corpus.sources import read_documents

TEXT = "Café au lait\nthe café\n".encode()


def counts(path, **settings):
    corpus = read_corpus(path, CorpusSettings(**settings))
    return dict(zip(corpus.vocabulary.words, corpus.vocabulary.counts, strict=True)), corpus


@pytest.mark.parametrize(
    ("name", "data", "field"),
    [
        ("a.txt", b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"), None),
        ("a.txt", TEXT.replace(b"\n", b"\r").strip(), None),
        ("a.txt.gz", gzip.compress(TEXT, mtime=0), None),
        ("a.bz2", bz2.compress(TEXT), None),
        ("a.xz", lzma.compress(TEXT), None),
        ("a.zst", None, None),
        ("a.jsonl", b'{"n": 1, "body": "Caf\\u00e9 au\\nlait"}\n{"body": "the caf\\u00e9"}\n', "body"),
        ("a.CSV", 'Export\nn;Text\n1;"Café au\nlait"\n\n2;the café\n'.encode(), None),
    ],
)
def test_every_form_gives_the_same_words(tmp_path, name, data, field):
    with open(tmp_path / name, "wb") if data else xopen(tmp_path / name, "wb") as file:  # noqa: PTH123
        file.write(data or TEXT)
    found, corpus = counts(tmp_path / name, field=field)
    assert found == {"café": 2, "au": 1, "lait": 1, "the": 1}
    assert len(corpus.ids) == 7


def test_a_folder_is_read_without_its_hidden_and_binary_files(tmp_path, caplog):
    (tmp_path / "sub").mkdir()
    for name, text in {"b.txt": "one two", "sub/a.md": "\nthree", ".git": "no", "c.png": "no"}.items():
        (tmp_path / name).write_text(text)
    assert list(read_documents([tmp_path])) == [("b.txt:1", "one two"), ("sub/a.md", "three")]
    by_file = read_documents([tmp_path], SourceSettings(document="file"))
    assert list(by_file) == [("b.txt", "one two"), ("sub/a.md", "three")]
    assert "c.png" in caplog.text


def test_a_damaged_line_is_dropped_and_reported(tmp_path, caplog):
    (tmp_path / "a.txt").write_bytes(b"good line\n" * 9 + b"bad \xff line\n")
    found, corpus = counts(tmp_path / "a.txt")
    assert found == {"good": 9, "line": 9}
    assert corpus.summary["dropped"]["undecodable_lines"] == 1
    assert "from line 10" in caplog.text


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", ("déjà vu\n" * 9).encode("latin-1"), "line 1: this is not UTF-8"),
        ("a.txt", "plain text".encode("utf-16"), "not UTF-8"),
        ("a.txt", b'{"body": "a b"}\n', '"body".*field='),
        ("a.csv", b"n,body\n1,a b\n", '"body".*field='),
        ("a.gz", gzip.compress(TEXT, mtime=0)[:-9], "cut short"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        counts(tmp_path / name)


def test_documents_need_ids_of_their_own(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n007,a\nx,b\n")
    (tmp_path / "b.csv").write_text("id,text\n007,c\n")
    documents = read_documents([tmp_path])
    assert [next(documents).key, next(documents).key] == ["007", "x"]
    with pytest.raises(InputError, match=r'b\.csv, line 2: the id "007" is taken'):
        next(documents)


def test_ids_that_were_saved_as_decimals_are_whole_again(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n101.0,a\n,b\n102.0,c\n")
    assert [key for key, _ in read_documents([tmp_path])] == ["101", "3", "102"]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_the_rows_of_a_products_variants_are_one_document(tmp_path, caplog, order):
    rows = ["cap,Cap,Green\n", "cap,,Purple\n", "cap,Cap,Red\n", "mug,Mug,Red\n"]
    (tmp_path / "a.csv").write_text("id,name,colour\n" + "".join(rows[n] for n in order))
    documents = read_documents([tmp_path / "a.csv"], SourceSettings(field=["name", "colour"]))
    assert [(key, text.split()) for key, text in documents] == [
        ("cap", ["Cap", "Green", "Purple", "Red"]),
        ("mug", ["Mug", "Red"]),
    ]
    assert "with the same id: 2" in caplog.text


@pytest.mark.parametrize(
    "settings", ['{"label": "Guides"}', '{\n  // a note\n  "text": "x"\n}', '["a", "b"]', ""]
)
def test_settings_in_a_folder_are_left_out_unless_they_are_named(tmp_path, caplog, settings):
    for name, text in {"a.txt": "one", "b.json": '{"text": "two"}', "site.json": settings}.items():
        (tmp_path / name).write_text(text)
    assert [text for _, text in read_documents([tmp_path])] == ["one", "two"]
    assert "site.json" in caplog.text
    with pytest.raises(InputError, match=r"site\.json"):
        list(read_documents(sorted(tmp_path.iterdir())))
