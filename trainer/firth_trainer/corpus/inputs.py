"""What a Python caller may give as a corpus: paths, texts, lists of tokens, or documents with keys."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from firth.errors import InputError, quoted
from firth.io.containers import is_missing, no_table
from firth_trainer.corpus.sources import Document

Source = str | os.PathLike[str] | Iterable[Any] | Mapping[Any, Any]
FILE_NAME = re.compile(r"-|\S*(/\S*|\.[a-zA-Z][a-zA-Z0-9]*)")


class Paths(list[str]):
    """Strings that are known to be paths. They stay strings, since Path would fold the slashes of s3a://."""


def paths_in(source: Source) -> tuple[list[Path] | None, Source]:
    """The paths if that is what it holds, and the source with nothing consumed."""
    if isinstance(source, str | os.PathLike):
        return [Path(source)], source
    if isinstance(source, Paths):
        return list(map(Path, source)), source
    if isinstance(source, Mapping):
        return None, source
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise InputError(f"The corpus is a {type(source).__name__}. Pass paths, texts or lists of tokens.")
    rest, head = iter(no_table(source)), []
    for entry in rest:
        head.append(entry)
        if not _is_path(entry):
            return None, itertools.chain(head, rest)
    return [Path(entry) for entry in head] or None, head


def _is_path(entry: object) -> bool:
    # os.path.exists, unlike pathlib's, takes any text without raising.
    return isinstance(entry, os.PathLike) or (
        isinstance(entry, str) and bool(FILE_NAME.fullmatch(entry) or os.path.exists(entry))  # noqa: PTH110
    )


def entries_in(source: Any) -> tuple[bool, Iterator[tuple[str, Any]]]:
    """Whether the texts are lists of tokens, and each with its key: its own, or its place from 1."""
    keyed = (
        iter(source.items())
        if isinstance(source, Mapping)
        else (entry if isinstance(entry, Document) else (n, entry) for n, entry in enumerate(source, 1))
    )
    head = list(itertools.islice(keyed, 1))
    tokenized = bool(head) and not isinstance(head[0][1], str)
    check = _tokens if tokenized else _text
    return tokenized, ((str(key), check(key, entry)) for key, entry in itertools.chain(head, keyed))


def _text(key: object, entry: object) -> str:
    if not isinstance(entry, str):
        raise _mixed(key, entry)
    return entry


def _tokens(key: object, entry: Any) -> list[str]:
    if isinstance(entry, str | bytes | Mapping | os.PathLike) or not isinstance(entry, Iterable):
        raise _mixed(key, entry)
    tokens = list(entry)
    if set(map(type, tokens)) - {str} or "" in tokens:
        for token in tokens:
            if not isinstance(token, str | int | np.integer) or isinstance(token, bool) or token == "":
                raise InputError(
                    f"Text {quoted(str(key))} holds the token {token!r}. "
                    "A token is a string that is not empty, or a whole number."
                )
        return list(map(str, tokens))
    return tokens


def _mixed(key: object, entry: object) -> InputError:
    if is_missing(entry):
        return InputError(f"Text {quoted(str(key))} is missing. Leave out the empty cells, as dropna() does.")
    return InputError(
        f"Text {quoted(str(key))} is a {type(entry).__name__}. Pass only paths, only strings, "
        "or only lists of tokens."
    )
