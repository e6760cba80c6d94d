"""Neighbours, analogies and lookups in one process, on three models, beside gensim, FAISS and rabitqlib.

`python queries.py [builtin] [spacy] [skipgram]` runs some of the models, and no second run with AVX2 alone.
FIRTH_BENCH_SPACY names the folder of spaCy's en_core_web_lg.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numkong
import numpy as np
from gensim.models import KeyedVectors

import firth
from ann_peers import Faiss, Rabitqlib, centroids_of, quickest
from firth.numerics.arrays import blocks, unit
from firth.runtime.threads import one_faiss_thread
from harness import DATA, WORK, record, seconds
from inputs import large_model, spacy_model

MODELS = {
    "builtin": ("The built-in model", lambda: None),
    "spacy": ("spaCy's en_core_web_lg", spacy_model),
    "skipgram": ("Skip-gram on Wikipedia", large_model),
}
AVX2_ALONE = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c",
    "FAISS_SIMD_LEVEL": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
RESTRICTED = AVX2_ALONE.items() <= os.environ.items()
K, COUNT, FREQUENT, ROUNDS = 10, 300, 30_000, 3
ANY_WORD, ANALOGIES = "Neighbours of any word", "Analogies (Google)"
RAW = "Any word, as a raw vector", "The mean of five words, as a raw vector"
METHOD = (
    " Cells are the time and the recall@10. firth is asked through its public Python calls, with default "
    "settings, and uses one core except for exact scans. gensim's `most_similar` scans on every core. FAISS "
    "(IVF with PQ or RaBitQ FastScan, whichever is quicker) and rabitqlib (IVF) take vectors, return rows, "
    "and keep float32 copies to rescore. For each kind of question they get the quickest settings that come "
    "within 0.005 of firth's recall, chosen on the same questions. "
    f"Times are medians of {ROUNDS} rounds, taken in turns."
)
random = np.random.default_rng(1)


def questions(model, count=COUNT):
    """Label → the rows to add and to subtract in each question."""
    lines = (DATA / "eval/google-analogies.txt").read_text().lower().splitlines()
    rows = np.array([[*map(model.space.words.find, q[:3])] for q in map(str.split, lines) if q[0] != ":"])
    analogies = random.choice(rows[(rows >= 0).all(axis=1)], count, replace=False)
    usable = model.space.frequency.most_frequent(len(model))
    usable = usable[model.space.vectors.scales[usable] > 0]
    a, b, c, d = random.choice(usable[:FREQUENT], (4, count), replace=False)
    return {
        "Neighbours of the 30,000 most frequent words": [([row], []) for row in a],
        ANY_WORD: [([row], []) for row in random.choice(usable, 2 * count)],
        ANALOGIES: [([y, z], [x]) for x, y, z in analogies],
        "The difference of two words": [([x], [y]) for x, y in zip(b, c, strict=True)][: count // 2],
        "A negative word alone": [([], [row]) for row in d[: count // 3]],
        RAW[0]: [([row], []) for row in random.choice(usable, count // 2)],
        RAW[1]: [(list(rows), []) for rows in random.choice(usable[:FREQUENT], (count // 3, 5))],
    }


def as_words(model, asked):
    return [[[model.space.words[row] for row in side] for side in question] for question in asked]


def ask_firth(model, positive, negative, **options):
    if isinstance(positive, np.ndarray):
        return model.neighbors(vector=positive, **options)
    if len(positive) == 2:
        return model.analogy(*negative, *positive, **options)
    if negative:
        return model.neighbors(positive=positive, negative=negative, **options)
    return model.neighbors(positive[0], **options)


def each(ask, model, asked, **options):
    """Seconds a question, and the answers."""
    took, answers = seconds(lambda: [ask(model, *question, **options) for question in asked])
    return took / len(asked), answers


def in_turns(jobs):
    """Each job's median seconds. They take turns, so that a slow moment of the machine favours none."""
    return np.median([[seconds(job)[0] for job in jobs] for _ in range(ROUNDS)], axis=0)


