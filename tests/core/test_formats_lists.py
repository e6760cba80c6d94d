"""Word lists and test sets, as people keep them."""

import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import firth
from firth import InputError
from firth.evaluation.shapes import read_test_set
from firth.formats import convert
from firth.io.word_lists import read_words

PAIRS = [("tiger", "cat", 7.5), ("book", "paper", 7.25), ("king", "cabbage", 0.5), ("cup", "food", 5.0)]
RATED = "word pairs", [[a, b, str(rating)] for a, b, rating in PAIRS]
QUESTIONS = [["man", "king", "woman", "queen"], ["go", "went", "see", "saw"], ["a", "an", "big", "bigger"]]


@pytest.fixture
def saved(tmp_path):
    def save(heading, layout="", rows=(), name="list"):
        text = heading + "".join(layout.format(*row, n=n) + "\n" for n, row in enumerate(rows, 1))
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def converted(tmp_path):
    def words_of(source, **options):
        convert(source, tmp_path / "out.firth", index="none", **options)
        return firth.open(tmp_path / "out.firth")

    return words_of


@pytest.mark.parametrize(
    ("heading", "layout"),
    [
        ("", "{}\t12"),
        ("", "{}, 12"),
        ("", '"{}";;'),
        ("Begriff\tAnzahl\n", "{}\t3"),
        ("word,2023,2024\n", "{},3,4"),
        ("My 3 words,\n,\nnote,Word\n", "fine,{}"),
        (",term\n", "{n},{}"),
        ("sku|name\n", "{}|A thing"),
    ],
)
def test_a_word_list_may_have_other_columns(saved, heading, layout):
    words = ["cat", "new york", "word"]
    assert read_words(saved(heading, layout, zip(words), "list.csv")) == words


@pytest.mark.parametrize(
    "words",
    [["1,000", "2,000"], ["Smith, John", "Doe, Jane"], ["duck|NOUN", "duck|VERB"], [",", "a", ";"], ["a,b"]],
)
def test_words_may_hold_separators(saved, words):
    assert read_words(saved("", "{}", zip(words))) == words


@pytest.mark.parametrize(
    ("heading", "layout", "words"),
    [
        ("", "{}", ["the_", ", ", ",", " "]),
        ("", "{}", ["a", " ", "\xa0", '"']),
        ("", "{} \r", ["the", "cat", "new york", "dog"]),
        ("word\tcount\n", "{}\t{n}", ["the", " the", '"', "word"]),
        ("Title\tGenre\n", "{}\tdrama", ["Heat", "Up", "Her", "It"]),
        ("Index\tLabel\n", "{n}\t{}", ["the", "cat", "7", "dog"]),
        ("", "{}\t-{n}.5", ["<unk>", "▁the", "word", "s"]),
    ],
)
def test_each_vector_keeps_its_token(saved, converted, tmp_path, heading, layout, words):
    np.savetxt(tmp_path / "tensors.tsv", np.eye(4), delimiter="\t")
    model = converted(tmp_path / "tensors.tsv", words=saved(heading, layout, zip(words)))
    assert list(model) == words
    assert np.array_equal(model[words], np.eye(4))
    counts = model.space.frequency.counts
    assert (counts is not None and counts.tolist() == [1, 2, 3, 4]) == ("count" in heading)


@pytest.mark.parametrize(
    ("heading", "layout"),
    [
        ("Word 1\tWord 2\tHuman (mean)\t1\t2\t3\n", "{}\t{}\t{}\t9\t4\t{n}"),
        ("Word 1 Word 2 Human (mean)\n", "{} {} {}"),
        ("Similarity ratings 2024\n", "{} {} {}"),
        ("Set 2 of 3,,\n", "{},{},{}"),
        ("word1,word2,value,score_sd\n", "{},{},{},0.{n}"),
        ("Mot 1;Mot 2;Note\n", "{};{};{}"),
        ("pair_id,word1,word2,raters,score,note\n", "{n},{},{},13,{},fine"),
    ],
)
def test_rated_pairs_with_other_columns_and_headings(saved, heading, layout):
    assert read_test_set(saved(heading, layout, PAIRS)) == RATED


@pytest.mark.parametrize(
    ("heading", "layout", "section"),
    [
        ("a,b,c,d\n", "{},{},{},{}", ""),
        (",category,word1,word2,word3,target\n", "{n},mixed,{},{},{},{}", "mixed"),
        ("Analogies of 2024\n: first part\n", "{}\t{}\t{}\t{}", "first part"),
    ],
)
def test_analogies_with_other_columns_and_headings(saved, heading, layout, section):
    found = read_test_set(saved(heading, layout, QUESTIONS))
    assert found == ("analogies", [[*words, section] for words in QUESTIONS])


