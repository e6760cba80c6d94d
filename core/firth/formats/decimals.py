"""Kernels that read and write decimal numbers. Libraries hold the GIL, and take about nine times as long."""

import numpy as np
from numba import uint64

from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime.compiling import kernel

PLUS, MINUS, POINT, ZERO, NINE, E = b"+-.09e"
LARGEST = 300  # A power of ten this large makes any float32 infinite or zero.
POWERS = np.array([float(f"1e{power}") for power in range(LARGEST + 1)])
# "-1.23456789e-02," is four groups of four bytes, which are looked up by their digits.
HEADS, MIDDLES, TAILS, EXPONENTS = (
    np.frombuffer("".join(groups).encode(), np.uint32)
    for groups in (
        (f"{sign}{n // 10}.{n % 10}" for sign in " -" for n in range(100)),
        map("{:04}".format, range(10_000)),
        map("{:03}e".format, range(1000)),
        map("-{:02},".format, range(40)),
    )
)


@kernel(_nrt=False)
def parse_decimals(data: bytes, ends: Ints, separator: int, values: Floats, widths: Ints) -> None:
    """Row i ends at `ends[i]`, and each of its cells ends with the separator. What is no number gives NaN.

    A value is its first 18 digits times a power of ten, in float64, and is then rounded to float32.
    """
    at = 0
    for row in range(len(ends)):
        while at < ends[row]:
            negative = data[uint64(at)] == MINUS
            at += negative | (data[uint64(at)] == PLUS)
            digits, count, power, points = 0, 0, 0, 0
            while ZERO <= data[uint64(at)] <= NINE or data[uint64(at)] == POINT:
                if data[uint64(at)] == POINT:
                    points += 1
                elif digits < 10**17:
                    digits, count, power = 10 * digits + data[uint64(at)] - ZERO, count + 1, power - points
                else:
                    power += 1 - points
                at += 1
            if data[uint64(at)] | 32 == E:
                sign = -1 if data[at + 1] == MINUS else 1
                at += 1 + (sign < 0 or data[at + 1] == PLUS)
                exponent, count = 0, count * (ZERO <= data[at] <= NINE)
                while ZERO <= data[at] <= NINE:
                    exponent, at = min(10 * exponent + data[at] - ZERO, 1 << 40), at + 1
                power += sign * exponent
            scale = POWERS[min(abs(power), LARGEST)]
            value = (digits / scale if power < 0 else digits * scale) * (1 - 2 * negative)
            while data[uint64(at)] != separator:
                at, count = at + 1, 0
            if widths[row] < values.shape[1]:
                values[row, uint64(widths[row])] = value if count and points < 2 else np.nan
            widths[row], at = widths[row] + 1, at + 1


@kernel(_nrt=False)
def write_decimals(values: Floats, out: Array) -> None:
    """Each value below 10 in nine digits, which read back as the same float32."""
    for row in range(len(values)):
        for i in range(values.shape[1]):
            size, bits = abs(np.float64(values[row, i])), np.float32(values[row, i]).view(np.int32)
            power = max(0, (129 - (int(bits) >> 23 & 255)) * 1233 >> 12)  # 1233 / 4096 is log10(2).
            power += int(size * POWERS[uint64(power)] < 1)
            digits = uint64(min(int(size * POWERS[uint64(power + 8)] + 0.5), 999_999_999))
            out[row, 4 * i] = HEADS[digits // uint64(10**7) + uint64(100 * (bits < 0))]
            out[row, 4 * i + 1] = MIDDLES[digits // uint64(1000) % uint64(10_000)]
            out[row, 4 * i + 2], out[row, 4 * i + 3] = TAILS[digits % uint64(1000)], EXPONENTS[uint64(power)]
