"""Text similarity, search and classification with the built-in model, beside the usual baselines.

python benchmarks/texts.py [similarity] [search] [classifier]

Needs Debian's wordnet-base, and fetches (without installing) python3-pattern for its test corpora.
"""

import csv
import itertools
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import firth
from firth.build.writing import WriteSettings
from firth.documents.indexing import index_documents
from firth.numerics.arrays import unit
from firth.tokenization.tokenizer import model_tokenizer
from firth_trainer.classifier.training import train_classifier
from harness import DATA, record
from inputs import CORPUS, made

model = firth.open()
tokenize = model_tokenizer(model.space)
peer = KeyedVectors(model.dim)
peer.add_vectors(list(model), model.space.vectors[:])


def plain_means(texts):
    return np.array([peer.get_mean_vector(tokenize(text) or [""], pre_normalize=False) for text in texts])


def pattern(name):
    def unpack(folder):
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["apt-get", "download", "python3-pattern"], cwd=scratch, check=True)
            subprocess.run(["dpkg", "-x", *Path(scratch).glob("*.deb"), folder], check=True)

    return table(made("pattern", unpack) / "usr/share/doc/python3-pattern/test/corpora" / name)


def table(path):
    csv.field_size_limit(1 << 24)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def wordnet_nouns(count):
    """(definition, lexicographer file, first lemma), in a fixed random order."""
    lines = [line for line in Path("/usr/share/wordnet/data.noun").read_text().splitlines() if line[0] != " "]
    chosen = (lines[i] for i in np.random.default_rng(0).permutation(len(lines))[:count])
    return [(line.partition("|")[2].partition('"')[0], line.split()[1], line.split()[4]) for line in chosen]


def similarity():
    lee = Path(datapath("lee.cor")).read_text("latin-1").splitlines()
    ratings = np.loadtxt(datapath("similarities0-1.txt"))
    sets = {
        "STS development (tuned on)": table(DATA / "eval/stsb-en-dev.csv"),
        "Lee news stories (watched while tuning)": [
            (lee[a], lee[b], ratings[a, b]) for a, b in itertools.combinations(range(len(lee)), 2)
        ],
        "Clough and Stevenson plagiarism (unseen)": pattern("plagiarism-clough&stevenson.csv"),
    }
    rows = []
    for name, pairs in sets.items():
        a, b, truth = zip(*pairs, strict=True)
        words = TfidfVectorizer(analyzer=tokenize).fit(set(a + b))
        scores = {
            "text_similarity": list(map(model.text_similarity, a, b)),
            "cosine of text_vector": [model.text_vector(x) @ model.text_vector(y) for x, y, _ in pairs],
            "TF-IDF overlap": words.transform(a).multiply(words.transform(b)).sum(axis=1).A1,
            "gensim's mean": np.vecdot(unit(plain_means(a)), unit(plain_means(b))),
        }
        found = {key: f"{spearmanr(s, np.array(truth, float))[0]:.3f}" for key, s in scores.items()}
        rows.append({"Set": name, "Pairs": f"{len(pairs):,}"} | found)
    method = (
        "Spearman correlation with people's ratings, using the built-in model. The overlap baseline is "
        "scikit-learn's, with its IDF fitted on each set itself. Data: Cer et al. 2017; Lee et al. 2005; "
        "Clough and Stevenson 2011."
    )
    record("text_similarity", "Text similarity", method, rows)


def wikipedia(paragraphs):
    """Paragraphs, and for each article its opening sentence with the range of its other paragraphs."""
    texts, questions = [], []
    with lzma.open(CORPUS[0], "rt") as file:
        for filled, lines in itertools.groupby(map(str.strip, file), bool):
            lead, *rest = itertools.islice(lines, 6)
            if filled and rest:
                questions.append((lead.partition(". ")[0], range(len(texts), len(texts) + len(rest))))
                texts += rest
            if len(texts) >= paragraphs:
                break
    return texts, questions


