"""Features cut into bins once for a subset, and the search for a Gini split among them."""

from typing import NamedTuple

import numpy as np

from gpucurve_kernels.bits import at, float_bits, halves
from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    float32,
    inlined,
    int64,
    lane,
    lowest_bit,
    team,
    teams,
    uint64,
)
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.rows import sorted_columns

N_BINS = 256


class Binned(NamedTuple):
    """Each row's bin, (..., n_features, n_rows), and each bin's extremes, (..., N_BINS)."""

    bins: Array
    lows: Array
    highs: Array


def bin_columns(target: Target, fits: Fits) -> Binned:
    """Give each distinct value a bin or, when there are too many, an equal share of them."""
    xp = target.xp
    _, order, values = sorted_columns(xp, fits)
    n_subsets, n_features, _ = order.shape
    extremes = xp.empty((2, n_subsets, n_features, N_BINS), np.float32)
    binned = Binned(xp.empty(order.shape, np.uint8), extremes[0], extremes[1])
    n_teams = target.n_teams(-(-n_subsets * n_features // target.lanes))
    target.launch(fill_bins, n_teams, order, values, fits.n_train, binned)
    return binned


def fill_bins(order: Array, values: Array, n_train: Array, binned: Binned) -> None:
    n_subsets, n_features, _ = order.shape
    for task in range(team() * LANES + lane(), n_subsets * n_features, teams() * LANES):
        subset, feature = task // n_features, task % n_features
        value, n_distinct = values[subset, feature], 1
        for place in range(1, n_train[subset]):
            n_distinct += value[place] > value[place - 1]
        distinct, current = 0, -1
        for place in range(n_train[subset]):
            distinct += place > 0 and value[place] > value[place - 1]
            number = distinct * N_BINS // max(n_distinct, N_BINS)
            if number != current:
                binned.lows[subset, feature, number], current = value[place], number
            binned.highs[subset, feature, number] = value[place]
            binned.bins[subset, feature, order[subset, feature, place]] = number


@inlined
def best_gini_cut(
    bins: Array,
    rows: Array,
    packed: Array,
    total: int,
    words: tuple[int, ...],
    sums: Array,
    histogram: Array,
    occupied: Array,
) -> int:
    """Return a feature's best cut as ``score << 32 | bin before << 16 | bin after``; 0 if none.

    The score grows as the Gini impurity falls, and the last of equal cuts wins. ``sums[0]`` holds
    the node's class counts. `histogram` and `occupied`, its bitmap, are empty before and after.
    """
    fill_histogram(bins, rows, packed, words, histogram, occupied)
    totals, left = sums[0], sums[1]
    for word in range(len(words)):
        left[word] = 0
    best = previous = n_left = n_second = 0
    all_second = totals[0] >> 32
    for block in range(N_BINS // 64):
        waiting, occupied[block] = occupied[block], 0
        while waiting:
            current = 64 * block + int64(lowest_bit(waiting))
            waiting &= waiting - uint64(1)
            if len(words) == 1:  # the two classes' terms are equal, and one will do
                spread = squared_excess(n_second, all_second, n_left, total)
            else:
                spread = float32(0)
                for word in range(len(words)):
                    (low, high), (all_low, all_high) = halves(left[word]), halves(totals[word])
                    spread += squared_excess(low, all_low, n_left, total)
                    spread += squared_excess(high, all_high, n_left, total)
            if n_left:
                score = float_bits(spread / float32(n_left * (total - n_left)))
                best = max(best, int64(score) << 32 | previous << 16 | current)
            for word in range(len(words)):
                slot = at(current * len(words) + word)
                low, high = halves(histogram[slot])
                if len(words) > 1:
                    left[word] += histogram[slot]
                histogram[slot], n_left, n_second = 0, n_left + low + high, n_second + high
            previous = current
    return best


@inlined
def squared_excess(count: int, class_total: int, n_left: int, total: int) -> Scalar:
    """Return a class's term of the fall in Gini impurity; never 0, as any cut beats none."""
    excess = float32(count * total - n_left * class_total)
    return excess * excess + float32(1e-9)


@inlined
def fill_histogram(
    bins: Array,
    rows: Array,
    packed: Array,
    words: tuple[int, ...],
    histogram: Array,
    occupied: Array,
) -> None:
    # With many rows, it is quicker to look at every bin afterwards than to mark each row's.
    crowded = len(rows) > N_BINS // 2
    for place in range(len(rows)):
        row = int64(rows[place])
        number = int64(bins[at(row)])
        if not crowded:
            occupied[at(number >> 6)] |= uint64(1) << uint64(number & 63)
        for word in range(len(words)):
            histogram[at(number * len(words) + word)] += packed[at(row * len(words) + word)]
    for block in range(N_BINS // 64 if crowded else 0):
        marks = uint64(0)
        for bit in range(64):
            count = 0
            for word in range(len(words)):
                count |= histogram[at((64 * block + bit) * len(words) + word)]
            marks |= uint64(count != 0) << uint64(bit)
        occupied[block] = marks
