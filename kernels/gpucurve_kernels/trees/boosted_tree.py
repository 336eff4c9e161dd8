"""One tree of a boosted ensemble, grown by one team.

A tree always splits the leaf that gains most, and a leaf's value is its Newton step times the
learning rate. Each lane keeps its own list of rows, and its own part of each leaf, so lanes meet
only in the histograms, which `histograms` describes.

In a study no tree is stored: the test rows go down a tree while it grows.
"""

from typing import NamedTuple

from gpucurve_kernels.bits import at
from gpucurve_kernels.lanes import (
    LANES,
    Array,
    Scalar,
    any_order,
    float32,
    float64,
    int32,
    lane,
    sum_of_lanes,
)
from gpucurve_kernels.trees.bins import Binned
from gpucurve_kernels.trees.histograms import (
    HESSIAN_BITS,
    accumulate,
    add_rows,
    extra_bits_for,
    find_score,
    pack,
    score_splits,
)
from gpucurve_kernels.trees.rows import midpoint
from gpucurve_kernels.trees.space import CHILD, FEATURE

LEAST_HESSIAN = 1e-3  # of a leaf, as in scikit-learn
ZERO, ONE = float32([0, 1])

# The columns of `Space.leaves`: a lane's training and test rows in a leaf, the rows of all the
# lanes, the leaf's node in its tree, and its best split.
START, STOP, TEST_START, TEST_STOP, N_ROWS, NODE, BEST_FEATURE, BEST_BIN = range(8)


class Rules(NamedTuple):
    """The number of rounds, the learning rate, and the most leaves of a tree.

    A leaf needs `min_leaf` rows or, if that is 0, what `automatic_min_leaf` gives.
    """

    n_rounds: int
    rate: float
    max_leaves: int
    min_leaf: int


class Kept(NamedTuple):
    """Whole trees, (n_rounds, n_classes, n_nodes, ...), with `nodes` as in `space`."""

    nodes: Array
    thresholds: Array
    values: Array


class Space(NamedTuple):
    """Scratch arrays, each with a leading axis of teams.

    Attributes
    ----------
    rows, test_rows, spare : (n_lanes, rows of one lane)
    leaves : (n_lanes, max_leaves, 8)
    gains : (n_lanes, max_leaves)
        The gain of each leaf's best split; 0 if it has none.
    histograms : (max_leaves, n_groups, cells of a group)
    logits : (n_classes, n_rows)
    odds : (n_classes + 2, n_rows)
        Each class's odds against the most probable one, then their sum, then the highest logit.
    derivatives : (2, n_rows)
        Each row's gradient and hessian, for the tree that is growing.
    packed : (n_rows,)
        The same, as cells.
    counts, scores : (cells of a group,)
        `counts` is all 0 between its uses.
    halves
        The memory of `histograms`, as int32.
    """

    rows: Array
    test_rows: Array
    spare: Array
    leaves: Array
    gains: Array
    histograms: Array
    logits: Array
    odds: Array
    derivatives: Array
    packed: Array
    counts: Array
    scores: Array
    halves: Array


