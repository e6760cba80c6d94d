"""The speed of encode beside model2vec, and the quality of text_similarity beside the plain cosine.

python benchmarks/texts.py [encoding] [similarity]
"""

import csv
import itertools
import lzma
import os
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
from tokenizers.implementations import BertWordPieceTokenizer

import firth
from harness import DATA, record, seconds
from inputs import CORPUS

os.environ["RAYON_NUM_THREADS"] = "1"  # model2vec reads it at its first batch; firth encodes on one thread
PACKAGE = Path(wordllama.__file__).parent
ROWS = load_file(next(PACKAGE.rglob("*.safetensors")))["embedding.weight"].astype(np.float32)
LLAMA = Tokenizer.from_file(str(next(PACKAGE.rglob("*tokenizer_config.json"))))
ROUNDS = 3


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def model2vec(tokenizer, dim=None):
    return StaticModel(ROWS[: tokenizer.get_vocab_size(), :dim].copy(), tokenizer, normalize=True)


def timed(make, texts, warm_up, singly):
    """Microseconds a text when a newly opened model first meets the texts, and when it meets them again."""
    model = make()
    model.encode(warm_up)
    work = (lambda: [model.encode(text) for text in texts]) if singly else partial(model.encode, texts)
    return [1e6 * seconds(work)[0] / len(texts) for _ in range(2)]


def encoding():
    with lzma.open(CORPUS[0], "rt") as file:
        paragraphs = list(itertools.islice((line.strip() for line in file if len(line) > 300), 5100))
    warm_up, paragraphs = paragraphs[:100], paragraphs[100:]
    questions = [row[0] for row in table(next(DATA.glob("tasks/labels/banking77-train*")))[1:]]
    sentences = [text for row in table(DATA / "eval/stsb-en-train.csv") for text in row[:2]]
    bert, dim = BertWordPieceTokenizer(), firth.open().dim
    bert.train_from_iterator(paragraphs + sentences + questions, 30_000, show_progress=False)
    makers = {
        "firth": firth.open,
        "model2vec, WordLlama's tokeniser": partial(model2vec, LLAMA, dim),
        "model2vec, WordPiece": partial(model2vec, Tokenizer.from_str(bert.to_str()), dim),
    }
    jobs = {
        "Support questions": (questions, False),
        "STS sentences": (sentences, False),
        "Wikipedia paragraphs": (paragraphs, False),
        "Support questions, one a call": (questions[::4], True),
    }
    rows = []
    for job, (texts, singly) in jobs.items():
        rounds = [[timed(make, texts, warm_up, singly) for make in makers.values()] for _ in range(ROUNDS)]
        best = np.min(rounds, axis=0)
        cells = {name: f"{new:.1f} / {again:.1f}" for name, (new, again) in zip(makers, best, strict=True)}
        rows.append({"Texts": job, "Number": f"{len(texts):,}"} | cells)
    method = (
        "Microseconds a text on one thread, when a newly opened model first meets the texts / when it "
        "meets them "
        f"again; the best of {ROUNDS} rounds. firth has its built-in model, and estimates the unknown words. "
        "model2vec has WordLlama's rows, cut to the same dimensions. "
        "Its time depends on the tokeniser, so it "
        "also runs with a WordPiece tokeniser, the kind that models distilled from BERT have, trained on "
        "these "
        "texts. Data: Casanueva et al. 2020; Cer et al. 2017; Wikipedia's contributors."
    )
    record("text_encoding", "Encoding texts", method, rows)


def similarity():
    model, peer = firth.open(), model2vec(LLAMA)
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
            part()