def search_all(search, queries, k):
    return [search(query, k) for query in queries]


def recall(found, truth):
    """Hits that tie with the last true one are right too."""
    pairs = zip(found, truth, strict=True)
    return np.mean([hit.score >= true[-1].score - 1e-5 for hits, true in pairs for hit in hits])


def shown(took, found=None):
    return f"{took * 1e6:,.{0 if took > 1e-5 else 1}f} µs" + ("" if found is None else f" at {found:.3f}")


def first_search(imports, statement):
    code = f"import time; {imports}; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def judge(units, queries, own):
    """Gives the recall of the rows found for each query, its `own` aside. Ties with the tenth are right."""
    least = np.empty((len(queries), 1))
    for part in blocks(len(queries), 1, 100):
        scores = queries[part] @ units.T
        np.put_along_axis(scores, own[part], -2, 1)
        least[part] = np.partition(scores, -K)[:, [-K]] - 1e-5

    def recall_of(found):
        found = np.array(found, int)
        right = (np.vecdot(units[found], queries[:, None]) >= least) & (found >= 0)
        right &= (found[:, :, None] != own[:, None]).all(axis=2)
        return right.sum(axis=1).clip(max=K).mean() / K

    return recall_of


def beside_peers(model, gensim):
    """Rows of the table for the approximate searches."""
    units = model.space.vectors.unit(slice(None))
    centroids, rows = centroids_of(units), []
    peers = {"FAISS": Faiss(units, centroids), "rabitqlib": Rabitqlib(units, centroids)}
    for label, asked in questions(model).items():
        if RESTRICTED and label not in (ANY_WORD, ANALOGIES):
            continue
        queries = unit(
            np.array([units[plus].sum(axis=0) - units[minus].sum(axis=0) for plus, minus in asked])
        )
        own = np.array([[] if label in RAW else plus + minus for plus, minus in asked], int)
        recall_of = judge(units, queries, own)
        given = [(query, []) for query in queries] if label in RAW else as_words(model, asked)
        ask_all = partial(each, ask_firth, model, given)
        # firth also leaves out other spellings of the words asked, so it is held to its own exact answers.
        held = recall(ask_all()[1], exact_answers(model, given))
        k = K + len(own[0])
        with one_faiss_thread():
            tuned = [quickest(peer, queries, k, recall_of, held - 0.005) for peer in peers.values()]
            jobs = [ask_all, *(partial(search_all, search, queries, k) for _, search in tuned)]
            ours, *times = in_turns(jobs) / len(asked)
        row = {"Query": label, "firth": shown(ours, held)}
        row |= {name: shown(took, found) for name, took, (found, _) in zip(peers, times, tuned, strict=True)}
        row["Times the faster"] = f"{min(times) / ours:.1f}"
        rows.append(row | {"gensim": shown(each(KeyedVectors.most_similar, gensim, given[:10])[0])})
    return rows


def exact_answers(model, given):
    def parameters(positive, negative):
        if isinstance(positive, np.ndarray):
            return {"vector": positive, "exact": True}
        return {"positive": positive, "negative": negative, "exact": True}

    answers = model.batch("neighbors", [parameters(*question) for question in given])
    return [answer.results for answer in answers]


