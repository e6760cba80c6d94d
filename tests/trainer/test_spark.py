"""Spark with two real executors, over loopback."""

import gzip
import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import firth
from firth.errors import InputError
from firth_trainer import train

pytestmark = pytest.mark.system
MASTER = "local-cluster[2,1,1024]"
random = np.random.default_rng(0)
TOPICS = [[f"{topic}{n}" for n in range(30)] for topic in ("fish", "bird", "tree", "скала", "café")]
SHARES = 1 / np.arange(1, 31) / (1 / np.arange(1, 31)).sum()
TEXTS = [" ".join(random.choice(TOPICS[n % 5], 9, p=SHARES)) + f". The rare{n} end" for n in range(4000)]


@pytest.fixture(scope="module")
def spark():
    from firth_trainer.spark.session import spark_session

    with spark_session(MASTER) as session:
        session.conf.set("spark.sql.files.maxPartitionBytes", 100_000)  # so that small files are split too
        session.conf.set("spark.sql.files.openCostInBytes", 0)
        yield session


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A folder with each kind of file, saved as people save them."""
    folder = tmp_path_factory.mktemp("a corpus")
    text = "\ufeff" + "\r\n".join([*TEXTS[:2000], "", "kept \ufffd fish1 bird1"])
    (folder / "a [1], b.txt").write_bytes(text.encode())
    (folder / "c.txt.gz").write_bytes(gzip.compress("\n".join(TEXTS[2000:2500]).encode()))
    (folder / "d.txt.xz").write_bytes(lzma.compress("\n".join(TEXTS[2500:2600]).encode()))
    (folder / "_drafts").mkdir()
    for place, name in enumerate(["_first.txt", "_drafts/a.txt", "10:30 %41.txt", "unpacked.txt.gz"]):
        (folder / name).write_text("\n".join(TEXTS[2600 + place : 2900 : 4]))
    (folder / "packed.txt").write_bytes(gzip.compress("\n".join(TEXTS[2900:3000]).encode()))
    (folder / "e.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS[3000:3500]))
    rows = (f'{n};"{text.replace(". ", "." + chr(10))}"\n' for n, text in enumerate(TEXTS[3500:]))
    (folder / "f.csv").write_text("n;text\n" + "".join(rows))
    return folder


@pytest.fixture
def learn(spark, tmp_path):
    def learn(source, name, **settings):
        master = {} if name == "local" else {"spark": MASTER}
        common = {"index": "none", "precision": "float32", "min_count": 2, "threads": 1}
        return train(source, tmp_path / f"{name}.firth", **master | common | settings)

    return learn


@pytest.fixture
def fail_once(monkeypatch, tmp_path):
    """After this is called, the first task of each kind does all its work, hands it on, and then dies."""
    from pyspark import RDD, TaskContext

    folder, plain = tmp_path / "failures", RDD.mapPartitionsWithIndex
    folder.mkdir()

    def failing(rdd, function, preservesPartitioning=False):
        mark = folder / function.__name__

        def run(partition, elements):
            results = list(function(partition, elements))
            yield from results
            if results and mark.name in ("count", "deal", "learn") and not mark.exists():
                mark.touch()
                raise RuntimeError(f"Attempt {TaskContext.get().attemptNumber()} fails on purpose")

        return plain(rdd, run, preservesPartitioning)

    def start():
        monkeypatch.setattr(RDD, "mapPartitionsWithIndex", failing)
        return folder

    return start


@pytest.mark.parametrize("context", ["window", "sentence", "pattern"])
def test_counts_equal_the_local_ones(learn, corpus, tmp_path, context):
    (tmp_path / "damaged.txt").write_bytes(b"fish1 fish2\n" * 20 + b"fish1 caf\xe9 fish3\n")
    settings = {"method": "ppmi-svd", "context": context, "weighting": "none", "dim": "none", "columns": 200}
    local, remote = (
        learn([corpus, tmp_path / "damaged.txt"], name, **settings) for name in ("local", "remote")
    )
    assert remote.version == local.version  # a hash of the words and of every count
    assert remote.space.frequency.counts.tolist() == local.space.frequency.counts.tolist()
    assert remote.info().made[-1] == local.info().made[-1] | {"spark": True}


def test_lsa_has_the_local_documents(learn, corpus):
    settings = {"method": "lsa", "dim": 5, "weighting": "none"}
    local, remote = (learn(corpus, name, **settings) for name in ("local", "remote"))
    ours, theirs = ({hit.id: hit.score for hit in model.search("fish1", k=800)} for model in (remote, local))
    assert ours == pytest.approx(theirs, abs=2e-3)


def test_a_retried_task_is_not_counted_twice(learn, corpus, fail_once):
    failures = fail_once()
    local, remote = (learn(corpus, name, method="glove", dim="none") for name in ("local", "remote"))
    assert [mark.name for mark in failures.iterdir()] == ["count"]
    assert remote.version == local.version


def test_a_retried_task_is_not_learnt_twice(learn, corpus, fail_once, monkeypatch):
    monkeypatch.setattr("firth_trainer.spark.rounds.ROUNDS", {"skipgram": 3})
    settings = {"dim": 16, "epochs": 5, "partitions": 2, "sample": 0.01}
    undisturbed = learn(corpus, "first", **settings)
    failures = fail_once()
    # A limit that is nearly the model's size has each round's result fetched in parts.
    monkeypatch.setattr("firth_trainer.spark.corpus.result_limit", lambda _: 20_000)
    retried = learn(corpus, "second", **settings)
    assert sorted(mark.name for mark in failures.iterdir()) == ["deal", "learn"]
    assert retried.version == undisturbed.version
    for topic in TOPICS:
        assert {word for word, _ in retried.neighbors(topic[20], k=5)} <= set(topic)


def test_another_file_system_gives_the_local_counts(learn, spark, corpus, tmp_path):
    folder = shutil.copytree(corpus, tmp_path / "mounted" / "corpus", ignore=shutil.ignore_patterns("*:*"))
    spark.conf.set("fs.viewfs.mounttable.test.link./data", folder.parent.as_uri())
    settings = {"method": "glove", "dim": "none"}
    with pytest.raises(InputError, match=r"cannot read viewfs://test/data/corpus/_first\.txt.*Rename it"):
        learn("viewfs://test/data/corpus", "remote", **settings)
    (folder / "_first.txt").write_text("")
    assert (
        learn("viewfs://test/data/corpus", "remote", **settings).version
        == learn(folder, "local", **settings).version
    )


def test_turkish_gets_the_local_tokeniser(learn, tmp_path):
    (tmp_path / "tr.txt").write_text("IŞIK ve ışık için İstanbul'da bir ılık sabah başladı, değil mi\n" * 400)
    local, remote = (
        learn(tmp_path / "tr.txt", name, method="glove", dim="none") for name in ("local", "remote")
    )
    assert (remote.space.tokenizer, remote.version) == ("turkish", local.version)


def test_errors_name_the_file(learn, tmp_path):
    with pytest.raises(InputError, match=r"finds no file or folder .*missing"):
        learn(tmp_path / "missing.txt", "remote")
    (tmp_path / "latin.txt").write_bytes("café crème\n".encode("latin-1") * 9)
    with pytest.raises(InputError, match=rf"{tmp_path}/latin.txt, line 1: this is not UTF-8"):
        learn(tmp_path / "latin.txt", "remote")
    with pytest.raises(InputError, match="phrases=True works on one machine only"):
        learn(tmp_path / "latin.txt", "remote", phrases=True)


def test_the_documented_spark_submit_line(corpus, tmp_path):
    (tmp_path / "job.py").write_text("from firth_cli.main import main\nmain()\n")
    submit = [Path(sys.executable).with_name("spark-submit"), "--master", "local[2]", tmp_path / "job.py"]
    options = "--spark local[2] --method cbow --dim 16 --sample 0.01 --min-count 2 --index none"
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [*submit, "train", f"file://{corpus}/{{c,x}}*.gz", "-o", tmp_path / "x.firth", *options.split()]
    subprocess.run(command, env=environment, check=True, timeout=240)
    assert {word for word, _ in firth.open(tmp_path / "x.firth").neighbors("fish3", k=3)} <= set(TOPICS[0])


def test_an_executors_error_names_options_as_the_shell_does(shell, tmp_path):
    (tmp_path / "a.csv").write_text("id,body\n1,some words\n")
    done = shell("train", tmp_path / "a.csv", "-o", tmp_path / "x.firth", "--spark", "local[1]", code=1)
    assert "a.csv, line 1: there is no column" in done.stderr
    assert "--field" in done.stderr
