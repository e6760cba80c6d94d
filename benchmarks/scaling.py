"""Every command and query on a tiny input, a usual one, and one ten times that. Nothing was tuned on these.

The text is Wikipedia in Cyrillic letters, so no fast path for ASCII applies. The vectors have 72 dimensions.
"""

import contextlib
import csv
import statistics
import string
import tempfile
from pathlib import Path

import firth
from firth.queries.catalog import QUERIES
from harness import FIRTH, WORK, evict, record, run, seconds
from inputs import large_model, raw_text
from serving import serving

CYRILLIC = str.maketrans(string.ascii_letters, "абцдефгхийклмнопщрстувшжызАБЦДЕФГХИЙКЛМНОПЩРСТУВШЖЫЗ")
SIZES = {"Tiny": (10_000, 200), "Usual": (500_000, 20_000), "Ten times": (5_000_000, 200_000)}  # text, words
TRAIN = "train text.txt --index none --dim 72"
COMMANDS = {
    "train": f"{TRAIN} --epochs 3 -o t.firth",
    "train, fasttext": f"{TRAIN} --epochs 1 --method fasttext -o t.firth",
    "train, doc2vec": f"{TRAIN} --epochs 2 --method doc2vec -o d2v.firth",
    "train, ppmi-svd": f"{TRAIN} --method ppmi-svd -o t.firth",
    "infer": "infer d2v.firth стате",
    "cluster": "cluster text.txt --clusters 50 -o paths",
    "convert, to text": "convert source.firth m.vec",
    "convert, with the index": "convert m.vec m.firth",
    "add": "add m.firth --remove-list gone.txt --index none -o t.firth",
    "concat": "concat m.firth m.firth --index none -o t.firth",
    "align": "align m.firth --to source.firth --index none -o t.firth",
    "diff": "diff source.firth m.firth",
    "retrofit": "retrofit pairs.tsv -m m.firth --index none -o lexicon.firth",
    "synonyms": "synonyms -m lexicon.firth -o synonyms.txt",
    "index": "index text.txt -m m.firth -o docs.firth",
    "classify": "classify labelled.csv -m m.firth -o labels.firth",
    "train, items": "train baskets.txt --items -o items.firth",
    "encode": "encode стате -m m.firth",
    "evaluate": "evaluate m.firth rated.tsv",
    "plot": "plot --words-file gone.txt -m m.firth -o map.png",
    "verify": "verify m.firth",
    "info": "info m.firth",
    "neighbors": "neighbors стате -m m.firth",
}


