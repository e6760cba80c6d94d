"""`add`: a model with words added, replaced or removed."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from firth.build.contents import Contents, share_rows
from firth.build.writing import WriteSettings, save, stored_word
from firth.editing.sources import AnyPath, name_of
from firth.errors import InputError, quoted
from firth.formats.conversion import read_vectors
from firth.formats.selection import gathered, refuse_fixed_rows
from firth.io.atomic import check_model_output
from firth.io.containers import no_table
from firth.numerics.arrays import Ints, Matrix
from firth.space import Space
from firth.storage.vectors import Precision

log = logging.getLogger(__name__)


@dataclass
class Added:
    words: int
    added: int
    replaced: int
    removed: int


def add(
    model: AnyPath,
    output: AnyPath,
    vectors: AnyPath | Mapping[str, ArrayLike] | None = None,
    *,
    remove: Iterable[str | int] = (),
    precision: Precision | None = None,
    index: Literal["auto", "none"] = "auto",
    threads: int | None = None,
) -> Added:
    """`vectors` is a file in any format, or a dict. A word that the model has keeps its place and count.

    `precision` is by default the source's.
    """
    settings = WriteSettings(precision=precision, index=index, threads=threads)
    output, space = Path(output), Space(Path(model))
    check_model_output(output)
    listed = no_table(remove) if isinstance(remove, Iterable) and not isinstance(remove, str) else [remove]
    unwanted = list(dict.fromkeys(map(stored_word, listed)))
    if vectors is None and not unwanted:
        raise InputError("There is nothing to change. Give vectors to add, or words to remove.")
    old = Contents.of(space)
    refuse_fixed_rows(old)
    words, sources, values = _given(vectors, space, output)
    if both := sorted(set(unwanted).intersection(words)):
        raise InputError(f"{quoted(both[0])} is both to be added and to be removed. Choose one.")
    keys, size = old.all_keys(), len(old.words)
    places = {key: place for place, key in enumerate(keys)}
    gone, known = (np.array([places.get(word, -1) for word in some], np.intp) for some in (unwanted, words))
    if (absent := np.flatnonzero(gone < 0)).size:
        example = quoted(unwanted[absent[0]])
        problem = f"{name_of(space)} lacks {absent.size:,} of the words to remove, such as {example}"
        if absent.size == len(unwanted) and not words:
            raise InputError(f"{problem}, so nothing would change. Spell them as the model does.")
        log.warning("%s.", problem)

    # Where each key's vector comes from: a row of the model, or `size` + a row of the new vectors.
    fresh, origins = np.flatnonzero(known < 0), old.key_rows()
    origins[known[known >= 0]] = size + sources[known >= 0]
    kept = np.delete(np.arange(len(keys)), gone[gone >= 0])
    result = Added(len(kept) + len(fresh), len(fresh), len(words) - len(fresh), len(keys) - len(kept))
    named, origins, aliases = share_rows(
        [keys[place] for place in kept.tolist()] + [words[row] for row in fresh.tolist()],
        np.concatenate([origins[kept], size + sources[fresh]]),
    )
    counted = [min(places.get(word, size), size) for word in named]  # New words and aliases have no count.
    counts = None if old.counts is None else np.pad(old.counts, (0, 1))[counted]
    step = {"step": "add", "added": result.added, "replaced": result.replaced, "removed": result.removed}
    contents = replace(
        old,
        words=named,
        aliases=aliases,
        vectors=gathered(space.vectors, origins, values),
        counts=counts,
        made=[*old.made, step],
    )
    save(output, contents, settings.like(space))
    return result


def _given(
    vectors: AnyPath | Mapping[str, ArrayLike] | None, space: Space, output: Path
) -> tuple[list[str], Ints, Matrix]:
    """The words, the row of each, and the rows."""
    dim = space.vectors.dim
    if vectors is None or isinstance(vectors, Mapping):
        values = np.empty((len(vectors or ()), dim), np.float32)
        for row, (word, vector) in enumerate((vectors or {}).items()):
            try:
                values[row] = np.asarray(vector, np.float32).reshape(dim)
            except (TypeError, ValueError):
                raise InputError(
                    f"The vector of {quoted(str(word))} is not {dim} numbers, as the model's are."
                ) from None
        return list(map(stored_word, vectors or ())), np.arange(len(values)), values
    if not isinstance(vectors, str | os.PathLike):
        raise InputError(
            f"vectors is a {type(vectors).__name__}. Pass a path, or a dict from word to vector."
        )
    found = read_vectors(Path(vectors), output.parent, items=space.items).contents
    if found.vectors.shape[1] != dim:
        raise InputError(
            f"{vectors} has {found.vectors.shape[1]} dimensions, but {name_of(space)} has {dim}. "
            "Add vectors from the model's own space."
        )
    if found.sections:
        log.warning(
            "Only words and vectors are taken from %s, not its %s.",
            vectors,
            ", ".join(map(quoted, found.sections)),
        )
    return found.all_keys(), found.key_rows(), found.vectors
