"""The primitives of `lanes` on a GPU, where a team is a block of one warp or of several."""

from typing import Any

from gpucurve_kernels.lanes import Array, Scalar, int64

WARP, WHOLE_WARP = 32, 0xFFFFFFFF

# These two are supplied when a kernel is built.
cuda: Any = None
LANES = WARP

SHARED_BYTES = 8 * 32  # each launch asks for this: a number for each warp that a block can have


def lane() -> Scalar:
    """The second term is always 0, but the compiler cannot know that, nor move it out of a loop.

    Otherwise it works out every inner loop's addresses at the start of the kernel and keeps them
    all in registers, which leaves room for half as many warps.
    """
    return int64(cuda.threadIdx.x + (cuda.activemask() == 0))


def team() -> Scalar:
    return int64(cuda.blockIdx.x)


def teams() -> Scalar:
    return int64(cuda.gridDim.x)


def sync() -> None:
    if LANES > WARP:
        cuda.syncthreads()
    else:
        cuda.syncwarp(WHOLE_WARP)


def max_of_lanes(value: Scalar) -> Scalar:
    return _combined(value, _larger)


def min_of_lanes(value: Scalar) -> Scalar:
    return _combined(value, _smaller)


def sum_of_lanes(value: Scalar) -> Scalar:
    return _combined(value, _sum)


def _combined(value: Scalar, combine: Any) -> Scalar:
    """All lanes combine the same numbers in the same pairs, so all end with exactly the same."""
    distance = WARP // 2
    while distance:
        value = combine(value, cuda.shfl_xor_sync(WHOLE_WARP, value, distance))
        distance //= 2
    if LANES > WARP:
        of_warps = cuda.shared.array(0, type(value))
        if cuda.threadIdx.x % WARP == 0:
            of_warps[cuda.threadIdx.x // WARP] = value
        cuda.syncthreads()
        value = of_warps[0]
        for other in range(1, LANES // WARP):
            value = combine(value, of_warps[other])
        cuda.syncthreads()
    return value


def _larger(first: Scalar, second: Scalar) -> Scalar:
    return max(first, second)


def _smaller(first: Scalar, second: Scalar) -> Scalar:
    return min(first, second)


def _sum(first: Scalar, second: Scalar) -> Scalar:
    return first + second


def add_to(array: Array, index: Scalar, value: Scalar) -> None:
    cuda.atomic.add(array, int64(index), value)


def lowest_bit(word: Scalar) -> Scalar:
    return int64(cuda.ffs(word)) - 1


def rough_ratio(top: Scalar, bottom: Scalar) -> Scalar:
    return cuda.libdevice.fast_fdividef(top, bottom)


PRIMITIVES = {
    routine.__name__: routine
    for routine in (
        lane, team, teams, sync, max_of_lanes, min_of_lanes, sum_of_lanes, add_to, lowest_bit,
        rough_ratio,
    )
}  # fmt: skip
