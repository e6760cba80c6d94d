"""Which files are to be served, and under what names."""

import os
from collections.abc import Iterator
from pathlib import Path

import firth
from firth.errors import InputError, quoted
from firth.model import model_name
from firth.space import BUILTIN, model_path
from firth.storage.reader import peek
from firth_server.settings import AppSettings


class Sources:
    """Made before the server starts, to refuse a command line that could never serve."""

    def __init__(self, settings: AppSettings) -> None:
        named = (path if path.is_dir() else model_path(path) for path in settings.models or [BUILTIN])
        paths = list(dict.fromkeys(path.absolute() for path in named))
        for path in paths:
            if not (path.is_dir() or path.is_file()):
                raise InputError(f"There is no file or folder {path}. Name a .firth file or its folder.")
        self._folders = [path for path in paths if path.is_dir()]
        self._files = [path for path in paths if path not in self._folders]
        if not self._folders and not any(map(peek, self._files)):
            firth.open(self._files[0])  # This raises an error that says what is wrong.
        found = self.find()
        for path in self._paths():
            if (other := found.get(name := model_name(path))) is None:
                raise InputError(f"{quoted(name)} cannot be a model's name. Rename the file.")
            if not other.samefile(path):
                raise InputError(f"{other} and {path} would both be called {quoted(name)}. Rename one.")
        if found and settings.default is not None and settings.default not in found:
            raise InputError(f"--default is {quoted(settings.default)}. Choose from: {', '.join(found)}.")

    def find(self) -> dict[str, Path]:
        """Raises `OSError` where a folder cannot be read, which is not the same as its being empty."""
        found: dict[str, Path] = {}
        for path in self._paths():
            if (name := model_name(path)).isprintable():
                found.setdefault(name, path)
        return found

    def _paths(self) -> Iterator[Path]:
        yield from self._files
        for folder in self._folders:
            for path in sorted(folder.iterdir()):
                named = path.suffix.lower() == ".firth" and not path.name.startswith(".")
                if named and path.name.isprintable() and os.path.isfile(path):  # noqa: PTH113  (never raises)
                    yield path
