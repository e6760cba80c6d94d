"""Writes words and vectors in another program's format, whole or not at all."""

import logging
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal

import numpy as np
from xopen import xopen

from firth.build.contents import Contents
from firth.errors import InputError, option, quoted
from firth.formats import numpy_files, parquet, table, text, word2vec_binary
from firth.formats.columns import METADATA, beside
from firth.formats.selection import Computed, keep_rows
from firth.io.atomic import MODEL, OutputKind, replacing
from firth.io.streams import COMPRESSIONS, STDIN, bare_name
from firth.numerics.arrays import Array, Ints
from firth.runtime.progress import Progress

log = logging.getLogger(__name__)
Target = Literal["firth", "word2vec", "word2vec-binary", "glove", "csv", "parquet", "npz", "projector"]


@dataclass(frozen=True)
class Writer:
    suffixes: tuple[str, ...]
    write: Callable[[IO[bytes], Contents], None]
    kind: OutputKind
    unwritable: str = "(?!)"  # matches the characters of a word that the format cannot hold
    compressible: bool = True


BREAKS = r"[ \t\n\r\v\f\0]"
# A quoted cell still runs as a formula. Signs and affixes (-, =, +1, -ing) are words, and call nothing.
FORMULA = r"\0|^=(?=.*\w)|^[-+@](?=.*\w\s*[(|!].)|^[\t\r](?=[-+@=])"
# The projector skips a line that JavaScript's `trim` leaves empty, and every later label moves up by one.
JAVASCRIPT_SPACE = r"[ \v\f\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]"
BLANK_LABEL = rf"[\t\n\r\0]|^[ \ufeff]| $|^{JAVASCRIPT_SPACE}(?={JAVASCRIPT_SPACE}*\Z)"
WRITERS: dict[Target, Writer] = {
    "glove": Writer((".glove", ".glove.txt"), text.write_glove, text.GLOVE, BREAKS + r"|^\ufeff"),
    "word2vec": Writer((".vec", ".txt"), text.write_word2vec, text.WORD2VEC, BREAKS),
    "word2vec-binary": Writer((".bin",), word2vec_binary.write, word2vec_binary.KIND, BREAKS),
    "csv": Writer((".csv",), table.write, table.CSV, FORMULA),
    "projector": Writer((".tsv",), table.write_projector, table.PROJECTOR, BLANK_LABEL, compressible=False),
    "parquet": Writer((".parquet",), parquet.write, parquet.KIND, compressible=False),
    "npz": Writer((".npz",), numpy_files.write, numpy_files.KIND, r"\0", compressible=False),
}


def target_of(path: Path, chosen: Target | None) -> Target:
    if path == STDIN:
        raise InputError("Output appears whole or not at all, so it cannot be piped. Name a file.")
    name = bare_name(path).name.lower()
    named: list[Target] = ["firth"] if name.endswith(".firth") else []
    named += [target for target, writer in WRITERS.items() if name.endswith(writer.suffixes)]
    if not (target := chosen or next(iter(named), None)):
        suffixes = ", ".join(suffix for writer in WRITERS.values() for suffix in writer.suffixes)
        raise InputError(
            f"Cannot tell which format {path} should have. "
            f"End it in .firth, {suffixes}, or pass {option('to')}."
        )
    if bare_name(path) != path and (
        target == "firth" or not WRITERS[target].compressible or path.suffix.lower() not in COMPRESSIONS
    ):
        raise InputError(f"firth does not write {target} as {path.suffix}. Write {bare_name(path)} instead.")
    return target


def kind_of(target: Target) -> OutputKind:
    return MODEL if target == "firth" else WRITERS[target].kind


def writable(contents: Contents, target: Target, stand_in: str | None, skip: bool) -> Contents:
    """With `stand_in` for each character that the format cannot hold, or without the words that have one."""
    unwritable = re.compile(WRITERS[target].unwritable, re.S)
    rows = [row for row, word in enumerate(contents.words) if unwritable.search(word)]
    if not rows:
        return contents
    first = quoted(contents.words[rows[0]]) + (f" and {len(rows) - 1:,} more" if rows[1:] else "")
    if stand_in is not None:
        words, taken = list(contents.words), set(contents.words)
        for row in rows:
            word = unwritable.sub(lambda _: stand_in, words[row])
            if not word or word in taken or unwritable.search(word):
                why = "is another word already" if word in taken else "cannot be written either"
                raise InputError(
                    f"{quoted(words[row])} would become {quoted(word)}, which {why}. "
                    f"Choose another {option('replace_with')}."
                )
            words[row] = word
            taken.add(word)
        return replace(contents, words=words)
    if skip and len(rows) < len(contents.words):
        log.warning("Left out %s, which %s cannot hold.", first, target)
        return keep_rows(replace(contents, sections={}), np.delete(np.arange(len(contents.words)), rows))
    reasons = {"csv": "a spreadsheet would run it", "projector": "TensorBoard would misplace the labels"}
    why = reasons.get(target, "it would not be read back as one word")
    raise InputError(
        f"The {target} format cannot hold {first}: {why}.\nPass {option('replace_with', '_')} to write "
        "that in place of "
        f"the character, or {option('skip_bad_rows', True)} to leave such words out. Parquet holds any word."
    )


def export(path: Path, contents: Contents, target: Target) -> None:
    if contents.sections:
        names = ", ".join(quoted(name) for name in contents.sections if "/" not in name)  # not their parts
        log.warning("%s holds words and vectors only. It lacks the model's %s.", path, names)
    compression = path.suffix.lower()[1:] if bare_name(path) != path else None
    with ExitStack() as stack, Progress("Writing", len(contents.words)) as progress:

        def watched(rows: slice | Ints) -> Array:
            """With this, no writer has to report progress."""
            progress.advance(len(vectors := contents.vectors[rows]))
            return vectors

        if target == "projector":
            labels = "".join(f"{word}\n" for word in contents.words).encode()
            kind = _metadata_kind(path, labels)
            stack.enter_context(replacing(beside(path, METADATA), kind)).write_bytes(labels)
        draft = stack.enter_context(replacing(path, kind_of(target)))
        with xopen(draft, "wb", threads=0, format=compression) as file:
            WRITERS[target].write(file, replace(contents, vectors=Computed(contents.vectors.shape, watched)))


def _metadata_kind(vectors: Path, labels: bytes) -> OutputKind:
    """Any text is a column of labels, so the old labels are known by the vectors that lie beside them."""

    def recognises(path: Path) -> bool:
        old = path.read_bytes()
        return old == labels or (vectors.exists() and b"\t" not in old)

    return OutputKind(f"the single column of labels of an older {vectors.name}", recognises)
