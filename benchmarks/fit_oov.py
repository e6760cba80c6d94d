"""Fits the confidence in composed vectors: three models in core/firth/spelling/weights.json.

The words are rarer than any that their model has. It never sees the scored quarter of them (see oov_data.py).
"""

import itertools
import lzma

import numpy as np

import oov_data as data
from firth.oov.composition import Composition
from firth.oov.context import context_features
from firth.oov.estimator import from_letters
from firth.oov.resolver import Resolver
from firth.spelling.speller import model_speller
from inputs import CORPUS


def examples(model, truths):
    """The form's features, the vectors' features and the two outcomes, of the words that are composed."""
    space, words = model.space, [word for word in truths if not data.scored(word)]
    words = list(itertools.compress(words, space.part(model_speller).correct(words)[0] < 0))
    composed = [Composition(space, word) for word in words]
    related = data.are_related(model, [one.direction for one in composed], [truths[word] for word in words])
    return [(*one.features(), outcomes) for one, outcomes in zip(composed, related, strict=True)]


def fit(name, features, outcomes):
    """Each example counts once for each sense of "related"."""
    design = np.array([list(one.values()) for one in features], float).repeat(2, axis=0)
    data.fit_logistic([name], features[0], design, np.ravel(outcomes), np.full(len(design), 0.5))


def with_noise(source, size, level):
    """As if too little text had been read. Such models teach what the vectors' own evidence is worth."""
    words, vectors, counts = source
    clean = data.unit(vectors[: 3 * size])
    noise = data.unit(np.random.default_rng(0).standard_normal(clean.shape, np.float32))
    return data.cut((words[: 3 * size], clean + level * noise, counts), size, 1000, "fit-oov-noisy")


def fit_context(model, truths):
    uses, features, answers, known = {}, [], [], []
    with lzma.open(CORPUS[0], "rt") as lines:
        for line in itertools.islice(lines, 10_000):
            for sentence in line.lower().split(". "):
                for word in truths.keys() & sentence.split():
                    uses.setdefault(word, []).append(sentence[:5000])
    words = [word for word in sorted(uses) if not data.scored(word)][:600]
    for word, most in zip(words, itertools.cycle([1, 2, 4, 10])):
        found = model.space.part(Resolver).estimate(word, uses[word][:most])
        if found and found.source == "context":
            features.append(context_features(len(uses[word][:most]), from_letters(model.space, word)))
            answers.append(found.vector)
            known.append(truths[word])
    fit("context", features, data.are_related(model, answers, known))


def main():
    published, trained = data.published_words(), data.trained_words()
    cuts = (published, 12_000, 2000), (published, 50_000, 6000), (published, 110_000, 2000)
    cuts += (trained, 6000, 1500), (trained, 25_000, 2500)
    honest = [
        one for source, size, count in cuts for one in examples(*data.cut(source, size, count, "fit-oov"))
    ]
    noisy = [one for level in (0.7, 1.2, 30) for one in examples(*with_noise(trained, 10_000, level))]
    fit("form", [form for form, _, _ in honest], [related for *_, related in honest])
    fit("vectors", [vectors for _, vectors, _ in honest + noisy], [related for *_, related in honest + noisy])
    fit_context(*data.cut(trained, 25_000, 1500, "fit-oov"))


if __name__ == "__main__":
    main()
