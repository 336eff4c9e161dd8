"""Choose a node's split, by information gain or by C4.5's gain ratio.

Of tied gains, the first feature wins. `cuts` has the search within one feature.
"""

import math

from gpucurve_kernels.bits import at, x_log2_x
from gpucurve_kernels.lanes import LANES, Array, float32, inlined, int64, lane, max_of_lanes, sync
from gpucurve_kernels.trees.cuts import best_cut, count_cuts, entropy_terms
from gpucurve_kernels.trees.mixed import Mixed, best_mixed_split
from gpucurve_kernels.trees.space import LEAF, TIED, Node, Space


def by_gain(
    columns: Array, least: float, node: Node, space: Space, n_codes: Array, mixed: Mixed | None
) -> tuple[int, int]:
    """Return the feature and cut with the most gain, even if that is 0; LEAF if there is no cut."""
    n_rows, bar = node.stop - node.start, -1.0
    for feature in range(lane(), len(columns), LANES):
        column, rows = columns[feature], node.rows[feature, node.start : node.stop]
        gain, cut = -1.0, 0
        if mixed is not None and (mixed.squared or not is_plain(column, rows, n_codes[feature])):
            is_text = n_codes[feature] > 0
            gain, cut, _, _ = best_mixed_split(column, rows, is_text, least, node, space, mixed)
        elif bar < node.impurity - TIED:  # otherwise no cut can gain more
            first, end = (
                (1, n_rows)
                if mixed is None
                else allowed_cuts(rows, space.weights, least * node.unit)
            )
            gain, cut, _ = best_cut(column, rows, first, end, bar, node, space)
        space.gains[feature], space.cuts[feature] = gain if cut else -1.0, cut
        bar = max(bar, space.gains[feature])
    bar = max_of_lanes(bar) - TIED
    sync()
    for feature in range(len(columns)):
        if space.gains[feature] >= bar and space.cuts[feature]:
            return feature, int64(space.cuts[feature])
    return LEAF, 0


def by_gain_ratio(
    columns: Array,
    tied: Array,
    min_leaf: float,
    node: Node,
    space: Space,
    n_codes: Array,
    mixed: Mixed | None,
) -> tuple[int, int]:
    """Return C4.5's choice (release 8; Quinlan, JAIR 1996), in the form of `by_gain`.

    Each feature's best gain is penalised for the number of cuts that were tried. Of the features
    with at least the average gain, the one with the highest ratio to the split's own entropy wins.
    """
    least = fewest_rows_in_branch(min_leaf, node.total / node.unit, len(space.totals))
    for feature in range(lane(), len(columns), LANES):
        column, rows = columns[feature], node.rows[feature, node.start : node.stop]
        space.gains[feature] = 0.0
        if mixed is not None and not is_plain(column, rows, n_codes[feature]):
            is_text = n_codes[feature] > 0
            gain, cut, spread, n_cuts = best_mixed_split(
                column, rows, is_text, min_leaf if is_text else least, node, space, mixed
            )
            if cut:  # a text feature that gains nothing still counts in the average
                gain = max(gain - penalty_for_cuts(n_cuts, node), 1e-12 if is_text else 0.0)
                space.gains[feature], space.cuts[feature] = gain, cut
                space.ratios[feature] = gain / spread
            continue
        first, end = allowed_cuts(rows, space.weights, least * node.unit)
        n_cuts = count_cuts(column, rows, first, end) if tied[feature] else end - first
        if n_cuts > 0:
            charge = penalty_for_cuts(n_cuts, node)
            gain, cut, weight = best_cut(column, rows, first, end, charge, node, space)
            if cut:
                space.gains[feature], space.cuts[feature] = gain - charge, cut
                spread = -entropy_terms(weight, node.total, float32(1 / node.total))
                space.ratios[feature] = (gain - charge) / spread
    sync()
    gain_sum, n_useful = 0.0, 0
    for gain in space.gains:
        gain_sum, n_useful = gain_sum + gain, n_useful + (gain > 0)
    best, best_ratio, enough = LEAF, 0.0, max(gain_sum / max(n_useful, 1) - 1e-3, TIED)
    for feature in range(len(columns)):
        if space.gains[feature] >= enough and space.ratios[feature] > best_ratio + TIED:
            best, best_ratio = feature, space.ratios[feature]
    return (best, int64(space.cuts[best])) if best != LEAF else (LEAF, 0)


def is_plain(column: Array, rows: Array, n_codes: int) -> bool:
    """Whether a feature is a number that none of these rows lacks. Missing ones come last."""
    return n_codes == 0 and column[rows[-1]] < math.inf


@inlined
def fewest_rows_in_branch(min_leaf: float, n_rows: float, n_classes: int) -> float:
    """Return the fewest rows that C4.5 allows on either side of a threshold."""
    return max(min_leaf, min(0.1 * n_rows / n_classes, 25.0))


@inlined
def penalty_for_cuts(n_cuts: int, node: Node) -> float:
    return x_log2_x(float32(n_cuts)) * node.unit / (n_cuts * node.total)


@inlined
def allowed_cuts(rows: Array, weights: Array, least: float) -> tuple[int, int]:
    """Return the range of cuts that leave the `least` weight on both sides."""
    enough = int64(least * (1 - 1e-5))  # weights were rounded, and may fall a little short
    first = weight = 0
    while weight < enough and first < len(rows):
        weight, first = weight + weights[rows[at(first)]], first + 1
    last, weight = len(rows), 0
    while weight < enough and last > 0:
        weight, last = weight + weights[rows[at(last - 1)]], last - 1
    return first, last + 1
