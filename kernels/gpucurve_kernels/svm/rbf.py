"""The SVM with a Gaussian kernel, whose values all the labellings of a subset share."""

from typing import Any

import numpy as np

from gpucurve_kernels.bits import exp_below_zero
from gpucurve_kernels.fits import Fits, Predictions, Shape
from gpucurve_kernels.lanes import LANES, Array, float32, lane, team, teams
from gpucurve_kernels.svm import smo
from gpucurve_kernels.svm.blocks import solve_in_blocks
from gpucurve_kernels.svm.pairs import MAX_GRAM_ROWS, centred_and_padded, limits_of, run_smo, vote
from gpucurve_kernels.target import Target

MAX_SMO_STEPS = 10_000_000
RUN = 4096  # how many values a team exponentiates at a time

# With more rows than this, a whole Gram matrix is built only if this many problems share it.
SMALL_GRAM_ROWS, MANY_PROBLEMS = 6_000, 8


def predict_rbf(target: Target, fits: Fits, *, C: float, gamma: float | None) -> Predictions:
    """Fit and predict. A `gamma` of None is scikit-learn's "scale"."""
    solutions = fit_rbf(target, fits, C=C, gamma=gamma)
    return apply_rbf(target, *solutions, fits.test, fits.prediction_shape)


def holds_gram(n_rows: int, n_problems: int) -> bool:
    """Return whether a subset is solved on its whole Gram matrix, and not a block at a time."""
    return n_rows <= (MAX_GRAM_ROWS if n_problems >= MANY_PROBLEMS else SMALL_GRAM_ROWS)


def fit_rbf(
    target: Target, fits: Fits, *, C: float, gamma: float | None
) -> tuple[Array, Array, Array, Array, Array]:
    """Return the solutions, each with a leading axis of subsets.

    Returns
    -------
    centre, scale : (..., 1, n_features) and (..., 1, 1)
        The kernel is ``exp(-|u - v|**2 / 2)`` between rows that are centred and scaled by these.
    vectors : float32, (..., n_vectors, n_features)
        Training rows, centred and scaled.
    weights, intercepts : float32, (..., n_problems, n_vectors) and (..., n_problems, 1)
    """
    xp, fits = target.xp, fits.sharing()
    centre, scale, left, right = fits.once(_scaled, target, gamma)
    n_subsets, n_rows, _ = left.shape
    limits = limits_of(xp, fits, C, n_rows)
    if holds_gram(n_rows, limits.shape[1]):
        weights, intercepts = _on_grams(target, fits.once(_grams, target, gamma), fits, limits)
    else:
        weights, intercepts = _in_blocks(target, left, right, limits)
    if np.isnan(target.to_host(intercepts)).any():
        raise ArithmeticError(f"An RBF SVM with C={C:g} did not converge. Use a smaller C.")
    vectors = left[..., :-2]
    if n_subsets == 1 and limits.shape[1] < MANY_PROBLEMS:  # many rows are then no support vector
        used = xp.flatnonzero(weights[0].any(axis=0))
        vectors, weights = vectors[:, used], weights[..., used]
    return centre, scale, vectors, weights, intercepts


def apply_rbf(
    target: Target,
    centre: Array,
    scale: Array,
    vectors: Array,
    weights: Array,
    intercepts: Array,
    test: Array,
    shape: Shape,
) -> Predictions:
    """Predict with what `fit_rbf` returned."""
    xp = target.xp
    left = _extended(xp, vectors, 1, -1)

    def decide(rows: Array) -> Array:
        return weights @ _kernel(target, left, _extended(xp, rows - centre, scale, -2)) + intercepts

    return vote(target, test, shape, vectors.shape[1], decide)


def _scaled(target: Target, fits: Fits, gamma: float | None) -> tuple[Array, Array, Array, Array]:
    """Return the centre, the scale, and two copies of the rows whose product is the exponent."""
    xp = target.xp
    rows, centre = centred_and_padded(target, fits)
    n_subsets, _, n_features = rows.shape
    if gamma is None:  # 1 / (n_features * the variance of all the values)
        spread = xp.einsum("srf,srf->s", rows, rows) / fits.n_train
        offsets = centre[:, 0] - centre.sum(axis=2) / n_features
        spread += (offsets * offsets).sum(axis=1)
        scale = xp.sqrt(2 / xp.where(spread > 0, spread, 1))[:, None, None]
    else:
        scale = xp.full((n_subsets, 1, 1), (2 * gamma) ** 0.5)
    return centre, scale, _extended(xp, rows, scale, -1), _extended(xp, rows, scale, -2)


def _grams(target: Target, fits: Fits, gamma: float | None) -> Array:
    return _kernel(target, *fits.once(_scaled, target, gamma)[2:])


def _on_grams(target: Target, grams: Array, fits: Fits, limits: Array) -> tuple[Array, Array]:
    weights = target.xp.empty(limits.shape, np.float32)
    n_problems = limits.shape[0] * limits.shape[1]
    target.launch(
        smo.start_at_limits, target.n_teams(-(-n_problems // target.lanes)), limits, weights
    )
    outputs = weights @ grams
    return weights, run_smo(
        target, grams, fits.n_train, limits, MAX_SMO_STEPS, float32(1), weights, outputs
    )


def _in_blocks(target: Target, left: Array, right: Array, limits: Array) -> tuple[Array, Array]:
    xp = target.xp
    solutions = [
        solve_in_blocks(target, lambda i, j, a=a, b=b: _kernel(target, a[i], b[j]), own)  # type: ignore[misc]
        for a, b, own in zip(left, right, limits, strict=True)
    ]
    weights, intercepts = (xp.stack(parts) for parts in zip(*solutions, strict=True))
    return weights, intercepts[..., None]


def _extended(xp: Any, points: Array, scale: Array, norm_column: int) -> Array:
    """Append 1 and -|x|**2 / 2, so that one matrix product gives -|x - y|**2 / 2 for every pair."""
    wide = xp.ones((*points.shape[:2], points.shape[2] + 2), np.float32)
    scaled = xp.multiply(points, scale, out=wide[..., :-2], casting="same_kind")
    wide[..., norm_column] = -0.5 * xp.einsum("srf,srf->sr", scaled, scaled)
    return wide


def _kernel(target: Target, left: Array, right: Array) -> Array:
    values = left @ right.swapaxes(-1, -2)
    n_teams = target.n_teams(-(-values.size // RUN))
    target.launch(exponentiate, n_teams, values.reshape(-1), loop=RUN)
    return values


def exponentiate(values: Array) -> None:
    for start in range(team() * RUN, len(values), teams() * RUN):
        run = values[start : start + RUN]
        for place in range(lane(), len(run), LANES):
            run[place] = exp_below_zero(run[place])
