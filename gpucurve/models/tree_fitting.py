"""Grow a readable tree with the same kernel as studies use, and summarise the rows at each node."""

from dataclasses import replace

import numpy as np

from gpucurve.data.magnitudes import units_of
from gpucurve.io.tables.tree_columns import TreeTable
from gpucurve.models.information import entropies
from gpucurve.models.tree import DecisionTree, as_columns, code_counts, parents_of
from gpucurve.models.tree_options import REGRESSION, TreeOptions
from gpucurve_kernels.trees.space import FEATURE, LEAF, c45_rules
from gpucurve_kernels.trees.stored import compacted
from gpucurve_kernels.trees.table_tree import branch_counts, fit_table, leaves_of

LEAF_COST = 0.01  # Each leaf of a pruned regression tree must remove this fraction of the error.


def rank_features(table: TreeTable, weights: np.ndarray, criterion: str) -> dict[str, float]:
    """Return the gain of the one best split on each feature alone, highest first."""
    stump = TreeOptions(
        criterion=criterion.removesuffix("_ratio"), prune=False, min_leaf=1, max_depth=1
    )
    gains = {}
    for name, attribute in table.attributes.items():
        alone = replace(table, attributes={name: attribute})
        gains[name] = float(grow_tree(alone, weights, stump).gains[0])
    return dict(sorted(gains.items(), key=lambda item: -float(f"{item[1]:.10g}")))


def grow_tree(table: TreeTable, weights: np.ndarray, options: TreeOptions) -> DecisionTree:
    """Fit a tree to rows whose weights are positive. The default criterion is the gain ratio."""
    criterion, prune = options.criterion or "gain_ratio", options.prune
    depth = options.max_depth or len(weights)
    rules = c45_rules(options.min_leaf, options.confidence)._replace(c45=criterion == "gain_ratio")
    if not prune or criterion == REGRESSION:
        rules = rules._replace(confidence=0.0)

    values, class_names = table.target
    if class_names is None:
        labels, targets = np.zeros(len(values), np.uint8), values.reshape(-1, 1).copy()
    else:
        labels = values.astype(np.uint8)
        targets = np.eye(len(class_names))[labels]
    features = {name: attribute.categories for name, attribute in table.attributes.items()}
    attributes, step = list(table.attributes.values()), len(values) // 100 + 1
    units = units_of(np.array([attribute.values[::step] for attribute in attributes]).T)
    columns, n_codes = as_columns(attributes, units), code_counts(features)
    squared = criterion in ("gini", REGRESSION)

    def with_statistics(nodes: np.ndarray, thresholds: np.ndarray) -> DecisionTree:
        kept, nodes = compacted(nodes, branch_counts(n_codes))
        leaves = leaves_of(columns, n_codes, nodes, thresholds[kept])
        totals, means, variances = _moments(parents_of(nodes, features), leaves, targets, weights)
        return DecisionTree(
            features=features,
            label=table.label,
            class_names=class_names,
            criterion=criterion,
            nodes=nodes,
            thresholds=thresholds[kept],
            units=units,
            weights=totals,
            means=means,
            impurities=variances if squared else entropies(means),
            notes=table.notes,
        )

    tree = with_statistics(
        *fit_table(columns, n_codes, labels, targets, weights, squared, rules, depth)
    )
    return (
        with_statistics(_prune_regression(tree), tree.thresholds)
        if prune and class_names is None
        else tree
    )


def _moments(
    parents: np.ndarray, leaves: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weight of each node's rows, their mean targets, and the sum of their variances."""
    # Squares are taken about the mean, or a large offset would lose them to rounding.
    origin = np.average(targets, axis=0, weights=weights)
    terms = np.column_stack([np.ones(len(leaves)), ((targets - origin) ** 2).sum(axis=1), targets])
    sums = np.zeros((len(parents), terms.shape[1]))
    np.add.at(sums, leaves, terms * weights[:, None])
    for node in range(len(parents) - 1, 0, -1):
        sums[parents[node]] += sums[node]
    totals = sums[:, 0]
    averages = np.where(totals[:, None] > 0, sums, sums[parents])
    averages = averages[:, 1:] / averages[:, :1]
    means = averages[:, 1:]
    variances = averages[:, 0] - ((means - origin) ** 2).sum(axis=1)
    return totals, means, np.where(variances > 1e-12 * averages[:, 0], variances, 0)


def _prune_regression(tree: DecisionTree) -> np.ndarray:
    """Return the nodes of the subtree that minimises the error plus `LEAF_COST` for each leaf."""
    errors, nodes = tree.weights * tree.impurities, tree.nodes.copy()
    as_leaf, as_tree = errors + LEAF_COST * errors[0] * (tree.weights > 0), np.zeros(len(nodes))
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, FEATURE] == LEAF or as_leaf[node] <= as_tree[node]:
            nodes[node, FEATURE], as_tree[node] = LEAF, as_leaf[node]
        as_tree[tree.parents[node]] += as_tree[node]
    return nodes
