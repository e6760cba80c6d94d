"""An open model. It only joins its parts: the work is in `queries`, `nearest` and `oov`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from firth.documents.collection import DOCUMENTS, Collection
from firth.errors import ModelFileError
from firth.io.containers import no_table
from firth.items.companions import COMPANIONS
from firth.items.recommending import Recommender
from firth.labels.classifier import CLASSIFIER
from firth.nearest.searcher import Searcher
from firth.numerics.arrays import Floats
from firth.oov.resolver import Resolver
from firth.queries.answers import Answer
from firth.queries.catalog import Queries, query_named
from firth.queries.declaration import Query, Refusal
from firth.queries.description import Description, describe
from firth.queries.lookup import distinct_vectors
from firth.queries.parameters import Key, as_word
from firth.space import BUILTIN, Space, UnknownPolicy, check_policy
from firth.text.encoder import TextEncoder


class Model(Queries):
    """Safe to share between threads, and to pickle for other processes. Get one from `firth.open`."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.version = space.file.version
        self.dim = space.vectors.dim
        self._item_dim = self.dim if space.items else None
        self._check_file = space.file.check_unchanged
        self._path = space.file.path.absolute()

    def __len__(self) -> int:
        return self.space.words.key_count

    def __contains__(self, word: object) -> bool:
        self._check_file()
        return as_word(word) in self.space.words

    def __iter__(self) -> Iterator[str]:
        for number in range(len(self)):
            self._check_file()
            yield self.space.words.key(number)

    def __getitem__(self, words: Key | Iterable[Key]) -> Floats:
        """A word's vector, or a row for each of several words."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.vector(as_word(words))
        self._check_file()
        check = query_named("vector").validate  # It refuses what is neither a word nor an id.
        keys = (
            w if isinstance(w, str) else check({"word": w})["word"] for w in map(as_word, no_table(words))
        )
        _, table, places = distinct_vectors(self.space, keys, self.vector)
        return table.take(places, axis=0)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the file's path and version, not its vectors."""
        path = None if self._path == BUILTIN else self._path  # Each machine has its own built-in model.
        return _reopen, (path, self.version, self.space.unknown, self.space.sets)

    def __repr__(self) -> str:
        return f"<firth model {self.space.file.path.name}: {len(self):,} words × {self.dim}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def vector(self, word: str, *, unknown: UnknownPolicy | None = None) -> Floats:
        """A word's vector, at its original length."""
        self._check_file()
        # A stored word needs no checking and no record of how it was read, which cost more than the lookup.
        if unknown is None and type(word) is str and (row := self.space.words.find(word)) >= 0:
            return self.space.vectors[row]
        return super().vector(word, unknown=unknown)

    def encode(self, texts: Iterable[str], *, unknown: UnknownPolicy | None = None) -> Floats:
        """A float32 row at length 1 for each text, however many there are. One string gives one vector.

        A text with no known word gets a stand-in that depends on that text alone. A blank text gets zeros,
        as does a missing value such as None. With `unknown="error"`, any unknown word is refused.
        """
        if unknown is not None:
            check_policy(unknown)
        self._check_file()
        return self.space.part(TextEncoder).encode(texts, unknown)

    def ask(self, name: str, /, *args: Any, **kwargs: Any) -> Answer[Any]:
        """The whole answer to a query, as HTTP gives it: `ask("similarity", "cat", "dgo").inputs`."""
        query = query_named(name)
        return query.run(self.space, query.check(query.named(args, kwargs), self._item_dim))

    def batch(self, name: str, queries: Iterable[Mapping[str, Any]]) -> list[Answer[Any] | Refusal]:
        """An answer or an error for each set of parameters. Exact searches share one scan."""
        query = query_named(name)
        return query.run_all(self.space, query.check_all(queries, self._item_dim))

    def info(self) -> Description:
        self._check_file()
        return describe(self.space)

    def verify(self) -> None:
        """Raise `ModelFileError` unless every byte of the file is as it was written."""
        self.space.file.verify()

    def warm(self, *, texts: bool = True) -> None:
        """Do now the loading that first queries would otherwise do.

        The tables for `texts` and unknown words take 70 MB or more of private memory, and a compiler.
        Queries about stored words need neither.
        """
        self._check_file()
        self.space.part(Searcher).warm()
        if texts:
            self.space.part(Resolver).warm()
        if DOCUMENTS in self.space.file:
            self.space.part(Collection)
        elif CLASSIFIER in self.space.file:
            self.classify("A mispelling loads the tables for unknown words too.")
        elif COMPANIONS in self.space.file:
            self.space.part(Recommender)
        elif texts and not self.space.items:
            self.space.part(TextEncoder).warm()

    def close(self) -> None:
        """Drop what was loaded, so that the file is unmapped as soon as the last reference goes."""
        self.space.release()

    def _value(self, query: Query[..., Any], given: dict[str, Any]) -> object:
        return query.run(self.space, query.check(given, self._item_dim)).value


def open(
    path: str | os.PathLike[str] | None = None,
    *,
    unknown: UnknownPolicy = "estimate",
    sets: str | os.PathLike[str] | None = None,
) -> Model:
    """Map a `.firth` file, or the built-in model. `sets` is the folder of named sets, if not `MODEL.sets`."""
    check_policy(unknown)
    return Model(
        Space(BUILTIN if path is None else Path(path), unknown, Path(sets).absolute() if sets else None)
    )


def _reopen(path: Path | None, version: str, unknown: UnknownPolicy, sets: Path) -> Model:
    model = open(path, unknown=unknown, sets=sets)
    if model.version != version:
        raise ModelFileError(
            f"{path or BUILTIN} was version {version} when the model was pickled, and is now "
            f"{model.version}. Put that version back, or open the file anew."
        )
    return model


def model_name(path: Path | None) -> str:
    """What answers call the model in this file."""
    return os.fsencode((path or BUILTIN).stem).decode(errors="replace")
