"""What a dictionary knows of the words, in the teacher's space.

Asked about a rare word alone, a teacher goes by its letters, and puts "covid" beside "ovid". A word's
definitions and its family say what it means.
"""

from collections.abc import Callable, Mapping

import numpy as np
import snowballstemmer
from scipy import sparse

from firth.numerics.arrays import Floats, unit
from firth_trainer.corpus.encoded import Vocabulary
from firth_trainer.distillation.fitting import bags_of, frequency_weights
from wordnet import Sense

FUNCTION_WORDS = 60  # WordNet knows "in" as indium and "are" as a unit of area
MOST_SENSES = 6


def families(vocabulary: Vocabulary, alone: Floats) -> Floats:
    """For each word, the mean of those with its stem."""
    stems = snowballstemmer.stemmer("english").stemWords(vocabulary.words)
    family = np.unique(stems, return_inverse=True)[1]
    members = sparse.csr_array((np.sqrt(vocabulary.counts, dtype="f"), (family, np.arange(len(family)))))
    return unit(members @ alone)[family]


def meanings(
    vocabulary: Vocabulary,
    alone: Floats,
    senses: Mapping[str, list[Sense]],
    tokenize: Callable[[str], list[str]],
) -> Floats:
    """For each word, the mean of its definitions, each summed from its words; zeros if it has none."""
    words, definitions, entries = vocabulary.words, {}, []
    for row, word in enumerate(words):
        found = senses.get(word, [])[:MOST_SENSES] if len(word) > 2 and row > FUNCTION_WORDS else []
        weights = [(sense.uses + 1) ** 0.7 / (place + 1) ** 0.5 for place, sense in enumerate(found)]
        for sense, weight in zip(found, weights, strict=True):
            entries.append(
                (weight / sum(weights), row, definitions.setdefault(sense.definition, len(definitions)))
            )
    shares, rows, columns = zip(*entries, strict=True)
    mixing = sparse.csr_array((np.array(shares, "f"), (rows, columns)), (len(words), len(definitions)))
    weighted = alone * frequency_weights(vocabulary.counts / vocabulary.counts.sum())
    means = mixing @ unit(bags_of(list(definitions), words, len(words), tokenize) @ weighted)
    defined = means.any(axis=1)
    means[defined] -= means[defined].mean(axis=0)
    return means
