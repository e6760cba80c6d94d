"""Fits core/firth/oov/weights.json. Run it after a change to the features in that package.

It sees only the even half of each list (see oov_data.py). unknown_words.py scores the other half.
"""

import itertools
import json
import lzma
import random

import numpy as np
from scipy import optimize, sparse

import firth
import oov_data as data
from firth.oov import context, weights
from firth.oov.composition import compose, direction_of
from firth.oov.corrections import Corrector
from firth.oov.estimator import Estimator
from firth.oov.readings import are_related, read
from firth.oov.resolver import Resolver
from inputs import CORPUS, large_model

MODELS = {4000: 1200, 50_000: 6000, 120_000: 2400}  # Words kept, and words hidden.
# How many errors to take from each list, and what one of them weighs.
LISTS = {
    "birkbeck": (400, 3),
    "learners": (7000, 0.7),
    "wikipedia": (2000, 1),
    "codespell": (3500, 0.4),
    "typos": (3000, 1),
}
RULE_FIRMNESS, KIND_FIRMNESS = 2.0, 0.3
LEAST_WEIGHT = 0.05


def errors(model):
    """(typed, meant, weight), for words that the model has."""
    draw, words = random.Random(len(model)), [word for word in model if word.isalpha() and len(word) > 3]
    # People type frequent words more often, but misspell rare ones more readily.
    chosen = draw.choices(words, [(rank + 100) ** -0.7 for rank in range(len(words))], k=8000)
    pairs = {name: getattr(data, name)() for name in LISTS if name != "typos"} | {"typos": data.typos(chosen)}
    for name, (count, weight) in LISTS.items():
        usable = [(a, b) for a, b in pairs[name] if not data.scored(b) and b in model and a not in model]
        yield from ((a, b, weight) for a, b in draw.sample(usable, min(len(usable), count)))


def fit_spelling(model):
    """Softmax regression over each error's candidates."""
    columns, cells, starts, right, counts = {}, [], [0], [], []
    for typed, meant, weight in errors(model):
        found = [one for one in model.space.part(Corrector).candidates(typed)[0] if one.features]
        words = [model.space.words[one.row] for one in found]
        if meant in words and len(words) > 1:
            for place, one in enumerate(found, starts[-1]):
                cells += [(v, place, columns.setdefault(k, len(columns))) for k, v in one.features.items()]
            right.append(starts[-1] + words.index(meant))
            starts.append(starts[-1] + len(found))
            counts.append(weight)
    values, rows, places = zip(*cells, strict=True)
    design, counts, sizes = (
        sparse.csr_array((values, (rows, places)), dtype=float),
        np.array(counts),
        np.diff(starts),
    )
    firmness = np.array([RULE_FIRMNESS if ">" in name else KIND_FIRMNESS for name in columns])

    def loss(found):
        scores = design @ found
        totals = np.logaddexp.reduceat(scores, starts[:-1])
        slopes = np.exp(scores - totals.repeat(sizes)) * counts.repeat(sizes)
        slopes[right] -= counts
        value = counts @ (totals - scores[right]) + firmness @ found**2 / 2
        return value, design.T @ slopes + firmness * found

    best = optimize.minimize(
        loss, np.zeros(len(columns)), jac=True, method="L-BFGS-B", options={"maxiter": 300}
    ).x
    return {
        name: round(w, 2) for name, w in zip(columns, best.tolist(), strict=True) if abs(w) >= LEAST_WEIGHT
    }


def fit_misspelled(models):
    """Right corrections against wrong ones, and against those of real words and of random letters."""
    examples, outcomes = [], []
    for model, hidden in models:
        listed = list(errors(model))
        weighed = [weight for _, _, weight in listed]
        drawn = random.Random(0).choices(listed, weighed, k=int(data.MISSPELLINGS_FOR_A_WORD * len(hidden)))
        others = [*hidden, *data.random_letters(len(hidden) // 5, seed=0)]
        for typed, meant, _ in [*drawn, *((word, None, 1) for word in others)]:
            if (readings := read(model.space, typed)).features:
                examples.append(readings.features)
                outcomes.append(model.space.words[readings.corrections[0].row] == meant)
    return weights.logistic_regression(examples, np.array(outcomes), {}, 2.0)


def fit_related(models):
    """The weights from which each model's own calibration starts."""
    examples, outcomes = [], []
    for model, hidden in models:
        for word, truth in hidden.items():
            if (composed := compose(model.space, word)).offset.any():
                examples.append(composed.features)
                outcomes.append(are_related(model.space, direction_of(model.space, composed), truth))
    return weights.logistic_regression(examples, np.array(outcomes), {}, 0.3)


def fit_context(model, hidden):
    uses = {}
    with lzma.open(CORPUS[0], "rt") as lines:
        for sentence in (
            part for line in itertools.islice(lines, 30_000) for part in line.lower().split(". ")
        ):
            for word in hidden.keys() & sentence.split():
                uses.setdefault(word, []).append(sentence[:5000])
    examples, outcomes = [], []
    for (word, sentences), most in zip(sorted(uses.items())[::2], itertools.cycle([1, 2, 4, 10])):
        found = model.space.part(Resolver).estimate(word, sentences[:most])
        if found and found.source == "context":
            written = model.space.part(Estimator).estimate(word)
            examples.append(context.context_features(len(sentences[:most]), written))
            outcomes.append(
                are_related(model.space, found.vector / np.linalg.norm(found.vector), hidden[word])
            )
    return weights.logistic_regression(examples, np.array(outcomes), {}, 0.3)


def prepared(source, size):
    model, hidden = data.without_some_words(source, size, MODELS[size], f"fit-oov-{size}")
    return model, {word: truth for word, truth in hidden.items() if not data.scored(word)}


def main():
    source, fitted = firth.open(large_model()).space, weights.fitted()
    models = {size: prepared(source, size) for size in MODELS}
    fitted["spelling"] = fit_spelling(models[50_000][0])
    fitted["misspelled"] = fit_misspelled(models.values())
    fitted["related"] = fit_related(models.values())
    fitted["context"] = fit_context(*prepared(source, 50_000))  # Written again, to calibrate it anew.
    weights.PATH.write_text(json.dumps(fitted, indent=0, sort_keys=True, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
