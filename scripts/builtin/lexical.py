"""The words with which WordNet defines each entry."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from corpus import tokenize
from firth_trainer.distillation.fitting import bags_of
from wordnet import Sense

FUNCTION_WORDS = 60  # WordNet knows "in" as indium and "are" as a unit of area
MOST_SENSES = 6
# The regular inflections, each with the ending of its base form.
ENDINGS = [
    *((ending, "") for ending in ("s", "ed", "ing", "er", "est")),
    *((f"{end}es", end) for end in "sxzho"),
    *((ending, "e") for ending in ("ed", "ing", "er", "est")),
    ("ies", "y"),
    ("men", "man"),
]


def definition_words(entries: Sequence[str], senses: Mapping[str, list[Sense]]) -> sparse.csr_array:
    """For each entry, how much each other one counts in its definitions. The common senses count most."""
    rows, texts, cells = {entry: row for row, entry in enumerate(entries)}, {}, []
    for row, entry in enumerate(entries):
        bases = (entry.removesuffix(ending) + base for ending, base in ENDINGS if entry.endswith(ending))
        known = [entry] if entry in senses else [base for base in bases if base in senses and base in rows]
        if len(word := min(known, key=rows.get, default="")) > 2 and rows[word] > FUNCTION_WORDS:
            found = senses[word][:MOST_SENSES]
            weights = [(sense.uses + 1) ** 0.7 / (place + 1) ** 0.5 for place, sense in enumerate(found)]
            for sense, weight in zip(found, weights, strict=True):
                cells.append((weight / sum(weights), row, texts.setdefault(sense.definition, len(texts))))
    values, *places = zip(*cells, strict=True)
    shares = sparse.csr_array((np.array(values, "f"), places), (len(entries), len(texts)))
    bags = bags_of(list(map(tokenize, texts)), entries, len(entries))
    return (shares @ (bags / (1 + bags.sum(axis=1))[:, None] ** 0.5).tocsr()).astype("f")
