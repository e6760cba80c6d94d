"""`concat`: models side by side, as one that can be searched."""

import itertools
import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from firth.build.contents import Contents, history, share_rows
from firth.build.writing import WriteSettings, save
from firth.documents.collection import DOCUMENTS
from firth.editing.sources import AnyPath, Drop, carried, name_of, rows_in
from firth.errors import InputError, option
from firth.formats.selection import Computed, refuse_fixed_rows
from firth.io.atomic import check_model_output
from firth.numerics.arrays import Array, Ints
from firth.oov.pieces import PIECES
from firth.queries.parameters import Numbers
from firth.runtime.settings import keywords_of
from firth.space import Space
from firth.storage.layout import COLUMNS, Section
from firth.storage.words import Words, pack_words
from firth.text.fitting import POOLING
from firth.tokenization.phrases import PHRASES

log = logging.getLogger(__name__)


@dataclass
class Joined:
    words: int
    dim: int
    left_out: int  # words that only some of the models have


class ConcatSettings(WriteSettings):
    keep: Annotated[
        Literal["shared", "all"],
        Field(description="all also keeps words that a model lacks, with zeros there."),
    ] = "shared"
    weights: Annotated[Numbers | None, Field(description="Each model's weight in a cosine.")] = None
    drop: Drop = ()


@keywords_of(ConcatSettings)
def concat(models: Sequence[AnyPath], output: AnyPath, settings: ConcatSettings) -> Joined:
    """Each part has the length √weight, so a cosine is the weighted mean of the models' own cosines.

    Order, counts and tokeniser are the first model's.
    """
    if isinstance(models, str) or len(models) < 2:
        raise InputError("Name two models or more to join.")
    weights = [1.0] * len(models) if settings.weights is None else list(settings.weights)
    if len(weights) != len(models) or not all(weight > 0 for weight in weights):
        raise InputError(f"Give one weight above zero for each of the {len(models)} models.")
    check_model_output(output := Path(output))
    spaces = [Space(Path(model)) for model in models]
    parts = [Contents.of(space) for space in spaces]
    first, sections = parts[0], _sections(parts, settings.drop)
    if any(part.tokenizer != first.tokenizer for part in parts):
        log.warning("The models split text differently. The first one's way is kept: %s.", first.tokenizer)
    words = list(dict.fromkeys(word for part in parts for word in part.all_keys()))
    rows = np.array([rows_in(space, words) for space in spaces])
    chosen = np.flatnonzero((rows >= 0).all(axis=0) | (settings.keep == "all"))
    if not chosen.size:
        raise InputError(
            f"No word is in all of the models. Pass {option('keep', 'all')} to fill the gaps with zeros."
        )
    # Keys go on sharing a row if they do so in every model.
    distinct, shared = np.unique(rows[:, chosen], axis=1, return_inverse=True)
    named, origins, aliases = share_rows([words[place] for place in chosen.tolist()], shared)
    rows = distinct[:, origins]
    result = Joined(len(chosen), sum(space.vectors.dim for space in spaces), len(words) - len(chosen))
    if result.left_out:
        log.warning(
            f"Left out %d words that not all of the models have. {option('keep', 'all')} keeps them.",
            result.left_out,
        )

    def side_by_side(block: slice | Ints) -> Array:
        return np.hstack(
            [
                space.vectors.unit(own) * (own >= 0)[:, None] * math.sqrt(weight)
                for space, own, weight in zip(spaces, rows[:, block], weights, strict=True)
            ]
        )

    joined = [{"file": name_of(space), "version": space.file.version} for space in spaces]
    contents = Contents(
        named,
        Computed((len(named), result.dim), side_by_side),
        None if first.counts is None else first.counts[rows[0]] * (rows[0] >= 0),
        first.by_frequency,
        any(part.items for part in parts),
        first.tokenizer,
        sections,
        [*history(spaces[0]), {"step": "concat", "models": joined, "weights": list(map(float, weights))}],
        aliases,
    )
    save(output, contents, settings.like(max(spaces, key=lambda space: space.vectors.directions.itemsize)))
    return result


def _sections(parts: list[Contents], drop: Collection[str]) -> dict[str, Section]:
    sections: dict[str, Section] = {}
    invalid = {COLUMNS, DOCUMENTS}
    for part in parts:
        refuse_fixed_rows(part)
        for name, section in part.sections.items():
            earlier = sections.setdefault(name, section)
            if section.spatial or not _same(earlier, section):
                invalid.add(name)
    if PHRASES in invalid:
        invalid.remove(PHRASES)
        tables = [Words(part.sections[PHRASES].arrays) for part in parts if PHRASES in part.sections]
        sections[PHRASES] = Section(pack_words(list(dict.fromkeys(itertools.chain(*tables)))))
    # These only refine how one model reads texts and unknown words. Without them, it is read as any model is.
    drop = [*drop, *invalid.intersection(sections, (POOLING, PIECES))]
    return carried(
        sections, invalid, drop, "it lies in one model's dimensions, or differs between the models"
    )


def _same(a: Section, b: Section) -> bool:
    alike = a.settings == b.settings and a.arrays.keys() == b.arrays.keys()
    return alike and all(np.array_equal(array, b.arrays[key]) for key, array in a.arrays.items())
