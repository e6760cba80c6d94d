"""The words that a collection or a catalogue uses: their stems, their other forms and their misspellings."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from rapidfuzz.distance import OSA

from firth.documents.analysis import UNSPACED, fold, unaccented
from firth.documents.postings import MOST_DOCUMENTS, Postings, pack_postings
from firth.documents.stemming import SAMPLE, language_of, stem
from firth.numerics.arrays import Array, Ints, blocks
from firth.numerics.deletions import deletion_hashes
from firth.oov.corrections import likely_corrections
from firth.runtime import budget
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words

SECTIONS = VOCABULARY, STEMS, DELETIONS = "vocabulary", "stems", "deletions"
SHORTEST, LONGEST = 3, 30  # characters, of a word that can be corrected
TWO_EDITS_FROM = 7  # characters
RARER = 30  # times, than the word that it is a misspelling of
SHORTEST_PART = 3  # characters, of a compound
BUILD_WORK, LOOKUP_WORK = 50_000, 1_000_000  # for each word


def vocabulary_sections(words: Sequence[str], counts: Ints) -> tuple[dict[str, Section], Array]:
    """Also the number of each word's stem. The words must be folded and distinct."""
    budget.spend(BUILD_WORK * len(words))
    frequent = np.argsort(-counts, kind="stable")
    language = language_of([words[row] for row in frequent[:SAMPLE].tolist()])
    numbers: dict[str, int] = {}
    stems = np.array([numbers.setdefault(s, len(numbers)) for s in stem(words, language)], np.uint32)
    order = frequent[np.argsort(stems[frequent], kind="stable")]  # A stem's words lie together.
    words = [words[row] for row in order.tolist()]
    arrays: dict[str, Array] = pack_words(words) | {
        "stems": stems[order],
        "counts": counts[order].astype(np.int64),
    }
    # A stem stands for its most frequent word, so that "ketle" finds "kettles".
    spellings = dict(zip(numbers, stems[order].searchsorted(np.arange(len(numbers))).tolist(), strict=True))
    spellings.update(zip(words, range(len(words)), strict=True))
    sections = {
        VOCABULARY: Section(arrays, {"language": language}),
        STEMS: Section(pack_words(list(numbers))),
        DELETIONS: Section(pack_postings([_deletion_entries(spellings)])),
    }
    return sections, stems


def vocabulary_of(words: Sequence[str], counts: Ints) -> "Vocabulary":
    return Vocabulary(vocabulary_sections(words, counts)[0])


def correctable(word: str) -> bool:
    """Changing a digit or an ideograph gives another thing, not a misspelling."""
    if not SHORTEST <= len(word) <= LONGEST:
        return False
    return word.isalpha() if word.isascii() else not (UNSPACED.match(word) or any(map(str.isdigit, word)))


def _deletion_entries(spellings: Mapping[str, int]) -> Array:
    texts = [text for text, row in spellings.items() if row < MOST_DOCUMENTS and correctable(text)]
    rows = np.array([spellings[text] for text in texts], np.uint64)
    parts: list[Array] = [np.empty(0, np.uint64)]
    for block in blocks(len(texts), LONGEST):
        keys, owners = deletion_hashes(list(map(unaccented, texts[block])))
        parts.append(keys.astype(np.uint64) << 32 | rows[block][owners] << 8)
    return np.concatenate(parts)


class Vocabulary:
    def __init__(self, sections: Mapping[str, Section]) -> None:
        arrays = sections[VOCABULARY].arrays
        self.words, self.counts, self._stem_numbers = Words(arrays), arrays["counts"], arrays["stems"]
        self.tokens = int(self.counts.sum())
        self.language: str = sections[VOCABULARY].settings["language"]
        self._stems, self._deletions = Words(sections[STEMS].arrays), Postings(sections[DELETIONS].arrays)

    def stem(self, word: str) -> int:
        """The number of the word's stem, or -1 if no form of the word is here."""
        if (row := self.words.find(word)) >= 0:
            return int(self._stem_numbers[row])
        return self._stems.find(stem([word], self.language)[0])

    def with_dotless_i(self, text: str) -> str:
        """In Turkish, I is the capital of ı. `fold` knows no language, and would read KIŞ as kiş."""

        def chosen(match: re.Match[str]) -> str:
            word, dotless = match[0], match[0].replace("I", "ı")
            is_name = not word.isupper() and fold(word) in self.words  # The documents' "Irak" is irak here.
            return dotless if word != dotless and not is_name and self.stem(fold(dotless)) >= 0 else word

        return re.sub(r"\w+", chosen, text) if self.language == "turkish" and "I" in text else text

    def forms(self, word: str) -> list[str]:
        """The words that have its stem, the most frequent first."""
        return [self.words[row] for row in range(*self._rows(word))]

    def count(self, word: str) -> int:
        """How often it occurs, in any form."""
        return int(self.counts[slice(*self._rows(word))].sum())

    def _rows(self, word: str) -> list[int]:
        if (number := self.stem(word)) < 0:
            return [0, 0]
        bounds: list[int] = self._stem_numbers.searchsorted(
            np.array([number, number + 1], np.uint32)
        ).tolist()
        return bounds

    def corrections(self, word: str) -> list[tuple[str, float]]:
        """The other words that may have been meant, with probabilities that add up to 1, the best first.

        Documents have misspellings too, so a word that is here may still be corrected to a far commoner one.
        """
        if not correctable(word):
            return []
        budget.spend(LOOKUP_WORK)
        root = stem([word], self.language)[0]
        keys = deletion_hashes([unaccented(word), *[unaccented(root)] * (len(root) > SHORTEST)])[0]
        rows = set((self._deletions.entries(self._deletions.spans(keys)) >> 8).tolist())
        typed, most, least_count = (
            unaccented(word),
            1 + (len(word) >= TWO_EDITS_FROM),
            RARER * self.count(word),
        )
        counts: dict[str, int] = {}
        for row in sorted(rows):
            other = self.words[row]
            if self.counts[row] > least_count and (
                OSA.distance(typed, unaccented(other)) <= most
                or (len(root) > SHORTEST and OSA.distance(root, self._stems[self._stem_numbers[row]]) == 1)
            ):
                counts[other] = int(self.counts[row])
        others = list(counts)
        if len(others) < 2:
            return [(other, 1.0) for other in others]
        likely = likely_corrections(word, others, [count / self.tokens for count in counts.values()])
        return [(others[found.row], found.chance) for found in likely]

    def split(self, word: str) -> list[str]:
        """The two words that it is made of, or none."""
        cuts = range(SHORTEST_PART, len(word) - SHORTEST_PART + 1) if correctable(word) else ()
        halves = [[word[:cut], word[cut:]] for cut in cuts if word[:cut] in self.words]
        whole = [parts for parts in halves if self.stem(parts[1]) >= 0]
        return max(whole, key=lambda parts: min(map(self.count, parts)), default=[])
