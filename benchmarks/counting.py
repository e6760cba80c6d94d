"""The counting methods beside gensim. Parts: words, lsa, brown, memory."""

import os
import sys

import firth
from harness import FIRTH, WORK, record, run, seconds
from inputs import CORPUS, raw_text, tokenized_text
from methods import SCORING, scores, train


def words():
    from gensim.models import Word2Vec

    corpus, path = str(tokenized_text()), WORK / "gensim.firth"
    peer, model = seconds(Word2Vec, corpus_file=corpus, sg=1, epochs=3, workers=os.cpu_count())
    firth.write(path, model.wv.index_to_key, model.wv.vectors, index="none")
    runs = {"gensim skip-gram": (peer, 0, path)} | {method: train(method) for method in ("ppmi-svd", "glove")}
    rows = [
        {"Method": name, "Seconds": f"{took:.1f}"} | scores(path) for name, (took, _, path) in runs.items()
    ]
    method = (
        "17 million words, 100 dimensions, words seen 5 times or more. gensim has its defaults, 3 epochs and "
        f"`corpus_file=` on text that is already tokenised; firth goes from raw text to the file. {SCORING}"
    )
    ratios = {"PPMI-SVD": (peer / runs["ppmi-svd"][0], 1), "GloVe": (peer / runs["glove"][0], 1)}
    record("counting-words", "PPMI-SVD and GloVe beside skip-gram", method, rows, ratios)


def lsa():
    from gensim.corpora import Dictionary
    from gensim.models import LsiModel, TfidfModel

    def lsi(path):
        texts = [words for line in path.read_text().splitlines() if (words := line.split())]
        dictionary = Dictionary(texts)
        dictionary.filter_tokens([word for word, count in dictionary.cfs.items() if count < 5])
        bags = [dictionary.doc2bow(words) for words in texts]
        return LsiModel(TfidfModel(dictionary=dictionary)[bags], 100, dictionary, random_seed=1)

    peer, model = seconds(lsi, tokenized_text())
    theirs = WORK / "gensim.firth"
    vocabulary = sorted(model.id2word, key=lambda word: -model.id2word.cfs[word])
    vectors = (model.projection.u * model.projection.s)[vocabulary]
    firth.write(theirs, [model.id2word[word] for word in vocabulary], vectors, index="none")
    took, _, ours = train("lsa")
    runs = [("gensim LsiModel", peer, theirs), ("lsa", took, ours)]
    rows = [{"Method": name, "Seconds": f"{time:.1f}"} | scores(path) for name, time, path in runs]
    method = (
        "17 million words, a paragraph a document, TF-IDF, 100 dimensions. gensim starts from tokenised text "
        "and stops at the model; firth starts from raw text, and also stores every document and its vector."
    )
    record("counting-lsa", "LSA", method, rows, {"LSA": (peer / took, 2)})


def brown():
    took, memory = run(*FIRTH, "cluster", raw_text(), "-o", WORK / "paths", "--clusters", 1000)
    count = len((WORK / "paths").read_text().splitlines())
    rows = [
        {"Words clustered": f"{count:,}", "Seconds": f"{took:.0f}", "Memory (MB)": f"{memory / 1e6:,.0f}"}
    ]
    record("counting-brown", "Brown clusters", "1,000 clusters from 17 million words of raw text.", rows)


def memory():
    rows = []
    for method, *options in (["ppmi-svd"], ["glove", "--epochs", 1]):
        _, peak, path = train(method, *options, corpus=CORPUS)
        model = firth.open(path)
        entries = model.info().made[-1]["entries"]
        sizes = {"Words": len(model), "Entries": entries, "Memory (MB)": round(peak / 1e6)}
        rows.append({"Method": method} | {name: f"{size:,}" for name, size in sizes.items()})
    method = (
        "All 65 million words. The peak of private memory over the whole run; the matrix is mapped from disk."
    )
    record("counting-memory", "Memory of the counting methods", method, rows)


if __name__ == "__main__":
    for part in (words, lsa, brown, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
