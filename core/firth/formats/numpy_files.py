"""numpy's .npy with a word list, and .npz with or without one. Nothing is unpickled."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np

from firth.build.contents import Contents
from firth.errors import quoted
from firth.formats.columns import word_list
from firth.formats.ingest import RowBatch, RowBatches, Source
from firth.io.atomic import OutputKind
from firth.io.streams import BUFFER, Stream, open_bytes, unpacking
from firth.io.word_lists import COUNT, WORD
from firth.numerics.arrays import Array, blocks

SIGNATURE = b"\x93NUMPY"
VECTOR_NAMES = ("vectors", "embeddings")


def members_of_npz(path: Path) -> list[str]:
    """Empty, unless the file is a zip of arrays."""
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return []
    with unpacking(str(path)), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    return names if all(name.endswith(".npy") for name in names) else []


def _is_export(path: Path) -> bool:
    return {*members_of_npz(path)} - {"counts.npy"} == {"words.npy", "vectors.npy"}


KIND = OutputKind("an archive of only words, vectors and counts", _is_export)


def read_npy(source: Source) -> RowBatches:
    return _batches(source, _mapped(source, source.stream), None, None)


def read_npz(source: Source) -> RowBatches:
    arrays = {}
    for member in members_of_npz(source.path):
        with open_bytes(source.path, member) as stream:
            if not (b"'|O'" in stream.peek()[:128] and source.settings.words):
                arrays[member.removesuffix(".npy")] = _mapped(source, stream)

    def one(what: str, names: list[str], likely: tuple[str, ...]) -> Array | None:
        names = [name for name in names if name.casefold() in likely] or names
        if len(names) > 1:
            listing = ", ".join(map(quoted, names[:10]))
            raise source.error(f'any of {listing} could be the {what}. Call the right one "{what}".')
        return arrays[names[0]] if names else None

    lists = {name: array.dtype.kind for name, array in arrays.items() if array.ndim == 1}
    keys = [
        n for n, kind in lists.items() if kind in "US" or (kind in "iu" and n in ("ids", *tuple(WORD.names)))
    ]
    counts = next((arrays[n] for n, kind in lists.items() if n in COUNT.names and kind in "iu"), None)
    vectors = one("vectors", [name for name, array in arrays.items() if array.ndim == 2], VECTOR_NAMES)
    if vectors is None:
        raise source.error("none of its arrays has two dimensions. Save words=… and vectors=…, a row each.")
    return _batches(
        source, vectors, None if source.settings.words else one("words", keys, tuple(WORD.names)), counts
    )


def _mapped(source: Source, stream: Stream) -> Array:
    if b"'|O'" in stream.peek()[:128]:
        raise source.error(
            "it holds a pickled array of Python objects, which could run code when loaded. "
            "Save the words as np.array(words, dtype=str), and the vectors as numbers."
        )
    with source.on_disk(stream) as path, unpacking(stream.label):
        # From version 2 a header may claim 4 GB, and numpy allocates that before it checks.
        with path.open("rb") as file:
            if np.lib.format.read_magic(file) >= (2, 0) and int.from_bytes(file.read(4), "little") > BUFFER:
                raise ValueError("its header is too long")
        return np.asarray(np.lib.format.open_memmap(path, "r"))


def _batches(source: Source, vectors: Array, keys: Array | None, counts: Array | None) -> RowBatches:
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu" or not vectors.size:
        raise source.error(f"its array is {vectors.dtype} of shape {vectors.shape}, not rows of numbers.")
    words, counts = word_list(source) if keys is None else (keys, counts)
    if len(words) != len(vectors) or (counts is not None and len(counts) != len(words)):
        found = f"{len(words)} words" + ("" if counts is None else f" and {len(counts)} counts")
        raise source.error(f"there are {len(vectors)} vectors, but {found}. Give one for each row.")
    source.promised = len(vectors)
    for block in blocks(*vectors.shape):
        some = words[block]
        with unpacking(source.stream.label):
            listed = some if isinstance(some, list) else [_key(word) for word in some.tolist()]
        yield RowBatch(listed, vectors[block], counts=None if counts is None else counts[block])


def _key(word: Any) -> Any:
    return word if isinstance(word, bytes) else str(word)


def write(file: IO[bytes], contents: Contents) -> None:
    count, dim = contents.vectors.shape
    text = np.dtype(f"<U{max(map(len, contents.words))}")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def add(name: str | zipfile.ZipInfo, kind: str, shape: tuple[int, ...], parts: Iterable[Any]) -> None:
            with archive.open(name, "w", force_zip64=True) as member:
                header = {"descr": kind, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                for part in parts:
                    member.write(np.asarray(part, kind).tobytes())

        # Every word is padded to the longest, so words are compressed. Vectors would not shrink.
        add("words.npy", text.str, (count,), (contents.words[b] for b in blocks(count, text.itemsize)))
        vectors = (contents.vectors[block] for block in blocks(count, dim))
        add(zipfile.ZipInfo("vectors.npy"), "<f4", (count, dim), vectors)
        if contents.counts is not None:
            add("counts.npy", "<i8", (count,), [contents.counts])
