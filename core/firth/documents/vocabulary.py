"""The words that a collection or a catalogue uses, with their Snowball stems and their variant spellings."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import ne

import numpy as np
import Stemmer

from firth.documents.analysis import END, unaccented, variant_keys
from firth.errors import ModelFileError, quoted
from firth.numerics.arrays import Array, Ints
from firth.runtime import budget
from firth.runtime.once import once_property
from firth.spelling.speller import Speller
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words

VOCABULARY, STEMS, VARIANTS = "vocabulary", "stems", "variants"
SAMPLE = 2000  # frequent words
DEFAULT = "english"  # It changes little in other languages, and product names everywhere borrow from it.
MARGIN, LEAST_FIT = 1.3, 3  # by how much, as a factor and as a number, another language must fit better


def stem(words: Sequence[str], language: str) -> list[str]:
    try:
        stemmer = Stemmer.Stemmer(language, 0)  # It is cheap to make, and threads must not share one.
    except KeyError:
        raise ModelFileError(f"This PyStemmer has no stemmer for {quoted(language)}. Upgrade it.") from None
    return [stemmed or word for word, stemmed in zip(words, stemmer.stemWords(words), strict=True)]


def language_of(frequent: Sequence[str]) -> str:
    """The right stemmer joins many words, and seldom cuts a word without joining it to another."""
    sample = [word for word in frequent[:SAMPLE] if len(word) > 2 and not word.isdigit()]

    def distinct(words: list[str]) -> int:
        return len(set(unaccented(END.join(words)).split(END)))

    def fit(language: str) -> float:
        stems = stem(sample, language)
        return max(0, before - distinct(stems)) ** 2 / (1 + int(sum(map(ne, stems, sample))))

    before = distinct(sample)
    fits = {language: fit(language) for language in Stemmer.algorithms() if "porter" not in language}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] > MARGIN * fits[DEFAULT] + LEAST_FIT else DEFAULT


def vocabulary_sections(words: Sequence[str], counts: Ints) -> tuple[dict[str, Section], Array]:
    """Also the number of each word's stem. The words must be folded and distinct."""
    budget.spend(budget.OBJECT * len(words))
    frequent = np.argsort(-counts, kind="stable")
    language = language_of([words[row] for row in frequent[:SAMPLE].tolist()])
    numbers: dict[str, int] = {}
    stems = np.array([numbers.setdefault(s, len(numbers)) for s in stem(words, language)], np.uint32)
    order = frequent[np.argsort(stems[frequent], kind="stable")]  # A stem's words lie together.
    words = [words[row] for row in order.tolist()]
    arrays = pack_words(words)
    arrays.update(stems=stems[order], counts=counts[order].astype(np.int64))
    sections = {VOCABULARY: Section(arrays, {"language": language}), STEMS: Section(pack_words([*numbers]))}
    return sections | {VARIANTS: variants_section(sections[VOCABULARY])}, stems


def variants_section(vocabulary: Section) -> Section:
    """For each variant key of a word or of its stem, the rows of those words. Plain words need none."""
    budget.spend(budget.OBJECT * len(vocabulary.arrays["counts"]))
    rows = defaultdict[str, list[int]](list)
    for row, word in enumerate(Words(vocabulary.arrays)):
        if (keys := variant_keys(word)) != {word}:
            for key in sorted(keys | variant_keys(stem([word], vocabulary.settings["language"])[0])):
                rows[key].append(row)
    starts = np.cumsum([0, *map(len, rows.values())], dtype=np.uint32)
    listed = np.array([row for found in rows.values() for row in found], np.uint32)
    return Section(pack_words([*rows]) | {"starts": starts, "rows": listed})


class StemmedVocabulary:
    def __init__(self, sections: Mapping[str, Section]) -> None:
        arrays, self._variants = sections[VOCABULARY].arrays, sections[VARIANTS].arrays
        self.words, self.counts, self._stem_numbers = Words(arrays), arrays["counts"], arrays["stems"].data
        self.language: str = sections[VOCABULARY].settings["language"]
        self._stems, self._variant_keys = Words(sections[STEMS].arrays), Words(self._variants)

    @once_property
    def speller(self) -> Speller:
        return Speller(self.words, self.counts)

    def stem(self, word: str) -> int:
        """The number of the word's stem, or -1 if no form of the word is here."""
        if (row := self.words.find(word)) >= 0:
            return self._stem_numbers[row]
        return self._stems.find(stem([word], self.language)[0])

    def forms(self, number: int) -> list[str]:
        """The words that have a stem, the most frequent first."""
        first, last = (bisect_left(self._stem_numbers, bound) for bound in (number, number + 1))
        return [self.words[row] for row in range(first, last)]

    def variants(self, word: str) -> list[str]:
        """The words of other stems that differ from it, or from a form of it, only in how they are typed."""
        found, starts, own = [], self._variants["starts"], self.stem(word)
        root = self._stems[own] if own >= 0 else stem([word], self.language)[0]
        for key in sorted(variant_keys(word) | variant_keys(root)):
            found += self.forms(self.stem(key))[:1] if key not in (word, root) else []
            if (place := self._variant_keys.find(key)) >= 0:
                rows = self._variants["rows"][starts[place] : starts[place + 1]]
                found += [self.words[row] for row in rows.tolist()]
        return [other for other in found if self.stem(other) != own]
