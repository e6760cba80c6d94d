"""Training against gensim and fastText, with the same corpus, settings and threads.

    python benchmarks/training.py [NAME...]

Names: the keys of RACES, phrases, lee, tuning. Those that are not run keep their recorded rows.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import firth
import firth_trainer
from firth.evaluation import evaluate
from firth.numerics.arrays import unit
from firth.runtime.threads import usable_cores
from firth.tokenization.tokenizer import TOKENIZERS
from harness import DATA, FIRTH, RESULTS, WORK, record, run, seconds
from inputs import raw_text, tokenized_text

THREADS = usable_cores()
WINDOW = 5
SHARED = {"dim": 100, "min_count": 5, "sample": 1e-4, "rate": 0.05, "threads": THREADS}
HIERARCHICAL = {"loss": "hierarchical"}
# Name → label, goal, firth's settings.
RACES = {
    "skipgram100": ("Skip-gram, 100 dimensions", 6, {"epochs": 5}),
    "skipgram300": ("Skip-gram, 300 dimensions", 4, {"dim": 300, "epochs": 3}),
    "cbow": ("CBOW", 3, {"method": "cbow", "epochs": 5}),
    "skipgram-hs": ("Skip-gram, hierarchical softmax", 3, HIERARCHICAL | {"rate": 0.025, "epochs": 1}),
    "cbow-hs": ("CBOW, hierarchical softmax", 3, HIERARCHICAL | {"method": "cbow", "epochs": 2}),
    "fasttext": ("fastText", 5, {"method": "fasttext", "epochs": 1}),
    "dbow": ("doc2vec, PV-DBOW", 3, {"method": "doc2vec", "epochs": 5}),
    "dm": ("doc2vec, PV-DM", 3, {"method": "doc2vec", "paragraph": "dm", "epochs": 2}),
}
TESTS = [DATA / "eval" / name for name in ("google-analogies.txt", "wordsim-353.txt", "men-3000.txt")]
tokenize = TOKENIZERS["unicode"]


def scores(model):
    """Analogies among the 30,000 most frequent words; WordSim-353; MEN."""
    analogies, pairs = evaluate(model, TESTS[0], limit=30_000), evaluate(model, *TESTS[1:])
    return ", ".join(
        f"{value:.3f}" for value in [analogies[0].accuracy, *(score.spearman for score in pairs)]
    )


def with_firth(settings, output):
    if settings.get("method") != "doc2vec" or "paragraph" in settings:
        settings = settings | {"window": WINDOW}  # PV-DBOW has none
    flags = [part for name, value in settings.items() for part in (f"--{name.replace('_', '-')}", value)]
    # A first run compiles the kernels, once for each installation.
    sample = "".join(raw_text().open().readlines(200_000))
    warm_up = [*FIRTH, "train", "-", "-o", output, "--index", "none", *flags]
    subprocess.run(list(map(str, warm_up)), input=sample.encode(), capture_output=True, check=True)
    return run(*FIRTH, "train", raw_text(), "-o", output, "--index", "none", *flags)[0]


def with_gensim(settings, folder):
    from gensim.models import Doc2Vec, FastText, Word2Vec

    method, hierarchical = settings.get("method", "skipgram"), "loss" in settings
    names = {"dim": "vector_size", "rate": "alpha", "threads": "workers"}
    options = {names.get(name, name): settings[name] for name in (*SHARED, "epochs")}
    options |= {"window": WINDOW, "hs": int(hierarchical), "negative": 0 if hierarchical else 5}
    options |= {"dm": int("paragraph" in settings)} if method == "doc2vec" else {"sg": int(method != "cbow")}
    kind, corpus = {"doc2vec": Doc2Vec, "fasttext": FastText}.get(method, Word2Vec), str(tokenized_text())

    def train():
        model = kind(corpus_file=corpus, **options)
        (model.dv if method == "doc2vec" else model.wv).save(str(folder / "gensim"))
        return model

    took, model = seconds(train)
    firth.write(folder / "peer.firth", model.wv.index_to_key, model.wv.vectors, index="none")
    return took


def with_fasttext(settings, folder):
    names = {"dim": "dim", "min_count": "minCount", "sample": "t", "rate": "lr"}
    names |= {"threads": "thread", "epochs": "epoch"}
    flags = [part for name, flag in names.items() for part in (f"-{flag}", settings[name])]
    return run(
        "fasttext",
        "skipgram",
        "-input",
        tokenized_text(),
        "-output",
        folder / "ft",
        "-verbose",
        0,
        "-ws",
        WINDOW,
        *flags,
    )[0]


def race(name, folder):
    label, goal, settings = RACES[name]
    settings, output = SHARED | settings, folder / "firth.firth"
    ours, peers = with_firth(settings, output), {"gensim": with_gensim(settings, folder)}
    scored = settings.get("method") != "doc2vec"
    row = timed(f"{label}; epochs: {settings['epochs']}", ours, peers)
    row |= {"firth's scores": scores(firth.open(output)) if scored else ""}
    row |= {"Peer's scores": scores(firth.open(folder / "peer.firth")) if scored else ""}
    if name == "fasttext":
        peers["fastText"] = with_fasttext(settings, folder)
        run(*FIRTH, "convert", folder / "ft.vec", folder / "ft.firth", "--index", "none")
        row |= timed(row["Job"], ours, peers)
        row["firth"] += f", {output.stat().st_size / 1e6:.0f} MB"
        row["Peer"] += f", {(folder / 'ft.bin').stat().st_size / 1e6:.0f} MB"
        row["Peer's scores"] += f"; {scores(firth.open(folder / 'ft.firth'))}"
    return row, {label: (min(peers.values()) / ours, goal)}


def timed(job, ours, peers):
    shown = "; ".join(f"{peer} {took:.1f} s" for peer, took in peers.items())
    return {
        "Job": job,
        "firth": f"{ours:.1f} s",
        "Peer": shown,
        "Ratio": f"{min(peers.values()) / ours:.1f}×",
    }


def phrases():
    """Count the words, find the phrases and rewrite the corpus with them, in a process that is running."""
    from gensim.models.phrases import Phrases
    from gensim.models.word2vec import LineSentence

    from firth_trainer.corpus.loading import Needs, read_corpus
    from firth_trainer.corpus.settings import CorpusSettings

    def gensim(lines):
        found = Phrases(lines, min_count=5, threshold=0.5, scoring="npmi").freeze()
        return sum(map(len, found[lines]))

    settings, needs = CorpusSettings(phrases=True, min_count=5), Needs(threads=THREADS)
    read_corpus(raw_text().open().readlines(200_000), settings, needs)
    ours = seconds(read_corpus, raw_text(), settings, needs)[0]
    peer = seconds(gensim, LineSentence(str(tokenized_text())))[0]
    row = timed("Phrases: reading, finding and joining, without start-up", ours, {"gensim": peer})
    return row | {"firth's scores": "", "Peer's scores": ""}, {"Phrases": (peer / ours, 5)}


def lee(folder):
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    from gensim.test.utils import datapath

    known, new = (
        Path(datapath(n)).read_text("latin-1").splitlines() for n in ("lee_background.cor", "lee.cor")
    )
    pairs, tagged = (
        np.triu_indices(len(new), 1),
        [TaggedDocument(tokenize(t), [n]) for n, t in enumerate(known)],
    )
    ratings = np.loadtxt(datapath("similarities0-1.txt"))[pairs]

    def correlation(vectors):
        return np.corrcoef((unit(vectors) @ unit(vectors).T)[pairs], ratings)[0, 1]

    rows = []
    for paragraph in ("dbow", "dm"):
        ours, peer = [], []
        for seed in range(5):
            same = {"min_count": 2, "epochs": 40, "sample": 1e-3, "seed": seed}
            own = {"method": "doc2vec", "paragraph": paragraph, "rate": 0.025, "threads": 1, "index": "none"}
            ours.append(
                correlation(
                    firth_trainer.infer(firth_trainer.train(known, folder / "lee.firth", **own, **same), new)
                )
            )
            model = Doc2Vec(tagged, dm=int(paragraph == "dm"), workers=1, **same)
            peer.append(correlation(np.array([model.infer_vector(tokenize(text)) for text in new])))
        rows.append(
            {
                "Method": f"PV-{paragraph.upper()}",
                "firth": f"{np.mean(ours):.3f}",
                "gensim": f"{np.mean(peer):.3f}",
            }
        )
    record(
        "training-documents",
        "doc2vec on the Lee corpus",
        "Trained on the 300 background documents for 40 epochs, with the same settings. Pearson's r between "
        "people's ratings and the cosines of the 50 inferred test documents; the mean of five seeds.",
        rows,
    )


def tuning(folder):
    biology = re.compile(r"\b(protein|enzyme|cells|bacteria|molecules?|genes?)\b", re.IGNORECASE)
    texts, before, rows = list(filter(biology.search, raw_text().open())), firth.open(), []
    for label, options in {"--init": {}, "--init --freeze": {"freeze": True}}.items():
        start = Path(firth.__file__).with_name("builtin.firth")
        after = firth_trainer.train(texts, folder / "tuned.firth", init=start, index="none", **options)
        kept = np.mean(
            [unit(before.vector(w)) @ unit(after.vector(w)) for w in ("cell", "protein", "gene", "acid")]
        )
        rows.append((label, after, kept))
    record(
        "training-tuning",
        "Tuning on a specialist corpus",
        f"The built-in model, tuned with no other option on {len(tokenize(' '.join(texts))):,} words "
        "about biology. Scores are analogies, WordSim-353 and MEN. The cosine is between the old and the new "
        "vectors of cell, protein, gene and acid.",
        [
            {"Model": label, "Words": f"{len(model):,}", "Scores": scores(model), "Cosine": f"{kept:.2f}"}
            for label, model, kept in [("Before", before, 1), *rows]
        ],
    )


def keep(row, ratio):
    path = RESULTS / "training.json"
    before = json.loads(path.read_text()) if path.exists() else {"rows": [], "ratios": {}}
    rows = {found["Job"].partition(";")[0]: found for found in [*before["rows"], row]}
    record(
        "training",
        "Training",
        f"17 million words of Wikipedia on {THREADS} threads, with the same settings. firth is timed as a "
        "command, from raw text to the saved file with `--index none`, once its kernels are compiled. The "
        "peers get text that is already tokenised (gensim through `corpus_file=`), and gensim's start-up is "
        "not counted. Scores are analogies among the 30,000 most frequent words, WordSim-353 and MEN.",
        list(rows.values()),
        before["ratios"] | ratio,
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or [*RACES, "phrases", "lee", "tuning"]:
        tokenized_text()
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            if name in ("lee", "tuning"):
                {"lee": lee, "tuning": tuning}[name](Path(folder))
            else:
                keep(*(phrases() if name == "phrases" else race(name, Path(folder))))
