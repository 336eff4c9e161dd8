"""Logistic regression with an L2 or an L1 penalty: fit a stack, and predict."""

import numpy as np

from gpucurve_kernels.centring import centred
from gpucurve_kernels.fits import Fits, Predictions, row_chunks
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.logistic.basis import padded
from gpucurve_kernels.logistic.solver import solver_for
from gpucurve_kernels.logits import class_totals, count_logits, write_predictions
from gpucurve_kernels.parts import in_parts
from gpucurve_kernels.target import Target

# For `Solver.solve`. Inner folds only rank the candidates, and so need fewer digits.
TOLERANCE, TOLERANCE_IN_FOLDS = 1e-4, 3e-2


def predict_logistic(target: Target, fits: Fits, C: Array, is_lasso: bool) -> Predictions:
    """Fit and predict. `C` is one number, or one for each subset and labelling."""
    if np.ndim(C):
        return _predict(target, fits, C, is_lasso)
    _, n_rows, n_features = fits.train.shape
    n_bytes = bytes_per_fit(n_rows, n_features, fits.n_classes, is_lasso)
    return in_parts(target, fits, n_bytes, lambda part: _predict(target, part, C, is_lasso))


def fit_logistic(target: Target, fits: Fits, C: Array, is_lasso: bool) -> tuple[Array, Array]:
    """Return what `Solver.coefficients` does."""
    solver = solver_for(target, fits, is_lasso)
    solver.solve(C, TOLERANCE)
    return solver.coefficients()


def unit_of_c(target: Target, fits: Fits, is_lasso: bool) -> Array:
    """Return a C for each subset and labelling, of which the values to tune over are multiples.

    For the lasso it is the largest C that keeps no feature. For an L2 penalty it is 1 over the sum
    of the features' variances, at which the penalty is the prior that logits have a variance of 1.
    Where no feature varies, or none is correlated with the labels, any C gives the same fit.
    """
    xp, (rows, _) = target.xp, fits.once(centred, target)
    variance = (xp.einsum("srf,srf->s", rows, rows) / fits.n_train)[:, None]
    totals = fits.weights.sum(axis=2)
    if is_lasso:
        size = xp.maximum(_largest_gradient(target, fits, rows), 1e-6 * totals * xp.sqrt(variance))
    else:
        size = variance * totals / xp.count_nonzero(fits.weights, axis=2)
    return 1 / xp.where(size > 0, size, 1)


def bytes_per_fit(n_rows: int, n_features: int, n_classes: int, is_lasso: bool) -> int:
    """Return the memory that `Solver` and the coefficients take for each fit."""
    n_columns = padded(1 + (n_features if is_lasso else min(n_rows, n_features)))
    return 16 * count_logits(n_classes) * (padded(n_rows) + n_columns) + 24 * n_rows


def _largest_gradient(target: Target, fits: Fits, rows: Array) -> Array:
    """Return the loss's largest gradient where all the coefficients are 0."""
    xp = target.xp
    n_logits, totals = count_logits(fits.n_classes), class_totals(target, fits)
    shares = (totals / totals.sum(axis=2, keepdims=True))[..., -n_logits:, None]
    outcomes = fits.labels[:, :, None] == xp.arange(fits.n_classes)[-n_logits:, None]
    residuals = (shares - outcomes) * fits.weights[:, :, None]
    gradients = residuals.reshape(len(rows), -1, rows.shape[1]) @ rows
    return abs(gradients).reshape(*fits.labels.shape[:2], -1).max(axis=2)


def _predict(target: Target, fits: Fits, C: Array, is_lasso: bool) -> Predictions:
    coefficients, intercepts = fit_logistic(target, fits, C, is_lasso)
    predictions, n_models = fits.blank_predictions(target.xp), intercepts.size
    for chunk in row_chunks(fits.test.shape[1], target.chunk_bytes, 8 * n_models):
        logits = coefficients @ fits.test[:, chunk].swapaxes(1, 2) + intercepts
        logits = logits.reshape(*fits.seeds.shape, count_logits(fits.n_classes), -1)
        write_predictions(target.xp, logits, predictions, chunk)
    if not is_lasso:
        return predictions
    is_kept = (coefficients[:, : count_logits(fits.n_classes)] != 0).any(axis=1)
    return predictions._replace(selected=is_kept.astype(np.uint8))
