"""Haralick's statistics of the grey-level co-occurrences in many windows of an image.

A window has far fewer pixels than its co-occurrence matrix has cells, so the kernel lists the
cells that it fills and visits only those. Every statistic then follows from that one visit and
from three short histograms: of a pair's levels, of their sum, and of their difference.

Haralick, Shanmugam and Dinstein, "Textural features for image classification", 1973.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpucurve_kernels.lanes import LANES, Array, Scalar, lane, team, teams
from gpucurve_kernels.target import Target

STATISTICS = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
)
N_STATISTICS = len(STATISTICS)


class Layout(NamedTuple):
    """Square windows on a regular grid, and the bits that one grey level takes in a cell's code."""

    size: int
    stride: int
    bits: int


class Tables(NamedTuple):
    """``n * log2(n)`` for a count, and ``1 / (1 + d**2)`` for a difference of levels."""

    n_log_n: Array
    closeness: Array


class Scratch(NamedTuple):
    """One row for each lane of each team. The counts are all zero between two windows."""

    cell_counts: Array
    filled_cells: Array
    level_counts: Array
    sum_counts: Array
    difference_counts: Array
    totals: Array


def haralick(target: Target, grey: Array, *, levels: int, size: int, stride: int) -> Array:
    """Return the statistics of every whole window, averaged over the four directions.

    Parameters
    ----------
    grey : array of uint16, (height, width)
        Each pixel's level from 1 to `levels`, or 0 where it is missing. Pairs with a missing
        pixel are not counted, and a window with no pair at all gives NaN.
    size, stride : int
        The side of a window and the step from one to the next, in pixels.

    Returns
    -------
    array of float32, (rows, columns, 13)
    """
    xp = target.xp
    n_rows, n_columns = (max(0, (side - size) // stride + 1) for side in grey.shape)
    out = xp.empty((n_rows, n_columns, N_STATISTICS), np.float32)
    if out.size == 0:
        return out

    bits = levels.bit_length()
    n_cells = (levels + 1) << bits
    n_filled = min(n_cells, size * size) + 1
    lengths = (n_cells, n_filled, levels + 1, 2 * levels + 1, levels)
    layouts: list[tuple[Any, ...]] = [(np.uint32, target.lanes, length) for length in lengths]
    layouts.append((np.float64, target.lanes, N_STATISTICS))
    affordable = max(target.chunk_bytes // (4 * target.lanes * sum(lengths)), 1)
    n_teams, arrays = target.scratch(
        min(math.ceil(n_rows * n_columns / target.lanes), affordable),
        **dict(zip(Scratch._fields, layouts, strict=True)),
    )
    scratch = Scratch._make(array.reshape(-1, array.shape[2]) for array in arrays.values())

    count = np.arange(2.0 * size * size)
    tables = Tables(
        n_log_n=xp.asarray(count * np.log2(np.maximum(count, 1))),
        closeness=xp.asarray(1 / (1 + np.arange(levels) ** 2)),
    )
    layout = Layout(size, stride, bits)
    target.launch(
        describe_windows, n_teams, xp.ascontiguousarray(grey), layout, tables, scratch, out
    )
    return out


def describe_windows(
    grey: Array, layout: Layout, tables: Tables, scratch: Scratch, out: Array
) -> None:
    """Fill `out`. Windows are small and many, so each lane takes whole windows."""
    own = team() * LANES + lane()
    totals = scratch.totals[own]
    n_columns = out.shape[1]
    for window in range(own, out.shape[0] * n_columns, teams() * LANES):
        row = window // n_columns
        column = window - row * n_columns
        top, left = row * layout.stride, column * layout.stride
        darkest, brightest = _span(grey, top, left, layout.size)

        for statistic in range(N_STATISTICS):
            totals[statistic] = 0.0
        n_directions = 0
        for direction in range(4):
            down = min(direction, 1)
            across = 1 if direction == 0 else direction - 2
            n_filled = _count_pairs(grey, top, left, down, across, layout, scratch, own)
            n_directions += _add_statistics(
                n_filled, darkest, brightest, layout.bits, tables, scratch, own
            )

        share = 1.0 / n_directions if n_directions else math.nan
        for statistic in range(N_STATISTICS):
            out[row, column, statistic] = totals[statistic] * share


def _span(grey: Array, top: int, left: int, size: int) -> tuple[Scalar, Scalar]:
    """Return a lower bound on a window's levels, and its highest level."""
    darkest = brightest = grey[top, left]
    for y in range(top, top + size):
        line = grey[y, left : left + size]
        for x in range(size):
            darkest = min(darkest, line[x])
            brightest = max(brightest, line[x])
    return max(np.int64(darkest), 1), np.int64(brightest)


def _count_pairs(
    grey: Array,
    top: int,
    left: int,
    down: int,
    across: int,
    layout: Layout,
    scratch: Scratch,
    own: int,
) -> Scalar:
    """Count one direction's pairs, each in the cell (darker, brighter). Return the cells filled."""
    cell_counts, filled_cells = scratch.cell_counts[own], scratch.filled_cells[own]
    bits = np.uint64(layout.bits)
    start, width = left + max(-across, 0), layout.size - abs(across)
    n_filled = np.uint64(0)  # Unsigned indices spare Numba's test for a negative one.
    for y in range(top, top + layout.size - down):
        firsts, seconds = grey[y, start:], grey[y + down, start + across :]
        for x in range(width):
            first, second = np.uint64(firsts[x]), np.uint64(seconds[x])
            cell = min(first, second) << bits | max(first, second)
            count = cell_counts[cell]
            cell_counts[cell] = count + 1
            # Always written and kept only if new, because a branch here cannot be predicted.
            filled_cells[n_filled] = cell
            n_filled += np.uint64(count == 0)
    return np.int64(n_filled)


def _add_statistics(
    n_filled: int,
    darkest: int,
    brightest: int,
    bits: int,
    tables: Tables,
    scratch: Scratch,
    own: int,
) -> int:
    """Add one direction's statistics to the totals and clear its counts. Return 0 if empty."""
    cell_counts, filled_cells = scratch.cell_counts[own], scratch.filled_cells[own]
    level_counts, sum_counts = scratch.level_counts[own], scratch.sum_counts[own]
    difference_counts, totals = scratch.difference_counts[own], scratch.totals[own]
    n_log_n = tables.n_log_n

    n_pairs = energy = np.int64(0)
    cell_logs = 0.0
    for place in range(n_filled):
        cell = np.uint64(filled_cells[place])
        count = cell_counts[cell]
        cell_counts[cell] = 0
        darker = cell >> np.uint64(bits)
        brighter = cell - (darker << np.uint64(bits))
        if darker > 0:
            level_counts[darker] += count
            level_counts[brighter] += count
            sum_counts[darker + brighter] += count
            difference_counts[brighter - darker] += count
            n_pairs += np.int64(count)
            # The symmetric matrix has this count in two cells, or twice it on the diagonal.
            energy += np.int64(count) * np.int64(count) * (2 if darker == brighter else 1)
            cell_logs += n_log_n[count]
    if n_pairs == 0:
        return 0
    n_unequal = n_pairs - np.int64(difference_counts[0])

    level_logs = 0.0
    for level in range(darkest, brightest + 1):
        level_logs += n_log_n[level_counts[level]]
        level_counts[level] = 0

    sums = sum_squares = np.int64(0)
    sum_logs = 0.0
    for total in range(2 * darkest, 2 * brightest + 1):
        count = sum_counts[total]
        sum_counts[total] = 0
        sums += np.int64(count) * total
        sum_squares += np.int64(count) * total * total
        sum_logs += n_log_n[count]

    difference_squares = difference_energy = np.int64(0)
    difference_logs = closeness = 0.0
    for difference in range(brightest - darkest + 1):
        count = difference_counts[difference]
        difference_counts[difference] = 0
        difference_squares += np.int64(count) * difference * difference
        difference_energy += np.int64(count) * np.int64(count)
        closeness += count * tables.closeness[difference]
        difference_logs += n_log_n[count]

    share = 1.0 / n_pairs
    contrast = difference_squares * share
    sum_variance = (n_pairs * sum_squares - sums * sums) * share * share
    spread = sum_variance + contrast  # Four times the variance of a level.
    entropy = (n_log_n[n_pairs] - cell_logs + n_unequal) * share
    level_entropy = (n_log_n[2 * n_pairs] - level_logs) * 0.5 * share
    # In a symmetric matrix, Haralick's HXY1 and HXY2 are both twice the entropy of a level.
    information = max(2.0 * level_entropy - entropy, 0.0)

    totals[0] += 0.5 * energy * share * share
    totals[1] += contrast
    totals[2] += (sum_variance - contrast) / spread if spread > 0 else 1.0
    totals[3] += 0.25 * spread
    totals[4] += closeness * share
    totals[5] += sums * share - 2.0  # Levels are reported from 0.
    totals[6] += sum_variance
    totals[7] += (n_log_n[n_pairs] - sum_logs) * share
    totals[8] += entropy
    # As in mahotas: the variance of the probabilities, one for each level up to the brightest.
    totals[9] += (difference_energy * share * share - 1.0 / brightest) / brightest
    totals[10] += (n_log_n[n_pairs] - difference_logs) * share
    totals[11] -= information / level_entropy if level_entropy > 0 else 0.0
    totals[12] += math.sqrt(1.0 - math.exp(-2.0 * information))
    return 1
