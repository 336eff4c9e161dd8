"""The primitives of `lanes` on a GPU, where a team is a block of one warp."""

from typing import Any

from gpucurve_kernels.lanes import Array, Scalar, int64

# `CudaTarget` supplies these two when it builds a kernel.
cuda: Any = None
LANES = 32

WHOLE_WARP = 0xFFFFFFFF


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
    cuda.syncwarp(WHOLE_WARP)


def max_of_lanes(value: Scalar) -> Scalar:
    distance = LANES // 2
    while distance:
        value = max(value, cuda.shfl_xor_sync(WHOLE_WARP, value, distance))
        distance //= 2
    return value


def min_of_lanes(value: Scalar) -> Scalar:
    distance = LANES // 2
    while distance:
        value = min(value, cuda.shfl_xor_sync(WHOLE_WARP, value, distance))
        distance //= 2
    return value


def sum_of_lanes(value: Scalar) -> Scalar:
    """Each pair of lanes adds the same two numbers, so all end with exactly the same sum."""
    distance = LANES // 2
    while distance:
        value = value + cuda.shfl_xor_sync(WHOLE_WARP, value, distance)
        distance //= 2
    return value


def add_to(array: Array, index: Scalar, value: Scalar) -> None:
    cuda.atomic.add(array, int64(index), value)


def lowest_bit(word: Scalar) -> Scalar:
    return int64(cuda.ffs(word)) - 1


PRIMITIVES = {
    routine.__name__: routine
    for routine in (
        lane, team, teams, sync, max_of_lanes, min_of_lanes, sum_of_lanes, add_to, lowest_bit,
    )
}  # fmt: skip
