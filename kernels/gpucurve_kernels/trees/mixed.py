"""Tree-growing steps that studies do not need: text, missing values, Gini and regression.

`branches` describes such tables. They are grown by a team of one lane.
"""

import math
from typing import NamedTuple

from gpucurve_kernels.lanes import Array, Scalar, int64
from gpucurve_kernels.trees.branches import LARGEST, branch_of, count_branches
from gpucurve_kernels.trees.space import DEPTH, SIDE, STAGE, START, STOP, TIED, Node, Space

LEFT, KNOWN, ALL, CENTRE = range(4)  # the rows of `Mixed.sums`


class Mixed(NamedTuple):
    """What the builder needs beyond a study's arrays.

    Attributes
    ----------
    targets : (n_rows, n_outputs)
        Each row's class, one-hot, or its number.
    squared : bool
        Whether impurity is the variance of the targets, which for classes is Gini's. If not, it
        is their entropy.
    sums : (4, n_outputs)
        Scratch space.
    """

    targets: Array
    squared: bool
    max_depth: int
    sums: Array


def impurity_of(rows: Array, entropy: float, space: Space, mixed: Mixed) -> float:
    """Return a node's impurity. For a variance, leave its mean targets in `CENTRE`."""
    centre = mixed.sums[CENTRE]
    centre[:] = 0.0
    if not mixed.squared or len(rows) == 0:
        return entropy
    sums = mixed.sums[ALL]
    weight = add_rows(rows, sums, space, mixed)
    variance = 0.0
    for output in range(len(centre)):
        centre[output] = sums[output] / weight
        for row in rows:
            variance += space.weights[row] * (mixed.targets[row, output] - centre[output]) ** 2
    return variance / weight if variance > 1e-24 * weight else 0.0


def add_rows(rows: Array, sums: Array, space: Space, mixed: Mixed) -> int:
    """Set `sums` to some rows' weighted targets, and return their weight."""
    sums[:] = 0.0
    weight = 0
    for row in rows:
        weight += add_row(row, sums, space, mixed)
    return weight


def add_row(row: int, sums: Array, space: Space, mixed: Mixed) -> int:
    for output in range(len(sums)):
        target = mixed.targets[row, output] - mixed.sums[CENTRE, output]
        sums[output] += space.weights[row] * target
    return space.weights[row]


def purity(sums: Array, less: Array, sign: int, weight: int, mixed: Mixed) -> float:
    """Score the rows ``sums - sign * less``. A split's gain is its branches' less its node's."""
    score = 0.0
    for output in range(len(sums) if weight else 0):
        part = sums[output] - sign * less[output]
        if mixed.squared:
            score += part * part / weight
        elif part > 0:
            score += part * math.log2(part / weight)
    return score


def branch_entropy(weight: int, total: int) -> float:
    """Return one branch's term in the entropy of a split's branch sizes."""
    return -weight / total * math.log2(weight / total) if weight else 0.0


def best_mixed_split(
    column: Array, rows: Array, is_text: bool, least: float, node: Node, space: Space, mixed: Mixed
) -> tuple[float, int, float, int]:
    """Return a feature's best gain, that split's cut and entropy, and the number of cuts tried.

    The cut is 0 if no split gives two branches the weight of `least` rows. A gain in variance is a
    share of the node's variance, so that ties do not depend on the targets' unit.
    """
    enough = max(int64(least * node.unit * (1 - 1e-5)), 1)
    everything = mixed.sums[ALL]
    add_rows(rows, everything, space, mixed)
    before = purity(everything, everything, 0, node.total, mixed)
    scale = 1 / node.total / (node.impurity if mixed.squared else 1.0)
    if is_text:
        score, cut, spread, n_cuts = split_by_text(column, rows, enough, node.total, space, mixed)
    else:
        score, cut, spread, n_cuts = split_by_number(
            column, rows, enough, scale, node, space, mixed
        )
    return max((score - before) * scale, 0.0), cut, spread, n_cuts


def split_by_text(
    column: Array, rows: Array, enough: int, total: int, space: Space, mixed: Mixed
) -> tuple[float, int, float, int]:
    sums, score, spread, start, n_large = mixed.sums[LEFT], 0.0, 0.0, 0, 0
    for stop in range(1, len(rows) + 1):
        if stop == len(rows) or column[rows[stop]] != column[rows[start]]:
            weight = add_rows(rows[start:stop], sums, space, mixed)
            score += purity(sums, sums, 0, weight, mixed)
            spread += branch_entropy(weight, total)
            start, n_large = stop, n_large + (weight >= enough)
    return score, int64(n_large >= 2), spread, 1


def split_by_number(
    column: Array, rows: Array, enough: int, scale: float, node: Node, space: Space, mixed: Mixed
) -> tuple[float, int, float, int]:
    """The last cut that is tried only separates the known values from the missing ones."""
    left, known, n_known = mixed.sums[LEFT], mixed.sums[KNOWN], len(rows)
    while n_known and column[rows[n_known - 1]] > LARGEST:
        n_known -= 1
    known_weight = add_rows(rows[:n_known], known, space, mixed)
    missing = node.total - known_weight
    of_missing = purity(mixed.sums[ALL], known, 1, missing, mixed)
    left[:] = 0.0
    best, spread, best_cut, weight, n_cuts = -math.inf, 0.0, 0, 0, 0
    for cut in range(1, min(n_known + 1, len(rows))):
        weight += add_row(rows[cut - 1], left, space, mixed)
        right = known_weight - weight
        n_large = int64(weight >= enough) + int64(right >= enough) + int64(missing >= enough)
        if n_large >= 2 and column[rows[cut - 1]] < column[rows[cut]]:
            n_cuts += 1
            score = purity(left, left, 0, weight, mixed) + purity(known, left, 1, right, mixed)
            if (score - best) * scale > TIED:
                best, best_cut = score, cut
                spread = branch_entropy(weight, node.total) + branch_entropy(right, node.total)
    return best + of_missing, best_cut, spread + branch_entropy(missing, node.total), n_cuts


def partition_among_children(
    node: int, feature: int, first_child: int, threshold: Scalar, column: Array,
    space: Space, n_codes: Array,
) -> None:  # fmt: skip
    """Give each child its rows, in the other half of `Space.rows` and in each feature's order."""
    nodes, side = space.nodes, space.nodes[node, SIDE]
    start, stop = nodes[node, START], nodes[node, STOP]
    children = nodes[first_child : first_child + count_branches(feature, n_codes)]
    rows, others, place = space.rows[side], space.rows[1 - side], start
    for row in rows[feature, start:stop]:
        space.branches[row] = branch_of(column[row], threshold, feature, n_codes)
    for branch in range(len(children)):
        child = children[branch]
        child[START], child[SIDE], child[DEPTH] = place, 1 - side, nodes[node, DEPTH] + 1
        while place < stop and space.branches[rows[feature, place]] == branch:
            place += 1
        child[STOP] = place
    for ordering in range(len(rows)):
        for branch in range(len(children)):
            children[branch, STAGE] = children[branch, START]
        for row in rows[ordering, start:stop]:
            child = children[space.branches[row]]
            others[ordering, child[STAGE]] = row
            child[STAGE] += 1
