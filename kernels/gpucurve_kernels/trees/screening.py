"""Skip, without taking logarithms, the cuts that cannot reach a given information gain.

A cut's gain, in nats, is at most its chi-squared statistic divided by the node's weight, and
that statistic is cheap to update row by row. Both searches add rows to `left`, the class weights
before the cut, and return the first later cut whose gain might exceed `bar`, or else `end`.
"""

import math

from gpucurve_kernels.bits import at, halves
from gpucurve_kernels.lanes import Array, int64
from gpucurve_kernels.trees.space import Node, Space


def two_class_terms(totals: Array, total: int) -> tuple[int, float]:
    """Return what `next_cut_two_classes` needs of a node, each scaled by 2**30.

    `share` is the second class's share of the weight. `tightness` sharpens the bound: a branch's
    divergence from the node, divided by the square of the change in its class share, is convex,
    and so is greatest when the branch has none of the rarer class.
    """
    rarer = min(totals[0], totals[-1]) / total
    tightness = rarer * rarer * math.log(2) / -math.log1p(-rarer)
    return int64(2.0**30 * totals[-1] / total), 2.0**30 * tightness


def next_cut_two_classes(
    rows: Array, cut: int, end: int, bar: float, left: Array, node: Node, packed: Array
) -> int:
    both, limit = left[0] | left[1] << 32, int64(bar * node.tightness)
    while cut < end:
        both += packed[rows[at(cut)]]
        cut += 1
        first, second = halves(both)
        weight = first + second
        excess = second - (weight * node.share >> 30)
        if excess * excess > (weight * limit >> 30) * (node.total - weight):
            break
    left[0], left[1] = halves(both)
    return cut


def next_cut_many_classes(
    rows: Array, cut: int, end: int, bar: float, left: Array, node: Node, space: Space
) -> int:
    weight, squares = 0, 0.0  # `squares` is the sum over classes of left**2 / total
    for label in range(len(left)):
        weight += left[label]
        squares += left[label] * left[label] * space.inverses[label]
    slope = bar * math.log(2)
    curve = (1 - slope) / node.total
    while cut < end:
        row = rows[at(cut)]
        cut += 1
        label, own = space.labels[row], space.weights[row]
        squares += (2 * left[label] + own) * own * space.inverses[label]
        left[label] += own
        weight += own
        if squares > weight * (slope + curve * weight):
            break
    return cut
