"""A random rotation that needs no matrix: random phases, then a Fourier transform.

It spreads every direction evenly over all coordinates, so that a quantiser's error is alike for any query.
"""

import numpy as np

from firth.numerics.arrays import Array, Floats

NARROWEST = 128  # narrower vectors are padded with zeros, which buys them more bits for each dimension


def random_phases(dim: int, random: np.random.Generator) -> Floats:
    """The cosine and sine of a random angle, in turn, for each pair of coordinates."""
    width = max(NARROWEST, dim + -dim % 4)
    return np.asarray(np.exp(2j * np.pi * random.random(width // 2)), np.complex64).view(np.float32)


def rotate(vectors: Floats, phases: Floats) -> Floats:
    """A vector, or each row of a matrix, at the width of `phases`. Inner products are kept."""
    rotated = np.zeros((*vectors.shape[:-1], len(phases)), np.float32)
    rotated[..., : vectors.shape[-1]] = vectors
    pairs: Array = rotated.view(np.complex64)
    pairs *= phases.view(np.complex64)
    np.fft.fft(pairs, norm="ortho", out=pairs)
    return rotated
