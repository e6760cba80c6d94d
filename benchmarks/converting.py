"""Conversion beside gensim's readers; file sizes; and the cost of int8.

Parts: reading, precision.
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
    rows = []
    for kind, name, runs in (
        ("word2vec", "large.vec", (("text", "none"), ("text, with every section", "auto"))),
        ("word2vec-binary", "large.bin", (("binary", "none"),)),
    ):
        path = exported(name, kind)
        theirs, peer_memory = run(sys.executable, "-c", GENSIM.format(kind != "word2vec"), path)
        for label, index in runs:
            ours, memory = run(*FIRTH, "convert", path, OUT, "--index", index)
            rows.append(
                {
                    "word2vec file": label,
                    "firth converts": f"{ours:.1f} s, {memory / 1e6:.0f} MB",
                    "gensim reads": f"{theirs:.1f} s, {peer_memory / 1e6:.0f} MB",
                    "times as fast": f"{theirs / ours:.1f}",
                    "bytes a word": f"{OUT.stat().st_size / len(firth.open(OUT)):,.0f}",
                }
            )
    method = (
        f"{size_of(OUT)}. `firth convert`, which also writes and syncs the model, beside "
        "`load_word2vec_format`. Whole processes, with their peak private memory. The row with every section "
        "is the default; the others are with `--index none`."
    )
    record("converting", "Converting vectors", method, rows)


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
    for part in (reading, precision):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
    OUT.unlink(missing_ok=True)
