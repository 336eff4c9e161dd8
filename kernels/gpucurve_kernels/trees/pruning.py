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
    tally_leaves(columns, n_rows, labels, weights, n_nodes, space, n_codes)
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

        if feature == LEAF:
            tally_rows(rows[nodes[node, START] : nodes[node, STOP]], labels, weights, tallies[node])
        else:
            add_up(tallies[first : first + count_branches(feature, n_codes)], tallies[node])
        as_leaf = expected_errors(tallies[node], confidence, deviate)
        if lane() == 0:
            nodes[node, LABEL], errors[node] = heaviest(tallies[node]), as_leaf
        if feature != LEAF:
            as_tree, largest, most = 0.0, int64(first), 0.0
            for child in range(first, first + count_branches(feature, n_codes)):
                as_tree += errors[child]
                if total(tallies[child]) > most - 1e-6:
                    largest, most = child, total(tallies[child])
            as_branch = errors_if_raised(
                node, largest, columns, labels, weights, rules, space, n_codes
            )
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
    columns: Array,
    n_rows: int,
    labels: Array,
    weights: Array,
    n_nodes: int,
    space: Space,
    n_codes: Array | None,
) -> None:
    """Tally the rows with weight at the leaves, and list them in ``space.rows[0, 0]``."""
    rows, n_used = space.rows[0, 0], 0
    sync()
    for row in range(n_rows if lane() == 0 else 0):
        rows[n_used] = row
        n_used += weights[row] > 0
    for node in range(lane(), n_nodes, LANES):
        clear(space.tallies[node])
    sync()
    for place in range(lane(), max_of_lanes(n_used), LANES):
        row = rows[place]
        leaf = leaf_of(0, columns, row, space.nodes, space.thresholds, n_codes)
        add_to(space.tallies[leaf], labels[row], weights[row])
    sync()


def collapse(
    n_nodes: int, nodes: Array, tallies: Array, errors: Array, n_codes: Array | None
) -> None:
    """Make a leaf of every subtree that gets no more training rows right than a leaf would."""
    for node in range(n_nodes - 1, -1, -1):
        first, tally = nodes[node, CHILD], tallies[node]
        if nodes[node, FEATURE] == LEAF:
            errors[node] = total(tally) - tally[heaviest(tally)]
            continue
        clear(tally)
        errors[node] = 0.0
        for child in range(first, first + count_branches(nodes[node, FEATURE], n_codes)):
            errors[node] += errors[child]
            for label in range(len(tally)):
                tally[label] += tallies[child, label]
        if errors[node] >= total(tally) - tally[heaviest(tally)] - 1e-3:
            nodes[node, FEATURE] = LEAF


def errors_if_raised(
    node: int,
    branch: int,
    columns: Array,
    labels: Array,
    weights: Array,
    rules: Rules,
    space: Space,
    n_codes: Array | None,
) -> float:
    """Return the errors expected of a pruned branch, if it were given all its parent's rows.

    Its own rows are tallied already, so only the others go down it. One of the rows that reach a
    leaf leaves its number in the leaf's STAGE, and has the leaf's errors worked out anew.
    """
    nodes, rows, reached = space.nodes, space.rows[0, 0], space.rows[1, 0]
    start, skipped = int64(nodes[node, START]), int64(nodes[branch, START])
    n_skipped = nodes[branch, STOP] - skipped
    stop, change = nodes[node, STOP] - n_skipped, 0.0
    for place in range(start + lane(), stop, LANES):
        row = rows[place if place < skipped else place + n_skipped]
        leaf = leaf_of(branch, columns, row, nodes, space.thresholds, n_codes)
        reached[place], nodes[leaf, STAGE] = leaf, place
        add_to(space.arrivals[leaf], labels[row], weights[row])
    sync()
    for place in range(start + lane(), stop, LANES):
        leaf = reached[place]
        if nodes[leaf, STAGE] == place:
            tally = space.arrivals[leaf]
            for label in range(len(tally)):
                tally[label] += space.tallies[leaf, label]
            change += expected_errors(tally, rules.confidence, rules.deviate) - space.errors[leaf]
            clear(tally)
    sync()
    return space.errors[branch] + sum_of_lanes(change)


def add_up(of_children: Array, tally: Array) -> None:
    for label in range(lane(), len(tally), LANES):
        weight = 0.0
        for child in range(len(of_children)):
            weight += of_children[child, label]
        tally[label] = weight
    sync()


def clear(tally: Array) -> None:
    for label in range(len(tally)):
        tally[label] = 0.0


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