@pytest.mark.parametrize(
    ("layout", "rows"),
    [
        ("noun,{},{},{}", PAIRS),
        ("p{n}\t{}\t{}\t{}\tsome note", PAIRS),
        ("news\t2012\t{2}\t{0}\t{1}", PAIRS),
        ("{n} {} {} {} {}", QUESTIONS),
        ("{}\t{}\t{}\t{}\t0.5", QUESTIONS),
        ("mixed\t{}\t{}\t{}\t{}", QUESTIONS),
    ],
)
def test_more_columns_of_text_need_a_heading(saved, layout, rows):
    with pytest.raises(InputError, match="add the headings"):
        read_test_set(saved("", layout, rows))


@pytest.mark.parametrize(
    ("heading", "layout"),
    [
        ("correct,misspelling,count\n", "{1},{0},{n}"),
        ("", "{}->{}\t12"),
        ("", "${1}\n{0} {n}"),
    ],
)
def test_misspellings_with_other_columns(saved, heading, layout):
    pairs = [["teh", "the"], ["recieve", "receive"], ["wich", "which"]]
    assert read_test_set(saved(heading, layout, pairs)) == ("misspellings", pairs)


def test_magnitudes_empty_key_is_left_out(converted, tmp_path, caplog):
    sound = Path(__file__).with_name("vector_cases") / "magnitude-sqlite" / "vectors.magnitude"
    words = list(converted(sound))
    (tmp_path / "m").write_bytes(sound.read_bytes())
    with closing(sqlite3.connect(tmp_path / "m")) as database, database:
        database.execute("UPDATE magnitude SET key = '' WHERE rowid = 2")
    assert list(converted(tmp_path / "m")) == [words[0], *words[2:]]
    assert "empty key" in caplog.text


@pytest.mark.parametrize(
    "data",
    [
        b"2 2 4 5 2 2166136261 < >\n0 0.1 0.2 \n1 0.3 0.4 \n",
        struct.pack("<16id3i", 793712314, 12, 4, 5, 1, 500, 5, 1, 2, 2, 20, 3, 4, 2, 1, 100, 1e-4, 9, 9, 0),
    ],
)
def test_floret_is_refused_by_name(converted, tmp_path, data):
    (tmp_path / "v").write_bytes(data)
    with pytest.raises(InputError, match=r"floret.*\.vec"):
        converted(tmp_path / "v", skip_bad_rows=True)


@pytest.mark.parametrize(
    ("heading", "layout"),
    [
        ("movieId,title,d0,d1\n", "10{n},{},{},{}"),
        ("word,n,V1,V2\n", "{},9{n},{},{}"),
        ("Wort;d1;d0;Cluster7\n", "{0};{2};{1};{n}"),
    ],
)
def test_a_column_beside_a_series_is_no_dimension(saved, converted, caplog, heading, layout):
    model = converted(saved(heading, layout, [("heat", 1, 0), ("up", 0, -1)]))
    assert model[["heat", "up"]].tolist() == [[1, 0], [0, -1]]
    assert "Left out" in caplog.text


@pytest.mark.parametrize("heading", ["word,x,y,z,w", "word,a1,a2,b1,b2", "word,X,X.1,X.2,X.3"])
def test_dimensions_need_not_be_one_series(saved, converted, heading):
    assert converted(saved(f"{heading}\ncat,0.5,0,1,2\ndog,0.5,1,0,3\n")).dim == 4


@pytest.mark.parametrize(
    "text", ["cat 0.15, 0.52, 0.33\ndog -0.61, 0.83, 0.12\n", "cat 0,15 0,52 0,33\ndog -0,61 0,83 0,12\n"]
)
def test_a_first_value_is_not_taken_into_the_word(saved, converted, text):
    with pytest.raises(InputError, match="both spaces and commas"):
        converted(saved(text))
    assert list(converted(saved("item 1,0.5,0.25\nitem 2,0.25,0.5\n"))) == ["item 1", "item 2"]


def test_items_are_keyed_by_their_ids_and_words_by_their_text(saved, converted):
    path = saved("id,name,d0,d1\n7,lamp,0.5,1\n9,sofa,1,0.5\n")
    assert list(converted(path, items=True)) == list(converted(path, field="id")) == ["7", "9"]
    assert list(converted(path)) == ["lamp", "sofa"]


def test_vectors_and_test_sets_may_be_json_lines(saved, converted):
    model = converted(
        saved('{"word": "up", "v": [0.5, -1]}\n{"word": "7", "v": [2, 1e-1]}\n'), precision="float32"
    )
    assert np.allclose(model[["up", "7"]], [[0.5, -1], [2, 0.1]])
    found = read_test_set(saved("", '{{"score": {2}, "sentence1": "{0}", "sentence2": "{1}"}}', PAIRS))
    assert found == RATED


def test_a_line_without_its_arrow_is_refused(saved):
    with pytest.raises(InputError, match="line 4: this is not a misspelling"):
        read_test_set(saved("Typos\nteh->the\nwich->which\nrecieve receive\nadn->and\n"))
