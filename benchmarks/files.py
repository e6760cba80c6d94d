"""Queries from a file to a file, beside the Python batch call on values that are already in memory."""

import csv
import itertools
import lzma
import multiprocessing
import re

import pyarrow as pa
import pyarrow.parquet as pq

import firth
from harness import DATA, FIRTH, WORK, record, run, seconds
from inputs import CORPUS, made

TEXTS, TICKETS, K = 1_000_000, 100_000, 20
SENTENCE_END = re.compile(r"(?<=[a-z)][.!?]) (?=[A-Z])")
EXAMPLES = DATA / "tasks/labels/banking77-train.csv"


def sentences():
    lines = (line.strip() for part in CORPUS for line in lzma.open(part, "rt") if len(line) > 40)  # noqa: SIM115
    return list(itertools.islice(itertools.chain.from_iterable(map(SENTENCE_END.split, lines)), TEXTS))


def write_csv(path, texts):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])


def in_python(job, path):
    """The seconds of the call alone. It runs in a process of its own, so that it too starts cold."""
    model = firth.open(path or None)
    if job == "neighbors":
        return seconds(model.batch, job, [{"word": word, "k": K} for word in model])[0]
    texts = pq.read_table(WORK / "sentences.parquet")["text"].to_pylist()
    if job == "encode":
        return seconds(model.encode, texts)[0]
    return seconds(model.batch, job, [{"text": text} for text in texts[:TICKETS]])[0]


def main():
    texts = sentences()
    table = pa.table({"id": range(len(texts)), "text": texts})
    parquet = made("sentences.parquet", lambda path: pq.write_table(table, path))
    many = made("sentences.csv", lambda path: write_csv(path, texts))
    some = made("tickets.csv", lambda path: write_csv(path, texts[:TICKETS]))
    topics = WORK / "topics.firth"
    run(*FIRTH, "classify", EXAMPLES, "-o", topics)
    jobs = [
        ("encode", ["--input", parquet], ".parquet", len(texts)),
        ("encode", ["--input", many], ".npy", len(texts)),
        ("neighbors", ["--all", "-k", K], ".csv", len(firth.open())),
        ("neighbors", ["--all", "-k", K], ".parquet", len(firth.open())),
        ("classify", ["--input", some, "-m", topics], ".jsonl", TICKETS),
    ]
    rows, python = [], {}
    for job, arguments, suffix, count in jobs:
        if job not in python:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                python[job] = pool.apply(in_python, (job, job == "classify" and topics))
        output = WORK / f"answers{suffix}"
        output.unlink(missing_ok=True)
        took, memory = run(*FIRTH, job, *arguments, "-o", output)
        output.unlink()
        source = getattr(arguments[1], "suffix", "--all")
        rows.append(
            {
                "Query": f"{job}, {source} to {suffix}",
                "Rows": f"{count:,}",
                "Command": f"{took:.1f} s, {memory / 1e6:.0f} MB",
                "Python": f"{python[job]:.1f} s",
                "Share of its speed": f"{python[job] / took:.0%}",
            }
        )
    method = (
        "The built-in model and Wikipedia's sentences. The command is a whole process, with its peak private "
        "memory, and it syncs its output. Python is `encode` or `batch` alone, in a new process."
    )
    record("files", "From a file to a file", method, rows)


if __name__ == "__main__":
    main()
