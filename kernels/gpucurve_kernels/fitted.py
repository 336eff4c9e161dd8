"""Classifiers that are kept, as named arrays, to score rows that come later.

Each is fitted by the routines that studies use, on a `Fits` of one subset under one labelling.
`fit` returns host arrays, and `scores` wants them on its target. `is_whole` checks arrays that
came from a file, since kernels check no index.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.neighbours import predict_knn
from gpucurve_kernels.svm.linear import apply_linear, fit_linear
from gpucurve_kernels.svm.pairs import pair_signs
from gpucurve_kernels.svm.rbf import apply_rbf, fit_rbf
from gpucurve_kernels.target import Target
from gpucurve_kernels.trees.forest import keep_forest
from gpucurve_kernels.trees.rows import as_columns
from gpucurve_kernels.trees.single import fit_trees
from gpucurve_kernels.trees.space import LEAF, Rules, c45_rules
from gpucurve_kernels.trees.stored import add_shares, compacted


class Planes(NamedTuple):
    """A linear SVM, as `fit_linear` gives it."""

    centre: Array
    planes: Array

    @classmethod
    def fit(cls, target: Target, fits: Fits, *, C: float) -> "Planes":
        return cls._make(target.to_host(array[0]) for array in fit_linear(target, fits, C=C))

    def scores(self, target: Target, rows: Array, n_classes: int) -> Array:
        centre, planes = (array[None] for array in self)
        return apply_linear(target, centre, planes, rows[None], n_classes).scores[0]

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
            target, centre, scale, vectors, weights, intercepts, rows[None], n_classes
        ).scores[0]

    def is_whole(self, n_features: int, n_classes: int) -> bool:
        n_pairs, n = len(pair_signs(n_classes)), len(self.vectors)
        wanted = [(1, n_features), (1, 1), (n, n_features), (n_pairs, n), (n_pairs, 1)]
        return _shapes(self) == wanted


class Neighbours(NamedTuple):
    """kNN is its training rows. `k` has one element."""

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
        n, (features, children) = len(self.nodes), self.nodes.T
        leads_on = (np.arange(n) < children) & (children < n - 1)
        return (
            _shapes(self) == [(len(self.roots),), (n, 2), (n,), (n, n_classes)]
            and self.roots.dtype.kind == self.nodes.dtype.kind == "i"
            and bool(((self.roots >= 0) & (self.roots < n)).all())
            and bool(((features == LEAF) | (leads_on & (features >= 0))).all())
            and bool(features.max() < n_features)
        )


Fitted: TypeAlias = Planes | Support | Neighbours | Trees


def _shapes(arrays: Fitted) -> list[tuple[int, ...]]:
    return [array.shape for array in arrays]
