"""Conversion beside gensim's readers; file sizes; memory; and the cost of int8.

Parts: reading, indexed, memory, precision.
"""

import sys

import numpy as np

import firth
from firth.evaluation import evaluate
from firth.formats import convert
from harness import DATA, FIRTH, WORK, record, run
from inputs import large_model, made

OUT = WORK / "converted.firth"
GENSIM = (
    "import sys; from gensim.models import KeyedVectors as K; K.load_word2vec_format(sys.argv[1], binary={})"
)


def exported(name, to):
    return made(name, lambda path: convert(large_model(), path, to=to))


def size_of(path):
    model = firth.open(path)
    return f"{len(model):,} × {model.dim}"


def reading():
    rows, ratios = [], {}
    for kind, name, goal in (("word2vec", "large.vec", 8), ("word2vec-binary", "large.bin", 1)):
        path, binary = exported(name, kind), kind != "word2vec"
        ours, memory = min(run(*FIRTH, "convert", path, OUT, "--index", "none") for _ in range(3))
        theirs, peer_memory = min(
            run(sys.executable, "-c", GENSIM.format(binary), path) for _ in range(1 + 2 * binary)
        )
        label = "binary" if binary else "text"
        ratios[f"Convert {label} vectors"] = (theirs / ours, goal)
        rows.append(
            {
                "word2vec file": label,
                "firth converts": f"{ours:.2f} s, {memory / 1e6:.0f} MB",
                "gensim reads": f"{theirs:.2f} s, {peer_memory / 1e6:.0f} MB",
                "times as fast": f"{theirs / ours:.1f}",
                "goal": str(goal),
            }
        )
    method = (
        f"{size_of(OUT)}. `firth convert --index none`, which also writes and syncs the model, beside "
        "`load_word2vec_format`. Whole processes, the best of three (gensim's text: one), "
        "with peak private memory."
    )
    record("converting", "Converting vectors", method, rows, ratios)


def indexed():
    path, rows, ratios = exported("large.vec", "word2vec"), [], {}
    theirs, _ = run(sys.executable, "-c", GENSIM.format(False), path)
    for precision, most_bytes in (("float16", 870), ("int8", 580)):
        ours, memory = run(*FIRTH, "convert", path, OUT, "--precision", precision)
        ratios.setdefault("Convert and index, beside gensim's bare read", (theirs / ours, round(1 / 1.4, 2)))
        rows.append(
            {
                "precision": precision,
                "firth converts": f"{ours:.0f} s, {memory / 1e6:.0f} MB",
                "gensim reads": f"{theirs:.0f} s",
                "times as long": f"{ours / theirs:.2f} (goal 1.4)",
                "bytes a word": f"{OUT.stat().st_size / len(firth.open(OUT)):,.0f} (goal {most_bytes})",
            }
        )
    method = (
        f"{size_of(OUT)} from word2vec text, with the index and every other section. The goals stand for "
        "twice the speed of Magnitude's converter, and for a half and a third of its 1,740 bytes a word. "
        "Magnitude is not run: the converter of pymagnitude-light 0.1.147 fails on text input."
    )
    record("converting_indexed", "Converting with the index", method, rows, ratios)


def memory():
    count, dim, path = 3_000_000, 300, WORK / "huge.bin"
    vectors = np.random.default_rng(0).standard_normal((1000, dim), np.float32)
    with path.open("wb") as file:
        file.write(b"%d %d\n" % (count, dim))
        file.writelines(b"a_phrase_%d %b\n" % (n, vectors[n % 1000].tobytes()) for n in range(count))
    _, peak = run(*FIRTH, "convert", path, OUT, "--index", "none")
    row = {
        "input": f"{size_of(OUT)}, {path.stat().st_size / 1e9:.1f} GB",
        "peak": f"{peak / 1e6:.0f} MB",
        "goal": "2,000 MB",
    }
    path.unlink()
    record(
        "converting_memory",
        "Memory while converting",
        "word2vec binary, `--index none`; private memory.",
        [row],
    )


def precision():
    """The large model is stored at float16, so a dither of that size stands in for the bits that it lost."""
    model, random = firth.open(large_model()), np.random.default_rng(0)
    source = model.space.vectors[:]
    source *= 1 + (random.random(source.shape, np.float32) - 0.5) / 1024
    asked = random.choice(len(source), 2000, replace=False)
    units = source[asked].astype(np.float64)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    names = ("google-analogies", "wordsim-353", "simlex-999", "men-3000", "rare-words-2034")
    rows = []
    for kind in ("float32", "float16", "int8"):
        firth.write(OUT, list(model), source, precision=kind, index="none")
        stored = firth.open(OUT).space.vectors.unit(asked)
        scores = evaluate(firth.open(OUT), *(DATA / "eval" / f"{name}.txt" for name in names))
        row = {
            "precision": kind,
            "worst cosine error": f"{np.abs(stored @ stored.T - units @ units.T).max():.5f}",
        }
        rows.append(row | {n: f"{s.spearman or s.accuracy:.4f}" for n, s in zip(names, scores, strict=True)})
    method = (
        f"{size_of(OUT)}. The error is the largest among 2 million pairs. Scores are accuracy and Spearman."
    )
    record("converting_precision", "What precision costs", method, rows)


if __name__ == "__main__":
    for part in (reading, indexed, memory, precision):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
    OUT.unlink(missing_ok=True)
