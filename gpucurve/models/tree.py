"""A fitted decision tree, with the statistics and the wording of each node."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpucurve.data.notes import Note
from gpucurve.io.tables.tree_columns import Attribute
from gpucurve_kernels.trees.branches import LARGEST
from gpucurve_kernels.trees.space import CHILD, FEATURE, LEAF
from gpucurve_kernels.trees.table_tree import branch_counts, leaves_of

FeatureCategories = Mapping[str, tuple[str, ...] | None]
"""Each feature's name, with its categories, or None if it is numeric."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DecisionTree:
    """A fitted tree. Node 0 is the root, and printing it gives its rules.

    Attributes
    ----------
    features : mapping
        Each feature's name, with its categories, or None if it is numeric.
    class_names : tuple of str, or None
        None for regression.
    nodes : int, (n_nodes, 2)
        Each node's feature, or -1 at a leaf, and its first child. A split on a number has three
        branches: at most the threshold, above it, and missing. A split on text has a branch for
        each category, one for missing, and one for categories that were not seen in training.
    units : (n_features,)
        What each feature is divided by before it meets a threshold: 1, unless float32 could not
        hold its values.
    weights : (n_nodes,)
        The training rows at each node. A branch that no row took predicts as its parent does.
    means : (n_nodes, n_classes or 1)
        Each class's share of those rows, or their mean.
    impurities : (n_nodes,)
        Their entropy in bits, their Gini impurity, or their variance.
    """

    features: FeatureCategories
    label: str
    class_names: tuple[str, ...] | None
    criterion: str
    nodes: np.ndarray
    thresholds: np.ndarray
    units: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    impurities: np.ndarray
    notes: tuple[Note, ...] = ()

    @property
    def n_leaves(self) -> int:
        """The number of leaves that training rows reached."""
        return int(np.count_nonzero((self.nodes[:, FEATURE] == LEAF) & (self.weights > 0)))

    @property
    def depth(self) -> int:
        """The number of splits on the longest path."""
        return max(depth for _, depth in self.walk())

    @cached_property
    def parents(self) -> np.ndarray:
        """Each node's parent. The root is its own."""
        return parents_of(self.nodes, self.features)

    @cached_property
    def gains(self) -> np.ndarray:
        """The fall in impurity from each node to its children: 0 at a leaf."""
        masses = self.weights * self.impurities
        after = np.bincount(self.parents[1:], masses[1:], len(masses))
        is_split = self.nodes[:, FEATURE] != LEAF
        return np.maximum(masses - after, 0) * is_split / np.where(is_split, self.weights, 1)

    @property
    def importances(self) -> np.ndarray:
        """Each feature's share of the gains of all splits, weighted by their rows."""
        totals = np.bincount(
            self.nodes[:, FEATURE] + 1, self.gains * self.weights, len(self.features) + 1
        )[1:]
        return totals / (totals.sum() or 1)

    def feature_at(self, node: int) -> str | None:
        """Return the name of the feature that a node splits on, or None at a leaf."""
        feature = self.nodes[node, FEATURE]
        return None if feature == LEAF else list(self.features)[feature]

    def children(self, node: int) -> list[int]:
        """Return a node's children that training rows reached."""
        start, stop = 1 + np.searchsorted(self.parents[1:], [node, node + 1])
        return [child for child in range(start, stop) if self.weights[child] > 0]

    def walk(self, max_depth: float = np.inf) -> Iterator[tuple[int, int]]:
        """Yield each node and its depth, depth first, in the order in which they are printed."""
        waiting = [(0, 0)]
        while waiting:
            node, depth = waiting.pop()
            yield node, depth
            if depth < max_depth:
                waiting += [(child, depth + 1) for child in reversed(self.children(node))]

    def condition(self, node: int) -> str:
        """Say what takes a row to this node from its parent, without the feature's name."""
        parent = self.parents[node]
        branch, threshold = node - self.nodes[parent, CHILD], self.thresholds[parent]
        if (categories := self.features[self.feature_at(parent) or ""]) is not None:
            return f"= {categories[branch]}" if branch < len(categories) else "is missing"
        value = f"{float(threshold) * float(self.units[self.nodes[parent, FEATURE]]):.7g}"
        at_most = "is known" if threshold == LARGEST else f"<= {value}"
        return [at_most, f"> {value}", "is missing"][branch]

    def question(self, node: int) -> str:
        """Return a node's feature and condition, or at the root the label."""
        return (
            f"{self.feature_at(self.parents[node])} {self.condition(node)}" if node else self.label
        )

    def answer(self, node: int) -> str:
        """Return a node's commonest class, or its mean."""
        if self.class_names is None:
            return f"{self.means[node, 0]:.4g}"
        return self.class_names[self.means[node].argmax()]

    def contents(self, node: int) -> str:
        """Count a node's training rows."""
        weight = float(self.weights[node])
        if self.class_names is None:
            parts = [f"mean {self.answer(node)}", f"SD {self.impurities[node] ** 0.5:.3g}"]
        else:
            counts = zip(self.class_names, self.means[node] * weight, strict=True)
            parts = [f"{name}: {_count(count)}" for name, count in counts if count]
        return f"{_count(weight)} {'row' if weight == 1 else 'rows'} ({', '.join(parts)})"

    def gain_text(self, gain: float) -> str:
        """Format a gain with three decimals, or with four significant figures for regression."""
        return f"{gain:.4g}" if self.class_names is None else f"{gain:.3f}"

    def means_for(self, attributes: Sequence[Attribute]) -> np.ndarray:
        """Return `means` at the leaf of each row."""
        columns, n_codes = as_columns(attributes, self.units), code_counts(self.features)
        return self.means[leaves_of(columns, n_codes, self.nodes, self.thresholds)]

    def __str__(self) -> str:
        lines = []
        for node, depth in self.walk():
            head = "|   " * (depth - 1) + self.question(node)
            if self.feature_at(node) is None:
                lines.append(f"{head} -> {self.answer(node)}    {self.contents(node)}")
            else:
                gain = f"{self.feature_at(node)} gains {self.gain_text(self.gains[node])}"
                lines.append(f"{head}    {self.contents(node)}; {gain}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<DecisionTree of {self.label!r}: {self.n_leaves:,} leaves, depth {self.depth}>"


def code_counts(features: FeatureCategories) -> np.ndarray:
    """Return each feature's number of codes: its categories, missing and unseen. A number has 0."""
    return np.array([0 if it is None else len(it) + 2 for it in features.values()], np.int64)


def as_columns(attributes: Sequence[Attribute], units: np.ndarray) -> np.ndarray:
    """Return values as the kernels take them. A number that is not finite is missing."""
    columns = np.empty((len(attributes), len(attributes[0].values)), np.float32)
    for column, (values, categories), unit in zip(columns, attributes, units, strict=True):
        missing = np.inf if categories is None else len(categories)
        column[:] = np.where(np.isfinite(values), (values / unit).clip(-LARGEST, LARGEST), missing)
    return columns


def parents_of(nodes: np.ndarray, features: FeatureCategories) -> np.ndarray:
    """Return the parents of nodes that are numbered level by level."""
    n_children = np.append(branch_counts(code_counts(features)), 0)[nodes[:, FEATURE]]
    return np.append(0, np.repeat(np.arange(len(nodes)), n_children))


def _count(weight: float) -> str:
    return f"{weight:,.2f}".rstrip("0").rstrip(".")
