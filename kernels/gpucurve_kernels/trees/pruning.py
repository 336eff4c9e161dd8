"""C4.5's pruning, step for step as Weka's J48 does it.

A subtree is replaced by a leaf, or by its own largest branch, if that is expected to make no more
errors. The expectation is the upper confidence limit of each leaf's training error.

Every lane follows the walk over the tree, and the first alone changes it. They share out the rows,
whose passage down each subtree is most of the work.
"""

import math

from gpucurve_kernels.lanes import (
    LANES,
    Array,
    add_to,
    int64,
    lane,
    max_of_lanes,
    sum_of_lanes,
    sync,
)
from gpucurve_kernels.trees.branches import branch_limit, count_branches, leaf_of
from gpucurve_kernels.trees.rows import split_rows
from gpucurve_kernels.trees.space import (
    CHILD,
    FEATURE,
    LABEL,
    LEAF,
    STAGE,
    START,
    STOP,
    Rules,
    Space,
)

SLACK = 0.1 + 1e-6  # errors by which the simpler tree may be worse
NEW, CHILDREN_PRUNED = 0, 1


def prune(
    columns: Array,
    n_rows: int,
    labels: Array,
    weights: Array,
    n_nodes: int,
    rules: Rules,
    space: Space,
    n_codes: Array | None,
) -> None:
    """Prune the tree in `space`."""
    nodes, stack, tallies, errors = space.nodes, space.stack, space.tallies, space.errors
    rows, confidence, deviate = space.rows[0, 0], rules.confidence, rules.deviate
    tally_leaves(columns, n_rows, labels, weights, space, n_codes)
    if lane() == 0:
        collapse(n_nodes, nodes, tallies, errors, n_codes)
        stack[0], nodes[0, STAGE] = 0, NEW
    depth = 1
    while depth:
        sync()
        node = stack[depth - 1]
        feature, first, stage = nodes[node, FEATURE], nodes[node, CHILD], nodes[node, STAGE]
        sync()
        if feature != LEAF and stage == NEW:
            if lane() == 0:
                pass_rows_to_children(node, columns[feature], stack[depth:], space, n_codes)
            depth += count_branches(feature, n_codes)
            continue

        own_rows, spare = rows[nodes[node, START] : nodes[node, STOP]], stack[depth:]
        tally_rows(own_rows, labels, weights, tallies[node])
        as_leaf = expected_errors(tallies[node], confidence, deviate)
        if lane() == 0:
            nodes[node, LABEL], errors[node] = heaviest(tallies[node]), as_leaf
        if feature != LEAF:
            as_tree, as_branch, largest, most = 0.0, 0.0, int64(first), 0.0
            for child in range(first, first + count_branches(feature, n_codes)):
                as_tree += errors[child]
                if total(tallies[child]) > most - 1e-6:
                    largest, most = child, total(tallies[child])
            n_found = tally_subtree(
                largest, columns, own_rows, labels, weights, spare, space, n_codes
            )
            for place in range(lane(), n_found, LANES):
                if nodes[spare[place], FEATURE] == LEAF:
                    as_branch += expected_errors(tallies[spare[place]], confidence, deviate)
            as_branch = sum_of_lanes(as_branch)
            if as_leaf < min(as_tree, as_branch) + SLACK:
                if lane() == 0:
                    nodes[node, FEATURE] = LEAF
            elif as_branch < as_tree + SLACK:  # raise the branch, and prune it anew on these rows
                if lane() == 0:
                    nodes[node, FEATURE] = nodes[largest, FEATURE]
                    nodes[node, CHILD], nodes[node, STAGE] = nodes[largest, CHILD], NEW
                    space.thresholds[node] = space.thresholds[largest]
                continue
            elif lane() == 0:
                errors[node] = as_tree
        depth -= 1
    sync()


