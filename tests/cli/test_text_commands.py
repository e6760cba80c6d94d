import csv
import json

import firth

TOPICS = {
    "food": ["bread", "cheese", "soup", "rice", "butter", "salad", "cake", "pasta", "meat", "sauce"],
    "sport": ["football", "tennis", "hockey", "cricket", "rugby", "golf", "baseball", "boxing", "soccer"],
}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_index_then_search(shell, tmp_path):
    docs, output, copies = tmp_path / "docs.csv", tmp_path / "docs.firth", tmp_path / "copies.csv"
    docs.write_text("id,body\npets,A puppy plays outside\nmoney,Shares fell\n=1+1,a puppy plays outside!\n")
    done = shell("index", docs, "--field", "body", "-o", output, "--duplicates", copies, "--json")
    assert json.loads(done.stdout)["duplicates"] == [{"id": "=1+1", "duplicate_of": "pets", "score": 1}]
    assert [row["id"] for row in rows_of(copies)] == ["'=1+1"]
    found = json.loads(shell("search", "stock market", "-m", output, "-k", 1, "--json").stdout)["results"]
    assert [(document["id"], document["text"]) for document in found] == [("money", "Shares fell")]
    assert (
        "named twice"
        in shell("index", docs, "--field", "body", "-o", output, "--duplicates", docs, code=1).stderr
    )


def test_fields_are_joined_and_duplicates_wait_to_be_asked_for(shell, tmp_path):
    docs, output = tmp_path / "docs.csv", tmp_path / "docs.firth"
    docs.write_text("id,brand,name\n1,Zorvex,steel kettle\n2,Zorvex,steel kettle\n")
    done = shell("index", "--field", "brand", "--field", "name", docs, "-o", output, "--json")
    assert json.loads(done.stdout)["duplicates"] == []
    assert firth.open(output).search("zorvex")[0].text == "Zorvex\nsteel kettle"


def test_a_beir_folder_is_indexed_and_scored_with_no_flags(shell, tmp_path):
    (tmp_path / "qrels").mkdir()
    rows = [
        {"_id": "a", "id": 5, "title": "Kettles", "text": "They boil."},
        {"_id": "b", "title": "Sofas", "text": ""},
    ]
    (tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "queries.jsonl").write_text('{"_id": "q", "text": "ketle"}')
    (tmp_path / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\nq\ta\t1\n")
    shell("index", tmp_path, "-o", tmp_path / "docs.firth")
    assert list(firth.open(tmp_path / "docs.firth")) == ["a", "b"]
    table = [
        line.split()[:2] for line in shell("evaluate", tmp_path / "docs.firth", tmp_path).stdout.splitlines()
    ]
    assert table[1:3] == [["firth", "1.0000"], ["bm25", "0.0000"]]
    (tmp_path / "queries.jsonl").write_text('{"_id": "q", "text": "ketle"}\n{"_id": "q", "text": "sofa"}')
    assert (
        'line 2: the id "q" is taken' in shell("evaluate", tmp_path / "docs.firth", tmp_path, code=1).stderr
    )


def test_train_then_label(shell, tmp_path):
    examples, saved, labels = tmp_path / "examples.csv", tmp_path / "topics.npz", tmp_path / "labels.csv"
    rows = [f"{a} and {b},{topic}" for topic, words in TOPICS.items() for a in words for b in words[:3]]
    examples.write_text("\n".join(["text,topic", *rows]))
    report = json.loads(shell("classify", examples, "--label-field", "topic", "-o", saved, "--json").stdout)
    assert (report["examples"], report["accuracy"]) == (len(rows), 1)
    shell("classify", "-", "--using", saved, "-o", labels, input="basketball\n\nzzqxjk vvbnmq\nonion soup\n")
    found = rows_of(labels)
    assert [(row["id"], row["label"]) for row in found] == [("1", "sport"), ("3", ""), ("4", "food")]
    assert float(found[0]["p(sport)"]) == float(found[0]["probability"]) > 0.7
    assert "no effect" in shell("classify", examples, "--using", saved, "--frozen", code=1).stderr
    assert "new.txt" in shell("classify", "new.txt", "-m", saved, code=1, cwd=tmp_path).stderr


def test_expand_prints_each_term_with_its_weight(shell):
    assert shell("expand", "lamps").stdout.splitlines() == ["token  terms", "lamps  lamps (1), lamp (0.9)"]


def test_a_spreadsheet_saved_as_text_is_a_table(shell, tmp_path):
    docs, output = tmp_path / "docs.txt", tmp_path / "docs.firth"
    docs.write_bytes(b"\xef\xbb\xbfID\tTitle\tText\r\nk\tKettle\tIt boils\r\nb\t\t\r\ns\tSofa\tSoft\r\n")
    assert json.loads(shell("index", docs, "-o", output, "--json").stdout)["left_out"] == 1
    assert list(firth.open(output)) == ["k", "s"]
