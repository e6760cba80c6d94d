"""What a dictionary knows of the words.

Asked about a rare word alone, a teacher goes by its letters, and puts "covid" beside "ovid". A word's
definitions, its synonyms and its family say what it means.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import snowballstemmer
from scipy import sparse

from firth.numerics.arrays import Floats, unit
from firth_trainer.corpus.encoded import Vocabulary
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


class Dictionary:
    """Each method takes a row for each word, and gives for each word a mean of related rows, or zeros."""

    def __init__(
        self, vocabulary: Vocabulary, senses: Mapping[str, list[Sense]], tokenize: Callable[[str], list[str]]
    ) -> None:
        words = vocabulary.words
        self._senses, self._rows = senses, {word: row for row, word in enumerate(words)}
        self.stems = np.unique(snowballstemmer.stemmer("english").stemWords(words), return_inverse=True)[1]
        self._members = sparse.csr_array(
            (np.sqrt(vocabulary.counts, dtype="f"), (self.stems, range(len(words))))
        )

        texts, definitions, synonyms, antonyms = {}, [], [], set()
        for row, word in enumerate(words):
            for sense, weight in self._weighted_senses(self._base_form(word)):
                definitions.append((weight, row, texts.setdefault(sense.definition, len(texts))))
            for sense, weight in self._weighted_senses(word):
                others = [other for other in sense.words if other != word and other in self._rows]
                for other in others:
                    # A synonym counts for less the rarer this sense is among its own.
                    place = [its.definition for its in senses[other]].index(sense.definition)
                    synonyms.append((weight / len(others) ** 0.5 / (1 + place), row, self._rows[other]))
            opposed = {other for sense in senses.get(word, [])[:4] for other in sense.antonyms}
            opposed = {other for other in opposed if other in self._rows and other != word}
            antonyms.update((1 / len(opposed), row, self._rows[other]) for other in opposed)
        self._bags = bags_of(list(texts), words, len(words), tokenize)
        self._definitions = _matrix(definitions, len(words), len(texts))
        self.synonyms = _matrix(synonyms, len(words), len(words)).dot
        self.antonyms = _matrix(sorted(antonyms), len(words), len(words)).dot

    def families(self, rows: Floats) -> Floats:
        """Of the words with its stem."""
        return unit(self._members @ rows)[self.stems]

    def meanings(self, rows: Floats) -> Floats:
        """Of its definitions, each the sum of its words, less what all definitions have in common."""
        means = self._definitions @ unit(self._bags @ rows)
        defined = means.any(axis=1)
        means[defined] -= means[defined].mean(axis=0)
        return means

    def _base_form(self, word: str) -> str:
        if word in self._senses:
            return word
        bases = (word.removesuffix(ending) + base for ending, base in ENDINGS if word.endswith(ending))
        known = [base for base in bases if base in self._senses and base in self._rows]
        return min(known, key=self._rows.get, default=word)

    def _weighted_senses(self, word: str) -> Iterator[tuple[Sense, float]]:
        if len(word) > 2 and self._rows[word] > FUNCTION_WORDS:
            found = self._senses.get(word, [])[:MOST_SENSES]
            weights = [(sense.uses + 1) ** 0.7 / (place + 1) ** 0.5 for place, sense in enumerate(found)]
            yield from ((sense, weight / sum(weights)) for sense, weight in zip(found, weights, strict=True))


def _matrix(entries: list[tuple[float, int, int]], height: int, width: int) -> sparse.csr_array:
    values, rows, columns = zip(*entries, strict=True)
    return sparse.csr_array((np.array(values, "f"), (rows, columns)), (height, width))
