"""Find the cut of one feature that gains the most information.

A *cut* is the number of rows that go left, in the feature's order. The search spends its time on
logarithms. So `screening` skips the cuts that cannot beat the best so far. From each one that
might, a short block of cuts is scored at once, in loops that vectorise.
"""

from gpucurve_kernels.bits import at, halves, x_log2_x
from gpucurve_kernels.lanes import Array, Scalar, float32, inlined, int32, lane
from gpucurve_kernels.trees.screening import next_cut_many_classes, next_cut_two_classes
from gpucurve_kernels.trees.space import TIED, Node, Space

BARRED = float32(100)  # an entropy, in bits, that is higher than any allowed cut can leave


@inlined
def best_cut(
    column: Array, rows: Array, first: int, end: int, bar: float, node: Node, space: Space
) -> tuple[float, int, int]:
    """Return the best gain above `bar`, its cut, and the weight that goes left.

    Only the cuts from `first` up to `end` are tried. The cut is 0 if none is above the bar. Of tied
    gains, the first wins.
    """
    left, block, remaining = space.left[lane()], space.block[lane()], space.remaining[lane()]
    for label in range(len(left)):
        left[label] = 0
    best = best_weight = cut = 0
    while True:
        if len(left) == 2:
            cut = next_cut_two_classes(rows, cut, end, bar, left, node, space.packed)
        else:
            cut = next_cut_many_classes(rows, cut, end, bar, left, node, space)
        if cut >= end:
            return bar, best, best_weight
        if cut < first or column[rows[at(cut - 1)]] == column[rows[at(cut)]]:
            continue
        n_cuts = min(len(remaining), end - cut)
        fill_block(column, rows, cut, n_cuts, left, block, remaining, space)
        score_block(block, remaining[: -(-n_cuts // 8) * 8], space.totals, node.total)
        for place in range(n_cuts):
            gain = node.impurity - remaining[place]
            is_better = gain > bar + TIED
            bar, best = (gain, cut + place) if is_better else (bar, best)
        best_weight = block[-1, best - cut] if best >= cut else best_weight
        cut += n_cuts - 1


def fill_block(
    column: Array,
    rows: Array,
    cut: int,
    n_cuts: int,
    left: Array,
    block: Array,
    remaining: Array,
    space: Space,
) -> None:
    """Fill `block` with each class's weight to the left of each cut, and then their sum.

    `left` moves on to the last cut. `remaining` starts at 0, or at `BARRED` where a cut is between
    equal values.
    """
    n_classes, weight, value = len(left), 0, column[rows[at(cut - 1)]]
    for label in range(n_classes):
        weight += left[label]
    both = left[0] | left[at(n_classes - 1)] << 32
    for place in range(n_cuts):
        row = rows[at(cut + place)]
        remaining[place], value = float32(0) if value < column[row] else BARRED, column[row]
        is_passed = place < n_cuts - 1
        if n_classes == 2:
            low, high = halves(both)
            block[0, place], block[1, place], block[2, place] = low, high, low + high
            both += space.packed[row] * is_passed
        else:
            for label in range(n_classes):
                block[label, place] = left[label]
            block[n_classes, place] = weight
            left[space.labels[row]] += space.weights[row] * is_passed
            weight += space.weights[row]
    if n_classes == 2:
        left[0], left[1] = halves(both)


def score_block(block: Array, remaining: Array, totals: Array, total: int) -> None:
    """Add the entropy that is left after each cut. Entries past the last cut are meaningless."""
    scale = float32(1 / total)
    for label in range(len(block)):
        is_sum = label == len(totals)
        whole, sign = (int32(total), float32(1)) if is_sum else (int32(totals[label]), float32(-1))
        if whole:
            for place in range(len(remaining)):
                remaining[place] += sign * entropy_terms(block[label, place], whole, scale)


@inlined
def entropy_terms(part: Scalar, whole: Scalar, scale: Scalar) -> Scalar:
    """Return the sum of p log2 p over a part and the rest of a whole, which is under 2**31."""
    return x_log2_x(float32(int32(part)) * scale) + x_log2_x(float32(int32(whole - part)) * scale)
