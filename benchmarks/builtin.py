"""The built-in model's scores, beside WordLlama's.

python benchmarks/builtin.py [MODEL]    with a model's path, print its scores and record nothing
"""

import csv
import sys
import tomllib
from pathlib import Path

import numpy as np
from scipy import stats

import firth
from firth.numerics.arrays import blocks, unit
from harness import DATA, HERE, record
from search import ndcg, read

WORD_PAIRS = {
    "MEN": "men-3000.txt",
    "WordSim": "wordsim-353.txt",
    "SimLex": "simlex-999.txt",
    "Rare Words": "rare-words-2034.txt",
}
COLLECTIONS = "cranfield", "cisi", "covid-faq", "banking-questions"
TUNING, HELD_OUT, WHOLE = slice(0, None, 2), slice(1, None, 2), slice(None)


def columns(path, delimiter=",", part=WHOLE):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter=delimiter))[part]
    return [list(column) for column in zip(*rows, strict=True)]


def correlation(encode, first, second, ratings):
    """Pairs in which a vector is zero are left out."""
    first, second = unit(encode(first)), unit(encode(second))
    both = first.any(axis=1) & second.any(axis=1)
    return stats.spearmanr(np.vecdot(first, second)[both], np.array(ratings, float)[both]).statistic


def sts_correlation(encode, split="train"):
    return correlation(encode, *columns(DATA / f"eval/stsb-en-{split}.csv"))


def other_pairs_correlation(encode):
    paths = sorted((DATA / "tasks/pairs").glob("*.csv"))
    return np.mean([correlation(encode, *columns(path, part=slice(1, None))) for path in paths])


def pair_correlation(encode, name, part=WHOLE):
    return correlation(encode, *columns(DATA / "eval" / name, "\t", part))


def labelled(split):
    return columns(DATA / f"tasks/labels/banking77-{split}.csv", part=slice(1, None))


def intent_accuracy(encode):
    """How often the nearest training text has the test text's intent."""
    (known, labels), (asked, expected) = labelled("train"), labelled("test")
    nearest = (unit(encode(asked)) @ unit(encode(known)).T).argmax(axis=1)
    return np.mean(np.array(labels)[nearest] == expected)


def cosine_ndcg(encode, documents, queries, judged):
    cosines = unit(encode(list(queries.values()))) @ unit(encode(list(documents.values()))).T
    best = np.array(list(documents))[np.argsort(-cosines)[:, :10]]
    return ndcg(judged, dict(zip(queries, best.tolist(), strict=True)))


def topic_shares(encode, kind, part):
    """The shares of the words or terms that are nearest to their own topic, and to another one."""
    topics = tomllib.loads((HERE / "topics.toml").read_text("utf-8")).values()
    centres = unit(np.array([unit(encode(topic["topic"].split())).sum(axis=0) for topic in topics]))
    right, answered = [], []
    for number, topic in enumerate(topics):
        entries = topic[kind].split("," if kind == "terms" else None)[part]
        vectors = encode([entry.strip() for entry in entries])
        right.extend((vectors @ centres.T).argmax(axis=1) == number)
        answered.extend(vectors.any(axis=1))
    return np.mean(np.array(answered) & right), np.mean(np.array(answered) > right)


def analogy_accuracy(space, syntactic, part):
    """3CosAdd among all the model's words and terms, on the questions whose words it has."""
    sections = (DATA / "eval/google-analogies.txt").read_text().lower().split(": ")[1:]
    lines = [line for s in sections if s.startswith("gram") == syntactic for line in s.splitlines()[1:]]
    rows = np.array([list(map(space.words.find, line.split())) for line in lines[part]])
    rows, table, right = rows[(rows >= 0).all(axis=1)], unit(space.vectors[:]), 0
    for block in blocks(len(rows), len(table), 1 << 25):
        a, b, c, expected = rows[block].T
        scores = (table[b] - table[a] + table[c]) @ table.T
        np.put_along_axis(scores, rows[block, :3], -np.inf, axis=1)
        right += np.sum(scores.argmax(axis=1) == expected)
    return right / len(rows)


def word_scores(stored, resolved, part=HELD_OUT):
    """Both functions give a vector for each word, or zeros. Only `resolved` may estimate it."""
    scores = {title: pair_correlation(stored, name, part) for title, name in WORD_PAIRS.items()}
    for kind in ("words", "terms"):
        right, wrong = topic_shares(resolved, kind, part)
        scores |= {f"Topics of {kind}, right": right, f"Topics of {kind}, wrong": wrong}
    return scores


def text_scores(encode):
    collections = [read(DATA / "tasks/search" / name) for name in COLLECTIONS]
    return {
        "STS train": sts_correlation(encode),
        "Four other sets of rated texts": other_pairs_correlation(encode),
        "Search by the cosine, nDCG@10": np.mean([cosine_ndcg(encode, *each) for each in collections]),
        "banking77, nearest text": intent_accuracy(encode),
    }


def vectors_of(model, estimated):
    def vector(word):
        try:
            found = model.resolve(word)
        except firth.FirthError:
            return np.zeros(model.dim)
        return found.vector * (estimated or word.lower() in model.space.words)

    return lambda words: np.array(list(map(vector, words)))


def model_scores(model):
    scores = text_scores(model.encode) | word_scores(vectors_of(model, False), vectors_of(model, True))
    for title, syntactic in (("semantic", False), ("syntactic", True)):
        scores[f"Google analogies, {title}"] = analogy_accuracy(model.space, syntactic, HELD_OUT)
    return scores


def wordllama():
    import wordllama

    return wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True).embed


def main():
    model, peer = firth.open(), wordllama()
    theirs = {title: f"{score:.3f}" for title, score in (text_scores(peer) | word_scores(peer, peer)).items()}
    rows = [
        {"Test set": title, "firth": f"{score:.3f}", "WordLlama": theirs.get(title, "")}
        for title, score in model_scores(model).items()
    ]
    method = (
        f"The built-in model ({model.space.file.size / 1e6:.1f} MB) and WordLlama (256 dimensions), by the "
        "plain cosine. Rated pairs give Spearman's correlation, over the word pairs that the model has. "
        "Search is the mean of cranfield, cisi, covid-faq and banking-questions. banking77 is how often a "
        "test text's nearest training text has its intent. A rare word or a term is right if its own topic "
        "is the nearest of twelve, in the model-labelled `benchmarks/topics.toml`; a refused one is neither "
        "right nor wrong. Analogies are 3CosAdd among all words. The model was trained on none of these. "
        "Its settings were chosen on STS dev and on every second word pair, topic entry, analogy and query, "
        "and the table has the others."
    )
    record("builtin", "The built-in model", method, rows)


if __name__ == "__main__":
    if paths := sys.argv[1:]:
        print(
            *(f"{score:.3f}  {title}" for title, score in model_scores(firth.open(*paths)).items()), sep="\n"
        )
    else:
        main()
