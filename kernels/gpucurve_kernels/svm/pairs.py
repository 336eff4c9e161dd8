"""What the two SVMs share: a problem for each pair of classes, and the vote among the pairs."""

import functools
from collections.abc import Callable

import numpy as np

from gpucurve_kernels.fits import Fits, Predictions, Shape, row_chunks
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.svm import smo
from gpucurve_kernels.svm.smo import ROW_MULTIPLE
from gpucurve_kernels.target import Target

MAX_GRAM_ROWS = 20_000
"""The most training rows for which a Gram matrix, here of 1.6 GB, is built."""


def centred_and_padded(target: Target, fits: Fits) -> tuple[Array, Array]:
    """Return the padded training rows less their mean, and that mean, (n_subsets, 1, n_features).

    A shift does not change an SVM, and float32 products of features far from 0 would lose digits.
    """
    xp, (n_subsets, max_train, n_features) = target.xp, fits.train.shape
    centre = fits.train.sum(axis=1, keepdims=True) / fits.n_train[:, None, None]
    rows = xp.zeros((n_subsets, -(-max_train // ROW_MULTIPLE) * ROW_MULTIPLE, n_features))
    xp.subtract(fits.train, centre, out=rows[:, :max_train])
    rows[:, :max_train] *= fits.is_row(xp)[..., None]
    return rows, centre


@functools.cache
def pair_signs(n_classes: int) -> np.ndarray:
    """Return (n_pairs, n_classes): 1 for a pair's first class and -1 for its second."""
    first, second = np.triu_indices(n_classes, 1)
    identity = np.eye(n_classes, dtype=np.float32)
    return identity[first] - identity[second]


def limits_of(xp: Array, fits: Fits, C: float, n_rows: int) -> Array:
    """Return each row's sign times its cost, (n_subsets, n_labellings * n_pairs, n_rows)."""
    n_subsets, n_labellings, max_train = fits.labels.shape
    costs = xp.asarray(C * pair_signs(fits.n_classes).astype(np.float64))
    limits = xp.zeros((n_subsets, n_labellings, len(costs), n_rows))
    for pair, cost in enumerate(costs):
        xp.multiply(cost.take(fits.labels), fits.weights, out=limits[:, :, pair, :max_train])
    return limits.reshape(n_subsets, -1, n_rows)


def run_smo(
    target: Target,
    grams: Array,
    lengths: Array,
    limits: Array,
    max_steps: int,
    overshoot: np.float32,
    weights: Array,
    outputs: Array,
) -> Array:
    """Improve `weights` in place, and return the intercepts, (n_subsets, n_problems, 1)."""
    xp = target.xp
    n_subsets, n_problems, n_rows = limits.shape
    assert n_rows <= smo.ROW_MASK
    n_teams, space = target.scratch(n_subsets * n_problems, vectors=(np.float32, 3, n_rows))
    intercepts = xp.empty((n_subsets, n_problems), np.float32)
    target.launch(
        smo.solve_all, n_teams,
        grams, grams.diagonal(0, 1, 2).copy(), lengths, limits, max_steps, overshoot,
        weights, outputs, intercepts, space["vectors"], loop=n_rows,
    )  # fmt: skip
    return intercepts[..., None]


def vote(
    target: Target, test: Array, shape: Shape, width: int, decide: Callable[[Array], Array]
) -> Predictions:
    """Let each pair vote on each test row. As in libsvm, tied votes go to the lowest class.

    `decide` turns rows into (n_subsets, n_problems, n_rows), and needs `width` floats for each.
    """
    xp, (n_subsets, n_labellings, n_scored, n_rows, n_classes) = target.xp, shape
    signs, predictions = xp.asarray(pair_signs(n_classes)), shape.blank(xp)
    scores = predictions.scores.reshape(n_subsets, n_scored, n_rows, n_classes)
    bytes_per_row = 4 * n_subsets * (width + n_labellings * len(signs))
    for chunk in row_chunks(n_rows, target.chunk_bytes, bytes_per_row):
        decisions = decide(test[:, chunk]).reshape(n_subsets, n_labellings, len(signs), -1)
        margins = decisions[:, :n_scored].swapaxes(2, 3) @ signs
        if n_classes == 2:
            predictions.classes[..., chunk] = decisions[:, :, 0] <= 0
            scores[:, :, chunk] = margins
        else:
            leads = (2 * (decisions > 0).astype(np.float32) - 1).swapaxes(2, 3) @ signs
            predictions.classes[..., chunk] = leads.argmax(axis=3)
            votes = (leads[:, :n_scored] + n_classes - 1) / 2
            scores[:, :, chunk] = votes + margins / (3 * (abs(margins) + 1))
    return predictions
