"""Writes a model: its source first, then each derived section, built by reading the draft."""

import itertools
import logging
import operator
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import orjson
from numpy.typing import ArrayLike
from pydantic import Field

from firth.build.contents import Contents
from firth.errors import InputError, quoted
from firth.io.atomic import MODEL, replacing
from firth.io.containers import no_table
from firth.nearest.build import search_sections
from firth.numerics.arrays import Array
from firth.oov.resolver import oov_sections
from firth.runtime.settings import Settings
from firth.runtime.threads import thread_limit
from firth.space import ALIASES, Space
from firth.storage.layout import Section
from firth.storage.vectors import Precision, write_vectors
from firth.storage.words import pack_words
from firth.storage.writer import Writer
from firth.text.fitting import text_sections

log = logging.getLogger(__name__)
DERIVED = (oov_sections, text_sections)


class WriteSettings(Settings):
    precision: Annotated[
        Precision | None,
        Field(
            description="How vectors are stored. Default: float16, or that of the .firth file they come from."
        ),
    ] = None
    index: Annotated[
        Literal["auto", "none"],
        Field(description="none skips all slow building: the file is written at once and searched exactly."),
    ] = "auto"
    threads: Annotated[
        int | None, Field(ge=1, le=1024, description="Default: all the cores that may be used.")
    ] = None

    def like(self, space: Space) -> "WriteSettings":
        """For a model written from another: its precision stays unless one was chosen."""
        return self.model_copy(update={"precision": self.precision or space.vectors.directions.dtype.name})


def write(
    path: str | os.PathLike[str],
    words: Iterable[str | int],
    vectors: ArrayLike,
    *,
    counts: ArrayLike | None = None,
    by_frequency: bool | None = None,
    items: bool = False,
    precision: Precision = "float16",
    index: Literal["auto", "none"] = "auto",
    threads: int | None = None,
) -> None:
    """Write `words` and their `vectors` as a model. `items=True` marks the words as ids."""
    if isinstance(words, str | set | frozenset):
        raise InputError(f"words is a {type(words).__name__}. Pass a list, in the order of the vectors.")
    contents = Contents(
        list(map(stored_word, no_table(words))),
        _numbers("vectors", vectors),
        None if counts is None else _numbers("counts", counts),
        by_frequency,
        items,
    )
    save(Path(path), contents, WriteSettings(precision=precision, index=index, threads=threads))


def save(path: Path, contents: Contents, settings: WriteSettings, *, exact_lists: bool = False) -> None:
    """The one place where a `.firth` file is made. `exact_lists` compares every word with every other."""
    shape = contents.vectors.shape
    if not len(contents.words):
        raise InputError("There are no words to write. A model needs at least one.")
    if len(shape) != 2 or shape[0] != len(contents.words) or not shape[1]:
        raise InputError(
            f"There are {len(contents.words):,} words, but the vectors have the shape {shape}. "
            "Give one row of numbers for each word."
        )
    with thread_limit(settings.threads), replacing(path, MODEL) as draft, draft.open("wb") as file:
        writer = Writer(file)
        writer.add("words", _words_section(contents))
        if aliases := contents.aliases:
            rows = np.fromiter(aliases.values(), np.uint32)
            writer.add(ALIASES, Section(pack_words(list(aliases)) | {"rows": rows}))
        write_vectors(writer, contents.words, contents.vectors, settings.precision or "float16")
        writer.add("made", Section({"json": np.frombuffer(orjson.dumps(contents.made), np.uint8)}))
        for name, section in contents.sections.items():
            writer.add(name, section)
        writer.seal()
        _warn_of_zeros(Space(draft))
        for derive in (partial(search_sections, exact_lists=exact_lists), *DERIVED):
            space = Space(draft)
            for name, section in derive(space, settings.index == "auto").items():
                writer.add(name, section, derived=True)
            space.release()
            writer.seal()


def _words_section(contents: Contents) -> Section:
    arrays, by_frequency = pack_words(contents.words), contents.by_frequency
    if (empty := np.flatnonzero(np.diff(arrays["offsets"]) == 0)).size:
        raise InputError(f"Word {empty[0] + 1} is empty, so nobody could ask for it. Name or drop it.")
    if (counts := contents.counts) is not None:
        if counts.shape != (len(contents.words),) or not ((counts >= 0) & (counts < 2.0**63)).all():
            raise InputError("counts must hold one number, zero or more, for each word.")
        if counts.dtype.kind == "f" and (counts != np.rint(counts)).any():
            raise InputError("counts must be whole numbers. Pass occurrences, not shares.")
        arrays["counts"] = counts.astype(np.uint32 if counts.max() < 1 << 32 else np.uint64)
        by_frequency = bool((counts[:-1] >= counts[1:]).all())
    elif by_frequency is None:
        by_frequency = not contents.items and not _alphabetical(contents.words)
    settings = {"items": contents.items, "tokenizer": contents.tokenizer, "by_frequency": by_frequency}
    return Section(arrays, settings)


def _alphabetical(words: Sequence[str]) -> bool:
    """Nearly in order counts too, since every locale sorts accents and signs its own way."""
    sample = [word.casefold() for word in words[:: max(1, len(words) // 1000)]]
    return sum(itertools.starmap(operator.le, itertools.pairwise(sample))) >= 0.9 * (len(sample) - 1)


def _warn_of_zeros(space: Space) -> None:
    if (zeros := np.flatnonzero(space.vectors.scales == 0)).size:
        log.warning(
            "All-zero vectors: %d, the first for %s. They are kept, and are nobody's neighbour.",
            zeros.size,
            quoted(space.words[int(zeros[0])]),
        )


def stored_word(word: object) -> str:
    """A caller's word or id, as the file holds it."""
    if isinstance(word, str | int | np.integer) and not isinstance(word, bool):
        return str(word)
    raise InputError(f"The word {word!r} is a {type(word).__name__}. Words are strings or whole numbers.")


def _numbers(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give every row the same.") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} holds {array.dtype} values. Pass an array of real numbers.")
    return array
