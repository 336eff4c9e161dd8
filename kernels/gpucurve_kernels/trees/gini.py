"""Find a binned feature's best cut by Gini impurity, visiting only the bins that have rows.

A cut comes back as ``score << 32 | bin before << 16 | bin after``, or 0 if there is none. The score
grows as the impurity falls, and the last of equal cuts wins. `histogram`, and `occupied` with
a bit for each of its bins, are all 0 before and after a call.
"""

from gpucurve_kernels.bits import at, float_bits, halves
from gpucurve_kernels.lanes import (
    Array,
    Scalar,
    float32,
    float64,
    inlined,
    int64,
    lowest_bit,
    uint64,
)
from gpucurve_kernels.trees.bins import N_BINS


@inlined
def best_cut_two_classes(
    bins: Array, rows: Array, packed: Array, totals: Array, histogram: Array, occupied: Array
) -> int:
    """`packed` has each row's count in the low or high 32 bits, according to its class."""
    # With many rows, it is quicker to look at every bin afterwards than to mark each row's.
    crowded = len(rows) > N_BINS // 2
    for place in range(len(rows)):
        number = bins[rows[place]]
        histogram[number] += packed[rows[place]]
        if not crowded:
            mark(occupied, number)
    total, all_second = totals[0] + totals[1], totals[1]
    best = previous = n_left = n_second = 0
    for block in range(N_BINS // 64):
        waiting, occupied[block] = occupied[block], 0
        for bit in range(64 if crowded else 0):
            waiting |= uint64(histogram[at(64 * block + bit)] != 0) << uint64(bit)
        while waiting:
            current = 64 * block + int64(lowest_bit(waiting))
            waiting &= waiting - uint64(1)
            if n_left:  # the two classes' terms are equal, so only one is computed
                excess = float32(n_second * total - n_left * all_second)
                best = max(best, encode_cut(excess * excess, n_left, total, previous, current))
            low, high = halves(histogram[at(current)])
            histogram[at(current)], n_left, n_second = 0, n_left + low + high, n_second + high
            previous = current
    return best


@inlined
def best_cut_many_classes(
    bins: Array,
    rows: Array,
    packed: Array,
    totals: Array,
    left: Array,
    links: Array,
    histogram: Array,
    occupied: Array,
) -> int:
    """`packed` has each row's count in its low 32 bits, and its class in the high ones.

    The rows are linked in the order of their bins, and then walked one by one, so that the cost
    does not grow with the classes. A bin holds the links to its first and last rows.
    """
    for place in range(len(rows)):
        number = bins[rows[place]]
        links[place + 1], last = halves(histogram[number])
        histogram[number] = (last if last else place + 1) << 32 | place + 1
        mark(occupied, number)
    tail = 0
    for block in range(N_BINS // 64):
        waiting, occupied[block] = occupied[block], 0
        while waiting:
            current = at(64 * block + int64(lowest_bit(waiting)))
            waiting &= waiting - uint64(1)
            links[at(tail)], tail = halves(histogram[current])
            histogram[current] = 0

    total = n_left = left_squares = right_squares = 0
    for label in range(len(totals)):
        total, right_squares = total + totals[label], right_squares + totals[label] * totals[label]
        left[label] = 0
    unsplit, link, best = right_squares / total, links[0], 0
    previous = int64(bins[rows[at(link - 1)]])
    for _ in range(len(rows)):
        row = rows[at(link - 1)]
        current, (count, label) = int64(bins[row]), halves(packed[row])
        n, m = float64(n_left), float64(total - n_left)
        spread = float32(abs(left_squares * m + right_squares * n - unsplit * n * m))
        cut = encode_cut(spread, n_left, total, previous, current)
        best = max(best, cut if current != previous else 0)
        before = left[at(label)]
        left_squares += count * (2 * before + count)
        right_squares -= count * (2 * (totals[at(label)] - before) - count)
        left[at(label)], n_left, link, previous = (
            before + count,
            n_left + count,
            links[link],
            current,
        )
    return best


@inlined
def mark(occupied: Array, number: Scalar) -> None:
    occupied[at(number >> 6)] |= uint64(1) << uint64(number & 63)


@inlined
def encode_cut(spread: Scalar, n_left: int, total: int, before: int, after: int) -> int:
    """Pack a cut with its score, which is never 0, so that any cut beats having none."""
    score = float_bits((spread + float32(1e-9)) / float32(n_left * (total - n_left)))
    return int64(score) << 32 | before << 16 | after
