"""C4.5's pruning, step for step as Weka's J48 does it. One lane runs it.

A subtree gives way to a leaf, or to its own heavier branch, when that is expected to make no more
errors. The expectation is the upper confidence limit of each leaf's training error.
"""

import math

from gpucurve_kernels.lanes import Array, uint32
from gpucurve_kernels.trees.rows import deal
from gpucurve_kernels.trees.space import CHILD, FEATURE, LABEL, LEAF, STAGE, START, STOP, Space

SLACK = 0.1 + 1e-6  # errors by which the simpler tree may be worse
NEW, CHILDREN_PRUNED = 0, 1


def prune(
    columns: Array,
    n_rows: int,
    labels: Array,
    weights: Array,
    n_nodes: int,
    confidence: float,
    deviate: float,
    space: Space,
) -> None:
    """Prune the tree in `space`. `deviate` is the normal quantile at ``1 - confidence``."""
    nodes, stack, tallies, errors = space.nodes, space.stack, space.tallies, space.errors
    rows = space.rows[0, 0]
    tally_leaves(columns, n_rows, labels, weights, space)
    collapse(n_nodes, nodes, tallies, errors)

    stack[0], nodes[0, STAGE], depth = 0, NEW, 1
    while depth:
        node = stack[depth - 1]
        start, stop, child = nodes[node, START], nodes[node, STOP], nodes[node, CHILD]
        if nodes[node, FEATURE] != LEAF and nodes[node, STAGE] == NEW:
            middle = deal(columns[nodes[node, FEATURE]], space.thresholds[node], rows, start, stop)
            nodes[child, START], nodes[child, STOP] = start, middle
            nodes[child + 1, START], nodes[child + 1, STOP] = middle, stop
            nodes[node, STAGE], nodes[child, STAGE], nodes[child + 1, STAGE] = CHILDREN_PRUNED, 0, 0
            stack[depth], stack[depth + 1] = child, child + 1
            depth += 2
            continue

        own_rows, spare = rows[start:stop], stack[depth:]
        tally_rows(own_rows, labels, weights, tallies[node])
        nodes[node, LABEL] = heaviest(tallies[node])
        as_leaf = errors[node] = expected_errors(tallies[node], confidence, deviate)
        if nodes[node, FEATURE] != LEAF:
            as_tree = errors[child] + errors[child + 1]
            heavier = child + (total(tallies[child + 1]) > total(tallies[child]) - 1e-6)
            as_branch = 0.0
            for place in range(refill(heavier, columns, own_rows, labels, weights, spare, space)):
                if nodes[spare[place], FEATURE] == LEAF:
                    as_branch += expected_errors(tallies[spare[place]], confidence, deviate)
            if as_leaf < min(as_tree, as_branch) + SLACK:
                nodes[node, FEATURE] = LEAF
            elif as_branch < as_tree + SLACK:  # raise the branch, and prune it anew on these rows
                nodes[node, FEATURE] = nodes[heavier, FEATURE]
                nodes[node, CHILD], nodes[node, STAGE] = nodes[heavier, CHILD], NEW
                space.thresholds[node] = space.thresholds[heavier]
                continue
            else:
                errors[node] = as_tree
        depth -= 1


def tally_leaves(columns: Array, n_rows: int, labels: Array, weights: Array, space: Space) -> None:
    """Tally all the training rows at the tree's leaves, and list them in ``space.rows[0, 0]``."""
    rows = space.rows[0, 0]
    for row in range(n_rows):
        rows[row] = row
    refill(0, columns, rows[:n_rows], labels, weights, space.stack, space)


def collapse(n_nodes: int, nodes: Array, tallies: Array, errors: Array) -> None:
    """Make a leaf of every subtree that gets no more training rows right than a leaf would."""
    for node in range(n_nodes - 1, -1, -1):
        child, tally = nodes[node, CHILD], tallies[node]
        if nodes[node, FEATURE] == LEAF:
            errors[node] = total(tally) - tally[heaviest(tally)]
        else:
            for label in range(len(tally)):
                tally[label] = tallies[child, label] + tallies[child + 1, label]
            errors[node] = errors[child] + errors[child + 1]
            if errors[node] >= total(tally) - tally[heaviest(tally)] - 1e-3:
                nodes[node, FEATURE] = LEAF


def refill(
    root: int,
    columns: Array,
    rows: Array,
    labels: Array,
    weights: Array,
    found: Array,
    space: Space,
) -> int:
    """Tally rows at the leaves of a subtree. List its nodes in `found`, and return their number."""
    nodes = space.nodes
    found[0], n_found, place = root, 1, 0
    while place < n_found:
        node = found[place]
        space.tallies[node] = 0.0
        if nodes[node, FEATURE] != LEAF:
            found[n_found], found[n_found + 1] = nodes[node, CHILD], nodes[node, CHILD] + 1
            n_found += 2
        place += 1
    for row in rows:
        leaf = leaf_of(root, columns, row, nodes, space.thresholds)
        space.tallies[leaf, labels[row]] += weights[row]
    return n_found


def tally_rows(rows: Array, labels: Array, weights: Array, tally: Array) -> None:
    tally[:] = 0.0
    for row in rows:
        tally[labels[row]] += weights[row]


def leaf_of(root: int, columns: Array, row: int, nodes: Array, thresholds: Array) -> int:
    """Return the leaf that a row reaches. `columns` is (n_features, n_rows)."""
    node = uint32(root)
    while nodes[node, FEATURE] != LEAF:
        goes_right = columns[uint32(nodes[node, FEATURE]), row] > thresholds[node]
        node = uint32(nodes[node, CHILD] + goes_right)
    return node


def expected_errors(tally: Array, confidence: float, deviate: float) -> float:
    """Return a leaf's weight times the upper confidence limit of its error rate."""
    weight = total(tally)
    wrong = weight - tally[heaviest(tally)]
    if wrong >= 1:
        return upper_limit(weight, wrong, deviate)
    # The normal approximation fails near 0, so go in a line from the exact limit for no errors.
    if_none = weight * (1 - confidence ** (1 / weight))
    return if_none + wrong * (upper_limit(weight, 1.0, deviate) - if_none)


def upper_limit(weight: float, wrong: float, z: float) -> float:
    """Return Wilson's upper limit on a number of errors, with a continuity correction."""
    if wrong + 0.5 >= weight:
        return max(weight, wrong)
    rate = (wrong + 0.5) / weight
    spread = z * math.sqrt(rate * (1 - rate) / weight + (z / weight) ** 2 / 4)
    return weight * (rate + z * z / (2 * weight) + spread) / (1 + z * z / weight)


def total(tally: Array) -> float:
    weight = 0.0
    for part in tally:
        weight += part
    return weight


def heaviest(tally: Array) -> int:
    best = 0
    for label in range(1, len(tally)):
        if tally[label] > tally[best] * (1 + 1e-6):
            best = label
    return best
