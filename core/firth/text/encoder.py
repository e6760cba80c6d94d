"""The one way from text to vector."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from firth.errors import InputError, UnknownWordError, ZeroVectorError, quoted
from firth.io.containers import batches
from firth.numerics.arrays import Floats
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.runtime.once import once_property
from firth.runtime.threads import allowed_threads, in_parallel, usable_cores
from firth.space import Space, UnknownPolicy
from firth.text.bags import Bags, EncodedText
from firth.text.readers import reader_of
from firth.text.terms import Terms

if TYPE_CHECKING:
    from firth.text.cache import ChunkCache

READER = "reader"  # A collection carries its word model as the sections "reader/…".
BATCH_TEXTS, BATCH_CHARACTERS = 2048, 400_000
MOST_BYTES = 48 << 20  # A larger cache is dropped after a call. Calls that are using it finish with it.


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
        self.space = space

    def encode(self, texts: Iterable[str], unknown: UnknownPolicy | None = None) -> Floats:
        """A row at length 1 for each text, or zeros for a blank one. One string gives one vector."""
        strict = (unknown or self.space.unknown) == "error"
        try:
            if not isinstance(texts, str):
                return self._in_waves(texts, strict)
            return self.read_batch([texts], "error").vectors()[0] if strict else self._cache.vector(texts)
        finally:
            self._limit_cache()

    def _in_waves(self, texts: Iterable[str], strict: bool) -> Floats:
        """Threads share out a wave of batches. The answer grows in place between waves, if it has to."""

        def fill(job: tuple[list[str], Floats]) -> None:
            batch, rows = job
            if strict:
                rows[:] = self.read_batch(batch, "error").vectors().ravel()
            else:
                rows[:] = cache.pool(cache.read(batch), batch, rows)

        out, done = np.empty((operator.length_hint(texts), self.dim), np.float32), 0
        threads = 1 if budget.limited() else allowed_threads()
        remaining = batches(texts, BATCH_TEXTS, BATCH_CHARACTERS)
        while wave := list(itertools.islice(remaining, 1 if threads == 1 else 8 * threads)):
            ends = list(itertools.accumulate(map(len, wave), initial=done))
            if (done := ends[-1]) > len(out):
                out.resize((done, self.dim), refcheck=False)
            self._limit_cache(out.nbytes // 4)  # A large job keeps a cache in proportion.
            cache = self._cache
            jobs = zip(wave, (out[a:b].ravel() for a, b in itertools.pairwise(ends)), strict=True)
            list(in_parallel(fill, jobs, min(threads, usable_cores())) if len(wave) > 1 else map(fill, jobs))
        return out[:done]

    def read_all(self, texts: Iterable[str], unknown: UnknownPolicy | None = None) -> Iterator[Bags]:
        """Any number of texts, in their order, a batch at a time."""
        return (self.read_batch(batch, unknown) for batch in batches(texts, BATCH_TEXTS, BATCH_CHARACTERS))

    def read_each(self, texts: Iterable[str], unknown: UnknownPolicy | None = None) -> Iterator[EncodedText]:
        for batch in batches(texts, BATCH_TEXTS, BATCH_CHARACTERS):
            yield from self.read_batch(batch, unknown, blank_too=False).each()

    def read(self, text: str, unknown: UnknownPolicy | None = None) -> EncodedText:
        return next(self.read_batch([text], unknown, blank_too=False).each())

    def read_batch(self, texts: Sequence[str], unknown: UnknownPolicy | None, blank_too: bool = True) -> Bags:
        """Where unknown words are refused, so by default is a text with no words."""
        try:
            bags = Bags(texts, self._cache)
        finally:
            self._limit_cache()
        if (unknown or self.space.unknown) == "error" and (bags.coverage < 1).any():
            for term in (term for encoded in bags.each() for term in encoded.unknown_tokens):
                raise UnknownWordError(term, self.space.part(Resolver).suggestions(term))
            if blank_too:
                self.require(next(encoded for encoded in bags.each() if not encoded.terms))
        return bags

    def look_up(self, terms: Sequence[str]) -> Terms:
        table = self._cache.terms
        return table.describe(table.numbers(terms))

    @property
    def rarest(self) -> float:
        """The weight of the rarest term."""
        return self.space.part(reader_of).weighting.rarest

    @once_property
    def _cache(self) -> "ChunkCache":
        budget.block()
        from firth.text.cache import ChunkCache

        return ChunkCache(self.space, self._axes)

    def _limit_cache(self, more: int = 0) -> None:
        if (cache := vars(self).get("_cache")) and cache.terms.bytes > MOST_BYTES + more:
            vars(self).pop("_cache", None)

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
        advice = "Add a commoner word, or use" if encoded.estimated else "Use"
        message = f"No word of {text} is in the model. {advice} a model in its language."
        raise UnknownWordError(encoded.terms[0], [], message)
