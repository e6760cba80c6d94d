"""Neighbours, analogies and lookups in one process, beside gensim, FAISS and rabitqlib."""

import subprocess
import sys
from functools import partial

import numpy as np
from gensim.models import KeyedVectors

import firth
from ann_peers import Faiss, Rabitqlib, centroids_of, quickest
from firth.numerics.arrays import unit
from firth.runtime.threads import one_faiss_thread
from harness import DATA, WORK, record, seconds
from inputs import large_model

K, COUNT, FREQUENT, ROUNDS = 10, 300, 30_000, 5
random = np.random.default_rng(1)


def questions(model, count=COUNT):
    """Label → the rows to add and to subtract in each question."""
    lines = (DATA / "eval/google-analogies.txt").read_text().lower().splitlines()
    rows = np.array([[*map(model.space.words.find, q[:3])] for q in map(str.split, lines) if q[0] != ":"])
    analogies = random.choice(rows[(rows >= 0).all(axis=1)], count, replace=False)
    a, b, c, d = random.choice(FREQUENT, (4, count), replace=False)
    return {
        "Neighbours of the 30,000 most frequent words": [([row], []) for row in a],
        "Neighbours of any word": [([row], []) for row in random.choice(len(model), count)],
        "Analogies (Google)": [([y, z], [x]) for x, y, z in analogies],
        "The difference of two words": [([x], [y]) for x, y in zip(b, c, strict=True)],
        "A negative word alone": [([], [row]) for row in d[: count // 2]],
    }


def as_words(model, asked):
    return [[[model.space.words[row] for row in side] for side in question] for question in asked]


def ask_firth(model, positive, negative, **options):
    if len(positive) == 2:
        return model.analogy(*negative, *positive, **options)
    if negative:
        return model.neighbors(positive=positive, negative=negative, **options)
    return model.neighbors(positive[0], **options)


def each(ask, model, asked, **options):
    """Seconds a question, and the words found."""
    took, answers = seconds(lambda: [ask(model, *question, **options) for question in asked])
    return took / len(asked), [[word for word, _ in answer] for answer in answers]


def in_turns(jobs):
    """Each job's median seconds. They take turns, so that a slow moment of the machine favours none."""
    return np.median([[seconds(job)[0] for job in jobs] for _ in range(ROUNDS)], axis=0)


def search_all(search, queries, k):
    return [search(query, k) for query in queries]


def recall(found, truth):
    return np.mean([len({*a} & {*b}) / K for a, b in zip(found, truth, strict=True)])


def shown(took, found=None):
    return f"{took * 1e6:,.{0 if took > 1e-5 else 1}f} µs" + ("" if found is None else f" at {found:.3f}")


def first_search(imports, statement):
    code = f"import time; {imports}; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def beside_peers(model):
    words, units = list(model), model.space.vectors.unit(slice(None))
    gensim, centroids = KeyedVectors(model.dim), centroids_of(units)
    gensim.add_vectors(words, model.space.vectors[:])
    gensim.fill_norms()
    peers = {"FAISS": Faiss(units, centroids), "rabitqlib": Rabitqlib(units, centroids)}
    rows = []

    def add(label, ours, theirs, found=None, **others):
        ratio = {"Times gensim": f"{theirs / ours:,.1f}"}
        rows.append({"Query": label, "firth": shown(ours, found), "gensim": shown(theirs), **ratio, **others})

    model.verify()  # maps every page, as the peers' are in memory
    for asked in questions(model).values():
        each(ask_firth, model, as_words(model, asked))
    for label, asked in questions(model).items():
        ask_all = partial(each, ask_firth, model, as_words(model, asked))
        theirs, truth = each(KeyedVectors.most_similar, gensim, as_words(model, asked))
        queries = unit(
            np.array([units[plus].sum(axis=0) - units[minus].sum(axis=0) for plus, minus in asked])
        )

        def recall_of(found, truth=truth):
            return recall([[words[row] for row in rows] for rows in found], truth)

        held, k = recall(ask_all()[1], truth), K + sum(map(len, asked[0]))
        with one_faiss_thread():
            tuned = [quickest(peer, queries, k, recall_of, held - 0.005) for peer in peers.values()]
            jobs = [ask_all, *(partial(search_all, search, queries, k) for _, search in tuned)]
            ours, *times = in_turns(jobs) / len(asked)
        best = {n: shown(took, found) for n, took, (found, _) in zip(peers, times, tuned, strict=True)}
        add(label, ours, theirs, held, **best)

    asked = as_words(model, questions(model)["Neighbours of any word"])
    theirs, truth = each(KeyedVectors.most_similar, gensim, asked[:100])
    ours, found = each(ask_firth, model, asked[:100], exact=True)
    add("One exact query", ours, theirs, recall(found, truth))
    took, answers = seconds(model.batch, "neighbors", [{"word": q[0][0], "exact": True} for q in asked * 3])
    found = [[hit.word for hit in answer.results] for answer in answers[: len(truth)]]
    add(f"{len(answers):,} exact queries as a batch", took / len(answers), theirs, recall(found, truth))
    many = [q[0][0] for q in asked] * 250
    ours, theirs = (
        seconds(lambda f=f: all(f(w) is not None for w in many))[0]
        for f in (model.vector, gensim.__getitem__)
    )
    add("A word's vector", ours / len(many), theirs / len(many))
    gensim.save(str(saved := WORK / "large.kv"))
    ours = first_search("import firth", f"firth.open({str(large_model())!r}).neighbors({many[0]!r})")
    theirs = first_search(
        "from gensim.models import KeyedVectors as K",
        f"K.load({str(saved)!r}, mmap='r').most_similar({many[0]!r})",
    )
    add("Open, and the first search", ours, theirs)
    method = (
        f"{len(model):,} words × {model.dim}, skip-gram on Wikipedia; time and recall@10 on up to {COUNT} "
        "questions of each kind. firth is asked through its public Python calls, with default settings, and "
        "uses one core except for exact scans. gensim's `most_similar` uses every core and gives the true "
        "answers. FAISS (IVF with PQ or RaBitQ FastScan, whichever is quicker) and rabitqlib (IVF) take "
        "vectors, return rows, and keep float32 copies to rescore. For each kind of question they get the "
        "quickest settings that come within 0.005 of firth's recall, chosen on the same questions. "
        f"The times of firth and these two are medians of {ROUNDS} rounds, taken in turns."
    )
    record("queries", "Queries in Python", method, rows)


def beside_a_scan(model):
    model.space.sets.mkdir(parents=True, exist_ok=True)
    (model.space.sets / "third.txt").write_text("\n".join(list(model)[::3]))
    kinds, rows = questions(model, 60), []
    for label, kind, options in (
        ("3CosMul", "Analogies (Google)", {"method": "3cosmul"}),
        ("`min_count=10`", "Neighbours of any word", {"min_count": 10}),
        ("`within_set`, a third of the words", "Neighbours of any word", {"within_set": "third"}),
    ):
        asked = as_words(model, kinds[kind])
        each(ask_firth, model, asked[:1], **options)  # reads the set
        scan, truth = each(ask_firth, model, asked, exact=True, **options)
        ours, found = each(ask_firth, model, asked, **options)
        row = {"Query": label, "Default": shown(ours, recall(found, truth)), "`exact=True`": shown(scan)}
        rows.append(row | {"Times as fast": f"{scan / ours:.1f}"})
    record("queries_filtered", "3CosMul and filters", "The same model; time and recall@10.", rows)


if __name__ == "__main__":
    opened = firth.open(large_model(), sets=WORK / "query-sets")
    beside_peers(opened)
    beside_a_scan(opened)
