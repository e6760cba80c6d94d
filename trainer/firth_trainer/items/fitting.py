"""Fits item vectors so that their cosines rank an item's likely companions first.

Skip-gram's cosines follow pointwise mutual information, which is highest for items that were seen once.
This step goes on from those vectors, at length 1, and minimises the cross-entropy between

    target(j | i) ∝ weight(i, j) ** SHARPNESS * count(j) ** POPULARITY
    model(j | i)  ∝ exp(SCALE * cosine(i, j))

by sampled softmax with the log Q correction (Bengio and Senécal 2008).
"""

import numpy as np
from scipy.sparse import csr_array

from firth.numerics.arrays import Array, Floats, blocks, owners, unit
from firth.runtime.compiling import kernel
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel

# On a sparse part of UCI Online Retail, halving or doubling these or NOISE gains under 0.001 of hit@10.
SHARPNESS, POPULARITY, SCALE = 2.0, 0.6, 14.0
RARE_COUNT, RARE_SHARE = 100, 0.1  # An item is rare below this count, or this share of the highest.
STEPS_PER_ITEM, STEPS_PER_JOB = 150, 20_000
RATE = 0.2  # The learning rate, which falls linearly to zero.
NOISE = 4.0  # An item seen this often starts halfway between its skip-gram vector and a random one.
# A step's negative samples are some of the item's own companions and a pool of any items.
# Only a part of the pool is drawn anew at each step, so that the rest stays in the cache.
OWN, POOL, RENEWED = 4, 32, 4
NEGLIGIBLE = 0.01  # A sample whose gradient is less than this is not moved.


def fit_to_companions(
    vectors: Floats, companions: csr_array, counts: Array, movable: Array, seed: int, threads: int
) -> None:
    """Turn the `movable` rows of `vectors` (a mask), in place. Every row keeps its length."""
    lengths = np.linalg.norm(vectors, axis=1)
    movable = movable & (lengths > 0) & (np.diff(companions.indptr) > 0)
    rows, counts = np.flatnonzero(movable), np.maximum(counts, 1).astype(np.float64)
    if not len(rows) or not _has_long_tail(counts):
        return
    units, dim, random = unit(vectors), vectors.shape[1], np.random.default_rng(seed)
    # Rare items that shared a session have almost the same vector. Noise sets them apart.
    for block in blocks(len(rows), dim):
        chosen = rows[block]
        noise = random.standard_normal((len(chosen), dim)) * np.sqrt(NOISE / dim / counts[chosen, None])
        units[chosen] = unit(units[chosen] + noise)
    targets, visits = _targets(companions, counts), np.cumsum(counts[rows] ** 0.75)
    steps = STEPS_PER_ITEM * len(rows)

    def work(job: slice) -> int:
        own, size = np.random.default_rng([seed, job.start]), job.stop - job.start
        items = rows[visits.searchsorted(own.random(size) * visits[-1])]
        rates = (RATE * (1 - np.arange(job.start, job.stop) / steps)).astype(np.float32)
        draws, pool = own.random((size, 1 + OWN)), own.integers(len(units), size=POOL + RENEWED * size)
        descend(units, movable, targets, companions.indices, companions.indptr, items, draws, pool, rates)
        return len(items)

    with Progress("Fitting to companions", steps) as progress:
        for done in in_parallel(work, blocks(steps, 1, STEPS_PER_JOB), threads):
            progress.advance(done)
    np.multiply(units, lengths[:, None], out=vectors, where=movable[:, None])


def _has_long_tail(counts: Array) -> bool:
    """Without one, skip-gram's vectors are kept, since they are better at finding an item's substitutes."""
    return bool(counts.min() < max(RARE_COUNT, RARE_SHARE * counts.max()))


def _targets(companions: csr_array, counts: Array) -> Array:
    """target(j | i) as a running sum over all the entries, to which each row adds 1."""
    shares = companions.data**SHARPNESS * counts[companions.indices] ** POPULARITY
    rows = owners(companions.indptr)
    return np.append(0, np.cumsum(shares / np.bincount(rows, shares)[rows]))


@kernel(fastmath=True)
def descend(
    units: Floats,
    movable: Array,
    targets: Array,
    others: Array,
    starts: Array,
    items: Array,
    draws: Array,
    pool: Array,
    rates: Floats,
) -> None:
    """One step for each of `items`, with u its vector, and v the vectors of a target and the negatives:

    error = softmax(SCALE * v @ u - log Q) - [1, 0, 0, ...]
    u, v = unit(u - rate * error @ v), unit(v - rate * outer(error, u))
    """
    size, dim = units.shape
    samples = np.empty(1 + OWN + POOL, np.int64)
    errors, gradient = np.empty(len(samples), np.float32), np.empty(dim, np.float32)
    for step in range(len(items)):
        item = items[step]
        first, count = starts[item], starts[item + 1] - starts[item]
        sums = targets[first : first + count]
        samples[0] = others[first + np.searchsorted(sums, sums[0] + draws[step, 0], "right") - 1]
        for place in range(1, 1 + OWN):
            samples[place] = others[first + int(draws[step, place] * count)]
        for place in range(POOL):
            samples[1 + OWN + place] = pool[RENEWED * step + place]
        u, total = units[item], np.float32(0)
        for place, sample in enumerate(samples):
            cosine = np.float32(0)
            for d in range(dim):
                cosine += u[d] * units[sample, d]
            probability = POOL / size + (OWN / count if place <= OWN else 0)
            errors[place] = 0 if sample == item else np.exp(np.float32(SCALE) * cosine) / probability
            total += errors[place]
        gradient[:] = 0
        for place, sample in enumerate(samples):
            error = errors[place] / total - np.float32(place == 0)
            if abs(error) >= NEGLIGIBLE:
                for d in range(dim):
                    gradient[d] += error * units[sample, d]
                if movable[sample]:
                    _move_on_sphere(units[sample], u, rates[step] * error)
        _move_on_sphere(u, gradient, rates[step])


@kernel(fastmath=True, inline="always")
def _move_on_sphere(vector: Floats, away: Floats, rate: float) -> None:
    squares = np.float32(0)
    for d in range(len(vector)):
        vector[d] -= rate * away[d]
        squares += vector[d] * vector[d]
    factor = np.float32(1) / np.sqrt(squares)
    for d in range(len(vector)):
        vector[d] *= factor
