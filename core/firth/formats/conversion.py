"""`convert`: any format to any. `read_vectors` is its first half, which gives the source of a model."""

import os
import tempfile
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.errors import InputError, printable
from firth.formats.detection import FORMAT_OPTIONS, NPZ, reader_for
from firth.formats.export import Target, export, kind_of, target_of, writable
from firth.formats.ingest import Ingest, ReadSettings, Source
from firth.formats.numpy_files import members_of_npz
from firth.formats.selection import keep_rows, without_aliases
from firth.formats.spacy import read_spacy, vocab_folder
from firth.formats.static import read_static
from firth.formats.static_files import is_static_model
from firth.io.atomic import check_output, destination, is_same_file
from firth.io.streams import label_of, open_bytes
from firth.runtime.progress import Progress
from firth.runtime.settings import keywords_of
from firth.runtime.threads import thread_limit
from firth.space import Space, model_path
from firth.storage.reader import SIGNATURE
from firth.storage.vectors import Precision


class ConvertSettings(ReadSettings, WriteSettings):
    items: Annotated[bool, Field(description="The words are ids, which only match exactly.")] = False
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


@dataclass
class Imported:
    contents: Contents
    format: str
    skipped: int = 0
    duplicates: int = 0
    space: Space | None = None  # of a .firth file


@keywords_of(ConvertSettings)
def convert(
    source: str | os.PathLike[str], output: str | os.PathLike[str], settings: ConvertSettings
) -> Converted:
    """Convert a file of vectors."""
    source, output = Path(source), Path(output)
    target = target_of(output, settings.to)
    if target != "firth":
        settings.refuse(["index", "items", "precision"], f"on {target} output")
    if target in ("firth", "parquet"):
        settings.refuse(["replace_with"], f"on {target} output")
    check_output(output, kind_of(target), settings.words, None if target == "firth" else source)
    try:
        with thread_limit(settings.threads):
            found = read_vectors(
                source, destination(output).parent, settings, settings.precision, settings.items
            )
    except OSError as error:  # Reading raises InputError, so this is from the temporary file of vectors.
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


def read_vectors(
    path: Path,
    scratch: Path,
    settings: ReadSettings | None = None,
    precision: Precision | None = None,
    items: bool = False,
) -> Imported:
    """The vectors wait in a nameless file in the folder `scratch`, which goes with the last reference."""
    settings = settings or ReadSettings()
    if is_static_model(path):
        settings.refuse(sorted({*FORMAT_OPTIONS, "member"}), "on a model's folder")
        if folder := vocab_folder(path):
            return Imported(_first_rows(read_spacy(folder), settings.limit), "spaCy")
        return Imported(*read_static(path, precision or "float16", settings.limit))
    path = model_path(path)
    arrays = [] if settings.member else members_of_npz(path)
    with open_bytes(path, arrays[0] if arrays else settings.member) as stream:
        stream.label = label_of(path) if arrays else stream.label
        source = Source(path, stream, settings, scratch, items)
        if stream.peek().startswith(SIGNATURE, 8):
            settings.refuse(sorted(FORMAT_OPTIONS), "on a .firth file")
            with source.on_disk() as unpacked:
                space = Space(unpacked)
            return Imported(_first_rows(Contents.of(space), settings.limit), "firth", space=space)
        reader = NPZ if arrays else reader_for(source)
        settings.refuse(sorted(FORMAT_OPTIONS - {*reader.options}), f"on {stream.label} ({reader.name})")
        with (
            tempfile.TemporaryFile(dir=scratch) as spool,
            closing(reader.read(source)) as batches,
            Progress("Reading", stream.size, "" if stream.size else "rows") as progress,
        ):
            ingest = Ingest(source, spool)
            for batch in batches:
                ingest.add(batch)
                if ingest.full:
                    break
                progress.total = source.promised or stream.size
                done = ingest.rows if source.promised or not stream.size else stream.position()
                progress.advance(done - progress.done)
            contents = ingest.finish()
    made = [{"step": "convert", "from": printable(path.name), "format": reader.name}]
    return Imported(replace(contents, made=made), reader.name, ingest.skipped, ingest.repeated)


def _first_rows(contents: Contents, limit: int | None) -> Contents:
    if not limit or limit >= len(contents.words):
        return contents
    return replace(
        keep_rows(contents, np.arange(limit)),
        aliases={alias: row for alias, row in contents.aliases.items() if row < limit},
        made=[*contents.made, {"step": "convert", "limit": limit}],
    )
