"""Each item's companions: the items that were most often near it in a session."""

from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words

COMPANIONS = "companions"
WINDOW = 10  # Two items that are d steps apart in a session, up to this many, add 1 / d to their weight.


def companions_section(
    ids: Sequence[str], starts: Array, others: Array, weights: Array, trends: Array, decay: float
) -> Section:
    """A sparse matrix by rows. The section has its own table of ids, so it stays true in an edited model.

    An item's trend is its share of the log's latest sessions over its share of the whole log.
    In a basket, the item that is d steps back weighs 1 / d ** `decay`.
    """
    arrays: dict[str, Array] = {
        "starts": starts.astype(np.uint64),
        "others": others.astype(np.uint32),
        "weights": weights.astype(np.float32),
        "trends": trends.astype(np.float32),
    }
    return Section(pack_words(ids) | arrays, {"decay": decay})


class Companions:
    """Get it with `space.part(Companions)`. In a model that was not trained on a log, no item has any."""

    def __init__(self, space: Space) -> None:
        words = space.words
        empty = np.zeros(0)
        section = (
            space.file.section(COMPANIONS)
            if COMPANIONS in space.file
            else companions_section([], np.zeros(1), empty, empty, empty, decay=1)
        )
        self.starts, self.others, self.weights = (section.arrays[k] for k in ("starts", "others", "weights"))
        self.decay: float = section.settings["decay"]
        ids = Words(section.arrays)
        budget.spend(budget.ELEMENT * len(words))
        self.rows: Ints  # For each of the section's ids, its row in the model, or -1.
        if np.array_equal(ids.offsets, words.offsets) and np.array_equal(ids.text, words.text):
            self.rows = np.arange(len(ids), dtype=np.int32)
        else:
            budget.spend(budget.OBJECT * len(ids))
            self.rows = np.fromiter(map(words.find, ids), np.int32, len(ids))
        kept, bounds = self.rows >= 0, self.starts.astype(np.intp)
        self.trends = np.ones(len(words), np.float32)
        self.trends[self.rows[kept]] = section.arrays["trends"][kept]
        self._firsts, self.sizes = np.zeros((2, len(words)), np.intp)  # of each row's list
        self._firsts[self.rows[kept]], self.sizes[self.rows[kept]] = bounds[:-1][kept], np.diff(bounds)[kept]

    def of(self, items: Sequence[int]) -> tuple[Ints, Floats, Ints]:
        """The rows of these items' companions, their weights, and the place in `items` of each one's owner.

        An item's heaviest companion comes first.
        """
        sizes = self.sizes.take(items)
        owners = np.arange(len(sizes)).repeat(sizes)
        entries = np.arange(len(owners)) + (self._firsts.take(items) + sizes - sizes.cumsum())[owners]
        kept = (rows := self.rows[self.others[entries]]) >= 0
        return rows[kept], self.weights[entries[kept]], owners[kept]
