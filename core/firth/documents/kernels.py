"""The loop over an inverted index's entries."""

import numpy as np

from firth.documents.postings import LEVELS
from firth.numerics.arrays import Array, Ints
from firth.runtime.compiling import kernel


@kernel
def add_groups(
    entries: Array, spans: Ints, weights: Array, groups: Ints, needed: Array, signal: int, tally: Array
) -> None:
    """Add each term's weight × strength to `tally[signal]`.

    Signal 0 takes only a group's best term, and the root of its strength, so that holding more of the words
    counts for more than repeating one.

    A group's terms are adjacent. `tally[-2]` becomes 1 for a document whose best value in a group (signal 0)
    or whose number of its terms (the others) is over `needed[group]`. `tally[-1]` is zeros, and is left so.
    """
    scores, matched, held, first = tally[signal], tally[-2], tally[-1], 0
    for term in range(len(spans)):
        weight, least = np.float32(weights[term]), np.float32(needed[groups[term]])
        for entry in entries[spans[term, 0] : spans[term, 1]]:
            row, strength = entry >> 8, np.float32(entry & LEVELS) * np.float32(1 / LEVELS)
            before, value = held[row], weight * (strength if signal else np.sqrt(strength))
            held[row] = after = before + np.float32(1) if signal else max(before, value)
            scores[row] += value if signal else after - before
            matched[row] = max(matched[row], after > least)
        if term + 1 == len(spans) or groups[term + 1] != groups[term]:
            for done in range(first, term + 1):
                for entry in entries[spans[done, 0] : spans[done, 1]]:
                    held[entry >> 8] = 0
            first = term + 1
