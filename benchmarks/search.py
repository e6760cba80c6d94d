"""Search and query expansion beside stemmed BM25 (bm25s): quality on held-out queries, and speed."""

import csv
import itertools
import json
import lzma
import random
import sys
import time
from collections import defaultdict

import bm25s
import ir_measures
import numpy as np
import regex
import Stemmer

import firth
from firth.documents.indexing import index_documents
from harness import DATA, WORK, record
from inputs import CORPUS

FOLDERS = sorted((DATA / "tasks" / "search").glob("*"))
LANGUAGES = {"xquad-de": "german", "xquad-tr": "turkish", "xquad-zh": None}
STOP_WORDS = {"english": "en", "german": "de", "turkish": "tr"}
TIMED_QUERIES = 300
THRESHOLDS = (0.15, 0.25, 0.3)


class Peer:
    """bm25s with its default settings, the language's Snowball stemmer and its stop words."""

    def __init__(self, texts, language="english"):
        self.language, self.stemmer = language, language and Stemmer.Stemmer(language)
        self.index, self.size = bm25s.BM25(), len(texts)
        self.index.index(self.tokenize(texts, return_ids=True), show_progress=False)

    def tokenize(self, texts, return_ids=False):
        if self.language is None:  # Chinese is read as pairs of characters.
            pattern = regex.compile(r"\p{Han}{2}|(?<![a-z0-9])[a-z0-9]+")
            return [pattern.findall(text.lower(), overlapped=True) for text in texts]
        options = {"stopwords": STOP_WORDS[self.language], "return_ids": return_ids}
        return bm25s.tokenize(texts, stemmer=self.stemmer, show_progress=False, **options)

    def scores(self, text):
        tokens = self.tokenize([text])[0]
        return self.index.get_scores(tokens) if tokens else np.zeros(self.size)

    def expanded(self, groups):
        """Each group counts by its best weighted term, as in Elasticsearch's dis_max query."""
        best = (np.max([weight * self.scores(term) for term, weight in terms], axis=0) for terms in groups)
        return sum(best, np.zeros(self.size))

    def search(self, text):
        return self.index.retrieve(self.tokenize([text]), k=10, show_progress=False)


def mistyped(text, rng):
    """One word of five letters or more loses a letter, or has two swapped."""
    words = text.split()
    if places := [place for place, word in enumerate(words) if len(word) >= 5 and word.isalpha()]:
        word = words[place := rng.choice(places)]
        at = rng.randrange(1, len(word) - 1)
        words[place] = word[:at] + word[at + 1] + rng.choice(["", word[at]]) + word[at + 2 :]
    return " ".join(words)


def read(folder, half=1):
    """The documents, and every second query with its judgements. Half 0 is to fit on, 1 to report on."""
    documents, queries = (
        {row["_id"]: row["text"] for row in map(json.loads, (folder / name).open())}
        for name in ("corpus.jsonl", "queries.jsonl")
    )
    judged = defaultdict(dict)
    for row in csv.DictReader((folder / "qrels" / "test.tsv").open(), delimiter="\t"):
        judged[row["query-id"]][row["corpus-id"]] = int(row["score"])
    keys = [key for key in queries if key in judged][half::2]
    return documents, {key: queries[key] for key in keys}, {key: judged[key] for key in keys}


def collection(documents, name="collection"):
    WORK.mkdir(exist_ok=True)
    index_documents(documents.items(), firth.open().space, WORK / f"{name}.firth")
    return firth.open(WORK / f"{name}.firth")


def ndcg(judged, rankings):
    run = {key: {name: -rank for rank, name in enumerate(ids)} for key, ids in rankings.items()}
    return sum(found.value for found in ir_measures.iter_calc([ir_measures.nDCG @ 10], judged, run)) / len(
        judged
    )


def score(folder):
    documents, clean, judged = read(folder)
    ids, rng = list(documents), random.Random(0)
    peer = Peer(list(documents.values()), LANGUAGES.get(folder.name, "english"))
    model, vectors = collection(documents), firth.open().encode(documents.values())

    def best(scores):
        return [ids[row] for row in np.argsort(-scores, kind="stable")[:10] if scores[row] > 0]

    methods = {
        "BM25": lambda text: best(peer.scores(text)),
        "Cosine": lambda text: best(vectors @ model.encode([text])[0]),
        "firth": lambda text: [hit.id for hit in model.search(text)],
        "BM25 with expand": lambda text: best(peer.expanded(group.terms for group in model.expand(text))),
    }
    typos = {key: mistyped(text, rng) for key, text in clean.items()}
    _, fitted_on, more = read(folder, half=0)
    scores = {
        (name, "all queries"): ndcg(
            judged | more, {k: methods[name](t) for k, t in (clean | fitted_on).items()}
        )
        for name in ("BM25", "firth")
    }
    return scores | {
        (name, kind): ndcg(judged, {key: method(text) for key, text in queries.items()})
        for kind, queries in (("clean", clean), ("typos", typos))
        for name, method in methods.items()
    }


