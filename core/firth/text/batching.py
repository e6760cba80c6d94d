"""Takes texts from whatever a Python caller holds them in, a batch at a time."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from firth.errors import InputError
from firth.io.containers import is_missing


def batches(texts: Iterable[Any], most_texts: int, most_characters: int) -> Iterator[list[str]]:
    """A text that is longer than `most_characters` is a batch by itself. A missing value is an empty text."""
    if isinstance(texts, bytes | Mapping) or not hasattr(texts, "__iter__") or getattr(texts, "ndim", 1) != 1:
        kind = "table" if getattr(texts, "ndim", 1) > 1 else type(texts).__name__
        raise InputError(f"texts is a {kind}. Pass a string, or a list or column of strings.")
    remaining, done = iter(texts), 0
    while taken := list(itertools.islice(remaining, most_texts)):
        if set(map(type, taken)) != {str}:
            taken = [_as_text(value, place) for place, value in enumerate(taken, done)]
        done += len(taken)
        start = characters = 0
        if sum(map(len, taken)) > most_characters:
            for place, text in enumerate(taken):
                if (characters := characters + len(text)) > most_characters and place > start:
                    yield taken[start:place]
                    start, characters = place, len(text)
        yield taken[start:]


def _as_text(value: Any, place: int) -> str:
    if hasattr(value, "as_py"):  # a cell of an Arrow array
        value = value.as_py()
    if isinstance(value, str):
        return str.__str__(value)
    if is_missing(value):
        return ""
    raise InputError(f"texts[{place}] is of type {type(value).__name__}, not a string. Convert it first.")
