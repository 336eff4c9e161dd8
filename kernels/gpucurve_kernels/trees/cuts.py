"""Find the cut of one feature that gains the most information.

A *cut* is the number of rows that go left, in the feature's order. Logarithms are slow, so cuts are
screened without them: a cut's gain, in nats, is at most its chi-squared statistic divided by the
node's weight, and that statistic is cheap to update row by row. The cuts that might beat the best
so far are then scored a block at a time, in loops that vectorise.
"""

import math

from gpucurve_kernels.bits import at, halves, x_log2_x
from gpucurve_kernels.lanes import Array, Scalar, float32, float64, inlined, int32, int64, lane
from gpucurve_kernels.trees.space import TIED, Node, Space

CANDIDATES = 9  # of two classes, cuts are listed until there are this many to score
STRIDE = 8  # this many cuts are ruled out at once, unless the node is so small that all fit a block


@inlined
def best_cut(
    column: Array, rows: Array, first: int, end: int, bar: float, node: Node, space: Space
) -> tuple[float, int, int]:
    """Return the best gain above `bar`, its cut, and the weight that goes left.

    Only the cuts from `first` up to `end` are tried, and none between equal values. The cut is 0 if
    none is above the bar. Of tied gains, the first wins.
    """
    if column[rows[at(0)]] == column[rows[-1]]:
        return bar, 0, 0
    if len(space.totals) == 2:
        return best_of_two_classes(column, rows, first, end, bar, node, space)
    return best_of_many_classes(column, rows, first, end, bar, node, space)


def two_class_terms(totals: Array, total: int) -> tuple[int, float]:
    """Return what the screening of two classes needs of a node, each scaled by 2**30.

    `share` is the second class's share of the weight. `tightness` sharpens the bound: a branch's
    divergence from the node, divided by the square of the change in its class share, is convex,
    and so is greatest when the branch has none of the rarer class.
    """
    rarer = min(totals[0], totals[-1]) / total
    tightness = rarer * rarer * math.log(2) / -math.log1p(-rarer)
    return int64(2.0**30 * totals[-1] / total), 2.0**30 * tightness


@inlined
def best_of_two_classes(
    column: Array, rows: Array, first: int, end: int, bar: float, node: Node, space: Space
) -> tuple[float, int, int]:
    firsts, seconds, cuts = space.block[lane(), 0], space.block[lane(), 1], space.block[lane(), 2]
    entropies, scale = space.terms[lane(), 0], float32(1 / node.total)
    all_first, all_second = int32(space.totals[0]), int32(space.totals[1])
    best = best_weight = both = 0
    cut, stride = 1, STRIDE if end > len(cuts) else len(cuts)
    while cut < end:
        n_listed, limit = 0, int64(bar * node.tightness)
        while cut < end and n_listed < CANDIDATES:
            stop = min(cut + stride, end)
            if stop - cut == STRIDE:
                after = both
                for place in range(STRIDE):
                    after += space.packed[rows[at(cut - 1 + place)]]
                if (
                    not might_beat_between(both, after, limit, node)
                    or column[rows[at(cut - 1)]] == column[rows[at(stop - 1)]]
                ):
                    both, cut = after, stop
                    continue
            for own in range(cut, stop):
                both += space.packed[rows[at(own - 1)]]
                of_first, of_second = halves(both)
                weight = of_first + of_second
                excess = of_second - (weight * node.share >> 30)
                if excess * excess > (weight * limit >> 30) * (node.total - weight):
                    place = at(n_listed)
                    firsts[place], seconds[place], cuts[place] = of_first, of_second, own
                    n_listed += (own >= first) & is_between_values(column, rows, own)
            cut = stop
        for place in range(whole_vectors(n_listed)):
            of_classes = entropy_terms(firsts[place], all_first, scale)
            of_classes += entropy_terms(seconds[place], all_second, scale)
            weight32 = int32(firsts[place] + seconds[place])
            entropies[place] = entropy_terms(weight32, int32(node.total), scale) - of_classes
        winner, to_beat = -1, bar + TIED
        for place in range(n_listed):
            gain = node.impurity - entropies[place]
            winner, to_beat = (place, gain + TIED) if gain > to_beat else (winner, to_beat)
        if winner >= 0:
            bar, best = node.impurity - entropies[winner], int64(cuts[winner])
            best_weight = int64(firsts[winner]) + seconds[winner]
    return bar, best, best_weight


@inlined
def might_beat_between(before: int, after: int, limit: int, node: Node) -> bool:
    """Screen all the cuts between two others, given the packed class weights to the left of those.

    The statistic's numerator is at its most if the rows of one class all come first, and its
    denominator is at its least at one end.
    """
    (first, second), (last_first, last_second) = halves(before), halves(after)
    most = last_second - ((first + last_second) * node.share >> 30)
    least = second - ((last_first + second) * node.share >> 30)
    excess, weight, last_weight = max(most, -least), first + second, last_first + last_second
    return excess * excess > min(
        (weight * limit >> 30) * (node.total - weight),
        (last_weight * limit >> 30) * (node.total - last_weight),
    )