def quality():
    scores = {folder.name: score(folder) for folder in FOLDERS}
    scores["Mean"] = {key: np.mean([row[key] for row in scores.values()]) for key in scores[FOLDERS[0].name]}
    method = (
        "nDCG@10 on every second query; the weights were fitted on the others. BM25 is bm25s with the "
        "language's stemmer and stop words, or pairs of characters for Chinese. firth has no options and the "
        "built-in model, whose `encode` gives the cosine. With `expand`, each group counts by its best term. "
        "A query with typos has one letter dropped or two swapped. CISI and Cranfield have only 38 and 56 "
        "held-out queries, so the last two columns also count those that the 13 weights were fitted on."
    )
    systems = ("BM25", "BM25 with expand", "firth")
    columns = [("Cosine", "clean"), *((system, kind) for kind in ("clean", "typos") for system in systems)]
    columns += [("BM25", "all queries"), ("firth", "all queries")]
    rows = [
        {"Collection": collection} | {", ".join(key): f"{row[key]:.3f}" for key in columns}
        for collection, row in scores.items()
    ]
    record("search", "Searching documents, and query expansion", method, rows)


def thresholds():
    """How well `min_score` tells that no entry of a help desk fits."""
    tasks, rows = DATA / "tasks" / "search", []
    sets = {name: read(tasks / name) for name in ("banking-questions", "covid-faq", "xquad-en")}
    for name in ("banking-questions", "covid-faq"):
        (documents, queries, judged), model = sets[name], collection(sets[name][0])
        others = [text for other in sets.keys() - {name} for text in list(sets[other][1].values())[:120]]
        firsts = {key: model.search(text, k=1) for key, text in queries.items()}
        scores = {
            "Right answers kept": [
                hits for key, hits in firsts.items() if hits and hits[0].id in judged[key]
            ],
            "Other subjects answered": [model.search(text, k=1) for text in others],
            "Answered with the right entries left out": [
                model.search(text, k=1, within=[other for other in documents if other not in judged[key]])
                for key, text in queries.items()
            ],
        }
        rows += [
            {"Collection": name, "min_score": f"{least:.2f}"}
            | {
                column: f"{np.mean([bool(hits) and hits[0].score >= least for hits in found]):.0%}"
                for column, found in scores.items()
            }
            for least in THRESHOLDS
        ]
    method = (
        "The share of questions whose first result scores at least `min_score`: of those that it answers "
        "rightly, of questions from the other help desk and from XQuAD, and of questions on its subject "
        "whose own entries are left out."
    )
    record("search_threshold", "Telling that no entry fits", method, rows)


def wikipedia(count, least_words, most_words):
    """Runs of words from Wikipedia's paragraphs."""
    lines = (line.split() for part in CORPUS for line in lzma.open(part, "rt"))  # noqa: SIM115
    runs = (words[at : at + most_words] for words in lines for at in range(0, len(words), most_words))
    return list(itertools.islice((" ".join(run) for run in runs if len(run) >= least_words), count))


def cpu_seconds(function, *args):
    start = time.process_time()
    result = function(*args)
    return time.process_time() - start, result


def speed(sizes):
    rows, rng = [], random.Random(0)
    for count, kind in sizes:
        lengths = (8, 12) if kind == "lines" else (30, 150)
        texts, path = wikipedia(count, *lengths), WORK / "collection.firth"

        def build_peer(texts=texts):
            peer = Peer(texts)
            peer.index.save(WORK / "bm25s", show_progress=False)
            return peer

        theirs, peer = cpu_seconds(build_peer)
        documents = ((str(number), text) for number, text in enumerate(texts))
        ours, _ = cpu_seconds(index_documents, documents, firth.open().space, path)
        model = firth.open(path)
        queries = [" ".join(text.split()[1:6]) for text in rng.sample(texts, TIMED_QUERIES + 20)]
        times = [[cpu_seconds(s.search, text)[0] for s in (peer, model)] for text in queries][20:]
        their_query, our_query = 1000 * np.mean(times, axis=0)
        rows.append(
            {
                "Documents": f"{len(texts):,} {kind}",
                "Indexing, bm25s": f"{theirs:.1f} s",
                "Indexing, firth": f"{ours:.1f} s",
                "A query, bm25s": f"{their_query:.2f} ms",
                "A query, firth": f"{our_query:.2f} ms",
            }
        )
    method = (
        "Processor time, on text from Wikipedia. Indexing runs from strings to saved files. A query is five "
        f"words of a document, asked once for the best ten; the time is the mean of {TIMED_QUERIES}."
    )
    record("search_speed", "The speed of search", method, rows)


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    quality()
    thresholds()
    speed([(50_000, "lines"), (50_000, "paragraphs"), (int(sys.argv[1]) if sys.argv[1:] else 10**6, "lines")])
