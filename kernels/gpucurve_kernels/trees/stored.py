"""Trees that are kept after growing: their compact form, and how they score new rows."""

import numpy as np

from gpucurve_kernels.lanes import LANES, Array, lane, team, teams
from gpucurve_kernels.trees.branches import leaf_of
from gpucurve_kernels.trees.space import CHILD, FEATURE, LEAF


def compacted(nodes: np.ndarray, n_branches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Renumber, level by level, the nodes that the root leads to.

    `n_branches` has the number of children of a split on each feature. Return the nodes'
    old numbers, and their FEATURE and CHILD columns.
    """
    n_branches, levels = np.append(n_branches, 0), [np.zeros(1, int)]
    while (counts := n_branches[nodes[levels[-1], FEATURE]]).any():
        firsts = nodes[levels[-1], CHILD] - (counts.cumsum() - counts)
        levels.append(np.repeat(firsts, counts) + np.arange(counts.sum()))
    kept = np.concatenate(levels)
    features = nodes[kept, FEATURE]
    counts = n_branches[features]
    children = np.where(features == LEAF, 0, 1 + counts.cumsum() - counts)
    return kept, np.column_stack([features, children]).astype(np.int32)


def add_shares(
    roots: Array, nodes: Array, thresholds: Array, shares: Array, columns: Array, scores: Array
) -> None:
    """Add up each row's class shares over the trees. A lane keeps to its own rows."""
    for root in roots:
        for row in range(team() * LANES + lane(), len(scores), teams() * LANES):
            leaf = leaf_of(root, columns, row, nodes, thresholds, None)
            for label in range(scores.shape[1]):
                scores[row, label] += shares[leaf, label]


def add_leaf_values(
    roots: Array,
    classes: Array,
    nodes: Array,
    thresholds: Array,
    values: Array,
    columns: Array,
    logits: Array,
) -> None:
    """Add each boosted tree's values to its class's logits. A lane keeps to its own rows."""
    for tree in range(len(roots)):
        own = logits[classes[tree]]
        for row in range(team() * LANES + lane(), len(own), teams() * LANES):
            own[row] += values[leaf_of(roots[tree], columns, row, nodes, thresholds, None)]
