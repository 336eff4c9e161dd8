"""Skip, without taking logarithms, the cuts that cannot reach a given information gain.

A cut's gain, in nats, is at most its chi-squared statistic over the node's weight, and that
follows each row in a few steps. Both routines move rows into `left`, the class weights before the
cut, and return the first later cut that might pass `bar`, or `end`.
"""

import math

from gpucurve_kernels.bits import at, halves
from gpucurve_kernels.lanes import Array, inlined, int64
from gpucurve_kernels.trees.space import Node, Space


def two_class_terms(totals: Array, total: int) -> tuple[int, float]:
    """Return what `next_of_two` needs of a node: its `share` and `tightness`, scaled by 2**30.

    With two classes the bound can be tighter. A side's divergence from the node, over the square
    of the change in its class share, is convex, and so is greatest when the rarer class is gone.
    """
    rarer = min(totals[0], totals[-1]) / total
    tightness = rarer * rarer * math.log(2) / -math.log1p(-rarer)
    return int64(2.0**30 * totals[-1] / total), 2.0**30 * tightness


@inlined
def next_of_two(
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


@inlined
def next_of_many(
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
