"""Arithmetic on the bits of numbers, for loops that must vectorise or must not branch."""

import math

import numpy as np

from gpucurve_kernels.lanes import Scalar, float32, inlined, int32, int64, uint32, uint64

# log2(1 + t) / t for 1 + t between the square roots of 1/2 and 2, highest power first.
LOG2_SERIES = tuple(
    float32(
        [0.165178639, -0.270932539, 0.298261745, -0.35920338, 0.480402231, -0.721368405, 1.44270101]
    )
)
ROOT_HALF_BITS = 0x3F3504F3

# (2**t - 1) / t for t between -1/2 and 1/2, highest power first: Taylor's series.
EXP2_SERIES = tuple(float32([math.log(2) ** n / math.factorial(n) for n in range(6, 0, -1)]))
LOG2_E, BITS_OF_60 = float32(1 / math.log(2)), float32(60).view(np.int32)


def at(index: Scalar) -> Scalar:
    """Mark an index as not negative, which spares Numba a test for Python's wrap-around."""
    return uint32(index)


def float_bits(value: Scalar) -> Scalar:
    """Return a float32's bits. For floats that are not negative, these sort as the floats do.

    Compilers vectorise the maximum of integers, and not that of floats.
    """
    return float32(value).view(np.int32)


def bits_float(bits: Scalar) -> Scalar:
    """Undo `float_bits`."""
    return int32(bits).view(np.float32)


def sort_key(value: Scalar) -> Scalar:
    """Return an integer that sorts as the float32 does, whatever its sign."""
    bits = float_bits(value)
    return int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@inlined
def x_log2_x(x: Scalar) -> Scalar:
    """Return ``x * log2(x)`` for a float32, with the logarithm within 4e-7; 0 at 0.

    It is several times quicker than `math.log2`, and vectorises.
    """
    shifted = int32(float_bits(x) - ROOT_HALF_BITS)
    t = bits_float((shifted & 0x7FFFFF) + ROOT_HALF_BITS) - float32(1)
    a, b, c, d, e, f, g = LOG2_SERIES
    series = (((((a * t + b) * t + c) * t + d) * t + e) * t + f) * t + g
    return x * (series * t + float32(int32(shifted >> 23)))


def scramble(counter: Scalar) -> Scalar:
    """Return 64 random bits that depend on a 64-bit counter alone (SplitMix64)."""
    bits = uint64(counter) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


def random_below(random_bits: Scalar, limit: Scalar) -> Scalar:
    """Turn the upper 32 bits from `scramble` into a whole number from 0 to ``limit - 1``."""
    return int64(((random_bits >> uint64(32)) * uint64(limit)) >> uint64(32))


def halves(packed: Scalar) -> tuple[Scalar, Scalar]:
    """Unpack two counts, each under 2**31, which share an int64 so that one addition sums both."""
    return packed & 0xFFFFFFFF, packed >> 32


@inlined
def exp_below_zero(x: Scalar) -> Scalar:
    """Return ``exp(x)`` to within 2e-7, after clipping the float32 `x` to between -60 and 0.

    Unlike `math.exp` it vectorises, and it never reaches the subnormal numbers, which are slow.
    """
    depth = bits_float(min(max(float_bits(-x), int32(0)), BITS_OF_60)) * LOG2_E
    halvings = int32(depth + float32(0.5))
    t = float32(halvings) - depth
    a, b, c, d, e, f = EXP2_SERIES
    series = (((((a * t + b) * t + c) * t + d) * t + e) * t + f) * t + float32(1)
    return bits_float(int32(float_bits(series) - (halvings << 23)))
