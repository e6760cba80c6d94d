from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth
from firth_cli.arguments import Json
from firth_cli.output import show

File = Annotated[Path | None, Field(description="A .firth file. Without it, the built-in model.")]


def info(file: File = None, *, as_json: Json = False) -> None:
    """Describe a model: its size, its sections, how it was made, and the recall of its index."""
    show(firth.open(file).info(), as_json)


def verify(file: File = None, *, as_json: Json = False) -> None:
    """Test every byte of a model against its checksums. The exit code is 1 if any is wrong."""
    model = firth.open(file)
    model.verify()
    show({"ok": True, "version": model.version, "bytes": model.space.file.size}, as_json)
