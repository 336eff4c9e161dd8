"""Histograms of gradients for boosting, and the best split of one.

A *cell* is one bin of one feature. It holds, in one int64, the sums of its rows' gradients and
hessians, rounded to whole numbers, and its count of rows. So a row costs one addition for each
feature, the sums are exact in any order, and a node's histogram is exactly its parent's less its
sibling's.

Features are taken in *groups*. A group's cells lie bin by bin, with its features side by side, and
each holds the sum over its own and all lower bins. Every step but the filling is then one long
loop, which vectorises on a CPU and is coalesced on a GPU.
"""

from typing import Any

import numpy as np

from gpucurve_kernels.bits import bits_float, float_bits
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    add_to,
    float32,
    inlined,
    int32,
    int64,
    lane,
    max_of_lanes,
    min_of_lanes,
    optimised_alone,
    sync,
)

FEWEST_IN_GROUP = 16
LEAST_GAIN = float32(1e-5)  # of the node's own score: less is rounding

# From its lowest bit, a cell has the hessian, the count and the gradient. The count has the rest of
# the lower 32 bits, and as many *extra bits* of the upper 32 as the number of rows needs.
HESSIAN_BITS, LOW_COUNT_BITS = 22, 10
MOST_ROWS = 2**20  # with more, each row would have too few bits


def extra_bits_for(n_rows: int) -> int:
    n_bits = 0
    while n_rows >> (LOW_COUNT_BITS + n_bits):
        n_bits += 1
    return n_bits


@inlined
def pack(gradient: Scalar, hessian: Scalar, extra_bits: int) -> Scalar:
    """Return the cell of one row. Its hessian is rounded up, so that it is never 0."""
    rounded = int32(gradient + (float32(0.5) if gradient > 0 else float32(-0.5)))
    return (int64(rounded) << (32 + extra_bits)) + (1 << HESSIAN_BITS) + int32(hessian) + 1


@inlined
def unpack(low: Scalar, high: Scalar, extra_mask: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Return a multiple of a cell's gradient, its hessian and its count, from its two halves.

    All the arithmetic is in 32 bits, so that a vector holds twice as many cells.
    """
    low_count = (low >> HESSIAN_BITS) & ((1 << LOW_COUNT_BITS) - 1)
    count = (high & extra_mask) << LOW_COUNT_BITS | low_count
    return int32(high & ~extra_mask), int32(low & ((1 << HESSIAN_BITS) - 1)), int32(count)


def cells_of_rows(xp: Any, bins: Array, n_lanes: int) -> Array:
    """Turn (n_subsets, n_features, n_rows) of bins into each row's places in each group's cells.

    The result is (n_subsets, n_groups, n_rows, group size). Padding features stay empty.
    """
    n_subsets, n_features, n_rows = bins.shape
    size = max(FEWEST_IN_GROUP, n_lanes)
    whole = xp.zeros((n_subsets, -(-n_features // size) * size, n_rows), np.uint16)
    whole[:, :n_features] = bins
    grouped = whole.reshape(n_subsets, -1, size, n_rows).swapaxes(2, 3)
    return xp.ascontiguousarray(grouped * size + xp.arange(size, dtype=np.uint16))


def add_rows(counts: Array, places: Array, n_features: int, rows: Array, packed: Array) -> None:
    """Add all the lanes' `rows` to their bins in one group. `counts` is not cumulative."""
    for place in range(len(rows)):
        row = rows[place]
        own, value = places[row], packed[row]
        for feature in range(max(FEWEST_IN_GROUP, LANES)):
            if feature < n_features:
                add_to(counts, own[feature], value)
    sync()


@optimised_alone
def accumulate(counts: Array, cells: Array, of_parent: Array) -> None:
    """Move `counts` into a leaf's cumulative `cells`, and leave its sibling's in `of_parent`.

    The last two start with one bin of zeros. A lane keeps to its own features.
    """
    size = max(FEWEST_IN_GROUP, LANES)
    for cell in range(lane(), len(counts), LANES):
        total = cells[cell] + counts[cell]
        of_parent[cell + size] -= total
        cells[cell + size], counts[cell] = total, 0
    sync()


def score_splits(
    halves: Array, extra_bits: int, min_leaf: int, least_hessian: Scalar, scores: Array
) -> tuple[Scalar, Scalar]:
    """Score the split after each of a group's cells, which are given as pairs of int32.

    Return the bits of the best score, and its gain over not splitting, or 0 if it has none.
    """
    size, mask = max(FEWEST_IN_GROUP, LANES), int32((1 << extra_bits) - 1)
    all_gradient, all_hessian, n_rows = unpack(halves[-2 * size], halves[1 - 2 * size], mask)
    fewest, best = int32(min_leaf), int32(0)
    for cell in range(lane(), len(scores), LANES):
        gradient, hessian, n_left = unpack(halves[2 * cell], halves[2 * cell + 1], mask)
        left, right = float32(gradient), float32(int32(all_gradient - gradient))
        other = int32(all_hessian - hessian)
        score = left * left / float32(hessian) + right * right / float32(other)
        has_rows = min(n_left, int32(n_rows - n_left)) >= fewest
        bits = float_bits(score) if has_rows & (min(hessian, other) >= least_hessian) else int32(0)
        scores[cell], best = bits, max(best, bits)
    best, whole = max_of_lanes(best), float32(all_gradient)
    unsplit = whole * whole / float32(all_hessian)
    gain = bits_float(best) - unsplit
    return best, gain if gain > LEAST_GAIN * unsplit else float32(0)


def find_score(scores: Array, wanted: Scalar) -> tuple[int, int]:
    """Return the first feature that has a score, and its lowest bin that has it."""
    size, first = max(FEWEST_IN_GROUP, LANES), int32(2**30)
    for cell in range(lane(), len(scores), LANES):
        order = int32((cell & (size - 1)) << 16 | cell)
        first = min(first, order if scores[cell] == wanted else int32(2**30))
    cell = min_of_lanes(first) & 0xFFFF
    return cell % size, cell // size
