"""Unknown words beside a spelling-only estimate and Magnitude. Parts: small, large (default: both).

firth's constants were tuned on the words whose CRC-32 is even. Only the others are scored here.
"""

import functools
import math
import random
import string
import sys
import zlib
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
from pymagnitudelight import Magnitude, converter
from rapidfuzz import process
from rapidfuzz.distance import OSA
from scipy.stats import spearmanr

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.numerics.arrays import unit
from firth.oov.build import oov_sections
from firth.search.exact import nearest
from harness import DATA, WORK, record, seconds
from inputs import large_model, made

SMALL = 50_000
HIDDEN = 1500  # from the small model's range of frequency, and as many from the rest
UNRELATED = 0.25  # cosine, measured from the centre of the space
METHOD = (
    f"Skip-gram on Wikipedia with {2 * HIDDEN:,} real words hidden, scored on the half of each test set that "
    "tuning never saw. A refusal counts as a miss, and as a cosine of 0. An unrelated word has a cosine "
    f"below {UNRELATED} with the hidden one once the model's mean is taken away; that is strict, and many "
    "inflections of one stem fall below it. Rare Words: the pairs with an unknown word. Times are medians; "
    "spelling only is a plain scan of all words."
)


def scored(word):
    return zlib.crc32(word.encode()) % 2 == 1


def misspellings():
    for line in (DATA / "eval/wikipedia-misspellings.dat").read_text().lower().split():
        if line.startswith("$"):
            meant = line[1:]
        elif scored(meant):
            yield line, meant


def rare_pairs():
    rows = map(str.split, (DATA / "eval/rare-words-2034.txt").read_text().splitlines())
    return [(a, b, float(rating)) for a, b, rating in rows if scored(a)]


def nonsense():
    draw = random.Random(1)

    def some(letters, least, most):
        return "".join(draw.choices(letters, k=draw.randint(least, most)))

    letters = [some(string.ascii_lowercase, 5, 12) for _ in range(1000)]
    ids = [f"{some(string.ascii_uppercase, 2, 4)}-{some(string.digits, 3, 6)}" for _ in range(100)]
    ids += [f"{draw.choice(['user', 'order', 'item'])}_{some(string.digits, 2, 6)}" for _ in range(100)]
    ids += [some("0123456789abcdef", 8, 32) for _ in range(100)]
    return letters, ids


def choose_hidden(words):
    """Words of four letters or more, names and foreign words among them, but not the 1,000 commonest."""
    draw = np.random.default_rng(0)
    fit = np.flatnonzero([word.isalpha() and len(word) >= 4 for word in words])
    ranges = fit[(fit >= 1000) & (fit < SMALL)], fit[fit >= SMALL]
    return np.concatenate([draw.choice(rows, HIDDEN, replace=False) for rows in ranges])


def write_part(source, words, rows, path):
    """With the sections for unknown words, but no search index. Gives their seconds and bytes."""
    contents = Contents([words[row] for row in rows], source.vectors[rows], source.frequency.counts[rows])
    save(path, contents, WriteSettings(index="none"))
    took, sections = seconds(oov_sections, firth.open(path).space, True)
    save(path, replace(contents, sections=sections), WriteSettings(index="none"))
    return took, sum(array.nbytes for section in sections.values() for array in section.arrays.values())


def with_firth(model):
    """A word's estimate, and the stored word that it is read as."""

    def resolve(word):
        try:
            return model.resolve(word)
        except firth.UnknownWordError:
            return None

    return (
        lambda word: (found := resolve(word)) and found.vector,
        lambda word: (found := resolve(word)) and found.source == "spelling" and found.based_on[0],
    )


def by_spelling(model):
    """A mean of the ten nearest spellings, weighted by edit distance and frequency."""
    words, space = list(model), model.space

    @functools.cache
    def weigh(word):
        _, edits, rows = zip(*process.extract(word, words, scorer=OSA.distance, limit=10), strict=True)
        rows = np.array(rows)
        return rows, np.exp(-3.0 * np.array(edits)) * space.frequency.shares(rows) ** 0.5

    def estimate(word):
        rows, weights = weigh(word)
        return weights @ space.vectors.unit(rows)

    def read_as(word):
        rows, weights = weigh(word)
        return words[rows[weights.argmax()]]

    return estimate, read_as


