"""Neighbours, analogies and lookups in one process, beside gensim on the same vectors."""

import subprocess
import sys

import numpy as np
from gensim.models import KeyedVectors

import firth
from harness import DATA, WORK, record, seconds
from inputs import large_model

K = 10
random = np.random.default_rng(1)


def questions(model):
    """Label → (the words of each question, the goal)."""
    words = list(model)
    lines = (DATA / "eval/google-analogies.txt").read_text().lower().splitlines()
    analogies = [q[:3] for q in map(str.split, lines) if q[0] != ":" and all(w in model for w in q[:3])]
    return {
        "Neighbours of the 30,000 most frequent words": ([[words[i]] for i in sample(30_000)], 200),
        "Neighbours of any word": ([[words[i]] for i in sample(len(words))], 25),
        "Analogies (Google)": ([analogies[i] for i in sample(len(analogies))], 12),
    }


def sample(size, count=1000):
    return random.choice(size, count, replace=False)


def as_gensim(model):
    peer = KeyedVectors(model.dim)
    peer.add_vectors(list(model), model.space.vectors[:])
    peer.fill_norms()
    return peer


def ask_gensim(peer, q):
    return peer.most_similar(q[1:], q[:1], K) if len(q) == 3 else peer.most_similar(q[0], topn=K)


def ask_firth(model, q):
    return model.analogy(*q) if len(q) == 3 else model.neighbors(q[0])


def each(ask, model, asked):
    """Seconds a question, and the words found."""
    took, answers = seconds(lambda: [ask(model, q) for q in asked])
    return took / len(asked), [[word for word, _ in answer] for answer in answers]


def recall(found, truth):
    return np.mean([len({*a} & {*b}) / K for a, b in zip(found, truth, strict=True)])


def first_search(imports, statement):
    code = f"import time; {imports}; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def main():
    path = large_model()
    model = firth.open(path)
    peer, rows, ratios = as_gensim(model), [], {}

    def add(label, ours, theirs, goal, quality=""):
        times = {"firth": f"{ours * 1e6:,.1f} µs", "gensim": f"{theirs * 1e6:,.1f} µs"}
        ratio = {"Times as fast": f"{theirs / ours:,.1f}", "Goal": str(goal or "")}
        rows.append({"Query": label, "Recall@10": quality, **times, **ratio})
        ratios[label] = (theirs / ours, goal)

    for asked, _ in questions(model).values():  # other questions than the timed ones, to map the pages
        each(ask_firth, model, asked)
    for label, (asked, goal) in questions(model).items():
        (ours, found), (theirs, truth) = each(ask_firth, model, asked), each(ask_gensim, peer, asked)
        first = np.mean([a[0] == b[0] for a, b in zip(found, truth, strict=True)])
        add(label, ours, theirs, goal, f"{recall(found, truth):.3f} (same first answer {first:.1%})")
    asked = questions(model)["Neighbours of any word"][0]
    theirs, truth = each(ask_gensim, peer, asked)
    took, answers = seconds(model.batch, "neighbors", [{"word": q[0], "exact": True} for q in asked])
    found = [[hit.word for hit in answer.results] for answer in answers]
    add("1,000 exact queries as a batch", took / len(asked), theirs, 10, f"{recall(found, truth):.3f}")
    ours, found = each(lambda m, q: m.neighbors(q[0], exact=True), model, asked[:100])
    add("One exact query", ours, theirs, None, f"{recall(found, truth[:100]):.3f}")
    words = [q[0] for q in asked] * 50
    ours, theirs = (
        seconds(lambda f=f: all(f(w) is not None for w in words))[0] for f in (model.vector, peer.__getitem__)
    )
    add("A word's vector", ours / len(words), theirs / len(words), 0.5)
    peer.save(str(saved := WORK / "large.kv"))
    word = words[0]
    ours = first_search("import firth", f"firth.open({str(path)!r}).neighbors({word!r})")
    theirs = first_search(
        "from gensim.models import KeyedVectors as K",
        f"K.load({str(saved)!r}, mmap='r').most_similar({word!r})",
    )
    add("Open, and the first search", ours, theirs, None)
    method = (
        f"{len(model):,} words × {model.dim}, skip-gram on Wikipedia. 1,000 distinct questions of each kind, "
        "asked once each through the public Python calls; firth has no result cache. gensim's `most_similar` "
        "uses every core and gives the true answers. firth uses one core, except for exact scans."
    )
    record("queries", "Queries in Python", method, rows, ratios)


if __name__ == "__main__":
    main()
