"""The built-in model's scores, beside WordLlama's."""

import csv
from pathlib import Path

import numpy as np
from scipy import stats

import firth
from firth.evaluation import evaluate
from firth.numerics.arrays import unit
from harness import DATA, record

WORD_PAIRS = {
    "MEN": "men-3000.txt",
    "WordSim": "wordsim-353.txt",
    "SimLex": "simlex-999.txt",
    "Rare words": "rare-words-2034.txt",
}


def columns(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return [list(column) for column in zip(*csv.reader(file, delimiter=delimiter), strict=True)]


def correlation(encode, first, second, ratings):
    cosines = np.vecdot(unit(encode(first)), unit(encode(second)))
    return stats.spearmanr(cosines, np.array(ratings, float)).statistic


def sts_correlation(encode):
    return correlation(encode, *columns(DATA / "eval/stsb-en-train.csv"))


def pair_correlation(encode, name):
    return correlation(encode, *columns(DATA / "eval" / name, "\t"))


def labelled(split):
    return [column[1:] for column in columns(DATA / f"tasks/labels/banking77-{split}.csv")]


def intent_accuracy(encode):
    """How often the nearest training text has the test text's intent."""
    (known, labels), (asked, expected) = labelled("train"), labelled("test")
    nearest = (unit(encode(asked)) @ unit(encode(known)).T).argmax(axis=1)
    return np.mean(np.array(labels)[nearest] == expected)


def wordllama():
    import wordllama

    return wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True).embed


def main():
    model, peer = firth.open(), wordllama()

    def word_vectors(words):
        return np.array([model.encode(word) if word not in model else model[word] for word in words])

    scores = {
        "STS train": [sts_correlation(model.encode), sts_correlation(peer)],
        "banking77, nearest text": [intent_accuracy(model.encode), intent_accuracy(peer)],
    }
    for title, name in WORD_PAIRS.items():
        scores[title] = [pair_correlation(word_vectors, name), pair_correlation(peer, name)]
    rows = [{"Test set": k, "firth": f"{a:.3f}", "WordLlama": f"{b:.3f}"} for k, (a, b) in scores.items()]
    (analogies,) = evaluate(model, DATA / "eval/google-analogies.txt", limit=30_000)
    rows.append(
        {
            "Test set": "Google analogies, top 30,000 words",
            "firth": f"{analogies.accuracy:.3f}",
            "WordLlama": "",
        }
    )
    method = (
        f"The built-in model ({model.space.file.size / 1e6:.1f} MB) and WordLlama (256 dimensions). "
        "Spearman correlations of the plain cosine over all pairs; how often a test text's nearest training "
        f"text has its intent; and 3CosAdd on the {analogies.coverage:.0%} of questions within those words. "
        "The model was trained on none of these. Its settings were chosen on STS dev, banking77's training "
        "texts, every other word pair and every seventh analogy."
    )
    record("builtin", "The built-in model", method, rows)


if __name__ == "__main__":
    main()
