"""From a word as it was asked to a vector: exact, normalised, estimated, or refused."""

from collections.abc import Sequence
from typing import Any

from firth.errors import UnknownWordError
from firth.oov.composition import composed_estimate
from firth.oov.context import from_context
from firth.oov.estimator import guess, own_answer
from firth.oov.forms import Alphabetical, Forms
from firth.oov.morphology import Morphology
from firth.oov.multiword import from_parts
from firth.oov.pieces import Pieces, text_rules
from firth.oov.resolution import Resolution
from firth.oov.subwords import FittedNGrams
from firth.runtime.progress import track
from firth.space import Space, UnknownPolicy
from firth.spelling.speller import model_speller
from firth.storage.layout import Section
from firth.tokenization.normal_forms import LONGEST_WORD, bare, key_of, without_elision
from firth.tokenization.phrases import PHRASES, unspaced_phrases
from firth.tokenization.segmentation import UNSPACED_RUN

PARTS: tuple[Any, ...] = Forms, Alphabetical, FittedNGrams, Morphology  # Each has a derived section.


def oov_sections(space: Space, indexed: bool) -> dict[str, Section]:
    kinds = PARTS if indexed and not space.items else ()
    return {kind.SECTION: space.part(kind).section for kind in track("Preparing for unknown words", kinds)}


class Resolver:
    def __init__(self, space: Space) -> None:
        self._space = space

    def resolve(
        self, word: str, unknown: UnknownPolicy | None = None, context: Sequence[str] = ()
    ) -> Resolution:
        if found := self.attempt(word, unknown, context):
            return found
        raise UnknownWordError(word, self.suggestions(word))

    def attempt(
        self, word: str, unknown: UnknownPolicy | None = None, context: Sequence[str] = ()
    ) -> Resolution | None:
        """None where `resolve` refuses, which saves its search for suggestions."""
        space = self._space
        if (row := space.words.find(word)) >= 0:
            return Resolution(word, "exact", [], [], space.vectors[row], row, row)
        if (row := self.find(word)) >= 0:
            return Resolution.stored(word, "normalized", space, row)
        policy = unknown or space.unknown
        return None if policy == "error" else self.estimate(word, context, guessing=policy == "guess")

    def find(self, word: str) -> int:
        """The row of the word as typed or normalised, or -1. It never estimates."""
        space = self._space
        if (row := space.words.find(word)) >= 0 or space.items:
            return row
        row = space.part(Forms).find_term(word)
        if row < 0 and PHRASES in space.file and UNSPACED_RUN.search(word):
            return space.words.find(space.part(unspaced_phrases).get(bare(word).lower(), word))
        return row

    def estimate(
        self, word: str, context: Sequence[str] = (), *, guessing: bool = False
    ) -> Resolution | None:
        """For a word that `find` does not find. None for ids, and for weak evidence unless `guessing`."""
        if (space := self._space).items:
            return None
        found = from_parts(space, without_elision(bare(word)))
        if text_rules(space):
            phrase, found = found, own_answer(space, word, space.part(Pieces).of(word))
            if phrase and phrase.source == "phrase" and not phrase.weak:
                found.confidence, found.weak = phrase.confidence, False
        if context:
            found = from_context(space, bare(word), context, found)
        if found is None or not found.vector.any():
            return guess(space, word) if guessing else None
        found.word = word
        return found if guessing or not found.weak else None

    def suggestions(self, word: str, k: int = 5) -> list[str]:
        """The word's own forms, its correction and other candidates, or else the words that begin like it."""
        if (space := self._space).items:  # A near miss of an id is another thing altogether.
            return []
        speller, order, key = (
            space.part(model_speller),
            space.part(Alphabetical),
            key_of(word := bare(word) or word),
        )
        rows = space.part(Forms).rows(key) + speller.correct([word])[0].tolist()
        rows += [row for row, _ in speller.candidates(word, k + 16)]
        found = [space.words[row] for row in dict.fromkeys(rows) if row >= 0][:k]
        beginnings = (key[:end] for end in range(min(len(key), LONGEST_WORD), 0, -1))
        return found or next(filter(None, (order.completions(start, k) for start in beginnings)), [])

    def warm(self) -> None:
        """Do now whatever the first unknown word would have to."""
        if not self._space.items:
            self._space.part(model_speller).correct(["warm"])
            composed_estimate(self._space, "warmest")
