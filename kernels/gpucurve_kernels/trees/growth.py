"""Grow a tree from rows that were sorted once, for all labellings and all nodes."""

import math

from gpucurve_kernels.bits import at, x_log2_x
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    float32,
    inlined,
    int64,
    lane,
    sum_of_lanes,
    sync,
)
from gpucurve_kernels.trees.rows import between
from gpucurve_kernels.trees.screening import two_class_terms
from gpucurve_kernels.trees.space import CHILD, FEATURE, LABEL, LEAF, SIDE, START, STOP, Node, Space
from gpucurve_kernels.trees.splits import by_gain, by_gain_ratio


@inlined
def grow(
    columns: Array,
    order: Array,
    tied: Array,
    n_rows: int,
    labels: Array,
    weights: Array,
    min_leaf: float,
    c45: bool,
    space: Space,
) -> int:
    """Build a tree in `space`, with children numbered after parents, and return its size.

    Parameters
    ----------
    columns, order : (n_features, max_rows)
        The values, and the rows in each feature's order.
    tied : (n_features,)
        Whether any two rows share a value.
    min_leaf, c45
        With `c45`, splits follow C4.5 and leave at least `min_leaf` of weight on each side.
    """
    nodes, stack = space.nodes, space.stack
    unit = take_labelling(labels, weights, n_rows, space)
    for feature in range(len(order)):
        source, copy = order[feature], space.rows[0, feature]
        for place in range(lane(), n_rows, LANES):
            copy[place] = source[place]
    if lane() == 0:
        nodes[0, START], nodes[0, STOP], nodes[0, SIDE], stack[0] = 0, n_rows, 0, 0
    n_nodes = n_waiting = 1
    sync()
    while n_waiting:
        n_waiting -= 1
        node = stack[n_waiting]
        start, stop = int64(nodes[node, START]), int64(nodes[node, STOP])
        side = nodes[node, SIDE]
        rows = space.rows[side]
        total, label, entropy = weigh(rows[0, start:stop], space)
        least = max(min_leaf, min(0.1 * total / unit / len(space.totals), 25.0)) if c45 else 0.0
        feature, n_left = LEAF, 0
        if space.totals[label] < total and stop - start >= 2 * least:
            share, tightness = two_class_terms(space.totals, total)
            here = Node(rows, start, stop, total, unit, entropy, share, tightness)
            if c45:
                feature, n_left = by_gain_ratio(columns, tied, least, here, space)
            else:
                feature, n_left = by_gain(columns, here, space)
        if lane() == 0:
            nodes[node, FEATURE], nodes[node, LABEL] = feature, label
        if feature != LEAF:
            middle = start + n_left
            column = columns[feature]
            threshold = between(column[rows[feature, middle - 1]], column[rows[feature, middle]])
            if c45:
                threshold = seen_value(column, order[feature], n_rows, threshold)
            partition(rows, start, middle, stop, feature, space.goes_right, space.rows[1 - side])
            if lane() == 0:
                nodes[node, CHILD], space.thresholds[node] = n_nodes, threshold
                nodes[n_nodes, START], nodes[n_nodes, STOP] = start, middle
                nodes[n_nodes + 1, START], nodes[n_nodes + 1, STOP] = middle, stop
                nodes[n_nodes, SIDE], nodes[n_nodes + 1, SIDE] = side, 1 - side
                stack[n_waiting], stack[n_waiting + 1] = n_nodes + 1, n_nodes
            n_nodes, n_waiting = n_nodes + 2, n_waiting + 2
        sync()
    return n_nodes


def take_labelling(labels: Array, weights: Array, n_rows: int, space: Space) -> float:
    """Scale weights to whole numbers that sum to about 2**30, and return what 1 has become."""
    total = 0.0
    for row in range(lane(), n_rows, LANES):
        total += weights[row]
    unit = 2.0 ** math.floor(29.9 - math.log2(sum_of_lanes(total)))
    for row in range(lane(), n_rows, LANES):
        space.labels[row] = labels[row]
        space.weights[row] = max(int64(weights[row] * unit + 0.5), 1)
        space.packed[row] = space.weights[row] << 32 * int64(labels[row] & 1)
    return unit


@inlined
def weigh(rows: Array, space: Space) -> tuple[int, int, float]:
    """Fill `totals` and `inverses`. Return the rows' weight, heaviest class and entropy."""
    tally = space.left[lane()]
    for label in range(len(tally)):
        tally[label] = 0
    for place in range(lane(), len(rows), LANES):
        tally[space.labels[rows[place]]] += space.weights[rows[place]]
    total = heaviest = largest = 0
    for label in range(len(tally)):
        weight = tally[label] = sum_of_lanes(tally[label])
        total += weight
        if weight > largest + (largest >> 20):  # a tie, but for rounding, goes to the lowest
            heaviest, largest = label, weight
    entropy = 0.0
    for label in range(len(tally) if largest < total else 0):
        entropy -= x_log2_x(float32(tally[label]) * float32(1 / total))
    for label in range(lane(), len(tally), LANES):
        space.totals[label], space.inverses[label] = tally[label], 1 / max(tally[label], 1)
    sync()
    return total, heaviest, entropy


def seen_value(column: Array, order: Array, n_rows: int, threshold: Scalar) -> Scalar:
    """Return the largest training value up to the threshold: C4.5 uses no other numbers."""
    low, high = 0, n_rows
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if column[order[middle]] <= threshold else (low, middle)
    return column[order[low]]


@inlined
def partition(
    rows: Array, start: int, middle: int, stop: int, chosen: int, goes_right: Array, others: Array
) -> None:
    """Close up each feature's left rows where they are, and move the right ones to `others`.

    Every row is written to both places, and one copy is overwritten: no branch to mispredict.
    """
    for place in range(start + lane(), stop, LANES):
        goes_right[rows[chosen, at(place)]] = place >= middle
    sync()
    for feature in range(lane(), len(rows), LANES):
        source, dealt = rows[feature, start:], others[feature, middle:]
        beyond, n_right = dealt[stop - middle], 0
        for place in range(stop - start):
            row = source[place]
            source[at(place - n_right)] = dealt[at(n_right)] = row
            n_right += int64(goes_right[row])
        dealt[stop - middle] = beyond
