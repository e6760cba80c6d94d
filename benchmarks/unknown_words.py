"""Unknown words, beside a spelling-only estimate and Magnitude.

Only the quarter of each list that the weights were not fitted to is scored.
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
from inputs import made

SIZE, LACKING, MOST = (
    50_000,
    8000,
    1000,
)  # Stored words, rarer words to draw from, and errors from one list.
# By table, its title and its method.
TABLES = {
    "misspellings": (
        "Misspellings",
        "The same models. Only errors that the weights were not fitted to are scored. An answer is right "
        "where the intended word is nearest to it, and a refusal is a miss. The learners' list also corrects "
        "grammar. Times are medians.",
    ),
    "hidden": (
        "Real words that a model lacks",
        "The first 50,000 words of skip-gram on Wikipedia, unless another is named, asked for words among "
        f"the next 100,000 of their source. An answer is related at a cosine of {data.RELATED} with the true "
        "vector, once the mean of those rarer words is taken from both. Their own vectors are noisy. "
        "Spelling only scans all words.",
    ),
    "hidden_confidence": (
        "Confidence",
        "The same words in spaCy's first 50,000, by the confidence of their guess. Taking away the rarer "
        "words' mean, and not the model's, gives no credit for knowing only that a word is rare.",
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


def directions(model, estimate, words):
    return unit(np.array([model.vector(word) if word in model else estimate(word) for word in words]))


def corrected(model, estimate):
    row = {}
    for name, pairs in misspellings(model).items():
        found = directions(model, estimate, [typed for typed, _ in pairs])
        meant = [model.space.words.find(word) for _, word in pairs]
        right = (nearest(model.space.vectors, found, 1)[0][:, 0] == meant) & found.any(axis=1)
        row[name] = f"{right.mean():.1%}"
    unseen = {typed for typed, _ in data.slips([word for _, word in pairs[:200]])}  # Magnitude has a cache.
    times = [seconds(estimate, typed)[0] for typed in unseen if typed not in model]
    return row | {"ms a word": f"{1000 * np.median(times):.2f}"}


def estimated(model, estimate, truths):
    answered = (found := directions(model, estimate, truths)).any(axis=1)
    related = data.are_related(model, found, list(truths.values()))[answered, 1]
    rated = map(str.split, (DATA / "eval/rare-words-2034.txt").read_text().splitlines())
    pairs = [(a, b, float(n)) for a, b, n in rated if data.scored(a) and not (a in model and b in model)]
    firsts, others, ratings = zip(*pairs, strict=True)
    cosines = np.vecdot(directions(model, estimate, firsts), directions(model, estimate, others))
    row = {
        "Words with a related answer": f"{related.sum() / len(truths):.1%}",
        "Answers unrelated": f"{1 - related.mean():.1%}",
        "Rare Words: Spearman": f"{spearmanr(cosines, ratings)[0]:.3f}",
    }
    noise = {"Made-up words": data.made_up_words(300, 1), "Random letters": data.random_letters(300, 1)}
    for name, words in (noise | {"Ids": ids()}).items():
        row[f"{name} refused"] = f"{1 - directions(model, estimate, words).any(axis=1).mean():.1%}"
    return row


def reliability(model, truths):
    found = [model.resolve(word, unknown="guess") for word in truths]
    related = data.are_related(model, [one.vector for one in found], list(truths.values()))
    confidence = np.array([one.confidence for one in found])
    for band in range(5):
        if (inside := np.minimum(confidence * 5 // 1, 4) == band).any():
            yield {
                "Confidence": f"{band / 5:.1f} to {(band + 1) / 5:.1f}",
                "Words": f"{inside.sum():,}",
                "Mean confidence": f"{confidence[inside].mean():.0%}",
                "Related, less the model's mean": f"{related[inside, 0].mean():.0%}",
                "Related, less the rarer words' mean": f"{related[inside, 1].mean():.0%}",
            }


def scored_cut(source, name):
    model, truths = data.cut(source, SIZE, LACKING, name)
    return model, {word: truth for word, truth in truths.items() if data.scored(word)}


def main():
    model, truths = scored_cut(data.trained_words(), "unknown-trained")
    published, published_truths = scored_cut(data.published_words(), "unknown-published")
    methods = {
        "firth": (model, with_firth(model, "estimate"), truths),
        "firth, guessing": (model, with_firth(model, "guess"), truths),
        "Spelling only": (model, by_spelling(model), truths),
        "Magnitude": (model, with_magnitude(model), truths),
        "firth, spaCy's first 50,000": (published, with_firth(published, "estimate"), published_truths),
    }
    errors = {name: method[:2] for name, method in methods.items() if name != "firth, guessing"}
    errors["firth, built-in model"] = (builtin := firth.open()), with_firth(builtin, "estimate")
    tables = {
        "misspellings": [{"Estimate": name, **corrected(*method)} for name, method in errors.items()],
        "hidden": [{"Estimate": name, **estimated(*method)} for name, method in methods.items()],
        "hidden_confidence": list(reliability(published, published_truths)),
    }
    for name, rows in tables.items():
        record(f"unknown_words_{name}", *TABLES[name], rows)


if __name__ == "__main__":
    main()
