"""Fitted classifiers, as named arrays that can be saved, and used later to score new rows.

Each is fitted by the routines that studies use, on a `Fits` of one subset under one labelling.
`fit` returns arrays on the host, and `scores` needs them on its target. `is_whole` checks that
arrays from a file fit together, because kernels do not check their indices.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpucurve_kernels.fits import Fits, Shape
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.logistic.regression import fit_logistic
from gpucurve_kernels.logits import as_logits, count_logits, scores_from
from gpucurve_kernels.neighbours import predict_knn
from gpucurve_kernels.svm.linear import apply_linear, fit_linear
from gpucurve_kernels.svm.pairs import pair_signs
from gpucurve_kernels.svm.rbf import apply_rbf, fit_rbf
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees import boosting
from gpucurve_kernels.trees.forest import keep_forest
from gpucurve_kernels.trees.rows import as_columns
from gpucurve_kernels.trees.single import fit_trees
from gpucurve_kernels.trees.space import CHILD, FEATURE, LEAF, Rules, c45_rules
from gpucurve_kernels.trees.stored import BLOCK_ROWS, add_leaf_values, add_shares, compacted


class Planes(NamedTuple):
    """A linear SVM, as `fit_linear` gives it."""

    centre: Array
    planes: Array

    @classmethod
    def fit(cls, target: Target, fits: Fits, *, C: float) -> "Planes":
        return cls._make(target.to_host(array[0]) for array in fit_linear(target, fits, C=C))

    def scores(self, target: Target, rows: Array, n_classes: int) -> Array:
        centre, planes = (array[None] for array in self)
        return apply_linear(target, centre, planes, rows[None], _one(rows, n_classes)).scores[0]

    def is_whole(self, n_features: int, n_classes: int) -> bool:
        return _shapes(self) == [(1, n_features), (len(pair_signs(n_classes)), n_features + 1)]


class Support(NamedTuple):
    """An RBF SVM, as `fit_rbf` gives it."""

    centre: Array
    scale: Array
    vectors: Array
    weights: Array
    intercepts: Array

    @classmethod
    def fit(cls, target: Target, fits: Fits, *, C: float, gamma: float | None) -> "Support":
        solution = fit_rbf(target, fits, C=C, gamma=gamma)
        return cls._make(target.to_host(array[0].copy()) for array in solution)

    def scores(self, target: Target, rows: Array, n_classes: int) -> Array:
        centre, scale, vectors, weights, intercepts = (array[None] for array in self)
        return apply_rbf(
            target, centre, scale, vectors, weights, intercepts, rows[None], _one(rows, n_classes)
        ).scores[0]

    def is_whole(self, n_features: int, n_classes: int) -> bool:
        n_pairs, n = len(pair_signs(n_classes)), len(self.vectors)
        wanted = [(1, n_features), (1, 1), (n, n_features), (n_pairs, n), (n_pairs, 1)]
        return _shapes(self) == wanted


class Neighbours(NamedTuple):
    """A kNN classifier, which consists of its training rows. `k` is an array of one element."""

    rows: Array
    labels: Array
    weights: Array
    k: Array

    @classmethod
    def fit(cls, target: Target, fits: Fits, *, k: int) -> "Neighbours":
        arrays = fits.train[0], fits.labels[0, 0], fits.weights[0, 0]
        return cls._make([*map(target.to_host, arrays), np.array([k])])

    def scores(self, target: Target, rows: Array, n_classes: int) -> Array:
        fits = Fits.of_one(target.xp, self.rows, self.labels, self.weights, rows, n_classes)
        return predict_knn(target, fits, k=int(self.k[0])).scores[0]

    def is_whole(self, n_features: int, n_classes: int) -> bool:
        n = len(self.rows)
        return (
            _shapes(self) == [(n, n_features), (n,), (n,), (1,)]
            and self.labels.dtype == np.uint8
            and bool(self.labels.max() < n_classes and self.k[0] >= 1)
        )


class Trees(NamedTuple):
    """One tree or a forest. `nodes` is as in `trees.space`, and `shares` are each leaf's votes."""

    roots: Array
    nodes: Array
    thresholds: Array
    shares: Array

    @classmethod
    def fit_single(cls, target: Target, fits: Fits, **c45: float) -> "Trees":
        space = fit_trees(target, fits, c45_rules(**c45) if c45 else Rules(c45=False))[1]
        arrays = space.nodes[:1], space.thresholds[:1], space.tallies[:1]
        return cls._joined(fits.train.shape[2], *map(target.to_host, arrays))

    @classmethod
    def fit_forest(cls, target: Target, fits: Fits, *, trees: int) -> "Trees":
        return cls._joined(
            fits.train.shape[2], *map(target.to_host, keep_forest(target, fits, trees))
        )

    @classmethod
    def _joined(cls, n_features: int, nodes: Array, thresholds: Array, tallies: Array) -> "Trees":
        parts, n_before = [], 0
        for tree, limits, tally in zip(nodes, thresholds, tallies, strict=True):
            kept, own = compacted(tree, np.full(n_features, 2))
            is_leaf = own[:, :1] == LEAF
            own[:, 1:] += ~is_leaf * n_before
            votes = tally[kept] * is_leaf
            shares = votes / np.where(is_leaf, len(nodes) * votes.sum(axis=1, keepdims=True), 1)
            parts.append(([n_before], own, limits[kept], shares.astype(np.float32)))
            n_before += len(kept)
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def scores(self, target: Target, rows: Array, n_classes: int) -> Array:
        scores = target.xp.zeros((len(rows), n_classes), np.float32)
        n_teams = target.n_teams(-(-len(rows) // target.lanes))
        target.launch(add_shares, n_teams, *self, as_columns(target.xp, rows[None])[0], scores)
        return scores

    def is_whole(self, n_features: int, n_classes: int) -> bool:
        n = len(self.nodes)
        has_shapes = _shapes(self) == [(len(self.roots),), (n, 2), (n,), (n, n_classes)]
        return has_shapes and _leads_to_leaves(self.roots, self.nodes, n_features)


class Coefficients(NamedTuple):
    """A logistic regression: (n_logits, n_features) and (n_logits, 1), as in `logits`."""

    coefficients: Array
    intercepts: Array

    @classmethod
    def fit(cls, target: Target, fits: Fits, C: float, is_lasso: bool) -> "Coefficients":
        return cls._make(target.to_host(it[0]) for it in fit_logistic(target, fits, C, is_lasso))

    def scores(self, target: Target, rows: Array, n_classes: int) -> Array:
        return scores_from(target.xp, self.coefficients @ rows.T + self.intercepts)

    def is_whole(self, n_features: int, n_classes: int) -> bool:
        n_logits = count_logits(n_classes)
        return _shapes(self) == [(n_logits, n_features), (n_logits, 1)]


class BoostedTrees(NamedTuple):
    """Each class's starting logit, and trees as in `Trees`, each of which adds to one class's."""

    starts: Array
    roots: Array
    classes: Array
    nodes: Array
    thresholds: Array
    values: Array

    @classmethod
    def fit(cls, target: Target, fits: Fits, rules: boosting.Rules) -> "BoostedTrees":
        starts, kept = boosting.keep_boost(target, fits, rules)
        nodes, thresholds, values = map(target.to_host, kept)
        rounds, classes = np.nonzero(values.any(axis=2))
        roots = np.arange(len(rounds), dtype=np.int32) * nodes.shape[2]
        nodes = nodes[rounds, classes]
        nodes[..., CHILD] = np.where(
            nodes[..., FEATURE] == LEAF, 0, nodes[..., CHILD] + roots[:, None]
        )
        return cls(
            target.to_host(starts), roots, classes.astype(np.int32), nodes.reshape(-1, 2),
            thresholds[rounds, classes].ravel(), values[rounds, classes].ravel(),
        )  # fmt: skip

    def scores(self, target: Target, rows: Array, n_classes: int) -> Array:
        xp, n_teams = target.xp, target.n_teams(-(-len(rows) // BLOCK_ROWS))
        logits = self.starts[:, None].repeat(len(rows), axis=1)
        columns, reached = as_columns(xp, rows[None])[0], xp.empty(len(rows), np.int32)
        target.launch(add_leaf_values, n_teams, *self[1:], columns, reached, logits)
        return scores_from(xp, as_logits(logits))

    def is_whole(self, n_features: int, n_classes: int) -> bool:
        n, n_trees = len(self.nodes), len(self.roots)
        return (
            _shapes(self) == [(n_classes,), (n_trees,), (n_trees,), (n, 2), (n,), (n,)]
            and self.classes.dtype.kind == "i"
            and bool(((self.classes >= 0) & (self.classes < n_classes)).all())
            and _leads_to_leaves(self.roots, self.nodes, n_features)
        )


@dataclass(frozen=True)
class Selected:
    """A classifier that sees only some `features`. It acts as one named tuple of all the arrays."""

    features: Array
    fitted: Any

    def scores(self, target: Target, rows: Array, n_classes: int) -> Array:
        return self.fitted.scores(target, rows.take(self.features, axis=1), n_classes)

    def is_whole(self, n_features: int, n_classes: int) -> bool:
        return (
            (self.features.ndim, self.features.dtype.kind) == (1, "i")
            and bool(((self.features >= 0) & (self.features < n_features)).all())
            and self.fitted.is_whole(len(self.features), n_classes)
        )

    def __iter__(self) -> Iterator[Array]:
        return iter((self.features, *self.fitted))

    def _make(self, arrays: Iterable[Array]) -> "Selected":
        features, *others = arrays
        return Selected(features, self.fitted._make(others))

    def _asdict(self) -> dict[str, Array]:
        return {"features": self.features, **self.fitted._asdict()}


type Fitted = Planes | Support | Neighbours | Trees | Coefficients | BoostedTrees | Selected


def read_fitted(kind: Any, features: Array = None, **arrays: Array) -> Fitted:
    """Return a classifier of one of the types above, from the arrays that `_asdict` names."""
    return kind(**arrays) if features is None else Selected(features, kind(**arrays))


def _one(rows: Array, n_classes: int) -> Shape:
    return Shape(1, 1, 1, len(rows), n_classes)


def _leads_to_leaves(roots: Array, nodes: Array, n_features: int) -> bool:
    """Return whether every path from a root stays within the nodes and the features, and ends."""
    n, (features, children) = len(nodes), nodes.T
    leads_on = (np.arange(n) < children) & (children < n - 1)
    return (
        roots.dtype.kind == nodes.dtype.kind == "i"
        and bool(((roots >= 0) & (roots < n)).all())
        and bool(((features == LEAF) | (leads_on & (features >= 0))).all())
        and bool((features < n_features).all())
    )


def _shapes(arrays: Fitted) -> list[tuple[int, ...]]:
    return [array.shape for array in arrays]
