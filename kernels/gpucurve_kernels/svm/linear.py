"""The linear SVM: by SMO where that is quicker, and by an interior-point method elsewhere."""

import numpy as np

from gpucurve_kernels.fits import Fits, Predictions
from gpucurve_kernels.lanes import Array, float32
from gpucurve_kernels.svm import interior_point
from gpucurve_kernels.svm.pairs import MAX_GRAM_ROWS, centred, limits_of, run_smo, vote
from gpucurve_kernels.target import Target

# On a linear kernel SMO zigzags, and steps beyond each line's optimum cut across the zigzag.
OVERSHOOT = float32(1.5)


def predict_linear(target: Target, fits: Fits, *, C: float) -> Predictions:
    """Fit and predict."""
    return apply_linear(target, *fit_linear(target, fits, C=C), fits.test, fits.n_classes)


def fit_linear(target: Target, fits: Fits, *, C: float) -> tuple[Array, Array]:
    """Return each subset's centre, and the hyperplanes about it, with the intercept last."""
    xp = target.xp
    rows, centre = centred(xp, fits)
    _, n_rows, n_features = rows.shape
    limits = limits_of(xp, fits, C, n_rows)
    planes = xp.full((*limits.shape[:2], n_features + 1), np.nan)
    if max_steps := _smo_budget(n_rows, n_features):
        single = rows.astype(np.float32)
        weights, outputs = xp.zeros((2, *limits.shape), np.float32)
        grams = single @ single.swapaxes(1, 2)
        planes[..., -1:] = run_smo(target, grams, limits, max_steps, OVERSHOOT, weights, outputs)
        planes[..., :-1] = weights @ single
    if xp.isnan(planes[..., -1]).any():
        interior_point.solve_unsolved(target, rows, limits, planes)
    return centre, planes


def apply_linear(
    target: Target, centre: Array, planes: Array, test: Array, n_classes: int
) -> Predictions:
    """Predict with what `fit_linear` returned."""

    def decide(rows: Array) -> Array:
        return planes[..., :-1] @ (rows - centre).swapaxes(1, 2) + planes[..., -1:]

    return vote(target, test, n_classes, planes.shape[1], 2 * test.shape[2], decide)


def _smo_budget(n_rows: int, n_features: int) -> int:
    """Return the SMO steps that take as long as an interior-point solve; 0 if too few to try."""
    width = n_features + 8
    steps = 3 * width**2 * (n_rows + 60 + width // 3) // (n_rows + 100)
    hopeless = n_rows > max(3 * n_features, 24) or n_rows > MAX_GRAM_ROWS
    return 0 if hopeless else steps
