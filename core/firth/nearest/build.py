"""The derived sections that make search fast."""

import numpy as np

from firth.nearest import flat, index, neighbor_lists
from firth.nearest.calibration import calibrate
from firth.nearest.cells import CellIndex
from firth.nearest.encoding import encode_cells, encode_index
from firth.space import Space
from firth.storage.layout import Section

SCANNED_VALUES = 2_000_000  # a model this small is scanned as fast as its index would be searched
SCANNED_ROWS = 2000
# int8 is chosen for a small file, which codes would make a third larger. Up to here, cells are enough.
FLAT_INT8_VALUES = 20_000_000
FEWEST_FLAT_ROWS = 30_000  # with fewer, a search would visit most of the cells
MOST_LISTED = 30_000
LISTED_SHARE = 0.1  # keeps the neighbour lists to 10 bytes a word
FLAT_LISTED_SHARE = 0.075  # leaves room for the cells


def search_sections(space: Space, indexed: bool) -> dict[str, Section]:
    vectors = space.vectors
    usable = space.frequency.most_frequent(len(vectors))
    usable = usable[vectors.scales[usable] > 0]
    values = len(usable) * vectors.dim
    if not indexed or values <= SCANNED_VALUES or len(usable) <= SCANNED_ROWS:
        return {}
    sections: dict[str, Section] = {}
    finder: CellIndex | None = None
    is_flat = vectors.directions.dtype == np.int8 and values <= FLAT_INT8_VALUES
    share, random = FLAT_LISTED_SHARE if is_flat else LISTED_SHARE, np.random.default_rng(0)
    listed = min(MOST_LISTED, int(share * len(usable))) if space.frequency.known else 0
    if not is_flat:
        arrays, chance = encode_index(vectors, np.sort(usable), random)
        if section := calibrate(space, index.Index, arrays, chance, usable, listed, random):
            sections[index.SECTION], finder = section, index.Index(space, section)
    elif len(usable) >= FEWEST_FLAT_ROWS:
        arrays, chance = encode_cells(vectors, np.sort(usable), random)
        if section := calibrate(space, flat.FlatIndex, arrays, chance, usable, listed, random):
            sections[flat.SECTION], finder = section, flat.FlatIndex(space, section)
    if listed:
        sections[neighbor_lists.SECTION] = neighbor_lists.build_lists(vectors, usable[:listed], finder)
    return sections
