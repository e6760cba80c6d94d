"""`align`: turns a model onto another by orthogonal Procrustes (Schönemann 1966). No cosine in it changes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.editing.sources import AnyPath, Drop, carried, name_of, shared_rows, verified, with_direction
from firth.errors import InputError, option
from firth.formats.selection import Computed
from firth.io.atomic import check_model_output
from firth.io.tables import at, read_rows
from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.numerics.pca import best_rotation
from firth.oov.resolver import Resolver
from firth.runtime.progress import Progress
from firth.runtime.settings import keywords_of
from firth.space import Space
from firth.storage.layout import COLUMNS, Section

HELD_OUT = 10  # One anchor in this many tests a rotation that was fitted to the rest.
LARGEST_DIM = 8192  # The decomposition takes time in the cube of the dimensions.


@dataclass
class Aligned:
    anchors: int
    cosine_before: float  # means over the anchors, between their vectors in the two models
    cosine_after: float
    cosine_held_out: float | None  # what other words can expect


class AlignSettings(WriteSettings):
    to: Annotated[Path, Field(description="The .firth file whose space the model should share.")]
    dictionary: Annotated[
        Path | None,
        Field(description="On each line a word of MODEL and its translation. Default: shared words."),
    ] = None
    anchors: Annotated[
        int | None, Field(ge=1, description="Use only so many: the most frequent words, or the first pairs.")
    ] = None
    drop: Drop = ()


@keywords_of(AlignSettings)
def align(model: AnyPath, output: AnyPath, settings: AlignSettings) -> Aligned:
    """Rotate a model onto another, so that vectors from the two can be compared."""
    check_model_output(output := Path(output))
    new, old, dictionary = Space(Path(model)), verified(settings.to), settings.dictionary
    contents, dim = Contents.of(new), new.vectors.dim
    if dim != old.vectors.dim:
        raise InputError(
            f"{name_of(new)} has {dim} dimensions, but {name_of(old)} has {old.vectors.dim}. "
            f"No rotation joins them. Train both with the same {option('dim')}."
        )
    if dim > LARGEST_DIM:
        raise InputError(f"The models have {dim:,} dimensions, and align takes {LARGEST_DIM:,}. Reduce them.")
    sections = carried(
        contents.sections, [COLUMNS], settings.drop, "a rotation mixes the dimensions that it names"
    )
    mine, theirs = shared_rows(new, old) if dictionary is None else _translations(new, old, dictionary)
    mine, theirs = mine[: settings.anchors], theirs[: settings.anchors]
    if (distinct := len(np.unique(mine))) < max(1, min(dim, int(np.count_nonzero(new.vectors.scales)))):
        advice = (
            "Give more pairs" if dictionary else f"Give a {option('dictionary')} of words that mean the same"
        )
        raise InputError(
            f"Only {distinct:,} words anchor {name_of(new)} to {name_of(old)}, too few to fix a rotation "
            f"in {dim} dimensions. {advice}."
        )
    held = np.arange(len(mine)) % HELD_OUT == HELD_OUT - 1
    fitted, tested = (covariance(new, mine[part], old, theirs[part]) for part in (~held, held))
    whole = fitted + tested
    rotation = best_rotation(whole)
    result = Aligned(
        len(mine),
        float(np.trace(whole) / len(mine)),
        float(np.vdot(whole, rotation) / len(mine)),
        float(np.vdot(tested, best_rotation(fitted)) / held.sum()) if held.any() else None,
    )
    step = {"step": "align", "to": name_of(old), "version": old.file.version, "anchors": len(mine)}
    contents = replace(
        contents,
        vectors=Computed(new.vectors.shape, lambda block: new.vectors[block] @ rotation),
        sections={name: _turned(section, rotation) for name, section in sections.items()},
        made=[*contents.made, step],
    )
    save(output, contents, settings.like(new))
    return result


def covariance(a: Space, rows_a: Ints, b: Space, rows_b: Ints) -> Array:
    """AᵀB over the unit vectors of paired rows."""
    total = np.zeros((a.vectors.dim, b.vectors.dim))
    with Progress("Comparing vectors", len(rows_a)) as progress:
        for block in blocks(len(rows_a), 1, 2048):
            total += a.vectors.unit(rows_a[block]).T @ b.vectors.unit(rows_b[block])
            progress.advance(block.stop - block.start)
    return total


def _translations(new: Space, old: Space, path: Path) -> tuple[Ints, Ints]:
    pairs: dict[tuple[int, int], None] = {}
    for line, cells in read_rows(path, lambda cells: len(cells) == 2):
        if len(cells) != 2:
            raise at(path, line, "this is not two words. Write only a word, a tab and its translation.")
        pairs[new.part(Resolver).find(cells[0]), old.part(Resolver).find(cells[1])] = None
    mine, theirs = np.array(list(pairs), np.int64).reshape(-1, 2).T
    return with_direction(new, mine, old, theirs)


def _turned(section: Section, rotation: Floats) -> Section:
    arrays = dict(section.arrays)
    for key in section.spatial:
        if arrays[key].dtype.kind != "f" or arrays[key].shape[-1] != len(rotation):
            raise InputError(
                f'The array "{key}" is in a form that firth cannot rotate. '
                f"Put its section in {option('drop')}."
            )
        rows = arrays[key].reshape(-1, len(rotation))
        turned = np.empty_like(rows)
        for block in blocks(*rows.shape):
            turned[block] = rows[block].astype(np.float32) @ rotation
        arrays[key] = turned.reshape(arrays[key].shape)
    return replace(section, arrays=arrays)
