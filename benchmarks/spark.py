"""Skip-gram and CBOW on Spark, beside MLlib and beside one machine. Parts: speed, merging."""

import os
import sys
import time

import numpy as np

import firth
from firth_trainer import train
from firth_trainer.spark.session import spark_session
from harness import FIRTH, WORK, record, run
from inputs import raw_text, tokenized_text
from methods import SCORING, scores

MASTER = "local-cluster[2,1,1024]"
SETTINGS = {"dim": 100, "window": 5, "min_count": 5, "index": "none"}
MODEL, LOCAL, PEER = WORK / "spark.firth", WORK / "local.firth", WORK / "mllib.firth"
EPOCHS = 2


def mllib():
    from pyspark.ml.feature import Word2Vec
    from pyspark.sql import SparkSession
    from pyspark.sql.functions import split

    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    start = time.perf_counter()
    config = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}  # not firth's JVM options
    with SparkSession.builder.master(MASTER).config(map=config).getOrCreate() as spark:
        sentences = (
            spark.read.text(str(tokenized_text()))
            .where("value != ''")
            .select(split("value", " ").alias("words"))
        )
        learner = Word2Vec(vectorSize=100, windowSize=5, maxIter=EPOCHS, numPartitions=2, inputCol="words")
        model = learner.fit(sentences)
        took = time.perf_counter() - start
        vectors = {row.word: row.vector.toArray() for row in model.getVectors().collect()}
    words = [word for word in firth.open(MODEL) if word in vectors]  # by frequency, as the analogies need
    firth.write(PEER, words, np.array([vectors[word] for word in words]), index="none")
    return took


def speed():
    tokenized_text()
    options = [part for name, value in SETTINGS.items() for part in (f"--{name.replace('_', '-')}", value)]
    ours, _ = run(*FIRTH, "train", raw_text(), "-o", MODEL, "--spark", MASTER, "--epochs", EPOCHS, *options)
    alone, _ = run(*FIRTH, "train", raw_text(), "-o", LOCAL, "--epochs", EPOCHS, *options)
    peer = mllib()
    runs = [("MLlib Word2Vec", peer, PEER), ("firth", ours, MODEL), ("firth without Spark", alone, LOCAL)]
    rows = [{"Trainer": name, "Seconds": f"{took:.0f}"} | scores(path) for name, took, path in runs]
    method = (
        f"Skip-gram on 17 million words, {EPOCHS} epochs, 100 dimensions, two partitions on `{MASTER}`, "
        "Spark's start included. MLlib is given tokenised text and stops at the model; firth goes from raw "
        f"text to the file. {SCORING}"
    )
    record("spark-speed", "Skip-gram on Spark", method, rows, {"Skip-gram on Spark": (peer / ours, 3)})


def merging():
    rows = []
    with spark_session(MASTER):
        for method in ("skipgram", "cbow"):
            for partitions in (None, 2, 8):
                where = {"spark": MASTER, "partitions": partitions} if partitions else {}
                made = train(raw_text(), MODEL, method=method, epochs=3, **SETTINGS, **where).info().made[-1]
                row = {
                    "Method": method,
                    "Partitions": partitions or "no Spark",
                    "Rounds": made.get("rounds", ""),
                }
                rows.append(row | scores(MODEL))
                print(rows[-1], file=sys.stderr)
    method = f"17 million words, 3 epochs, 100 dimensions, on `{MASTER}`."
    record("spark-merging", "What merging in rounds costs in quality", method, rows)


if __name__ == "__main__":
    for part in (speed, merging):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
