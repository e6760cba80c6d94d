"""`convert`: any format to any."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.build.writing import WriteSettings, save
from firth.errors import InputError, option
from firth.formats.export import Target, export, kind_of, target_of, writable
from firth.formats.importing import Imported, read_vectors
from firth.formats.ingest import ReadSettings
from firth.formats.selection import without_aliases
from firth.io.atomic import check_output, destination, is_same_file
from firth.runtime.settings import keywords_of
from firth.runtime.threads import thread_limit


class ConvertSettings(ReadSettings, WriteSettings):
    items: Annotated[bool, Field(description="The words are ids: match them exactly, never estimate.")] = (
        False
    )
    to: Annotated[Target | None, Field(description="The output's format, if not its extension's.")] = None
    replace_with: Annotated[
        str | None, Field(description="Write this for each character that the output's format cannot hold.")
    ] = None


@dataclass
class Converted:
    read: str  # the formats
    wrote: str
    words: int
    dim: int
    skipped: int
    duplicates: int


@keywords_of(ConvertSettings)
def convert(
    source: str | os.PathLike[str], output: str | os.PathLike[str], settings: ConvertSettings
) -> Converted:
    """Convert a file of vectors."""
    source, output = Path(source), Path(output)
    target = target_of(output, settings.to)
    idle = ["precision", "index", "items"] * (target != "firth")
    idle += ["replace_with"] * (target in ("firth", "parquet"))
    if given := [name for name in idle if name in settings.model_dump(exclude_defaults=True)]:
        raise InputError(f"{option(given[0])} has no effect on {target} output. Leave it out.")
    check_output(output, kind_of(target), settings.words, None if target == "firth" else source)
    try:
        with thread_limit(settings.threads):
            found = read_vectors(
                source, destination(output).parent, settings, settings.precision, settings.items
            )
    except OSError as error:  # reading raises InputError, so this is the spool's
        error.filename = output
        raise
    contents = found.contents
    if target == "firth":
        if is_same_file(output, source) and _loses_something(found, settings):
            raise InputError(
                f"{output} is also the input, and would lose words or precision. Choose a new name."
            )
        contents = replace(contents, items=contents.items or settings.items)
        save(output, contents, settings.like(found.space) if found.space else settings)
    else:
        contents = writable(without_aliases(contents), target, settings.replace_with, settings.skip_bad_rows)
        export(output, contents, target)
    read, count = (len(each.words) + len(each.aliases) for each in (found.contents, contents))
    skipped = found.skipped + read - count
    return Converted(found.format, target, count, contents.vectors.shape[1], skipped, found.duplicates)


def _loses_something(found: Imported, settings: ConvertSettings) -> bool:
    """A model may be rebuilt in place, but not cut down."""
    if found.space is None:
        return True
    stored = found.space.vectors.directions
    coarser = np.dtype(settings.precision or stored.dtype).itemsize < stored.itemsize
    return coarser or len(found.contents.words) < len(stored)
