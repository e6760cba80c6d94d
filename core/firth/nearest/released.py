"""The search sections of firth 0.2, read as today's."""

import numpy as np

from firth.space import Space
from firth.storage.layout import Section

INDEX, LISTS = "ivfpq", "neighbor_lists"
# The others are never read. They cannot hold the recall, and `index` is one that FAISS would have to parse.
SECTIONS = (INDEX, LISTS, "ivf", "index")


def index_section(space: Space) -> Section:
    """Its margins were calibrated for ten results alone. With no steps, every search reads all its codes."""
    return Section(space.file.section(INDEX).arrays, {"steps": []})


def graph_section(space: Space) -> Section:
    """The lists of the most frequent words, which are too few to walk."""
    rows, nearest = (space.file.section(LISTS).arrays[name] for name in ("rows", "nearest"))
    if nearest.dtype.kind != "u" or nearest.ndim != 2 or nearest.strides[0] % 4 or nearest.shape[1] > 255:
        raise space.file.damaged("its neighbour lists do not fit its words")
    arrays = {
        "rows": rows,
        "edges": nearest.view(np.uint32),
        "depths": np.full(rows.size, nearest.shape[1], np.uint8),
    }
    return Section(arrays, {"bits": 8 * nearest.itemsize, "steps": []})