@inlined
def best_of_many_classes(
    column: Array, rows: Array, first: int, end: int, bar: float, node: Node, space: Space
) -> tuple[float, int, int]:
    """A row changes the terms of its own class alone, so a cut's cost ignores the other classes."""
    left, weights = space.left[lane()], space.block[lane(), 2]
    of_classes, of_branches = space.terms[lane(), 0], space.terms[lane(), 1]
    n_classes, best, best_weight, cut = len(left), 0, 0, 0
    for label in range(n_classes):
        left[label] = 0
    while True:
        cut = next_candidate(column, rows, first, cut, end, bar, node, space)
        if cut >= end:
            return bar, best, best_weight
        n_cuts = min(len(weights) - n_classes, end - cut)
        score_block(rows[cut : cut + n_cuts - 1], node.total, space)
        total = 0.0  # of the latest terms of each class, which stay at the front of `of_classes`
        for label in range(n_classes):
            total += of_classes[label]
        for place in range(n_cuts):
            entry = at(n_classes - 1 + place)
            if place:
                label = at(space.labels[rows[at(cut + place - 1)]])
                total += float64(of_classes[entry]) - of_classes[label]
                of_classes[label] = of_classes[entry]
            gain = node.impurity + total - of_branches[entry]
            if gain > bar + TIED and is_between_values(column, rows, cut + place):
                bar, best, best_weight = gain, cut + place, int64(weights[entry])
        cut += n_cuts - 1


@inlined
def next_candidate(
    column: Array, rows: Array, first: int, cut: int, end: int, bar: float, node: Node, space: Space
) -> int:
    """Add rows to `Space.left`. Return the first later cut that might beat `bar`, or else `end`."""
    left, weight, squares = space.left[lane()], 0, 0.0  # the sum over classes of left**2 / total
    for label in range(len(left)):
        weight += left[label]
        squares += left[label] * left[label] * space.inverses[label]
    slope = bar * math.log(2)
    curve = (1 - slope) / node.total
    while cut < end - 1:
        row = rows[at(cut)]
        cut += 1
        label, own = space.labels[row], space.weights[row]
        squares += (2 * left[label] + own) * own * space.inverses[label]
        left[label] += own
        weight += own
        might_beat = squares > weight * (slope + curve * weight)
        if might_beat and cut >= first and is_between_values(column, rows, cut):
            return cut
    return end


@inlined
def score_block(passing: Array, total: int, space: Space) -> None:
    """Fill `Space.terms` for each class at the present cut, and then for each row that passes left.

    The first row of `terms` has a class's `entropy_terms`, and the second those of all the classes
    together. The present cut's are beside the last class's.
    """
    parts, wholes, weights = space.block[lane(), 0], space.block[lane(), 1], space.block[lane(), 2]
    left, weight, scale = space.left[lane()], 0, float32(1 / total)
    for label in range(len(left)):
        weight += left[label]
        parts[label], wholes[label], weights[label] = left[label], space.totals[label], weight
    for place in range(len(passing)):
        row, entry = passing[place], at(len(left) + place)
        label, own = space.labels[row], space.weights[row]
        part, weight = left[label] + own, weight + own
        left[label] = part
        parts[entry], wholes[entry], weights[entry] = part, space.totals[label], weight
    of_classes, of_branches = space.terms[lane(), 0], space.terms[lane(), 1]
    for entry in range(whole_vectors(len(left) + len(passing))):
        of_class = entropy_terms(parts[entry], wholes[entry], scale)
        of_branches[entry] = entropy_terms(weights[entry], int32(total), scale)
        of_classes[entry] = of_class


def count_cuts(column: Array, rows: Array, first: int, end: int) -> int:
    """Count the cuts in a range that fall between different values."""
    count = 0
    for start in range(first, end, STRIDE):
        stop = min(start + STRIDE, end)
        if column[rows[at(start - 1)]] < column[rows[at(stop - 1)]]:
            for cut in range(start, stop):
                count += is_between_values(column, rows, cut)
    return count


@inlined
def is_between_values(column: Array, rows: Array, cut: int) -> bool:
    return column[rows[at(cut - 1)]] < column[rows[at(cut)]]


@inlined
def whole_vectors(length: int) -> int:
    """Round up, so that a loop has no scalar remainder. The added entries are meaningless."""
    return (length + 7) & ~7


@inlined
def entropy_terms(part: Scalar, whole: Scalar, scale: Scalar) -> Scalar:
    """Return the sum of p log2 p over a part and the rest of a whole, which is under 2**31."""
    return x_log2_x(float32(int32(part)) * scale) + x_log2_x(float32(int32(whole - part)) * scale)