def pass_rows_to_children(
    node: int, column: Array, waiting: Array, space: Space, n_codes: Array | None
) -> None:
    """Divide a node's rows among its children, and list those in `waiting`."""
    nodes = space.nodes
    feature, stop, start = nodes[node, FEATURE], int64(nodes[node, STOP]), int64(nodes[node, START])
    n_children = count_branches(feature, n_codes)
    for branch in range(n_children):
        child, end = nodes[node, CHILD] + branch, stop
        if branch < n_children - 1:
            limit = branch_limit(branch, space.thresholds[node], feature, n_codes)
            end = split_rows(column, limit, space.rows[0, 0], start, stop)
        nodes[child, START], nodes[child, STOP], nodes[child, STAGE] = start, end, NEW
        waiting[branch], start = child, end
    nodes[node, STAGE] = CHILDREN_PRUNED


def tally_leaves(
    columns: Array, n_rows: int, labels: Array, weights: Array, space: Space, n_codes: Array | None
) -> None:
    """Tally the rows with weight at the leaves, and list them in ``space.rows[0, 0]``."""
    rows, n_used = space.rows[0, 0], 0
    for row in range(n_rows if lane() == 0 else 0):
        rows[n_used] = row
        n_used += weights[row] > 0
    used = rows[: max_of_lanes(n_used)]
    tally_subtree(int64(0), columns, used, labels, weights, space.stack, space, n_codes)


def collapse(
    n_nodes: int, nodes: Array, tallies: Array, errors: Array, n_codes: Array | None
) -> None:
    """Make a leaf of every subtree that gets no more training rows right than a leaf would."""
    for node in range(n_nodes - 1, -1, -1):
        first, tally = nodes[node, CHILD], tallies[node]
        if nodes[node, FEATURE] == LEAF:
            errors[node] = total(tally) - tally[heaviest(tally)]
            continue
        tally[:] = errors[node] = 0.0
        for child in range(first, first + count_branches(nodes[node, FEATURE], n_codes)):
            errors[node] += errors[child]
            for label in range(len(tally)):
                tally[label] += tallies[child, label]
        if errors[node] >= total(tally) - tally[heaviest(tally)] - 1e-3:
            nodes[node, FEATURE] = LEAF


def tally_subtree(
    root: int,
    columns: Array,
    rows: Array,
    labels: Array,
    weights: Array,
    found: Array,
    space: Space,
    n_codes: Array | None,
) -> int:
    """Tally rows at the leaves of a subtree. List its nodes in `found`, and return their number."""
    nodes = space.nodes
    n_found = place = 0
    sync()
    if lane() == 0:
        found[0], n_found = root, 1
    while place < n_found:
        node = found[place]
        space.tallies[node] = 0.0
        if nodes[node, FEATURE] != LEAF:
            for branch in range(count_branches(nodes[node, FEATURE], n_codes)):
                found[n_found] = nodes[node, CHILD] + branch
                n_found += 1
        place += 1
    sync()
    for place in range(lane(), len(rows), LANES):
        row = rows[place]
        leaf = leaf_of(root, columns, row, nodes, space.thresholds, n_codes)
        add_to(space.tallies[leaf], labels[row], weights[row])
    sync()
    return max_of_lanes(n_found)


def tally_rows(rows: Array, labels: Array, weights: Array, tally: Array) -> None:
    for label in range(lane(), len(tally), LANES):
        tally[label] = 0.0
    sync()
    for place in range(lane(), len(rows), LANES):
        add_to(tally, labels[rows[place]], weights[rows[place]])
    sync()


def expected_errors(tally: Array, confidence: float, deviate: float) -> float:
    """Return a leaf's weight times the upper confidence limit of its error rate."""
    weight = total(tally)
    wrong = weight - tally[heaviest(tally)]
    if weight == 0:
        return 0.0
    if wrong >= 1:
        return upper_limit(weight, wrong, deviate)
    # The normal approximation fails near 0, so interpolate from the exact limit for no errors.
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
