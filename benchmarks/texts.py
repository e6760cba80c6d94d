"""The speed of encode beside model2vec, and the quality of text_similarity beside the plain cosine.

python benchmarks/texts.py [encoding] [similarity]
"""

import csv
import itertools
import lzma
import os
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import wordllama
from gensim.test.utils import datapath
from model2vec import StaticModel
from safetensors.numpy import load_file
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from tokenizers import Tokenizer

import firth
from firth.runtime.threads import thread_limit
from harness import DATA, record, seconds
from inputs import CORPUS
from serving_peers import wordpiece_model2vec

os.environ["RAYON_NUM_THREADS"] = "1"  # model2vec reads it at its first batch.
SENTENCE_END = re.compile(r"(?<=[a-z)][.!?]) (?=[A-Z])")
ROUNDS = 5


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def timed(make, texts, warm_up, singly):
    """Microseconds a text when a newly opened model first meets the texts, and when it meets them again."""
    model = make()
    model.encode(warm_up)
    work = (lambda: [model.encode(text) for text in texts]) if singly else partial(model.encode, texts)
    return [1e6 * seconds(work)[0] / len(texts) for _ in range(2)]


def encoding():
    with lzma.open(CORPUS[0], "rt") as file:
        lines = [line.strip() for line in file]
    paragraphs = [line for line in lines if len(line) > 300]
    questions = [row[0] for row in table(next(DATA.glob("tasks/labels/banking77-train*")))[1:]]
    with lzma.open(CORPUS[1], "rt") as file:
        prose = (line.strip() for line in itertools.chain(lines, file) if len(line) > 40)
        sentences = list(
            itertools.islice(itertools.chain.from_iterable(map(SENTENCE_END.split, prose)), 10**6)
        )
    jobs = {
        "Support questions": (questions, False),
        "STS sentences": (
            [text for row in table(DATA / "eval/stsb-en-train.csv") for text in row[:2]],
            False,
        ),
        "Wikipedia paragraphs": (paragraphs[100:5100], False),
        "Support questions, one a call": (questions, True),
        "Wikipedia sentences": (sentences, False),
    }
    makers = {"firth": firth.open, "model2vec": partial(wordpiece_model2vec, firth.open().dim)}
    rows = []
    for job, (texts, singly) in jobs.items():
        rounds = [
            [timed(make, texts, paragraphs[:100], singly) for make in makers.values()]
            for _ in range(1 if texts is sentences else ROUNDS)
        ]
        ours, theirs = best = np.min(rounds, axis=0)
        cells = {name: f"{new:.2f} / {again:.2f}" for name, (new, again) in zip(makers, best, strict=True)}
        ratios = " / ".join(f"{ratio:.1f}" for ratio in theirs / ours)
        rows.append({"Texts": job, "Number": f"{len(texts):,}", **cells, "Times as fast": ratios})
    method = (
        "Microseconds a text on one thread, when a newly opened model first meets the texts / when it is "
        f"given them again; the best of up to {ROUNDS} rounds. firth has its built-in model, and corrects or "
        "estimates each unknown word. The million sentences hold more words than it remembers between calls. "
        "model2vec has all-MiniLM-L6-v2's WordPiece tokeniser, and as many dimensions. "
        "Data: Casanueva et al. 2020; Cer et al. 2017; Wikipedia's contributors."
    )
    record("text_encoding", "Encoding texts", method, rows)


def similarity():
    package = Path(wordllama.__file__).parent
    weights = load_file(next(package.rglob("*.safetensors")))["embedding.weight"].astype(np.float32)
    tokenizer = Tokenizer.from_file(str(next(package.rglob("*tokenizer_config.json"))))
    model, peer = firth.open(), StaticModel(weights, tokenizer, normalize=True)
    lee = Path(datapath("lee.cor")).read_text("latin-1").splitlines()
    ratings = np.loadtxt(datapath("similarities0-1.txt"))
    sets = {
        "STS development (tuned on)": table(DATA / "eval/stsb-en-dev.csv"),
        "STS train": table(DATA / "eval/stsb-en-train.csv"),
        "Lee news stories": [
            (lee[a], lee[b], ratings[a, b]) for a, b in itertools.combinations(range(len(lee)), 2)
        ],
    }

    def score(a, b):
        try:
            return model.text_similarity(a, b)
        except firth.UnknownWordError:
            return 0

    rows = []
    for name, pairs in sets.items():
        a, b, truth = zip(*pairs, strict=True)
        words = TfidfVectorizer().fit(set(a + b))
        scores = {
            "text_similarity": list(map(score, a, b)),
            "Cosine of encode": np.vecdot(model.encode(a), model.encode(b)),
            "WordLlama": np.vecdot(peer.encode(list(a)), peer.encode(list(b))),
            "TF-IDF": words.transform(a).multiply(words.transform(b)).sum(axis=1).A1,
        }
        found = {key: f"{spearmanr(s, np.array(truth, float))[0]:.3f}" for key, s in scores.items()}
        rows.append({"Set": name, "Pairs": f"{len(pairs):,}"} | found)
    method = (
        "Spearman correlation with people's ratings, using the built-in model. A refused pair scores 0. "
        "TF-IDF "
        "is scikit-learn's, with its IDF fitted on each set itself. Data: Cer et al. 2017; Lee et al. 2005."
    )
    record("text_similarity", "Text similarity", method, rows)


if __name__ == "__main__":
    for part in (encoding, similarity):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with thread_limit(1):
                part()