def automatic_min_leaf(n_rows: int) -> int:
    """Return a tenth of the rows, from 2 to 20. With scikit-learn's 20, 39 rows never split."""
    return max(2, min(n_rows // 10, 20))


@any_order
def differentiate(
    labels: Array, weights: Array, group: int, space: Space
) -> tuple[int, Scalar, int]:
    """Fill `derivatives` and `packed`.

    Return the cells' extra bits, a leaf's least hessian in their units, and the rows used.
    """
    odds, totals = space.odds[group], space.odds[-2]
    gradients, hessians = space.derivatives[0], space.derivatives[1]
    all_gradients, all_hessians, n_used = float64(1e-30), float64(1e-30), 0
    for row in range(lane(), len(weights), LANES):
        chance, weight = odds[row] / totals[row], float32(weights[row])
        gradient = weight * (chance - ONE if labels[row] == group else chance)
        hessian = weight * chance * (ONE - chance)
        gradients[row], hessians[row] = gradient, hessian
        all_gradients, all_hessians = all_gradients + abs(gradient), all_hessians + hessian
        n_used += weights[row] > 0
    n_used = sum_of_lanes(n_used)
    extra_bits = extra_bits_for(n_used)
    # Rounding adds up to 1/2 to the size of each row's gradient, and up to 1 to its hessian.
    for_gradients = 0.999 * (1 << (31 - extra_bits)) - n_used / 2
    for_hessians = 0.999 * (1 << HESSIAN_BITS) - n_used
    gradient_unit = float32(min(for_gradients / sum_of_lanes(all_gradients), 1e30))
    hessian_unit = float32(min(for_hessians / sum_of_lanes(all_hessians), 1e30))
    packed = space.packed
    for row in range(lane(), len(weights), LANES):
        packed[row] = pack(gradients[row] * gradient_unit, hessians[row] * hessian_unit, extra_bits)
    return extra_bits, int32(min(LEAST_HESSIAN * hessian_unit, 2.0**30) + 1), n_used


def grow(
    binned: Binned,
    subset: int,
    places: Array,
    labels: Array,
    weights: Array,
    group: int,
    rules: Rules,
    test: Array,
    n_test: int,
    space: Space,
    kept: Kept,
    step: int,
) -> int:
    """Grow one class's tree, and return its number of leaves."""
    leaves, gains = space.leaves, space.gains
    extra_bits, least_hessian, n_used = differentiate(labels, weights, group, space)
    min_leaf = rules.min_leaf if rules.min_leaf else automatic_min_leaf(n_used)
    n_rows = n_tested = 0
    for row in range(lane(), len(weights), LANES):
        space.rows[at(n_rows)] = row
        n_rows += weights[row] > 0
    for row in range(lane(), n_test, LANES):
        space.test_rows[at(n_tested)] = row
        n_tested += 1
    set_leaf(leaves[0], 0, n_rows, 0, n_tested, n_used, 0)
    new, old, n_leaves = 0, 0, 1
    while n_leaves < len(leaves):
        find_splits(new, old, places, len(test), extra_bits, min_leaf, least_hessian, space)
        for leaf in range(n_leaves):
            old = leaf if leaf == 0 or gains[leaf] > gains[old] else old
        if gains[old] == ZERO:
            break
        parent, new = leaves[old], n_leaves
        feature, last_bin, child = parent[BEST_FEATURE], parent[BEST_BIN], 2 * n_leaves - 1
        threshold = midpoint(
            binned.highs[subset, feature, last_bin], binned.lows[subset, feature, last_bin + 1]
        )
        if len(kept.nodes) and lane() == 0:
            node = kept.nodes[step, group, parent[NODE]]
            node[FEATURE], node[CHILD] = feature, child
            kept.thresholds[step, group, parent[NODE]] = threshold
        start, stop, test_start, test_stop = parent[0], parent[1], parent[2], parent[3]
        middle = split_in_order(
            binned.bins[subset, feature], last_bin, space.rows, start, stop, space.spare
        )
        test_middle = split_in_order(
            test[feature], threshold, space.test_rows, test_start, test_stop, space.spare
        )
        n_left = sum_of_lanes(middle - start)
        n_right = parent[N_ROWS] - n_left
        # The larger child takes its parent's place, and so its histogram.
        left, right = (new, old) if n_left <= n_right else (old, new)
        set_leaf(leaves[left], start, middle, test_start, test_middle, n_left, child)
        set_leaf(leaves[right], middle, stop, test_middle, test_stop, n_right, child + 1)
        n_leaves += 1
    return n_leaves


def split_in_order(
    column: Array, threshold: Scalar, rows: Array, start: int, stop: int, spare: Array
) -> int:
    """Move the rows at or below a threshold to the front, and return where the rest begin.

    Both sides stay in order, so that a large subset's memory is always read forwards.
    """
    own, n_right = rows[start:stop], 0
    for place in range(len(own)):
        row = own[place]
        own[at(place - n_right)] = spare[at(n_right)] = row
        n_right += column[row] > threshold
    right = own[len(own) - n_right :]
    for place in range(n_right):
        right[place] = spare[place]
    return stop - n_right


def set_leaf(
    leaf: Array, start: int, stop: int, test_start: int, test_stop: int, n_rows: int, node: int
) -> None:
    leaf[START], leaf[STOP], leaf[TEST_START], leaf[TEST_STOP] = start, stop, test_start, test_stop
    leaf[N_ROWS], leaf[NODE] = n_rows, node


def find_splits(
    new: int,
    old: int,
    places: Array,
    n_features: int,
    extra_bits: int,
    min_leaf: int,
    least_hessian: Scalar,
    space: Space,
) -> None:
    """Find the best splits of two sibling leaves. `old`, the larger, has their parent's histogram.

    For the root the two are the same, and leaf 1, which is not yet in use, stands in as the parent.
    """
    leaves, gains = space.leaves, space.gains
    gains[new] = gains[old] = ZERO
    rows = space.rows[leaves[new, START] : leaves[new, STOP]]
    for group in range(len(places) if leaves[old, N_ROWS] >= 2 * min_leaf else 0):
        first_feature = group * places.shape[2]
        add_rows(space.counts, places[group], n_features - first_feature, rows, space.packed)
        of_parent = space.histograms[old if old != new else 1, group]
        accumulate(space.counts, space.histograms[new, group], of_parent)
        for sibling in range(1 + (old != new)):
            leaf = old if sibling else new
            if leaves[leaf, N_ROWS] >= 2 * min_leaf:
                halves = space.halves[leaf, group, 2 * places.shape[2] :]
                best, gain = score_splits(halves, extra_bits, min_leaf, least_hessian, space.scores)
                if gain > gains[leaf]:
                    feature, last_bin = find_score(space.scores, best)
                    gains[leaf], leaves[leaf, BEST_BIN] = gain, last_bin
                    leaves[leaf, BEST_FEATURE] = first_feature + feature


def add_values(
    n_leaves: int, group: int, rate: float, space: Space, test_logits: Array, kept: Kept, step: int
) -> None:
    """Work out each leaf's value from the unrounded derivatives, and add it to its rows' logits."""
    gradients, hessians, logits = space.derivatives[0], space.derivatives[1], space.logits[group]
    for number in range(n_leaves):
        leaf, gradient, hessian = space.leaves[number], float64(0), float64(0)
        rows = space.rows[leaf[START] : leaf[STOP]]
        tested = space.test_rows[leaf[TEST_START] : leaf[TEST_STOP]]
        for place in range(len(rows)):
            gradient, hessian = gradient + gradients[rows[place]], hessian + hessians[rows[place]]
        gradient, hessian = sum_of_lanes(gradient), sum_of_lanes(hessian)
        value = float32(-rate * gradient / max(hessian, LEAST_HESSIAN))
        for place in range(len(rows)):
            logits[rows[place]] += value
        for place in range(len(tested)):
            test_logits[tested[place]] += value
        if len(kept.nodes) and lane() == 0:
            kept.values[step, group, leaf[NODE]] = value
