"""The linear SVM: by SMO where that is quicker, and by an interior-point method elsewhere."""

import numpy as np

from gpucurve_kernels.fits import Fits, Predictions, Shape
from gpucurve_kernels.lanes import Array, float32
from gpucurve_kernels.svm import interior_point
from gpucurve_kernels.svm.pairs import MAX_GRAM_ROWS, centred_and_padded, limits_of, run_smo, vote
from gpucurve_kernels.target import Target

# SMO zigzags on a linear kernel. Stepping past the optimum of each line makes it converge sooner.
OVERSHOOT = float32(1.5)


def predict_linear(target: Target, fits: Fits, *, C: float) -> Predictions:
    """Fit and predict."""
    return apply_linear(target, *fit_linear(target, fits, C=C), fits.test, fits.prediction_shape)


def fit_linear(target: Target, fits: Fits, *, C: float) -> tuple[Array, Array]:
    """Return each subset's centre, and the hyperplanes of its centred rows, intercept last."""
    xp = target.xp
    fits = fits.sharing()
    rows, centre = fits.once(centred_and_padded, target)
    _, n_rows, n_features = rows.shape
    limits = limits_of(xp, fits, C, n_rows)
    planes = xp.full((*limits.shape[:2], n_features + 1), np.nan)
    if max_steps := smo_budget(n_rows, n_features, fits.n_classes):
        single, grams = fits.once(_grams, target)
        weights, outputs = xp.zeros((2, *limits.shape), np.float32)
        planes[..., -1:] = run_smo(
            target, grams, fits.n_train, limits, max_steps, OVERSHOOT, weights, outputs
        )
        planes[..., :-1] = weights @ single
    if not max_steps or target.to_host(xp.isnan(planes[..., -1]).any()):
        interior_point.solve_unsolved(target, rows, limits, planes)
    return centre, planes


def apply_linear(
    target: Target, centre: Array, planes: Array, test: Array, shape: Shape
) -> Predictions:
    """Predict with what `fit_linear` returned."""

    def decide(rows: Array) -> Array:
        return planes[..., :-1] @ (rows - centre).swapaxes(1, 2) + planes[..., -1:]

    return vote(target, test, shape, 2 * test.shape[2], decide)


def _grams(target: Target, fits: Fits) -> tuple[Array, Array]:
    """Return the centred rows in float32, and their Gram matrices."""
    rows = fits.once(centred_and_padded, target)[0].astype(np.float32)
    return rows, rows @ rows.swapaxes(1, 2)


def smo_budget(n_rows: int, n_features: int, n_classes: int) -> int:
    """Return how many SMO steps take as long as an interior-point solve, or 0 to skip SMO.

    SMO is slow on a pair of classes with many more rows than features.
    """
    width, in_pair = n_features + 8, 2 * n_rows // n_classes
    steps = 3 * width**2 * (in_pair + 60 + width // 3) // (n_rows + 100)
    return 0 if in_pair > max(3 * n_features, 24) or n_rows > MAX_GRAM_ROWS else steps
