"""The derived sections that make search fast."""

import numpy as np

from firth.search.calibration import FREQUENT, Calibration
from firth.search.index import Index, build_index
from firth.search.neighbor_lists import NeighborLists, build_lists
from firth.search.searcher import Searcher
from firth.space import Space
from firth.storage.layout import Section

SCANNED_VALUES = 2_000_000  # a model this small scans in about 200 µs
SCANNED_ROWS = 2000
LISTED_SHARE = 0.15  # keeps the lists under 40 bytes a word


def search_sections(space: Space, indexed: bool) -> dict[str, Section]:
    vectors = space.vectors
    usable = space.frequency.most_frequent(len(vectors))
    usable = usable[vectors.scales[usable] > 0]
    if not indexed or len(usable) * vectors.dim <= SCANNED_VALUES or len(usable) <= SCANNED_ROWS:
        return {}
    random = np.random.default_rng(0)
    listed = min(FREQUENT, int(LISTED_SHARE * len(usable)))
    lists = build_lists(vectors, usable[:listed])
    index, assignments = build_index(vectors, np.sort(usable), random)
    searcher = Searcher(space)
    searcher.lists, searcher.index = NeighborLists(lists), Index(index)
    settings = Calibration(space, searcher, assignments, usable, listed, random).run()
    if not searcher.reach:  # vectors without structure: no index beats a scan
        return {"neighbor_lists": Section(lists), "index": Section({}, {"index": "exact scan", **settings})}
    name = f"IVF{searcher.index.cells},RaBitQ"
    return {"neighbor_lists": Section(lists), "index": Section(index, {"index": name, **settings})}
