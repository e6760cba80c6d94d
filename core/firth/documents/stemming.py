"""Snowball stemming, in a language that is told from the words themselves."""

from collections.abc import Sequence
from operator import ne

import Stemmer

from firth.documents.analysis import END, unaccented
from firth.errors import ModelFileError, quoted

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
