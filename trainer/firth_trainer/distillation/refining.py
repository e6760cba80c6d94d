"""Refines a new model, or adapts an old one, by matching the teacher's similarities of related sentences.

Within a batch, each sentence's cosines to the others become a distribution by softmax. The loss is the
Kullback-Leibler divergence of the model's distribution from the teacher's.
"""

from typing import Any

import numpy as np
from scipy import sparse

from firth.build.contents import Contents
from firth.errors import InputError, option
from firth.numerics.arrays import Floats, Ints, blocks, unit
from firth.oov.resolver import Resolver
from firth.runtime.progress import Progress
from firth.text.weighting import weighting_of
from firth_trainer.corpus.encoded import Vocabulary
from firth_trainer.distillation.fitting import Examples, predicted, text_projection, typical_length
from firth_trainer.predictive.continuing import Start

BATCH, CLUSTER, MOST_CLUSTERS = 256, 64, 1000  # a batch is made of a few clusters of related sentences
EPOCHS, TEMPERATURE = 5, 0.06
RATE, DAMPING = 0.07, 0.05  # of AdaGrad, with one sum of squares for each word
ADAPTING_RATE = 0.03  # It was chosen on banking77's training texts, with STS dev to show what is forgotten.


def fit_texts(directions: Floats, full: Floats, examples: Examples, power: float) -> tuple[Floats, Floats]:
    """The model's rows, near a rotation of these unit `directions`, and the gains that its texts get."""
    lengths = np.linalg.norm(full, axis=1, keepdims=True)
    rotation, gains = text_projection(directions * lengths, full, examples.bags, power)
    rows = directions @ rotation
    rows *= lengths / (np.linalg.norm(rows * gains, axis=1, keepdims=True) + 1e-9)
    rows = refined(rows, np.diag(gains), examples.bags, examples.targets, RATE)
    return rows / typical_length(rows * gains), gains


def adapted(
    start: Start, seen: Vocabulary, readable: Ints, examples: Examples, made: dict[str, Any]
) -> Contents:
    """The model with its words and its axes, in which only the corpus's words have moved."""
    space, places = start.space, np.array([start.rows.get(word, -1) for word in seen.words])
    old, rows = places >= 0, space.vectors[places]
    if not old.any():
        raise InputError(f"The corpus shares no word with {start.name}. Leave out {option('init')}.")
    # A new word starts at the teacher's view of it, alone and in its sentences, mapped into the model's
    # space. As far as the model is sure of its own estimate, as for a misspelling, it starts there.
    views = unit(examples.alone + unit(examples.bags.T @ examples.targets))
    directions = unit(predicted(views, unit(rows), old[:, None]))
    for word in np.flatnonzero(~old):
        if found := space.part(Resolver).attempt(seen.words[word], "estimate"):
            directions[word] += found.confidence * (unit(found.vector) - directions[word])
    rows[~old] = unit(directions[~old]) * typical_length(rows[old])

    # A text is an affine function of its words' rows. `refined` wants a linear one.
    weighting = weighting_of(space)
    projection = np.diag(weighting.gains) + weighting.sign * weighting.axes.T @ weighting.axes
    bags = examples.bags if weighting.damped else examples.bags.power(2)
    bags = (bags * weighting.weights(places)).tocsr() if weighting.weights else bags
    mean = weighting.mean * weighting.length
    rows = refined(rows - mean, projection, bags, examples.targets, ADAPTING_RATE) + mean
    kept = np.isin(np.arange(len(rows)), readable)
    return start.extended(seen, places, rows, kept, kept, made)


def refined(rows: Floats, projection: Floats, bags: sparse.csr_array, targets: Floats, rate: float) -> Floats:
    """The loss is taken after `projection`, so directions that texts do not use are left alone."""
    scale = typical_length(rows[np.unique(bags.indices)]) if bags.nnz else 1  # The rate is relative to this.
    rows, squares = rows / scale, np.full((len(rows), 1), DAMPING, np.float32)
    rng, batches = np.random.default_rng(0), max(len(targets) // BATCH, len(targets) >= CLUSTER)
    with Progress("Refining", EPOCHS * batches) as progress:
        for _ in range(EPOCHS if batches else 0):
            split = np.array_split(_by_cluster(targets, rng), batches)
            for batch in map(split.__getitem__, rng.permutation(batches)):
                some = bags[batch]
                used, columns = np.unique(some.indices, return_inverse=True)
                some = sparse.csr_array((some.data, columns, some.indptr), (len(batch), len(used)))
                slopes = some.T @ (gradient(some @ rows[used] @ projection, targets[batch]) @ projection.T)
                squares[used, 0] += np.vecdot(slopes, slopes)
                rows[used] -= slopes * (rate / np.sqrt(squares[used]))
                progress.advance()
    return rows * scale


def gradient(sums: Floats, targets: Floats) -> Floats:
    """Of TEMPERATURE times the batch's summed divergence, with respect to `sums`."""
    lengths = np.linalg.norm(sums, axis=1, keepdims=True) + 1e-6
    units = sums / lengths
    excess = _neighborhoods(units) - _neighborhoods(targets)
    pull = (excess + excess.T) @ units
    slopes: Floats = (pull - units * np.vecdot(pull, units)[:, None]) / lengths
    return slopes


def _neighborhoods(units: Floats) -> Floats:
    odds: Floats = np.exp((units @ units.T - 1) / TEMPERATURE)
    np.fill_diagonal(odds, 0)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _by_cluster(targets: Floats, rng: np.random.Generator) -> Ints:
    """The sentences in the order of their nearest among a few that are drawn at random."""
    count = min(len(targets) // CLUSTER, MOST_CLUSTERS)
    centres = targets[rng.choice(len(targets), count, replace=False)].T
    nearest = [(targets[block] @ centres).argmax(axis=1) for block in blocks(len(targets), count, 1 << 21)]
    return np.argsort(np.concatenate(nearest), kind="stable")