def prepare(text_words, model_words):
    source, lines, count = firth.open(large_model()).space, [], 0
    for line in raw_text().open():
        if len(line) > 100 and count < text_words:
            lines.append(line.translate(CYRILLIC))
            count += len(line.split())
    Path("text.txt").write_text("".join(lines))
    with Path("labelled.csv").open("w", newline="") as file:
        rows = [(line.strip(), 3 * n // len(lines)) for n, line in enumerate(lines)]
        csv.writer(file).writerows([("text", "label"), *rows[::3]])
    Path("baskets.txt").write_text("".join(" ".join(line.split()[:20]) + "\n" for line in lines[::4]))
    known = {}
    for row in range(model_words):
        known.setdefault(source.words[row].translate(CYRILLIC), row)
    words, rows = list(known), list(known.values())
    vectors, counts = source.vectors[rows][:, :72], source.frequency.counts[rows]
    firth.write("source.firth", words, vectors, counts=counts, index="none")
    pairs = list(zip(words[::4], words[1::4], strict=False))
    Path("pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    Path("rated.tsv").write_text("".join(f"{a}\t{b}\t{n % 10}.5\n" for n, (a, b) in enumerate(pairs)))
    Path("gone.txt").write_text("\n".join(words[100:130]))
    return words, lines


def questions(words, lines, n):
    """Label → the query, its model, and its parameters. Each `n` gives other words."""
    a, b, c = (words[(n * 7919 + k * 104_729) % len(words)] for k in (1, 2, 3))
    long = [word for word in words[:3000] if len(word) > 5 and word.isalpha()]
    typo = (lambda word: word[:3] + word[2:])(long[n % len(long)])
    some, text = words[n : n + 50], lines[n][:200]
    plain = {
        "vector": {"word": a},
        "vectors": {"sequences": [" ".join(some)]},
        "similarity": {"a": a, "b": b},
        "similarities": {"a": some},
        "neighbors": {"word": a},
        "analogy": {"a": a, "b": b, "c": c},
        "odd_one_out": {"words": [a, b, c]},
        "rank": {"a": a, "b": b},
        "resolve": {"word": typo},
        "suggest": {"word": typo[:2]},
        "axis": {"words": some, "negative": [a], "positive": [b]},
        "project": {"words": some},
        "senses": {"word": a},
        "overview": {"k": 100},
        "expand": {"text": f"{typo} {a} {b}"},
        "encode": {"texts": [line[:200] for line in lines[n : n + 20]]},
        "text_vector": {"text": text},
        "text_similarity": {"a": text, "b": lines[n + 1][:200]},
        "text_rank": {"text": text, "candidates": [line[:200] for line in lines[n : n + 20]]},
    }
    return {name: (name, "m", given) for name, given in plain.items()} | {
        "neighbors, exact": ("neighbors", "m", {"word": a, "exact": True}),
        "neighbors, within 50": ("neighbors", "m", {"word": a, "within": some}),
        "relations": ("relations", "lexicon", {"word": words[4 * n]}),
        "recommend": ("recommend", "items", {"items": lines[0].split()[:5] + lines[4 * n].split()[:2]}),
        "classify": ("classify", "labels", {"text": text}),
        "search": ("search", "docs", {"text": text}),
    }


def time_queries(words, lines):
    models, times = (
        {name: firth.open(f"{name}.firth") for name in ("m", "lexicon", "docs", "items", "labels")},
        {},
    )
    with serving(*(f"{name}.firth" for name in models)) as client:
        for n in range(21):
            for label, (name, model, given) in questions(words, lines, n).items():
                here, _ = seconds(models[model].batch, name, [given])
                there, reply = seconds(client.get, QUERIES[name].path, params={**given, "model": model})
                if reply.status_code != 404:  # a word that is refused is timed too
                    reply.raise_for_status()
                times.setdefault(label, []).append((here, there))
    return {
        label: [1e3 * statistics.median(side) for side in zip(*t, strict=True)] for label, t in times.items()
    }


def main():
    commands, queries = {}, {}

    def add(label, size, command, *prefix):
        took, memory = run(*prefix, *FIRTH, *command.split())
        commands.setdefault(label, {"Command": label})[size] = f"{took:.1f} s, {memory / 1e6:.0f} MB"

    for size, (text_words, model_words) in SIZES.items():
        with tempfile.TemporaryDirectory(dir=WORK) as folder, contextlib.chdir(folder):
            words, lines = prepare(text_words, model_words)
            for label, command in COMMANDS.items():
                if size == "Tiny" and label.startswith(("train", "cluster", "classify", "infer")):
                    run(*FIRTH, *command.split())  # compiles
                add(label, size, command)
            evict(Path("m.firth"))
            add("neighbors, the file not in the page cache", size, COMMANDS["neighbors"])
            if size == "Tiny":
                add("train, nothing compiled", size, COMMANDS["train"], "env", f"NUMBA_CACHE_DIR={folder}")
            for label, (here, there) in time_queries(words, lines).items():
                queries.setdefault(label, {"Query": label})[size] = f"{here:.2f} / {there:.2f}"
    sizes = "; ".join(
        f"{size.lower()}: {t:,} words of text, a model of {m:,}" for size, (t, m) in SIZES.items()
    )
    method = f"Wikipedia in Cyrillic, at 72 dimensions ({sizes}). Whole processes, with peak private memory."
    record("scaling-commands", "Every command, at three sizes", method, list(commands.values()))
    method = "The same inputs. Median milliseconds in Python / over HTTP from httpx, with cold caches."
    record("scaling-queries", "Every query, at three sizes", method, list(queries.values()))


if __name__ == "__main__":
    main()
