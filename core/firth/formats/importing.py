"""Any file of vectors, as the source of a model."""

import tempfile
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from firth.build.contents import Contents
from firth.errors import InputError, option, printable
from firth.formats.detection import NPZ, reader_for
from firth.formats.ingest import Ingest, ReadSettings, Source
from firth.formats.numpy_files import members_of_npz
from firth.formats.selection import keep_rows
from firth.formats.spacy import read_spacy, vocab_folder
from firth.formats.static import read_static
from firth.formats.static_files import is_static_model
from firth.io.streams import label_of, open_bytes
from firth.runtime.progress import Progress
from firth.space import Space, model_path
from firth.storage.reader import SIGNATURE
from firth.storage.vectors import Precision


@dataclass
class Imported:
    contents: Contents
    format: str
    skipped: int = 0
    duplicates: int = 0
    space: Space | None = None  # of a .firth file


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
        if idle := [name for name in ("words", "encoding", "member", "field") if getattr(settings, name)]:
            raise InputError(f"{option(idle[0])} has no effect on a model's folder. Leave it out.")
        if folder := vocab_folder(path):
            return Imported(_first_rows(read_spacy(folder), settings.limit), "spaCy")
        return Imported(*read_static(path, precision or "float16", settings.limit))
    path = model_path(path)
    arrays = [] if settings.member else members_of_npz(path)
    with open_bytes(path, arrays[0] if arrays else settings.member) as stream:
        stream.label = label_of(path) if arrays else stream.label
        source = Source(path, stream, settings, scratch, items)
        if stream.peek().startswith(SIGNATURE, 8):
            return _read_model(source)
        reader = NPZ if arrays else reader_for(source)
        if settings.encoding and not reader.takes_encoding:
            raise source.error(
                f"{option('encoding')} is only for word2vec, GloVe and fastText files. Use UTF-8."
            )
        if settings.field and reader.name not in ("table", "Parquet"):
            raise source.error(f"it has no named columns. Leave out {option('field')}.")
        with (
            tempfile.TemporaryFile(dir=scratch) as spool,
            closing(reader.read(source)) as batches,
            Progress("Reading", stream.size, "" if stream.size else "rows") as progress,
        ):
            ingest = Ingest(source, spool)
            for batch in batches:
                if settings.words and not source.took_words:
                    raise source.error(f"it has words of its own. Leave out {option('words')}.")
                ingest.add(batch)
                if ingest.full:
                    break
                progress.total = source.promised or stream.size
                done = ingest.rows if source.promised or not stream.size else stream.position()
                progress.advance(done - progress.done)
            contents = ingest.finish()
    step = {"step": "convert", "from": path.name, "format": reader.name}
    made = [{key: printable(value) for key, value in step.items()}]
    return Imported(replace(contents, made=made), reader.name, ingest.skipped, ingest.repeated)


def _read_model(source: Source) -> Imported:
    settings = source.settings
    if settings.words or settings.encoding:
        raise InputError(
            f"{option('words')} and {option('encoding')} have no effect on a .firth file. Leave them out."
        )
    with source.on_disk() as path:
        space = Space(path)
    return Imported(_first_rows(Contents.of(space), settings.limit), "firth", space=space)


def _first_rows(contents: Contents, limit: int | None) -> Contents:
    if not limit or limit >= len(contents.words):
        return contents
    return replace(
        keep_rows(contents, np.arange(limit)),
        aliases={alias: row for alias, row in contents.aliases.items() if row < limit},
        made=[*contents.made, {"step": "convert", "limit": limit}],
    )
