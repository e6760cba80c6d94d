import json
import subprocess
import sys
from pathlib import Path

import pytest

from firth_trainer.classifier.training import train_classifier

RELEASED = Path(__file__).parent.parent / "core" / "released" / "classifier-0.1.0"
TOPICS = {"food": ["bread", "soup", "rice", "cake"], "sport": ["golf", "rugby", "tennis", "hockey"]}


@pytest.fixture(scope="module")
def topics(builtin, tmp_path_factory):
    path = tmp_path_factory.mktemp("classify") / "topics.firth"
    examples = [(f"{a} {b}", label) for label, words in TOPICS.items() for a in words for b in words]
    train_classifier(examples, builtin)[0].save(path)
    return path


def test_a_text_or_a_file_is_labelled(shell, topics, tmp_path):
    answer = json.loads(shell("classify", "tennis and/or golf " * 30, "-m", topics, "--json").stdout)
    assert (answer["model"], answer["label"], list(answer["probabilities"])[-1]) == (
        "topics",
        "sport",
        "food",
    )
    (tmp_path / "new.txt").write_text("rice soup\n")
    assert "food" in shell("classify", tmp_path / "new.txt", "-m", topics).stdout
    for source in ("rice soup", tmp_path / "new.txt"):
        assert "sport" not in shell("classify", source, "-m", topics, "-k", "1", "--json").stdout
    assert "such file" in shell("classify", "nwe.txt", "-m", topics, "-o", tmp_path / "a.csv", code=1).stderr


def test_labelling_needs_no_training_library(topics):
    code = "import sys; sys.modules.update(dict.fromkeys(['scipy', 'sklearn']))\n"
    code += "from firth_cli.main import main; main()"
    arguments = [sys.executable, "-c", code, "classify", "rice soup", "-m", topics]
    assert subprocess.check_output(arguments, text=True).split()[:2] == ["label", "food"]


def test_a_released_classifier_labels_with_its_own_model(shell):
    using = "--using", RELEASED / "topics.npz"
    done = shell("classify", "-", *using, "-m", RELEASED / "words.firth", input="I like basketball\n")
    assert done.stdout.split()[4:7] == ["1", "sport", "0.8279"]


def test_a_row_with_no_text_keeps_its_place(shell, topics, tmp_path):
    (tmp_path / "new.csv").write_text("id,text\n1,rice soup\n2,\n3,golf rugby\n")
    found = json.loads(shell("classify", tmp_path / "new.csv", "--using", topics, "--json").stdout)["results"]
    assert [(row["id"], row["label"]) for row in found] == [("1", "food"), ("2", None), ("3", "sport")]


def test_evaluate_joins_fields_as_classify_does(shell, topics, tmp_path):
    (tmp_path / "test.csv").write_text("subject,body,label\nrice soup,,food\n,golf rugby,sport\n")
    done = shell("evaluate", topics, tmp_path / "test.csv", "--field", "subject", "--field", "body", "--json")
    assert json.loads(done.stdout)["scores"][0]["scores"]["firth"]["accuracy"] == 1


def test_input_labels_a_file_as_using_does(shell, topics, tmp_path):
    (tmp_path / "new.csv").write_text("id,text\nb,rice soup\na,golf rugby\n")
    shell("classify", "--input", "new.csv", "-m", topics, "-o", "labels.jsonl", "-k", "1", cwd=tmp_path)
    rows = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
    assert [(r["id"], r["label"], *r["probabilities"]) for r in rows] == [
        ("b", "food", "food"),
        ("a", "sport", "sport"),
    ]
