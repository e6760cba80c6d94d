"""Sessions and word lists give the same result however they were saved or piped."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

import firth
from firth.evaluation import evaluate
from firth.formats.conversion import convert
from firth.io.word_lists import read_words
from firth.items.sessions import read_sessions
from firth.labels.examples import read_examples

SESSIONS = [["a", "b", "c"], ["b", "a"]]
EVENTS = "Session,Item\ns1,a\ns2,b\ns1,b\ns1,c\ns2,a\n"


@pytest.fixture
def piped():
    """Gives a path that can be read only once."""
    reading, writing = os.pipe()

    def pipe(text):
        os.write(writing, text.encode())
        os.close(writing)
        return Path(f"/dev/fd/{reading}")

    yield pipe
    os.close(reading)


@pytest.mark.parametrize("field", [None, "item"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_of_events_is_known_by_its_header(tmp_path, separator, field):
    (path := tmp_path / "views.txt").write_text("Views in May\n" + EVENTS.replace(",", separator))
    assert list(read_sessions([path], None, field)) == SESSIONS


def test_a_table_of_events_may_be_piped(piped):
    assert list(read_sessions([piped(EVENTS.replace(",", "\t"))], None, None)) == SESSIONS


@pytest.mark.parametrize(
    ("text", "sessions"),
    [("a, b, c\r\nb, a\r\n", SESSIONS), ("1,5 a, b\nb a\n", [["1,5", "a,", "b"], ["b", "a"]])],
)
def test_commas_that_separate_ids_are_no_part_of_them(tmp_path, text, sessions):
    (path := tmp_path / "baskets.txt").write_bytes(text.encode())
    assert list(read_sessions([path], None, None)) == sessions


def test_all_piped_sessions_are_scored(tmp_path, piped):
    firth.write(tmp_path / "items.firth", list("abc"), np.eye(3) + 0.1, items=True)
    (scored,) = evaluate(firth.open(tmp_path / "items.firth"), piped("a b c\nb a\n"))
    assert scored.total == 3


@pytest.mark.parametrize("odd", ["a\tb", "a\nb", "a\n\nb"])
def test_a_word_in_a_table_keeps_its_tabs_and_line_breaks(tmp_path, odd):
    words = ["the", odd, "cat"]
    with (tmp_path / "words.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("word", "count"), *zip(words, (9, 8, 7), strict=True)])
    np.save(tmp_path / "vectors.npy", np.eye(3))
    convert(tmp_path / "vectors.npy", tmp_path / "out.firth", words=tmp_path / "words.csv")
    assert list(firth.open(tmp_path / "out.firth")) == words


def test_a_word_with_a_comma_is_no_heading(tmp_path):
    (path := tmp_path / "words.txt").write_text("the\t9\nname,first\t8\ncat\t7\n")
    assert read_words(path) == ["the", "name,first", "cat"]


def test_a_log_with_a_bad_first_row_is_not_scored_as_rated_pairs(tmp_path):
    firth.write(tmp_path / "items.firth", list("abc"), np.eye(3) + 0.1, items=True)
    (path := tmp_path / "later.csv").write_text("session,item,time\ns1,,1\ns1,a,2\ns1,b,3\ns1,c,4\n")
    (scored,) = evaluate(firth.open(tmp_path / "items.firth"), path)
    assert (scored.kind, scored.total) == ("sessions", 2)


def test_the_header_of_beir_judgements_gives_no_warning(tmp_path, builtin, caplog):
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\nq1\td1\t1\n")
    (tmp_path / "queries.jsonl").write_text('{"_id": "q1", "text": "sofa"}')
    (tmp_path / "corpus.jsonl").write_text('{"_id": "d1", "text": "leather sofa"}')
    assert evaluate(builtin, tmp_path)[0].total == 1
    assert "headings" not in caplog.text


def test_labelled_texts_may_be_in_fasttexts_form(tmp_path, piped):
    examples = read_examples(piped("__label__late where is it, please\n\nthe text __label__bill\n"))
    assert examples == [("where is it, please", "late"), ("the text", "bill")]
    (path := tmp_path / "train.txt").write_text("__label__a one\n__label__a __label__b two\n")
    with pytest.raises(firth.InputError, match="line 2: there are 2 labels"):
        read_examples(path)
