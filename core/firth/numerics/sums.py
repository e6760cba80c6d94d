"""Products whose rows are each worked out alone, so that no digit depends on the other rows."""

import itertools
from collections.abc import Callable

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks, groups

GATHERED_VALUES = 1 << 16  # The rows of one step stay in a core's own cache until they are summed.
FEW_SUMS = 128  # Fewer have too few of any one size to gain by being grouped.


def weighted_sums(
    table: Array, rows: Ints, weights: Floats, starts: Ints, widen: Callable[[Array], Floats] = np.asarray
) -> Floats:
    """A CSR matrix times `table`: sum i is `weights[a:b] @ widen(table[rows[a:b]])` for `starts[i : i + 2]`.

    A row past the table's end stands for its last.
    """
    count, dim = len(starts) - 1, table.shape[1]
    sums = np.zeros((count, dim), np.float32)
    if count < FEW_SUMS and len(rows) * dim < 4 * GATHERED_VALUES:
        gathered = widen(table.take(rows, 0, mode="clip"))
        for place, (a, b) in enumerate(itertools.pairwise(starts.tolist())):
            if a < b:
                np.matmul(weights[a:b], gathered[a:b], sums[place])
        return sums
    sizes, labels = np.unique(np.diff(starts), return_inverse=True)
    for size, alike in zip(sizes.tolist(), groups(labels, len(sizes)), strict=True):
        entries = starts[alike, None] + np.arange(size)
        members, factors = rows[entries], weights[entries][:, None]
        for block in blocks(len(alike), size * dim, GATHERED_VALUES):
            sums[alike[block]] = (factors[block] @ widen(table.take(members[block], 0, mode="clip")))[:, 0]
    return sums


def each_times(rows: Floats, matrix: Floats) -> Floats:
    return (rows[:, None] @ matrix)[:, 0]
