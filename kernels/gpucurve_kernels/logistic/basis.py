"""The columns on which a subset's logistic regressions are solved. They ignore the labels."""

from typing import NamedTuple

import numpy as np

from gpucurve_kernels.centring import centred
from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target

VECTOR = 16  # arrays are padded to a multiple of this, so that no loop has a scalar remainder
NEGLIGIBLE = 1e-13  # of the largest eigenvalue: the rest is the rounding of a Gram matrix


class Basis(NamedTuple):
    """Each array has a leading axis of subsets.

    Attributes
    ----------
    columns : float32, (n_columns, n_rows)
        The first is all ones, for the intercept. The others are centred and have a mean square of
        1, unless they are constant or padding, which are 0.
    scales : float64, (n_columns,)
        What each column was multiplied by; 0 for the intercept's, which has no penalty.
    centre : float64, (1, n_features)
    rotation : tuple of float64 matrices
        Multiplying by each in turn takes coefficients of the unscaled columns to the features'.
    n_used : int
        The columns after the first that are not padding.
    """

    columns: Array
    scales: Array
    centre: Array
    rotation: tuple[Array, ...]
    n_used: int

    def of_features(self, coefficients: Array) -> Array:
        """Turn (n_subsets, n_models, n_columns) into the coefficients of the centred features."""
        used = slice(1, 1 + self.n_used)
        coefficients = coefficients[..., used] * self.scales[:, None, used]
        for matrix in self.rotation:
            coefficients = coefficients @ matrix
        return coefficients


def own_features(target: Target, fits: Fits) -> Basis:
    """Return the features themselves, as the lasso needs them."""
    rows, centre = fits.once(centred, target)
    return _basis(target, fits, rows.swapaxes(1, 2), centre, ())


def principal_components(target: Target, fits: Fits) -> Basis:
    """Return the principal components, to which an L2 penalty is blind.

    They are uncorrelated, so that a diagonal matrix is close to the Hessian, and there are no more
    of them than rows, however many features there are.
    """
    xp = target.xp
    rows, centre = fits.once(centred, target)
    columns = rows.swapaxes(1, 2)
    if rows.shape[2] <= rows.shape[1]:
        values, vectors = xp.linalg.eigh(columns @ rows)
        axes = vectors.swapaxes(1, 2) * (values > NEGLIGIBLE * values[:, -1:])[..., None]
        return _basis(target, fits, axes @ columns, centre, (axes,))
    values, vectors = xp.linalg.eigh(rows @ columns)
    lengths = xp.sqrt(xp.where(values > NEGLIGIBLE * values[:, -1:], values, 0))[..., None]
    directions = vectors.swapaxes(1, 2)
    to_axes = directions / xp.where(lengths > 0, lengths, np.inf)
    return _basis(target, fits, directions * lengths, centre, (to_axes, rows))


def padded(length: int) -> int:
    return -(-length // VECTOR) * VECTOR


def _basis(
    target: Target, fits: Fits, given: Array, centre: Array, rotation: tuple[Array, ...]
) -> Basis:
    xp, (n_subsets, n_used, n_rows) = target.xp, given.shape
    squares = xp.einsum("scr,scr->sc", given, given) / fits.n_train[:, None]
    scales, used = xp.zeros((n_subsets, padded(1 + n_used))), slice(1, 1 + n_used)
    scales[:, used] = xp.where(squares > 1e-30, squares, np.inf) ** -0.5
    columns = target.zeros((*scales.shape, padded(n_rows)), np.float32)
    columns[:, 0] = 1
    xp.multiply(given, scales[:, used, None], out=columns[:, used, :n_rows], casting="same_kind")
    return Basis(columns, scales, centre, rotation, n_used)
