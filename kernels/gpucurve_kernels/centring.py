"""Training rows less their mean, which several classifiers start from."""

from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import Target


def centred(target: Target, fits: Fits) -> tuple[Array, Array]:
    """Return the training rows less their mean, and that mean, (n_subsets, 1, n_features).

    The first row is subtracted first, so that a constant feature becomes exactly 0.
    """
    xp = target.xp
    is_row, first = fits.is_row(xp), fits.train[:, :1]
    rows = fits.train - first
    mean = (is_row / fits.n_train[:, None])[:, None] @ rows
    rows -= mean
    rows[~is_row] = 0
    return rows, first + mean