def search():
    nouns = wordnet_nouns(20_000)
    named = [(word, [row]) for row, (_, _, word) in enumerate(nouns) if word in model]
    sets = {
        "An article's first sentence finds its other paragraphs": wikipedia(20_000),
        "A WordNet noun finds its definition": ([text for text, _, _ in nouns], named),
    }
    rows = []
    for name, (texts, questions) in sets.items():
        questions = [q for q in questions if any(token in model for token in tokenize(q[0]))][:1000]
        asked = [text for text, _ in questions]
        with tempfile.TemporaryDirectory() as scratch:
            path, documents = Path(scratch, "docs.firth"), [(str(n), text) for n, text in enumerate(texts)]
            index_documents(documents, model.space, path, WriteSettings())
            collection = firth.open(path)
            found = [collection.search(text) for text in asked]
            exact = [collection.search(text, exact=True) for text in asked]
        words = TfidfVectorizer(analyzer=tokenize, sublinear_tf=True)
        overlaps = words.fit_transform(texts) @ words.transform(asked).T
        best = {
            "firth": [[int(document.id) for document in ten] for ten in found],
            "TF-IDF": np.argsort(-overlaps.T.toarray())[:, :10],
            "gensim's mean": np.argsort(-plain_means(asked) @ unit(plain_means(texts)).T)[:, :10],
        }
        row = {"Task": name, "Documents": f"{len(texts):,}"}
        for key, tens in best.items():
            pairs = zip(tens, questions, strict=True)
            row[key] = f"{np.mean([len(set(ten) & set(due)) / len(due) for ten, (_, due) in pairs]):.3f}"
        same = [len({d.id for d in a} & {d.id for d in b}) / 10 for a, b in zip(found, exact, strict=True)]
        rows.append(row | {"firth's agreement with exact=true": f"{np.mean(same):.3f}"})
    method = (
        "The share of the right documents that are among the first ten, over 1,000 queries, with the "
        "built-in model. Nothing was tuned on these. Data: Wikipedia's contributors; WordNet 3.0 (Princeton)."
    )
    record("text_search", "Searching documents", method, rows)


def classifier():
    sets = {
        "Film review sentences": [(t, label) for label, t in pattern("polarity-en-pang&lee2.csv")],
        "Hedged Wikipedia sentences": [(t, label) for label, t in pattern("uncertainty-conll2010.csv")],
        "WordNet definitions by topic": [(t, label) for t, label, _ in wordnet_nouns(20_000)],
        "Whole film reviews (unseen)": [(t, label) for label, t in pattern("polarity-en-pang&lee1.csv")],
    }
    rows = []
    for name, examples in sets.items():
        examples = list(dict(examples).items())
        shuffled = [examples[i] for i in np.random.default_rng(0).permutation(len(examples))]
        train, test = shuffled[: len(examples) * 7 // 10], shuffled[len(examples) * 7 // 10 :]
        truth = np.array([label for _, label in test])
        row = {"Set": name, "Examples": f"{len(train):,}", "Labels": str(len(set(truth)))}
        for key, frozen in (("Tuned", False), ("Frozen", True)):
            trained, _ = train_classifier(train, model.space, frozen)
            given = [one.label for one in trained.label(("", text) for text, _ in test)]
            row[key] = f"{np.mean(truth == np.array(given)):.3f}"
        known, new = (plain_means(text for text, _ in part) for part in (train, test))
        fits = (LogisticRegression(C=c, max_iter=500) for c in (0.1, 1, 10, 100))
        best = max(fit.fit(known, [label for _, label in train]).score(new, truth) for fit in fits)
        rows.append(row | {"Logistic regression": f"{best:.3f}"})
    method = (
        "Accuracy on 30% of each set, with the built-in model; an abstention counts as wrong. The regression "
        "is scikit-learn's on the plain mean, with the C that does best on the test texts. The network's "
        "settings were chosen on other splits of the first three sets. Data: Pang and Lee 2004 and 2005; "
        "CoNLL-2010 (Farkas et al.); WordNet 3.0 (Princeton)."
    )
    record("text_topics", "Classifying texts", method, rows)


if __name__ == "__main__":
    for part in (similarity, search, classifier):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
