"""From a word as it was asked to a vector: exact, normalised, estimated, or refused."""

from collections.abc import Sequence

from firth.errors import UnknownWordError
from firth.oov.build import PARTS
from firth.oov.context import from_context
from firth.oov.estimator import Estimator
from firth.oov.forms import Forms
from firth.oov.guesses import guess
from firth.oov.multiword import from_parts
from firth.oov.pieces import Pieces, text_rules
from firth.oov.resolution import Resolution
from firth.oov.suggestions import spellings
from firth.space import Space, UnknownPolicy
from firth.spelling.speller import model_speller
from firth.tokenization.normal_forms import bare, without_elision
from firth.tokenization.phrases import PHRASES, unspaced_phrases
from firth.tokenization.segmentation import UNSPACED_RUN

SUGGESTIONS = 5


class Resolver:
    def __init__(self, space: Space) -> None:
        self._space = space

    def resolve(
        self, word: str, unknown: UnknownPolicy | None = None, context: Sequence[str] = ()
    ) -> Resolution:
        space = self._space
        if (row := space.words.find(word)) >= 0:
            return Resolution(word, "exact", [], [], space.vectors[row], row, row)
        if (row := self.find(word)) >= 0:
            return Resolution(word, "normalized", [space.words[row]], [1.0], space.vectors[row], row, row)
        policy = unknown or space.unknown
        if policy != "error" and (found := self.estimate(word, context, guessing=policy == "guess")):
            return found
        raise UnknownWordError(word, self.suggestions(word))

    def find(self, word: str) -> int:
        """The row of the word as typed or normalised, or -1. It never estimates."""
        space = self._space
        if (row := space.words.find(word)) >= 0 or space.items:
            return row
        if (
            (row := space.part(Forms).find_term(word)) < 0
            and PHRASES in space.file
            and UNSPACED_RUN.search(word)
        ):
            return space.words.find(space.part(unspaced_phrases).get(bare(word).lower(), word))
        return row

    def estimate(
        self, word: str, context: Sequence[str] = (), *, guessing: bool = False
    ) -> Resolution | None:
        """For a word that `find` does not find. None for ids, and for weak evidence unless `guessing`."""
        if self._space.items:
            return None
        found = from_parts(self._space, without_elision(bare(word)))
        if text_rules(self._space):
            phrase = found if found and found.source == "phrase" and not found.weak else None
            found = self._space.part(Estimator).own_answer(word, self._space.part(Pieces).of(word))
            if phrase:
                found.confidence, found.weak = phrase.confidence, False
        if context:
            found = from_context(self._space, bare(word), context, found)
        if found is None or not found.vector.any():
            return guess(self._space, word) if guessing else None
        if found.weak and not guessing:
            return None
        found.word = word
        return found

    def suggestions(self, word: str) -> list[str]:
        """None for ids, where a near miss is another thing altogether."""
        return [] if self._space.items else spellings(self._space, bare(word) or word, SUGGESTIONS)

    def warm(self) -> None:
        """Do now whatever the first OOV word would have to."""
        if not self._space.items:
            for kind in PARTS:
                self._space.part(kind)
            self._space.part(model_speller).correct(["warm"])
