"""The parts of an open model, as queries and builders see them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from firth.errors import InputError
from firth.runtime.once import once
from firth.storage.layout import has_layout
from firth.storage.reader import ModelFile
from firth.storage.vectors import Vectors
from firth.storage.words import Frequency, Words

T = TypeVar("T")
UnknownPolicy = Literal["estimate", "guess", "error"]
ALIASES = "aliases"  # The section of the keys that share another word's row.
BUILTIN = Path(__file__).with_name("builtin.firth")


def model_path(path: Path) -> Path:
    """The name `builtin` stands for the built-in model, unless a file has it."""
    return BUILTIN if path.parts == ("builtin",) and not path.is_file() else path


def check_policy(unknown: object) -> None:
    if unknown not in get_args(UnknownPolicy):
        raise InputError(f'unknown is {unknown!r}. Use "estimate", "guess" or "error".')


class Space:
    def __init__(
        self, path: Path | ModelFile, unknown: UnknownPolicy = "estimate", sets: Path | None = None
    ) -> None:
        self.file = path if isinstance(path, ModelFile) else ModelFile(model_path(path))
        self.unknown = unknown
        self.sets = sets or self.file.path.absolute().with_suffix(".sets")
        self._parts: dict[object, Any] = {}
        words, vectors = (self.file.section(name, verify=False) for name in ("words", "vectors"))
        if not _fit(words.arrays, vectors.arrays):
            raise self.file.damaged("its words and vectors do not fit together")
        aliases = self.file.section(ALIASES, verify=False).arrays if ALIASES in self.file else None
        self.words, self.vectors = Words(words.arrays, aliases), Vectors(vectors)
        self.frequency = Frequency(
            len(self.words), words.arrays.get("counts"), words.settings["by_frequency"]
        )
        self.items: bool = words.settings["items"]  # keys are ids: matched exactly, never estimated
        self.tokenizer: str = words.settings["tokenizer"]

    def part(self, kind: Callable[["Space"], T]) -> T:
        """`kind(self)`, made at its first use and then kept, so that opening stays free."""
        found: T | None = self._parts.get(kind)
        return once(self._parts, kind, kind, self) if found is None else found

    def has_loaded(self, kind: Callable[["Space"], object]) -> bool:
        return kind in self._parts

    def release(self) -> None:
        """Parts refer back to the space. Dropping them lets the mapping go with the last reference."""
        self._parts.clear()


def _fit(words: dict[str, Any], vectors: dict[str, Any]) -> bool:
    if vectors["directions"].ndim != 2 or not vectors["directions"].size:
        return False
    count, dim = vectors["directions"].shape
    return (
        has_layout(vectors, directions=("efb", count, dim), scales=("f", count), norms=("f", count))
        and has_layout(words, offsets=("ILQ", count + 1), table=("I", 2 * count + 1))
        and has_layout(words, text=("B", words["offsets"][-1]))
        and ("counts" not in words or has_layout(words, counts=("ILQ", count)))
    )
