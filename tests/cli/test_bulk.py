"""Any query from a file to a file gives what Python gives, in the input's order."""

import csv
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import firth
from firth.queries.catalog import QUERIES
from firth_cli import bulk
from firth_cli.main import load

TEXTS = ["my card was stolen", "", 'the "parcel", late\nagain', "Zürich 東京 qzxvkj", "=SUM(A1)"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(firth.errors, "flag_of", None)  # Running a command sets it.
    return tmp_path


def run(line):
    name, *arguments = line.split()
    load(name).run(name, arguments)


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    return list(map(json.loads, lines) if path.suffix == ".jsonl" else csv.DictReader(lines))


@pytest.mark.parametrize("name", ["v.parquet", "v.csv", "v.jsonl", "v.npy"])
def test_texts_become_pythons_vectors(name, folder, builtin):
    texts, ids = TEXTS * 50, list(range(500, 0, -2))
    pq.write_table(pa.table({"ticket": ids, "body": texts}), "tickets.parquet")
    for _ in range(2):  # The second run replaces the first one's file.
        run(f"encode --input tickets.parquet --field body --id-field ticket -o {name}")
    if name == "v.npy":
        vectors = np.load(name)
    else:
        rows = read(folder / name)
        assert [row["ticket"] for row in rows] == ([str(key) for key in ids] if name == "v.csv" else ids)
        vectors = [json.loads(row["vector"]) if name == "v.csv" else row["vector"] for row in rows]
    assert np.array_equal(np.float32(vectors), builtin.encode(texts))


def test_every_words_neighbours_are_a_long_table(make_model, folder):
    model = make_model(["=cmd", "a,b", *map(str, range(300))], items=True)
    run("neighbors --all -k 3 -m model.firth -o related.parquet")
    expected = [(w, n, *hit) for w in model for n, hit in enumerate(model.neighbors(w, 3), 1)]
    found = [
        (row["input"], row["rank"], row["word"], row["score"]) for row in read(folder / "related.parquet")
    ]
    assert found == [(*row[:3], pytest.approx(row[3], abs=1e-6)) for row in expected]
    run("neighbors --all -k 3 -m model.firth -o related.csv")
    assert [row["input"] for row in read(folder / "related.csv")[:6:3]] == ["'=cmd", "a,b"]


def test_a_failed_row_gets_its_error_and_the_run_goes_on(shell, folder, builtin):
    done = shell("similarity", "--input", "-", "dog", "-o", "s.jsonl", input="cat\nqzxvkj\n\ngoverment\n")
    assert "1 of 3 rows failed" in done.stderr
    cat, unknown, typo = read(folder / "s.jsonl")
    assert (cat["score"], cat["error"]) == (pytest.approx(builtin.similarity("cat", "dog")), None)
    assert (unknown["id"], unknown["score"]) == (2, None)
    assert "not in the model" in unknown["error"]
    assert (typo["id"], typo["inexact"][0]["based_on"]) == (4, ["government"])


def test_one_refused_text_fails_alone(folder):
    (folder / "t.txt").write_text("a cat\nqzxvkj cat\na dog\n")
    run("encode --input t.txt --unknown error -o v.parquet")
    assert [(row["vector"] is None, bool(row["error"])) for row in read(folder / "v.parquet")] == [
        (False, False),
        (True, True),
        (False, False),
    ]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
@pytest.mark.parametrize(
    "line",
    [
        *("vector", "vectors", "resolve", "suggest", "senses", "text-vector", "expand", "similarities"),
        *(
            "odd-one-out",
            "project",
            "analogy king woman",
            "rank dog",
            "text-rank dog car",
            "text-similarity dog",
        ),
    ],
)
def test_each_query_has_columns(line, suffix, folder):
    name, *rest = line.split()
    listed = name in ("odd-one-out", "project")
    (folder / "in.txt").write_text("cat\tdog\tgranite\nred\tblue\tsofa\n" if listed else "man\nbank\n")
    run(f"{name} --input in.txt {' '.join(rest)} -o out{suffix}")
    rows = read(folder / f"out{suffix}")
    assert list(dict.fromkeys(int(row["id"]) for row in rows)) == [1, 2]
    assert not any(row["error"] for row in rows)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("encode t.csv", "firth encode --input t.csv -o answers.csv"),
        ("text-vector t.csv -o v.npy", "firth text-vector --input t.csv -o v.npy"),
        ("neighbors --input t.csv -o v.npy", "cannot be written as v.npy"),
        ("encode --input t.csv -o t.csv", "named twice"),
        ("encode --input t.csv -o mine.csv", "will not replace"),
        ("search --input t.csv -o found.csv", "Every row failed"),
        ("encode --input cut.csv -o v.csv", "line 302"),
        ("encode --input t.csv --all", "Leave one out"),
    ],
)
def test_a_mistake_is_refused_and_nothing_is_written(line, message, folder):
    files = {
        "t.csv": "id,text\n1,cat\n",
        "mine.csv": "a,b\n",
        "cut.csv": "id,text\n" + "1,cat\n" * 300 + "a,b,c\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    with pytest.raises(firth.InputError, match=message):
        run(line)
    assert {path.name: path.read_text() for path in folder.iterdir()} == files


def test_rows_are_read_no_further_ahead_than_a_batch(builtin):
    rows = iter([(number, "a cat") for number in range(100_000)])
    batches = bulk.answered(bulk.job_for(builtin, QUERIES["encode"], {}), bulk.Source({"id": int}, rows))
    assert next(batches)["id"][:2] == [0, 1]
    next(batches)
    assert next(rows)[0] < 20_000


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.jsonl", '{"items": [101, "102"]}\n'),
        ("b.txt", "101 102\n"),
        ("b.txt", "101, 102\n"),
        ("b.csv", 'user,items\nu,"[""101"", ""102""]"\n'),
    ],
)
def test_a_basket_is_read_as_training_reads_it(name, text, make_model, folder):
    model = make_model(list(map(str, range(100, 200))), items=True)
    (folder / name).write_text(text)
    run(f"recommend --input {name} -m model.firth -o next.jsonl")
    (row,) = read(folder / "next.jsonl")
    assert [hit["word"] for hit in row["results"]] == [hit[0] for hit in model.recommend(["101", "102"])]


def test_ids_saved_as_decimals_are_found_and_losses_are_told(make_model, folder, caplog):
    model = make_model(list(map(str, range(100, 200))), items=True)
    (folder / "t.csv").write_text("sku,price\n101.0,3\n,4\n")
    run("neighbors --input t.csv --within 102 gone -m model.firth -o near.jsonl")
    found, empty = read(folder / "near.jsonl")
    assert found["results"] == [{"word": "102", "score": pytest.approx(model.similarity("101", "102"))}]
    assert empty["error"] == "The cell is empty."
    assert caplog.text.count('such as "gone"') == 1
