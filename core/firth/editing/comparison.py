"""`diff`: what changed between two models, in terms that do not depend on how each is turned."""

import itertools
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.editing.alignment import LARGEST_DIM, covariance
from firth.editing.sources import AnyPath, rows_in, shared_rows, verified
from firth.nearest.exact import nearest_others
from firth.numerics.arrays import Ints, blocks, top_k, unit
from firth.numerics.pca import best_rotation
from firth.runtime.settings import Settings, keywords_of
from firth.space import Space

BAND_ENDS = (100, 1_000, 10_000, 100_000)
SAMPLE = 500  # With so many words from a band, its mean overlap is good to about 0.01.
UNMOVED = 0.9999  # Rounding to int8 alone lowers a cosine to this.


class DiffSettings(Settings):
    k: Annotated[int, Field(ge=1, le=1000, description="How many neighbours are compared.")] = 10
    top: Annotated[int, Field(ge=0, le=10_000, description="How many words each list shows.")] = 10
    min_overlap: Annotated[
        float | None, Field(ge=0, le=1, description="Fail if a smaller share of neighbours is kept.")
    ] = None
    max_lost: Annotated[
        float | None, Field(ge=0, le=1, description="Fail if a larger share of the old words is gone.")
    ] = None
    min_cosine: Annotated[
        float | None, Field(ge=-1, le=1, description="Fail if vectors as stored agree less, on average.")
    ] = None


@dataclass
class Band:
    ranks: str  # among the shared words, by the old model's frequency
    sampled: int
    overlap: float


@dataclass
class Moved:
    word: str
    cosine: float  # between its two vectors, once the models are aligned
    overlap: float
    old_neighbors: list[str]
    new_neighbors: list[str]


@dataclass
class Difference:
    old_words: int
    new_words: int
    gained: int
    lost: int
    gained_words: list[str]  # the most frequent
    lost_words: list[str]
    overlap: float | None = None  # the mean share of neighbours kept, over all sampled words
    cosine: float | None = None  # the mean between a shared word's two vectors, as stored
    cosine_aligned: float | None = None
    by_frequency: list[Band] = field(default_factory=list)
    moved: list[Moved] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # the thresholds that were missed


@keywords_of(DiffSettings)
def diff(old: AnyPath, new: AnyPath, settings: DiffSettings) -> Difference:
    """Compare two models. Neighbours are exact, and among the shared words."""
    before, after = verified(old), verified(new)
    gained, lost = _only_in(after, before), _only_in(before, after)
    result = Difference(
        before.words.key_count,
        after.words.key_count,
        len(gained),
        len(lost),
        [after.words.key(place) for place in gained[: settings.top].tolist()],
        [before.words.key(place) for place in lost[: settings.top].tolist()],
    )
    old_rows, new_rows = shared_rows(before, after)
    if len(old_rows) > 1:
        _compare(result, before, old_rows, after, new_rows, settings)
    for name, value, floor in (
        ("overlap", result.overlap, settings.min_overlap),
        ("cosine", result.cosine, settings.min_cosine),
    ):
        if floor is not None and (value is None or round(value, 5) < floor):
            found = "cannot be measured, so it is" if value is None else f"{value:.4f} is"
            result.failures.append(f"{name} {found} below {floor}")
    if settings.max_lost is not None and (share := result.lost / result.old_words) > settings.max_lost:
        result.failures.append(f"the share of words lost, {share:.4g}, is above {settings.max_lost}")
    return result


def _only_in(space: Space, other: Space) -> Ints:
    """The places of the keys that `other` lacks, the most frequent first."""
    size = len(space.words)
    order = np.append(space.frequency.most_frequent(size), np.arange(size, space.words.key_count))
    return order.compress(rows_in(other, space.words.keys())[order] < 0)


def _compare(
    result: Difference, old: Space, old_rows: Ints, new: Space, new_rows: Ints, settings: DiffSettings
) -> None:
    size, k = len(old_rows), min(settings.k, len(old_rows) - 1)
    ends = [0, *(end for end in BAND_ENDS if end < size and old.frequency.known), size]
    bands = list(itertools.pairwise(ends))
    samples = [np.linspace(a, b - 1, min(SAMPLE, b - a)).astype(np.int64) for a, b in bands]
    moved: Ints = np.empty(0, np.int64)
    cosines = np.empty(size, np.float32)
    if max(old.vectors.dim, new.vectors.dim) <= LARGEST_DIM:
        products = covariance(new, new_rows, old, old_rows)
        rotation = best_rotation(products)
        for block in blocks(size, old.vectors.dim):
            turned = unit(new.vectors.unit(new_rows[block]) @ rotation)
            cosines[block] = np.vecdot(turned, old.vectors.unit(old_rows[block]))
        moved = top_k(-cosines, SAMPLE + settings.top)
        moved = moved[cosines[moved] < UNMOVED]
        result.cosine_aligned = float(cosines.mean(dtype=np.float64))
        result.cosine = float(np.trace(products) / size) if old.vectors.dim == new.vectors.dim else None
    asked = np.concatenate([*samples, moved])
    were, are = _neighbors(old, old_rows, asked, k), _neighbors(new, new_rows, asked, k)
    # A row's word may be only an alias in the other model, so the lists are compared by the new rows.
    renamed = dict(zip(old_rows.tolist(), new_rows.tolist(), strict=True))
    overlaps = np.array([len({*map(renamed.get, a)} & {*b}) / k for a, b in zip(were, are, strict=True)])
    *by_band, of_moved = np.split(overlaps, np.cumsum([len(sample) for sample in samples]))
    result.overlap = float(np.concatenate(by_band).mean())
    for (start, stop), band in zip(bands, by_band, strict=True):
        result.by_frequency.append(Band(f"{start + 1}-{stop}", len(band), float(band.mean())))
    # A whole cluster can drift with its neighbours intact, so a word counts as moved by both measures.
    for at in top_k(-cosines[moved] - of_moved, settings.top).tolist():
        place, sides = moved[at], ((old, were), (new, are))
        lists = ([space.words[row] for row in found[at - len(moved)][:3]] for space, found in sides)
        word = old.words[int(old_rows[place])]
        result.moved.append(Moved(word, float(cosines[place]), float(of_moved[at]), *lists))


def _neighbors(space: Space, rows: Ints, asked: Ints, k: int) -> list[list[int]]:
    """Of the words `rows[asked]`, among `rows`."""
    found, _ = nearest_others(space.vectors, rows[asked], k, rows)
    return [[row for row in others if row >= 0] for others in found.tolist()]
