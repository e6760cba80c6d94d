"""The one way from text to vector."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from firth.errors import InputError, UnknownWordError, ZeroVectorError, quoted
from firth.numerics.arrays import Floats
from firth.oov.pieces import text_rules
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.space import Space, UnknownPolicy
from firth.text.bags import MOST_TEXTS, Bags, EncodedText
from firth.text.batching import batches
from firth.text.cache import TermCache
from firth.text.common import CommonWords
from firth.text.pieces import PieceVocabulary
from firth.text.terms import Vocabulary
from firth.text.words import WordVocabulary

READER = "reader"  # a collection carries its word model as the sections "reader/…"
BATCH_CHARACTERS = 400_000
CHARACTER_WORK, TEXT_WORK = 500, 20_000


class TextEncoder:
    """Get it with `space.part(TextEncoder)`. It is safe to share between threads."""

    def __init__(self, space: Space) -> None:
        self.dim = space.vectors.dim
        # These lead from the word model's space to a collection's, which may have been rotated.
        self._axes: Floats | None = None
        if READER in space.file:
            axes = space.file.section(READER).arrays["axes"]
            self._axes = None if np.array_equal(axes, np.eye(len(axes))) else axes
            space = Space(space.file.inner(f"{READER}/"), space.unknown)
        if space.items:
            raise InputError(
                "This model holds items, not words, so it cannot read a text. Use a model of words."
            )
        self.space, rules = space, text_rules(space)
        self.vocabulary: Vocabulary = PieceVocabulary(space, rules) if rules else WordVocabulary(space)
        self._common = CommonWords(space, self.vocabulary)
        # A thread takes a cache for as long as it adds to it, so that no thread ever waits for another.
        self._idle: deque[TermCache] = deque(maxlen=2)

    def encode(self, texts: Iterable[str], unknown: UnknownPolicy | None = None) -> Floats:
        """A row at length 1 for each text, or zeros for a blank one."""
        values = bytearray()  # it grows in place, whereas joining the batches would need twice the memory
        for bags in self.read_all(texts, unknown):
            values += bags.vectors().data
        return np.frombuffer(values, np.float32).reshape(-1, self.dim)

    def read_all(self, texts: Iterable[str], unknown: UnknownPolicy | None = None) -> Iterator[Bags]:
        """Any number of texts, in their order, a batch at a time."""
        for batch in batches(texts, MOST_TEXTS, BATCH_CHARACTERS):
            yield self.read_batch(batch, unknown)

    def read_each(self, texts: Iterable[str], unknown: UnknownPolicy | None = None) -> Iterator[EncodedText]:
        for batch in batches(texts, MOST_TEXTS, BATCH_CHARACTERS):
            yield from self._bags(batch, unknown).each()

    def read(self, text: str, unknown: UnknownPolicy | None = None) -> EncodedText:
        return next(self._bags([text], unknown).each())

    def read_batch(self, texts: Sequence[str], unknown: UnknownPolicy | None = None) -> Bags:
        """From one to `MOST_TEXTS` texts. Where unknown words are refused, so is a text with no words."""
        bags = self._bags(texts, unknown)
        if (unknown or self.space.unknown) == "error" and not bags.tokens.all():
            self.require(next(encoded for encoded in bags.each() if not encoded.terms))
        return bags

    def _bags(self, texts: Sequence[str], unknown: UnknownPolicy | None) -> Bags:
        budget.spend(CHARACTER_WORK * sum(map(len, texts)) + TEXT_WORK * len(texts))
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = TermCache(self.vocabulary, self._common, self.space.vectors.dim)
        # Any other exception, such as Ctrl-C, may leave the cache half changed, so it is dropped.
        try:
            bags = Bags(texts, cache, self._axes)
        except budget.OverBudget:
            self._idle.append(cache)
            raise
        if cache.room > 0:
            self._idle.append(cache)
        if (unknown or self.space.unknown) == "error" and (bags.known_tokens() < bags.tokens).any():
            term = next(term for encoded in bags.each() for term in encoded.unknown_tokens)
            raise UnknownWordError(term, self.space.part(Resolver).suggestions(term))
        return bags

    def warm(self) -> None:
        """Do now the loading that the first unknown word would have to."""
        self.read("the unknownwordd", "estimate")

    def require(self, encoded: EncodedText) -> EncodedText:
        """Refuse a text that the model cannot place."""
        if encoded.usable:
            return encoded
        text = quoted(encoded.text)
        if not encoded.terms:
            raise InputError(f"The text {text} holds no words. Give at least one.")
        if encoded.known.any():
            raise ZeroVectorError(f"The words of {text} add up to nothing in this model. Add a rarer word.")
        meant = [found.based_on[0] for found in encoded.estimated[:5] if found.matched_row >= 0]
        advice = "Add a commoner word, or use" if encoded.estimated else "Use"
        advice = f"Did you mean {quoted(' '.join(meant))}?" if meant else f"{advice} a model in its language."
        raise UnknownWordError(encoded.terms[0], meant, f"No word of {text} is in the model. {advice}")
