"""Grow a readable tree with the builder that studies use, and describe its nodes."""

import os
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.tables.reading import read_table
from gpucurve.io.tables.selection import Patterns
from gpucurve.io.tables.sources import frame_of_dataframe, frame_of_table
from gpucurve.io.tables.tree_columns import Examples, read_examples
from gpucurve.models.information import entropies
from gpucurve.models.tree import DecisionTree, as_columns, code_counts, parents_of
from gpucurve.options.checks import one_of, whole_number
from gpucurve_kernels.trees.space import FEATURE, LEAF, c45_rules
from gpucurve_kernels.trees.stored import compacted
from gpucurve_kernels.trees.table_tree import branch_counts, fit_table, leaves_of

CLASS_CRITERIA = ("gain_ratio", "gain", "gini")
REGRESSION = "squared_error"
LEAF_COST = 0.01  # the share of the squared error that each leaf of a pruned tree must remove


def fit_tree(
    table: Any,
    label: str = "label",
    *,
    criterion: str | None = None,
    prune: bool = True,
    min_leaf: float = 2,
    max_depth: int | None = None,
    confidence: float = 0.25,
    columns: Patterns = None,
    exclude: Patterns = None,
    text: Patterns = None,
) -> tuple[DecisionTree, dict[str, float]]:
    """Grow one tree on a whole table, and rank its features.

    Parameters
    ----------
    table : path or DataFrame
    label : str
        The column to predict.
    criterion : {"gain_ratio", "gain", "gini", "squared_error"}, optional
        By default C4.5's gain ratio, or the squared error if the label is a measurement.
    prune, min_leaf, max_depth, confidence
        As for `C45Classifier`. Pruning keeps the leaves of a regression tree that each remove
        1% of the squared error.
    columns, exclude, text : str or sequence of str, optional
        Names or patterns of the columns to use, to leave out, and to take as categories.

    Returns
    -------
    tree : DecisionTree
    ranking : dict
        The gain of each feature's best split of the whole table, highest first.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"margin": ["round"] * 4 + ["spiked"] * 4, "label": list("bbbbmmmm")})
    >>> tree, ranking = fit_tree(table)
    >>> print(tree)
    label    8 rows (b: 4, m: 4); margin gains 1.000
    margin = round -> b    4 rows (b: 4)
    margin = spiked -> m    4 rows (m: 4)
    >>> ranking
    {'margin': 1.0}
    """
    if isinstance(table, str | os.PathLike):
        if os.fspath(table).lower().endswith(".h5"):
            raise InputError(f"{table} is no table. For a cohort, a study's report has a tree.")
        frame = frame_of_table(read_table(table))
    elif hasattr(table, "columns"):
        frame = frame_of_dataframe(table)
    else:
        raise InputError(
            f"fit_tree takes a path or a DataFrame, not {type(table).__name__}. "
            "For arrays, use C45Classifier."
        )
    if criterion is not None:
        criterion = one_of("criterion", criterion, (*CLASS_CRITERIA, REGRESSION))
    examples = read_examples(
        frame, label, regression=None if criterion is None else criterion == REGRESSION,
        columns=columns, exclude=exclude, text=text,
    )  # fmt: skip
    criterion = criterion or (REGRESSION if examples.target.texts is None else "gain_ratio")
    weights = np.ones(frame.n_rows)
    tree = grow(examples, weights, criterion, prune, min_leaf, max_depth, confidence)
    return tree, ranking(examples, weights, criterion)


def ranking(examples: Examples, weights: np.ndarray, criterion: str) -> dict[str, float]:
    """Return the gain of the one best split on each feature alone, highest first."""
    criterion, gains = criterion.removesuffix("_ratio"), {}
    for name, attribute in examples.attributes.items():
        alone = replace(examples, attributes={name: attribute})
        gains[name] = float(grow(alone, weights, criterion, False, 1, 1, 0.25).gains[0])
    return dict(sorted(gains.items(), key=lambda item: -float(f"{item[1]:.10g}")))


def grow(
    examples: Examples,
    weights: np.ndarray,
    criterion: str,
    prune: bool,
    min_leaf: float,
    max_depth: int | None,
    confidence: float,
) -> DecisionTree:
    """Fit a tree to rows whose weights are positive."""
    if not (isinstance(min_leaf, Real) and 0 < float(min_leaf) <= 1e6):
        raise InputError(f"min_leaf must be a number above 0, up to 1e6, not {min_leaf!r}.")
    if not (isinstance(confidence, Real) and 1e-9 <= float(confidence) <= 0.5):
        raise InputError(f"confidence must be from 1e-9 to 0.5, such as 0.25, not {confidence!r}.")
    depth = len(weights) if max_depth is None else whole_number("max_depth", max_depth, least=1)
    rules = c45_rules(min_leaf, float(confidence))._replace(c45=criterion == "gain_ratio")
    if not prune or criterion == REGRESSION:
        rules = rules._replace(confidence=0.0)

    values, class_names = examples.target
    if class_names is None:
        labels, targets = np.zeros(len(values), np.uint8), values.reshape(-1, 1).copy()
    else:
        labels = values.astype(np.uint8)
        targets = np.eye(len(class_names))[labels]
    features = {name: attribute.texts for name, attribute in examples.attributes.items()}
    columns, n_codes = as_columns(list(examples.attributes.values())), code_counts(features)
    squared = criterion in ("gini", REGRESSION)

    def described(nodes: np.ndarray, thresholds: np.ndarray) -> DecisionTree:
        kept, nodes = compacted(nodes, branch_counts(n_codes))
        leaves = leaves_of(columns, n_codes, nodes, thresholds[kept])
        totals, means, variances = _moments(parents_of(nodes, features), leaves, targets, weights)
        return DecisionTree(
            features=features,
            label=examples.label,
            class_names=class_names,
            criterion=criterion,
            nodes=nodes,
            thresholds=thresholds[kept],
            weights=totals,
            means=means,
            impurities=variances if squared else entropies(means),
            notes=examples.notes,
        )

    tree = described(*fit_table(columns, n_codes, labels, targets, weights, squared, rules, depth))
    return described(_cut_back(tree), tree.thresholds) if prune and class_names is None else tree


def _moments(
    parents: np.ndarray, leaves: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weight of each node's rows, their mean targets, and the sum of their variances."""
    # Squares are taken about the mean, or a large offset would swallow them.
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


def _cut_back(tree: DecisionTree) -> np.ndarray:
    """Return the nodes of the subtree with the least squared error plus `LEAF_COST` a leaf."""
    errors, nodes = tree.weights * tree.impurities, tree.nodes.copy()
    as_leaf, as_tree = errors + LEAF_COST * errors[0] * (tree.weights > 0), np.zeros(len(nodes))
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, FEATURE] == LEAF or as_leaf[node] <= as_tree[node]:
            nodes[node, FEATURE], as_tree[node] = LEAF, as_leaf[node]
        as_tree[tree.parents[node]] += as_tree[node]
    return nodes