def with_magnitude(model):
    def convert(path):
        # Its converter reads only through gensim 3's fastText loader, so the vectors are handed to it there.
        loaded = SimpleNamespace(wv=SimpleNamespace(index2word=list(model), vectors=model.space.vectors[:]))
        with mock.patch.object(converter.FastText, "load_fasttext_format", return_value=loaded, create=True):
            converter.convert("vectors.bin", str(path), subword=True)

    return (Magnitude(str(made(f"unknown-{model.version}.magnitude", convert))).query,)


def measure(model, hidden, estimate, read_as=None):
    """A refusal counts as a miss, and as a cosine of 0."""
    space, times = model.space, []

    def directions(words):
        found = np.zeros((len(words), model.dim), np.float32)
        for place, word in enumerate(words):
            if word in model:
                found[place] = model.vector(word)
                continue
            took, vector = seconds(estimate, word)
            times.append(took)
            found[place] = 0 if vector is None else vector
        return unit(found)

    def nearest_words(vectors):
        rows = nearest(space.vectors, vectors, 1)[0][:, 0].tolist()
        return [space.words[row] if vector.any() else "" for row, vector in zip(rows, vectors, strict=True)]

    typed, meant = zip(*((a, b) for a, b in misspellings() if a not in model and b in model), strict=True)
    corrected = np.equal(nearest_words(directions(typed)), meant).mean()

    guesses, centre = directions(list(hidden)), space.vectors.unit(np.arange(0, len(model), 10)).mean(axis=0)

    def mistaken(readings, most_edits=math.inf):
        count = sum(
            OSA.distance(word, other) <= most_edits
            and unit(unit(model.vector(other)) - centre) @ unit(truth - centre) < UNRELATED
            for (word, truth), other in zip(hidden.items(), readings, strict=True)
            if other
        )
        return f"{count / len(hidden):.1%}"

    pairs = [pair for pair in rare_pairs() if pair[0] not in model or pair[1] not in model]
    firsts, others, ratings = zip(*pairs, strict=True)
    rare = spearmanr(np.vecdot(directions(firsts), directions(others)), ratings).statistic
    median = np.median(times)
    letters, ids = ([word for word in words if word not in model] for words in nonsense())
    return {
        "Misspellings: intended word nearest": f"{corrected:.1%} of {len(typed):,}",
        "Hidden words: cosine": f"{np.vecdot(guesses, list(hidden.values())).mean():.3f}",
        "Read as an unrelated word": mistaken(map(read_as, hidden)) if read_as else "",
        "Nearest to one within two edits": mistaken(nearest_words(guesses), 2),
        "Rare Words: Spearman": f"{rare:.3f} on {len(pairs)}",
        "Random letters refused": f"{1 - directions(letters).any(axis=1).mean():.1%}",
        "Ids refused": f"{1 - directions(ids).any(axis=1).mean():.1%}",
        "ms a word": f"{1000 * median:.2f}",
    }


def main(parts):
    source = firth.open(large_model()).space
    words = list(source.words)
    chosen = choose_hidden(words)
    hidden = {words[row]: source.vectors.unit(row) for row in chosen.tolist() if scored(words[row])}
    kept = np.setdiff1d(np.arange(len(words)), chosen)
    for part in parts:
        path = WORK / f"unknown-{part}.firth"
        took, size = write_part(source, words, kept[:SMALL] if part == "small" else kept, path)
        model = firth.open(path)
        methods = {"firth": with_firth, "Spelling only": by_spelling}
        if part == "small":  # Magnitude's conversion of the large model takes too long
            methods["Magnitude"] = with_magnitude
        results = {name: measure(model, hidden, *method(model)) for name, method in methods.items()}
        record(
            f"unknown_words_{part}",
            f"Unknown words, {len(model):,} words × {model.dim}",
            f"{METHOD} "
            f"firth's sections took {took:.1f} s to build and hold {size / len(model):.0f} bytes a word.",
            [{"Estimate": name, **row} for name, row in results.items()],
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["small", "large"])
