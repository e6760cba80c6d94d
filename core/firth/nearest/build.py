"""The derived sections that make search fast."""

import numpy as np

from firth.nearest import calibration, graph, index
from firth.nearest.encoding import encode_index
from firth.numerics.arrays import Ints
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section

SCANNED_VALUES, SCANNED_ROWS = 2_000_000, 2000  # A model this small is scanned as fast as it is searched.
MOST_LINKED, LISTED = 1 << 19, 30_000  # In a model with more rows, only so many frequent ones get a list.
EXACT_LISTS = 500  # The most frequent words are asked for most, and their lists are the hardest to find.
PAIRS_A_ROW = 25_000  # The join's limit. It is enough for spaCy's en_core_web_lg, and keeps the time linear.
# A row's nearest, and its edges with the reverse ones. int8 is chosen for a small file.
EDGES, INT8_EDGES = (32, 64), (24, 32)


def search_sections(space: Space, indexed: bool, exact_lists: bool = False) -> dict[str, Section]:
    vectors, random = space.vectors, np.random.default_rng(0)
    usable = space.frequency.most_frequent(len(vectors))
    usable = usable[vectors.scales[usable] > 0]
    if not indexed or len(usable) * vectors.dim <= SCANNED_VALUES or len(usable) <= SCANNED_ROWS:
        return {}
    codes = Section(encode_index(vectors, np.sort(usable), random))
    sections, finder = {index.SECTION: codes}, index.Index(space, codes)
    if len(vectors) <= MOST_LINKED or space.frequency.known:
        sections[graph.SECTION] = _graph_section(space, finder, usable, exact_lists, random)
    with Progress("Calibrating the search", 3) as progress:
        samples = calibration.draw_samples(vectors, usable, random)
        progress.advance()
        codes.settings["steps"] = finder.steps = calibration.index_steps(finder, samples.values())
        recalls = {kind: calibration.index_recall(finder, vectors, some) for kind, some in samples.items()}
        codes.settings["recall"] = recalls
        progress.advance()
        if len(vectors) <= MOST_LINKED:
            links = graph.Graph(space, section := sections[graph.SECTION])
            section.settings["steps"] = calibration.walk_steps(links, vectors, samples.values())
    return sections


def _graph_section(
    space: Space, finder: index.Index, usable: Ints, exact: bool, random: np.random.Generator
) -> Section:
    from firth.nearest.kernels import add_reverse_edges  # These import numba, which opening a model must not.
    from firth.nearest.self_join import SelfJoin

    count, whole = len(space.vectors), len(space.vectors) <= MOST_LINKED
    length, width = INT8_EDGES if space.vectors.directions.dtype == np.int8 else EDGES
    listed = usable if whole else usable[:LISTED]
    join = SelfJoin(space.vectors, finder, listed, length)
    pairs = min(PAIRS_A_ROW, len(usable)) * min(len(usable), MOST_LINKED)
    trusted = join.run(len(listed) if exact else min(EXACT_LISTS, len(listed)), pairs, random)
    # A place with no edge holds the row itself.
    rows = np.arange(count) if whole else np.sort(listed)
    edges = rows.astype(np.int32)[:, None].repeat(width if whole else 32, axis=1)
    depths, places = np.zeros(len(rows), np.uint8), rows.searchsorted(listed)
    edges[places, :length] = np.where(join.lists[:-1] < 0, edges[places, :1], join.lists[:-1])
    depths[places] = trusted
    if whole:
        add_reverse_edges(edges, length)
    bits, named = count.bit_length(), rows[: 0 if whole else None].astype(np.uint32)
    arrays = {"edges": graph.pack_edges(edges, bits), "depths": depths, "rows": named}
    return Section(arrays, {"bits": bits, "steps": [], "listed": int(np.count_nonzero(depths))})
