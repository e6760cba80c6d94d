"""The search sections of firth 0.2, read as today's."""

import numpy as np

from firth.nearest.request import Search
from firth.space import Space
from firth.storage.layout import Section

INDEX, LISTS = "ivfpq", "neighbor_lists"
# The others are never read. They cannot hold the recall, and `index` is one that FAISS would have to parse.
SECTIONS = (INDEX, LISTS, "ivf", "index")


def calibrated_gap(space: Space, search: Search, wanted: int) -> float:
    """The file records how many cells the first few neighbours of a word need, and answers to an analogy.

    Its other settings do not hold the recall at every k, so any other search reads all its codes.
    """
    if INDEX not in space.file or wanted > 16 or search.raw or not (search.analogy or search.row >= 0):
        return 0
    settings = space.file.section(INDEX).settings
    margins = settings.get("analogy_margins" if search.analogy else "word_margins")
    return gap if isinstance(margins, dict) and type(gap := margins.get("gap")) is float else 0


def graph_section(space: Space) -> Section:
    """The lists of the most frequent words, which are too few to walk."""
    rows, nearest = (space.file.section(LISTS).arrays[name] for name in ("rows", "nearest"))
    if nearest.dtype.kind != "u" or nearest.ndim != 2 or nearest.strides[0] % 4 or nearest.shape[1] > 255:
        raise space.file.damaged("its neighbour lists do not fit its words")
    arrays = {"rows": rows, "edges": nearest.view("I"), "depths": np.full(rows.size, nearest.shape[1], "B")}
    return Section(arrays, {"bits": 8 * nearest.itemsize, "steps": []})
