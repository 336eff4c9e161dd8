"""One readable tree of a mixed table, grown and pruned by the same code as a study's trees."""

import numpy as np

from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import CPU
from gpucurve_kernels.trees.branches import leaf_of
from gpucurve_kernels.trees.growth import grow
from gpucurve_kernels.trees.mixed import Mixed
from gpucurve_kernels.trees.pruning import prune
from gpucurve_kernels.trees.space import Rules, Space, allocate, own_space


def branch_counts(n_codes: np.ndarray) -> np.ndarray:
    """Return the number of children of a split on each feature."""
    return np.where(n_codes > 0, n_codes, 3)


def fit_table(
    columns: np.ndarray,
    n_codes: np.ndarray,
    labels: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    squared: bool,
    rules: Rules,
    max_depth: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a tree's nodes and thresholds. `Mixed` and `branches` describe the arguments."""
    n_features, n_rows = columns.shape
    if squared:
        targets = (targets - targets.mean(axis=0)) / (targets.std(axis=0).max() or 1)
    mixed = Mixed(targets, squared, max_depth, np.zeros((4, targets.shape[1])))
    order, tied = columns.argsort(axis=1).astype(np.uint32), np.ones(n_features, bool)
    size, n_nodes = np.zeros(1, np.int64), n_rows + int(n_codes.max())
    while not size[0]:  # text features add many empty branches, so retry with more nodes if need be
        n_nodes *= 3
        _, spaces = allocate(CPU, 1, n_rows, n_features, targets.shape[1], n_nodes)
        CPU.launch(
            fit, 1, columns, order, tied, labels, weights, rules, spaces, n_codes, mixed, size
        )
    return spaces.nodes[0], spaces.thresholds[0]


def fit(
    columns: Array,
    order: Array,
    tied: Array,
    labels: Array,
    weights: Array,
    rules: Rules,
    spaces: Space,
    n_codes: Array,
    mixed: Mixed,
    size: Array,
) -> None:
    space, n_rows = own_space(spaces), len(labels)
    size[0] = grow(columns, order, tied, n_rows, labels, weights, rules, space, n_codes, mixed)
    if rules.confidence and size[0] > 1:
        prune(columns, n_rows, labels, weights, size[0], rules, space, n_codes)


def leaves_of(
    columns: np.ndarray, n_codes: np.ndarray, nodes: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """Return the leaf that each row reaches."""
    leaves = np.empty(columns.shape[1], np.int64)
    # Unpickled arrays may be read-only, for which the kernel would be compiled anew.
    CPU.launch(find_leaves, 1, columns, n_codes, nodes.copy(), thresholds.copy(), leaves)
    return leaves


def find_leaves(
    columns: Array, n_codes: Array, nodes: Array, thresholds: Array, leaves: Array
) -> None:
    for row in range(len(leaves)):
        leaves[row] = leaf_of(0, columns, row, nodes, thresholds, n_codes)
