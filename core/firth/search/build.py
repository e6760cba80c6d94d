"""The derived sections that make search fast."""

import numpy as np

from firth.search import index, neighbor_lists
from firth.search.calibration import calibrate
from firth.search.encoding import encode_index
from firth.space import Space
from firth.storage.layout import Section

SCANNED_VALUES = 2_000_000  # a model this small is scanned as fast as its index would be searched
SCANNED_ROWS = 2000
# int8 is chosen for a small file, which an index would make a third larger. Up to here it scans quickly.
SCANNED_INT8_VALUES = 20_000_000
MOST_LISTED = 30_000
LISTED_SHARE = 0.1  # keeps the neighbour lists to 10 bytes a word


def search_sections(space: Space, indexed: bool) -> dict[str, Section]:
    vectors = space.vectors
    usable = space.frequency.most_frequent(len(vectors))
    usable = usable[vectors.scales[usable] > 0]
    values = len(usable) * vectors.dim
    if not indexed or values <= SCANNED_VALUES or len(usable) <= SCANNED_ROWS:
        return {}
    sections, finder = {}, None
    listed = min(MOST_LISTED, int(LISTED_SHARE * len(usable))) if space.frequency.known else 0
    if vectors.directions.dtype != np.int8 or values > SCANNED_INT8_VALUES:
        random = np.random.default_rng(0)
        arrays, chance = encode_index(vectors, np.sort(usable), random)
        if section := calibrate(space, arrays, chance, usable, listed, random):
            sections[index.SECTION], finder = section, index.Index(space, section)
    if listed:
        sections[neighbor_lists.SECTION] = neighbor_lists.build_lists(vectors, usable[:listed], finder)
    return sections
