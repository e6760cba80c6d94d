"""Gives a noun's second meaning a share of its vector.

A teacher that is asked about a word alone answers for one meaning. Where WordNet's tagged texts show another
to be common too, the word moves toward that one's definition until `senses` can find it.
"""

from collections.abc import Callable, Mapping

import numpy as np

from firth.numerics.arrays import Floats, unit
from firth_trainer.distillation.fitting import bags_of
from lexical import FUNCTION_WORDS
from wordnet import Sense

LEAST_USES, LEAST_SHARE = 10, 0.3  # of a sense, in the tagged texts and among its word's uses
FAINT, MARKED = 0.25, 0.5  # A word's cosine with a definition is raised from below the first to the second.


def with_common_senses(
    rows: Floats, words: list[str], senses: Mapping[str, list[Sense]], tokenize: Callable[[str], list[str]]
) -> Floats:
    common = []
    for row, word in enumerate(words):
        least = max(LEAST_USES, LEAST_SHARE * sum(sense.uses for sense in senses.get(word, [])))
        found = [sense for sense in senses.get(word, []) if sense.part == "noun" and sense.uses >= least]
        if row > FUNCTION_WORDS and len(found) > 1:
            common += [(row, sense.definition) for sense in found]
    meanings = unit(bags_of([definition for _, definition in common], words, len(words), tokenize) @ rows)
    moved = rows.copy()
    for (row, _), meaning in zip(common, unit(meanings - meanings.mean(axis=0)), strict=True):
        direction = unit(moved[row])
        if (cosine := direction @ meaning) < FAINT:
            rest = unit(direction - cosine * meaning)
            moved[row] = (MARKED * meaning + (1 - MARKED**2) ** 0.5 * rest) * np.linalg.norm(rows[row])
    return moved
