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
from gpucurve_kernels.trees.branches import LARGEST, count_branches
from gpucurve_kernels.trees.cuts import two_class_terms
from gpucurve_kernels.trees.mixed import Mixed, impurity_of, partition_among_children
from gpucurve_kernels.trees.rows import midpoint
from gpucurve_kernels.trees.space import (
    CHILD,
    DEPTH,
    FEATURE,
    LABEL,
    LEAF,
    SIDE,
    START,
    STOP,
    Node,
    Rules,
    Space,
)
from gpucurve_kernels.trees.splits import by_gain, by_gain_ratio, fewest_rows_in_branch


def grow(
    columns: Array,
    order: Array,
    tied: Array,
    n_rows: int,
    labels: Array,
    weights: Array,
    rules: Rules,
    space: Space,
    n_codes: Array | None,
    mixed: Mixed | None,
) -> int:
    """Build a tree in `space`, with children numbered after parents, and return its size.

    Parameters
    ----------
    columns, order : (n_features, max_rows)
        The values, and the rows in each feature's order.
    tied : (n_features,)
        Whether any two rows may share a value.
    n_codes, mixed
        None in a study. For a mixed table, the size is 0 if `space` has too few nodes.
    """
    nodes, stack, min_leaf = space.nodes, space.stack, rules.min_leaf
    unit, n_used = load_labelling(labels, weights, n_rows, space)
    for feature in range(lane(), len(order), LANES):
        list_used_rows(order[feature, :n_rows], n_used, weights, space.rows[0, feature])
    if lane() == 0:
        nodes[0, START], nodes[0, STOP], nodes[0, SIDE], stack[0] = 0, n_used, 0, 0
    n_nodes = n_waiting = 1
    sync()
    while n_waiting:
        n_waiting -= 1
        node = stack[n_waiting]
        start, stop = int64(nodes[node, START]), int64(nodes[node, STOP])
        side = nodes[node, SIDE]
        rows = space.rows[side]
        total, label, impurity = sum_class_weights(rows[0, start:stop], space)
        if mixed is None:
            least = fewest_rows_in_branch(min_leaf, total / unit, len(space.totals))
            may_split = space.totals[label] < total and not (rules.c45 and stop - start < 2 * least)
        else:
            impurity = impurity_of(rows[0, start:stop], impurity, space, mixed)
            may_split = impurity > 0 and nodes[node, DEPTH] < mixed.max_depth
        feature, n_left = LEAF, 0
        if may_split:
            share, tightness = two_class_terms(space.totals, total)
            here = Node(rows, start, stop, total, unit, impurity, share, tightness)
            if rules.c45:
                feature, n_left = by_gain_ratio(
                    columns, tied, min_leaf, here, space, n_codes, mixed
                )
            else:
                feature, n_left = by_gain(columns, min_leaf, here, space, n_codes, mixed)
        if lane() == 0:
            nodes[node, FEATURE], nodes[node, LABEL] = feature, label
        if feature != LEAF:
            middle, column = start + n_left, columns[feature]
            threshold = midpoint(column[rows[feature, middle - 1]], column[rows[feature, middle]])
            if rules.c45:
                threshold = largest_training_value(
                    column, order[feature], n_rows, weights, threshold
                )
            n_children = count_branches(feature, n_codes)
            if mixed is None:
                partition(rows, start, middle, stop, feature, space.branches, space.rows[1 - side])
                if lane() == 0:
                    nodes[n_nodes, START], nodes[n_nodes, STOP] = start, middle
                    nodes[n_nodes + 1, START], nodes[n_nodes + 1, STOP] = middle, stop
                    nodes[n_nodes, SIDE], nodes[n_nodes + 1, SIDE] = side, 1 - side
            elif n_nodes + n_children > len(nodes):
                return 0
            else:
                threshold = LARGEST if column[rows[feature, middle]] > LARGEST else threshold
                partition_among_children(node, feature, n_nodes, threshold, column, space, n_codes)
            if lane() == 0:
                nodes[node, CHILD], space.thresholds[node] = n_nodes, threshold
                for child in range(n_children):
                    stack[n_waiting + child] = n_nodes + n_children - 1 - child
            n_nodes, n_waiting = n_nodes + n_children, n_waiting + n_children
        sync()
    return n_nodes


def list_used_rows(order: Array, n_used: int, weights: Array, used: Array) -> None:
    """Copy the rows that have weight, in order."""
    if n_used == len(order):
        for place in range(len(order)):
            used[place] = order[place]
        return
    n_listed = 0
    for place in range(len(order)):
        used[at(n_listed)] = order[place]
        n_listed += weights[order[place]] > 0


def load_labelling(labels: Array, weights: Array, n_rows: int, space: Space) -> tuple[float, int]:
    """Scale weights to whole numbers that sum to about 2**30.

    Return what a weight of 1 has become, and the number of rows that have weight.
    """
    total, n_used = 0.0, 0
    for row in range(lane(), n_rows, LANES):
        total, n_used = total + weights[row], n_used + (weights[row] > 0)
    unit = 2.0 ** math.floor(29.9 - math.log2(sum_of_lanes(total)))
    for row in range(lane(), n_rows, LANES):
        space.labels[row] = labels[row]
        space.weights[row] = max(int64(weights[row] * unit + 0.5), 1)
        space.packed[row] = space.weights[row] << 32 * int64(labels[row] & 1)
    return unit, sum_of_lanes(n_used)


@inlined
def sum_class_weights(rows: Array, space: Space) -> tuple[int, int, float]:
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
        if weight > largest + (largest >> 20):  # a tie within rounding goes to the lowest class
            heaviest, largest = label, weight
    entropy = 0.0
    for label in range(len(tally) if largest < total else 0):
        entropy -= x_log2_x(float32(tally[label]) * float32(1 / total))
    for label in range(lane(), len(tally), LANES):
        space.totals[label], space.inverses[label] = tally[label], 1 / max(tally[label], 1)
    sync()
    return total, heaviest, entropy


def largest_training_value(
    column: Array, order: Array, n_rows: int, weights: Array, threshold: Scalar
) -> Scalar:
    """Return the largest training value up to the threshold, as C4.5 sets its thresholds."""
    low, high = 0, n_rows
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if column[order[middle]] <= threshold else (low, middle)
    while weights[order[low]] == 0:
        low -= 1
    return column[order[low]]


@inlined
def partition(
    rows: Array, start: int, middle: int, stop: int, chosen: int, goes_right: Array, others: Array
) -> None:
    """In each feature's order, keep the rows that go left in place, and move the rest to `others`.

    Every row is written to both places and one copy is later overwritten, which avoids a branch.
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
