"""The memory in which a team grows one tree."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gpucurve_kernels.lanes import Array, team
from gpucurve_kernels.target import Target

# The columns of `Space.nodes`. A node owns the places START to STOP in every feature's rows.
# Its children are the nodes from CHILD on, and a leaf's FEATURE is LEAF.
FEATURE, CHILD, LABEL, START, STOP, SIDE, STAGE, DEPTH = range(8)
LEAF = -1

TIED = 1e-6  # gains this close are equal, as in Weka's J48


class Rules(NamedTuple):
    """How a tree is grown and pruned.

    With `c45`, splits are chosen by gain ratio. Two branches of a split need the weight of
    `min_leaf` rows. A `confidence` of 0 means no pruning, and `deviate` is the normal quantile
    at ``1 - confidence``.
    """

    c45: bool
    min_leaf: float = 0.0
    confidence: float = 0.0
    deviate: float = 0.0


def c45_rules(min_leaf: float, confidence: float) -> Rules:
    return Rules(True, float(min_leaf), confidence, NormalDist().inv_cdf(1 - confidence))


class Node(NamedTuple):
    """The rows to split: places `start` to `stop` of each feature's `rows`.

    `total` is their weight, on a scale where a weight of 1 is `unit`. `impurity` is their entropy
    in bits, or their variance in some mixed tables. `share` and `tightness` come from
    `cuts.two_class_terms`.
    """

    rows: Array
    start: int
    stop: int
    total: int
    unit: float
    impurity: float
    share: int
    tightness: float


class Space(NamedTuple):
    """One team's scratch arrays; `allocate` gives each a leading axis of teams.

    Attributes
    ----------
    nodes, thresholds
        The tree. A row goes to the first child when its value is at most the threshold.
    stack
        The nodes that are yet to be visited.
    rows : (2, n_features, n_rows + 1)
        Each node's rows in the order of each feature. A node's SIDE is its first index here.
    branches : (n_rows,)
        The child that each row goes to.
    labels, weights, packed : (n_rows,)
        Weights are whole numbers here, so that their sums are exact in any order. With two
        classes, `packed` has each weight in the low or high 32 bits, according to its class.
    totals, inverses : (n_classes,)
        The current node's class weights, and their reciprocals.
    left : (n_lanes, n_classes)
        The class weights before a cut.
    block, terms : (n_lanes, 3, n_entries) and (n_lanes, 2, n_entries)
        Scratch space for the module `cuts`, whose blocks are longer with more classes.
    gains, ratios, cuts : (n_features,)
        Each feature's best cut.
    tallies, errors : (n_nodes, n_classes) and (n_nodes,)
        For pruning: class weights, and the errors expected of each subtree.
    arrivals : (n_nodes, n_classes)
        The class weights that a leaf would gain if its branch were raised; 0 between uses.
    """

    nodes: Array
    thresholds: Array
    stack: Array
    rows: Array
    branches: Array
    labels: Array
    weights: Array
    packed: Array
    totals: Array
    inverses: Array
    left: Array
    block: Array
    terms: Array
    gains: Array
    ratios: Array
    cuts: Array
    tallies: Array
    errors: Array
    arrivals: Array


def allocate(
    target: Target, n_trees: int, n_rows: int, n_features: int, n_classes: int, n_nodes: int
) -> tuple[int, Space]:
    """Return the number of teams to launch, and their space."""
    n_entries = 8 * (n_classes + 1)
    n_teams, arrays = target.scratch(
        n_trees,
        nodes=(np.int32, n_nodes, DEPTH + 1),
        thresholds=(np.float32, n_nodes),
        stack=(np.int32, n_nodes),
        rows=(np.uint32, 2, n_features, n_rows + 1),
        branches=(np.uint8, n_rows),
        labels=(np.uint8, n_rows),
        weights=(np.int64, n_rows),
        packed=(np.int64, n_rows),
        totals=(np.int64, n_classes),
        inverses=(np.float64, n_classes),
        left=(np.int64, target.lanes, n_classes),
        block=(np.int32, target.lanes, 3, n_entries),
        terms=(np.float32, target.lanes, 2, n_entries),
        gains=(np.float64, n_features),
        ratios=(np.float64, n_features),
        cuts=(np.int32, n_features),
        tallies=(np.float64, n_nodes, n_classes),
        errors=(np.float64, n_nodes),
        arrivals=(np.float64, n_nodes, n_classes),
    )
    return n_teams, Space(**arrays)


def own_space(spaces: Space) -> Space:
    """Return this team's share of what `allocate` made."""
    s, me = spaces, team()
    return Space(
        s[0][me], s[1][me], s[2][me], s[3][me], s[4][me], s[5][me], s[6][me], s[7][me],
        s[8][me], s[9][me], s[10][me], s[11][me], s[12][me], s[13][me], s[14][me], s[15][me],
        s[16][me], s[17][me], s[18][me],
    )  # fmt: skip
