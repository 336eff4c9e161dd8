"""Trees that are kept after growing: their compact form, and how they score new rows."""

import numpy as np

from gpucurve_kernels.lanes import LANES, Array, int32, lane, team, teams, uint32
from gpucurve_kernels.trees.branches import leaf_of
from gpucurve_kernels.trees.space import CHILD, FEATURE, LEAF

BLOCK_ROWS = 1024  # that go through the boosted trees together, and so stay in the cache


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
    reached: Array,
    logits: Array,
) -> None:
    """Add each boosted tree's values to its class's logits. A lane keeps to its own rows.

    `reached` is scratch space, with an int32 for each row.
    """
    for start in range(team() * BLOCK_ROWS, len(reached), teams() * BLOCK_ROWS):
        leaves = reached[start : start + BLOCK_ROWS]
        for tree in range(len(roots)):
            _descend_together(roots[tree], nodes, thresholds, columns, start, leaves)
            own = logits[classes[tree], start:]
            for row in range(lane(), len(leaves), LANES):
                own[row] += values[uint32(leaves[row])]


def _descend_together(
    root: int, nodes: Array, thresholds: Array, columns: Array, start: int, reached: Array
) -> None:
    """Find the leaf of each row from `start` on, by showing every split to all the rows.

    That is more comparisons than following each row's own path. But they vectorise, and need no
    branch, so for a small tree it is several times faster. Children come after their parent.
    """
    for row in range(lane(), len(reached), LANES):
        reached[row] = root
    node = last = int32(root)
    while node <= last:
        if nodes[node, FEATURE] != LEAF:
            column, threshold = columns[nodes[node, FEATURE], start:], thresholds[node]
            left, parent = int32(nodes[node, CHILD]), int32(node)
            for row in range(lane(), len(reached), LANES):
                # Arithmetic, because a conditional would be compiled to a slower, masked store.
                step = int32(left - parent + (column[row] > threshold))
                reached[row] += step * (reached[row] == parent)
            last = max(last, left + 1)
        node += 1