def beside_gensim(model, gensim):
    """Rows of the table for exact searches and lookups."""
    asked = as_words(model, questions(model)[ANY_WORD])
    words = [positive[0] for positive, _ in asked]
    frequent = model.space.frequency.most_frequent(len(model))
    by_zipf = (len(frequent) ** random.random(100_000)).astype(int) - 1
    tokens = [model.space.words[row] for row in frequent[by_zipf]]
    sentences = [tokens[at : at + 20] for at in range(0, len(tokens), 20)]
    halves = sentences[::2], sentences[1::2]  # One answer may hold 20 million values.
    scan = each(KeyedVectors.most_similar, gensim, asked[:20])[0]
    times = {
        "One exact query": (each(ask_firth, model, asked[:20], exact=True)[0], scan),
        f"{len(asked)} exact queries as a batch": (
            seconds(exact_answers, model, asked)[0] / len(asked),
            scan,
        ),
    }
    for label, count, *jobs in (
        (
            "A word's vector",
            len(words),
            lambda: [*map(model.vector, words)],
            lambda: [*map(gensim.get_vector, words)],
        ),
        ("`model[words]`, a word of 100,000", len(tokens), lambda: model[tokens], lambda: gensim[tokens]),
        (
            '`vectors(missing="zeros")`, a word of 100,000',
            len(tokens),
            lambda: [model.vectors(half, missing="zeros") for half in halves],
            lambda: [np.array([gensim[sentence] for sentence in half]) for half in halves],
        ),
    ):
        times[label] = in_turns(jobs) / count
    gensim.save(str(saved := WORK / "queries.kv"))
    times["Open, and the first search"] = (
        first_search("import firth", f"firth.open({str(model.space.file.path)!r}).neighbors({words[0]!r})"),
        first_search(
            "from gensim.models import KeyedVectors as K",
            f"K.load({str(saved)!r}, mmap='r').most_similar({words[0]!r})",
        ),
    )
    return [
        {"Query": label, "firth": shown(ours), "gensim": shown(theirs)}
        for label, (ours, theirs) in times.items()
    ]


def measure(name):
    title, path = MODELS[name]
    model = firth.open(path(), sets=WORK / "query-sets")
    model.verify()  # This maps every page, as the peers' are in memory.
    gensim = KeyedVectors(model.dim)
    gensim.add_vectors(list(model.space.words), model.space.vectors[:])
    gensim.fill_norms()
    rows, method = beside_peers(model, gensim), f"{title}, {len(gensim):,} words × {model.dim}."
    if RESTRICTED:
        method = "Every library is held to AVX2, except rabitqlib, which has no such setting."
        rows = [{"Model": title} | row for row in rows]
        return record(f"queries_with_avx2_{name}", "Queries with AVX2 alone", method, rows)
    rows += beside_gensim(model, gensim)
    if name != "skipgram":
        return record(f"queries_{name}", f"Queries in Python: {title}", method, rows)
    record("queries", f"Queries in Python: {title}", method + METHOD, rows)
    return beside_a_scan(model)


def beside_a_scan(model):
    model.space.sets.mkdir(parents=True, exist_ok=True)
    (model.space.sets / "third.txt").write_text("\n".join(list(model.space.words)[::3]))
    kinds, rows = questions(model, 60), []
    for label, kind, options in (
        ("3CosMul", ANALOGIES, {"method": "3cosmul"}),
        ("`min_count=10`", ANY_WORD, {"min_count": 10}),
        ("`within_set`, a third of the words", ANY_WORD, {"within_set": "third"}),
    ):
        asked = as_words(model, kinds[kind])
        each(ask_firth, model, asked[:1], **options)  # reads the set
        scan, truth = each(ask_firth, model, asked, exact=True, **options)
        ours, found = each(ask_firth, model, asked, **options)
        row = {"Query": label, "Default": shown(ours, recall(found, truth)), "`exact=True`": shown(scan)}
        rows.append(row | {"Times as fast": f"{scan / ours:.1f}"})
    record("queries_filtered", "3CosMul and filters", "The skip-gram model; time and recall@10.", rows)


if __name__ == "__main__":
    for capability, present in numkong.get_capabilities().items():
        if RESTRICTED and present and capability not in ("serial", "haswell"):
            numkong.disable_capability(capability)
    for model_name in sys.argv[1:] or MODELS:
        measure(model_name)
    if not sys.argv[1:] and "avx512f" in Path("/proc/cpuinfo").read_text():
        subprocess.run([sys.executable, __file__, *MODELS], env=os.environ | AVX2_ALONE, check=True)
