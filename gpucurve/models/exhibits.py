"""Fit the embedding and the readable tree that a study's report shows."""

import contextlib
from collections.abc import Iterator

import numpy as np

from gpucurve.data.dataset import Dataset, class_counts
from gpucurve.data.exhibits import EmbeddedRows, Exhibits, TreeLine
from gpucurve.data.magnitudes import units_of
from gpucurve.errors import InputError
from gpucurve.models.graph_embedding import graph_embedding, imputed, sample_rows
from gpucurve.models.information import entropies
from gpucurve_kernels.fits import Fits
from gpucurve_kernels.fitted import Trees
from gpucurve_kernels.target import CPU
from gpucurve_kernels.trees.space import LEAF

MOST_ROWS, TREE_DEPTH = 1000, 3


def exhibits_of(dataset: Dataset, seed: int) -> Exhibits:
    seed %= 2**32
    rows, embedding = sample_rows(dataset.labels, MOST_ROWS, seed), None
    with contextlib.suppress(InputError):  # too few different rows
        places = graph_embedding(dataset, rows, seed)
        embedding = EmbeddedRows(
            coordinates=places.coordinates.round(3).tolist(), classes=places.classes.tolist()
        )
    return Exhibits(
        n_sampled=len(rows),
        n_cases=len(dataset.case_names),
        embedding=embedding,
        tree=_tree(dataset, rows),
        thumbnails=dict(dataset.thumbnails),
    )


def _tree(dataset: Dataset, rows: np.ndarray) -> list[TreeLine]:
    """Describe the top of a study's own `c45`, whose kernel need not be compiled again."""
    units = units_of(features := imputed(dataset.features[rows]))
    features = (features / units).clip(-1e38, 1e38)
    present, labels = np.unique(dataset.labels[rows], return_inverse=True)
    names, weights = [dataset.class_names[code] for code in present], np.ones(len(rows))
    fits = Fits.of_one(
        np, features, labels.astype(np.uint8), weights, features[:1], max(len(names), 2)
    )
    tree = Trees.fit_single(CPU, fits, min_leaf=max(2, len(rows) // 50), confidence=0.25)

    def walk(node: int, own: np.ndarray, depth: int, condition: str) -> Iterator[TreeLine]:
        (feature, child), threshold = tree.nodes[node], tree.thresholds[node]
        counts = np.bincount(labels[own], minlength=len(names))
        is_end = feature == LEAF or depth == TREE_DEPTH
        is_above = features[own, feature].astype(np.float32) > threshold
        yield TreeLine(
            depth=depth,
            condition=condition,
            contents=", ".join(f"{it}: {n:,}" for it, n in zip(names, counts, strict=True) if n),
            answer=names[counts.argmax()] if is_end else None,
            gain=None if is_end else f"gain {_gain(labels[own], is_above):.3f}",
        )
        for side, sign in enumerate("" if is_end else "\N{LESS-THAN OR EQUAL TO}>"):
            question = f"{dataset.feature_names[feature]} {sign} {threshold * units[feature]:.4g}"
            yield from walk(child + side, own[is_above == side], depth + 1, question)

    return [*walk(0, np.arange(len(rows)), 0, "All")]


def _gain(labels: np.ndarray, is_above: np.ndarray) -> float:
    sides = class_counts(is_above, labels, (2, labels.max() + 1))
    after = np.average(entropies(sides), weights=sides.sum(axis=1))
    return float(entropies(sides.sum(axis=0)) - after)
