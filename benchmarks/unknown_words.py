"""Out-of-vocabulary (OOV) words, beside a spelling-only estimate and Magnitude.

Only the half of each list that fit_oov.py never sees is scored.
"""

import functools
import random
import string
from types import SimpleNamespace
from unittest import mock

import numpy as np
from pymagnitudelight import Magnitude, converter
from rapidfuzz import process
from rapidfuzz.distance import OSA
from scipy.stats import spearmanr

import firth
import oov_data as data
from firth.nearest.exact import nearest
from firth.numerics.arrays import unit
from harness import DATA, record, seconds
from inputs import large_model, made

SIZE, HIDDEN, MOST = 50_000, 3000, 1000  # The model's words, hidden words, and errors from one list.
RELATED = 0.25
# By table, its title and its method.
TABLES = {
    "misspellings": (
        "Misspellings",
        "The same model, on the half of each list that the weights were not fitted to. An answer is right "
        "where the intended word is nearest to it, and a refusal is a miss. Times are medians.",
    ),
    "hidden": (
        "Real words out of vocabulary",
        "Skip-gram on Wikipedia, with words hidden from it that the weights were not fitted to. An answer is "
        f"related at a cosine of {RELATED} with the hidden word's vector, once the model's mean is taken "
        "away. Rarer words were seen so seldom that their own vectors are noisy. Spelling only scans all "
        "words.",
    ),
}


def with_firth(model, unknown):
    def estimate(word):
        try:
            return model.vector(word, unknown=unknown)
        except firth.UnknownWordError:
            return np.zeros(model.dim)

    return estimate


def by_spelling(model):
    """A mean of the ten nearest spellings, weighted by edit distance and frequency."""
    words, space = list(model), model.space

    def estimate(word):
        _, edits, rows = zip(*process.extract(word, words, scorer=OSA.distance, limit=10), strict=True)
        rows = np.array(rows)
        return (np.exp(-3.0 * np.array(edits)) * space.frequency.shares(rows) ** 0.5) @ space.vectors.unit(
            rows
        )

    return estimate


def with_magnitude(model):
    def convert(path):
        # Its converter reads only through gensim 3's fastText loader, so the vectors are handed to it there.
        loaded = SimpleNamespace(wv=SimpleNamespace(index2word=list(model), vectors=model.space.vectors[:]))
        with mock.patch.object(converter.FastText, "load_fasttext_format", return_value=loaded, create=True):
            converter.convert("vectors.bin", str(path), subword=True)

    return Magnitude(str(made(f"unknown-{model.version}.magnitude", convert))).query


@functools.cache
def misspellings(model):
    words = [word for word in list(model)[:20_000] if word.isalpha() and len(word) > 4]
    lists = {
        "Birkbeck": data.birkbeck(),
        "Learners": data.learners(),
        "Wikipedia": data.wikipedia(),
        "Typing errors": data.typos(words, seed=1),
    }
    usable = {
        name: [(a, b) for a, b in pairs if data.scored(b) and b in model and a not in model]
        for name, pairs in lists.items()
    }
    return {name: random.Random(0).sample(pairs, min(MOST, len(pairs))) for name, pairs in usable.items()}


def ids():
    draw = random.Random(1)

    def some(letters, least, most):
        return "".join(draw.choices(letters, k=draw.randint(least, most)))

    found = [f"{some(string.ascii_uppercase, 2, 4)}-{some(string.digits, 3, 6)}" for _ in range(100)]
    return found + [some("0123456789abcdef", 8, 32) for _ in range(100)]


def are_related(model, answers, truths):
    centre = model.space.vectors.unit(np.arange(0, len(model), 10)).mean(axis=0)
    return np.vecdot(unit(unit(np.array(answers)) - centre), unit(np.array(truths) - centre)) >= RELATED


def measure(model, groups, estimate):
    """A row for the table of misspellings, and one for that of hidden words."""
    times, errors, real = [], {}, {}

    def directions(words):
        timed = [(None, model.vector(word)) if word in model else seconds(estimate, word) for word in words]
        times.extend(took for took, _ in timed if took)
        return unit(np.array([vector for _, vector in timed]))

    for name, pairs in misspellings(model).items():
        found = directions(typed for typed, _ in pairs)
        meant = nearest(model.space.vectors, found, 1)[0][:, 0] == [
            model.space.words.find(b) for _, b in pairs
        ]
        errors[f"{name} ({len(pairs):,})"] = f"{(meant & found.any(axis=1)).mean():.1%}"
    for name, truths in groups.items():
        answered = (found := directions(truths)).any(axis=1)
        related = are_related(model, found, list(truths.values()))[answered]
        real[f"{name}: related"] = f"{related.sum() / len(truths):.1%}"
        real[f"{name}: answers unrelated"] = f"{1 - related.mean():.1%}"
    rows = map(str.split, (DATA / "eval/rare-words-2034.txt").read_text().splitlines())
    pairs = [
        (a, b, float(rating)) for a, b, rating in rows if data.scored(a) and not (a in model and b in model)
    ]
    firsts, others, ratings = zip(*pairs, strict=True)
    real["Rare Words: Spearman"] = (
        f"{spearmanr(np.vecdot(directions(firsts), directions(others)), ratings)[0]:.3f}"
    )
    errors["ms a word"] = f"{1000 * np.median(times):.2f}"
    for name, noise in ("Random letters", data.random_letters(300, seed=1)), ("Ids", ids()):
        real[f"{name} refused"] = f"{1 - directions(noise).any(axis=1).mean():.1%}"
    return errors, real


def reliability(model, truths):
    found = [model.resolve(word, unknown="guess") for word in truths]
    related = are_related(model, [one.vector for one in found], list(truths.values()))
    confidence = np.array([one.confidence for one in found])
    for band in range(5):
        if (inside := np.minimum(confidence * 5 // 1, 4) == band).any():
            yield {
                "Confidence": f"{band / 5:.1f} to {(band + 1) / 5:.1f}",
                "Words": f"{inside.sum():,}",
                "Mean confidence": f"{confidence[inside].mean():.0%}",
                "Related": f"{related[inside].mean():.0%}",
            }


def main():
    source = firth.open(large_model()).space
    model, hidden = data.without_some_words(source, SIZE, HIDDEN, "unknown-words")
    last = source.words.find(model.space.words[SIZE - 1])
    groups = {"Hidden words": {}, "Rarer words": {}}
    for word in filter(data.scored, hidden):
        groups["Hidden words" if source.words.find(word) < last else "Rarer words"][word] = hidden[word]
    methods = {
        "firth": with_firth(model, "estimate"),
        "firth, guessing": with_firth(model, "guess"),
        "Spelling only": by_spelling(model),
        "Magnitude": with_magnitude(model),
    }
    results = {name: measure(model, groups, estimate) for name, estimate in methods.items()}
    size = f"{len(model):,} words × {model.dim}"
    for place, (name, (title, described)) in enumerate(TABLES.items()):
        rows = [{"Estimate": method, **tables[place]} for method, tables in results.items()]
        record(f"unknown_words_{name}", f"{title}, {size}", described, rows)
    method = "The hidden words of the model's own range of frequency, by the confidence of their guess."
    record(
        "unknown_words_hidden_confidence",
        f"Confidence, {size}",
        method,
        list(reliability(model, groups["Hidden words"])),
    )


if __name__ == "__main__":
    main()
