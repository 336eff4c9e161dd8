"""Which of a node's children a value goes to.

A study's features are all numbers, none is missing, and every split has two branches. There
`n_codes` is None, and the compiler drops all that follows from its being anything else.

In a *mixed* table, `n_codes` has an entry for each feature. For text it is the number of codes,
and each is a branch. For a number it is 0, and the branches are: at most the threshold, above it,
and missing, which is stored as infinity.
"""

import numpy as np

from gpucurve_kernels.lanes import Array, Scalar, float32, inlined, uint32
from gpucurve_kernels.trees.space import CHILD, FEATURE, LEAF

LARGEST = np.finfo(np.float32).max


@inlined
def count_branches(feature: int, n_codes: Array | None) -> int:
    if n_codes is None:
        return 2
    return n_codes[feature] if n_codes[feature] else 3


@inlined
def branch_of(value: Scalar, threshold: Scalar, feature: int, n_codes: Array | None) -> Scalar:
    if n_codes is None:
        return uint32(value > threshold)
    return uint32(value) if n_codes[feature] else uint32((value > threshold) + (value > LARGEST))


@inlined
def branch_limit(branch: int, threshold: Scalar, feature: int, n_codes: Array | None) -> Scalar:
    """Return the largest value that takes a branch, other than the last."""
    if n_codes is None:
        return threshold
    return float32(branch) if n_codes[feature] else LARGEST if branch else threshold


def leaf_of(
    root: int, columns: Array, row: int, nodes: Array, thresholds: Array, n_codes: Array | None
) -> int:
    """Return the leaf that a row reaches. `columns` is (n_features, n_rows)."""
    node = uint32(root)
    while nodes[node, FEATURE] != LEAF:
        feature = uint32(nodes[node, FEATURE])
        branch = branch_of(columns[feature, row], thresholds[node], feature, n_codes)
        node = uint32(nodes[node, CHILD] + branch)
    return node
