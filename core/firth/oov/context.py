"""A vector for a word from sentences that use it: the mean of the known words that would fit in its place."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from firth.nearest.request import Search
from firth.nearest.searcher import Searcher
from firth.numerics.arrays import Floats, top_k, unit
from firth.oov.forms import Forms
from firth.oov.resolution import Resolution
from firth.oov.subwords import FEW_WORDS, FittedNGrams
from firth.runtime import budget
from firth.space import Space
from firth.spelling.weights import Features, logistic, score
from firth.tokenization.normal_forms import bare, key_of
from firth.tokenization.tokenizer import model_tokenizer

SMOOTHING = 2e-4  # A word weighs a / (a + its share of text) (Arora, Liang and Ma 2017).
REACH = 5  # At so many tokens from the word, a token's weight is halved.
LETTERS_WEIGHT = 6.0  # The weight of a certain estimate from the word's letters, beside 1 for the sentences.
POOL, FILLERS = 300, 15  # Known words that are considered, and kept, as fitting in the word's place.
STEM = 4  # Words that share so many first letters count as forms of one.
FREQUENCY = 0.02  # Added to a filler's cosine for each factor of e in its frequency.
DIRECT = 0.15  # The weight of the sentences' own vector beside the fillers'.
SURE, FITS = 0.85, 0.1  # A correction stands at this confidence, or at this cosine with the sentences.
EVIDENCE = 20


def from_context(
    space: Space, word: str, sentences: Sequence[str], written: Resolution | None
) -> Resolution | None:
    """`written` is what the word's letters say, if anything. It counts as far as it can be trusted."""
    budget.spend(5 * budget.CHARACTER * sum(map(len, sentences)))
    uses = [weights for sentence in sentences if (weights := context_weights(space, word, sentence))]
    if not uses:
        return written
    evidence: dict[str, float] = defaultdict(float)
    for weights in uses:
        for row, weight in weights.items():
            evidence[space.words[row]] += weight / len(uses)
    means = np.array([list(weights.values()) @ space.vectors.unit(list(weights)) for weights in uses])
    if len(space.words) < FEW_WORDS:
        vector = direct = unit(means.sum(axis=0))
    else:
        topics = unit(means - space.part(_mean_of_text))
        direct = unit(topics.sum(axis=0))
        vector = unit(_fillers(space, direct, topics, set(evidence)) + DIRECT * direct)
    if written:
        fits = written.confidence >= SURE or direct @ unit(written.vector) >= FITS
        if written.source == "spelling" and fits:
            return written
        weight = 0.3 if written.source == "spelling" else max(0.1, LETTERS_WEIGHT * written.confidence**3)
        vector = unit(vector + weight * unit(written.vector))
        for name, share in zip(written.based_on, written.weights, strict=True):
            evidence[name] += weight * share
    strongest = dict(sorted(evidence.items(), key=lambda entry: -entry[1])[:EVIDENCE])
    confidence = logistic(score("context", context_features(len(uses), written)))
    vector = vector * space.part(FittedNGrams).length
    return Resolution.estimated(word, "context", strongest, vector, confidence)


def context_features(sentences: int, written: Resolution | None) -> Features:
    letters = written.confidence if written and written.source != "spelling" else 0
    return {"bias": 1, "sentences": math.log(min(sentences, 10)), "letters": letters}


def context_weights(space: Space, word: str, sentence: str) -> dict[int, float]:
    """The rows of a sentence's other words, with weights that sum to 1."""
    tokenize, forms = space.part(model_tokenizer), space.part(Forms)
    tokens, own = tokenize(sentence), {key_of(token) for token in tokenize(word)}
    places = np.flatnonzero([key_of(bare(token)) in own for token in tokens])
    weights: dict[int, float] = defaultdict(float)
    for place, row in enumerate(map(forms.find, tokens)):
        distance = int(np.abs(places - place).min()) if len(places) else 1
        if distance and row >= 0 and not space.vectors.is_zero(row):
            weights[row] += 1 / (REACH + distance)
    rows = np.fromiter(weights, np.intp)
    scaled = np.array(list(weights.values())) / (SMOOTHING + space.frequency.shares(rows))
    return dict(zip(weights, (scaled / scaled.sum()).tolist(), strict=True))


def _mean_of_text(space: Space) -> Floats:
    """The direction that all sentences share, and that says nothing about any one."""
    rows = space.frequency.most_frequent(FEW_WORDS)
    budget.spend(budget.ELEMENT * len(rows) * space.vectors.dim)
    return np.asarray(np.average(space.vectors.unit(rows), 0, space.frequency.shares(rows)))


def _fillers(space: Space, direct: Floats, topics: Floats, used: set[str]) -> Floats:
    """The mean direction of other words that suit every one of the sentences."""
    hits = space.part(Searcher).find(Search(direct, POOL, excluded=used)) if direct.any() else []
    stems = {word[:STEM] for word in used}  # "corned" is near "corn", but does not stand beside it.
    rows = np.array([space.words.find(hit.word) for hit in hits if hit.word[:STEM] not in stems], np.intp)
    if not len(rows):
        return direct
    cosines = space.vectors.cosines(topics, rows)
    fit = (cosines.mean(axis=0) + cosines.min(axis=0)) / 2 + FREQUENCY * np.log(space.frequency.shares(rows))
    return unit(space.vectors.unit(rows[top_k(fit, FILLERS)]).sum(axis=0))
