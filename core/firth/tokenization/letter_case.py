"""Letter case. `str.casefold` is too coarse for it (Maße is not Masse), and `str.lower` wrong for Turkish."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from firth.space import Space

SAMPLE = 20_000  # Bytes of a vocabulary, or characters of a corpus, that show whether it is Turkish.


class Casing(NamedTuple):
    lower: Callable[[str], str]
    upper: Callable[[str], str]


def lowerable(text: str, turkish: bool = False) -> str:
    """So that `str.lower` is right, for a caller that needs the other capitals until then."""
    if turkish:
        text = text.replace("I\u0307", "İ").replace("I", "ı")
    return text.replace("İ", "I")


def _lower(text: str) -> str:
    return text.lower().replace("i\u0307", "i")  # Python lowers İ to an i with a second dot.


USUAL = Casing(_lower, str.upper)
TURKISH = Casing(lambda text: _lower(lowerable(text, True)), lambda text: text.replace("i", "İ").upper())


def is_turkish(sample: str) -> bool:
    """Whether I is the capital of ı here. In Turkish and Azerbaijani, ı is about one letter in twenty."""
    return 100 * sample.count("ı") + 30 * sample.count("İ") > len(sample)


def casing_of(space: Space) -> Casing:
    """Get it with `space.part(casing_of)`."""
    sample = space.words.text[:SAMPLE].tobytes().decode(errors="ignore")
    return TURKISH if space.tokenizer == "turkish" or is_turkish(sample) else USUAL


class InAnyCase:
    """Contains the given words in every letter case, and no word that differs from them by more."""

    __slots__ = ("_capitals", "_lower", "_small")

    def __init__(self, space: Space, words: Iterable[str]) -> None:
        self._lower, upper = space.part(casing_of)
        self._small = set(map(self._lower, words))
        self._capitals = set(map(upper, self._small))  # The capitals of straße lower to another word.

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and (self._lower(word) in self._small or word in self._capitals)
