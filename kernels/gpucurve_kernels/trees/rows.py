"""Steps on a subset's rows that single trees and forests share."""

from typing import Any

import numpy as np

from gpucurve_kernels.bits import at
from gpucurve_kernels.fits import Fits
from gpucurve_kernels.lanes import Array, Scalar, float32, int64


def as_columns(xp: Any, rows: Array) -> Array:
    """Return (n_subsets, n_features, n_rows) in float32, which scikit-learn's trees use too."""
    return xp.ascontiguousarray(rows.swapaxes(1, 2), dtype=np.float32)


def sorted_columns(xp: Any, fits: Fits) -> tuple[Array, Array, Array]:
    """Return the training columns, the rows in each one's order, and the values in that order.

    Padding is infinite, and so comes last.
    """
    columns = xp.where(fits.is_row(xp)[:, None], as_columns(xp, fits.train), float32(np.inf))
    return columns, columns.argsort(axis=2).astype(np.uint32), xp.sort(columns, axis=2)


def midpoint(lower: Scalar, upper: Scalar) -> Scalar:
    """Return a float32 halfway between two others, and below the upper."""
    middle = float32(0.5) * lower + float32(0.5) * upper
    return middle if middle < upper else lower


def split_rows(column: Array, threshold: Scalar, rows: Array, start: int, stop: int) -> int:
    """Move the rows at or below a threshold to the front, and return where the rest begin."""
    middle = int64(start)
    for place in range(start, stop):
        row = rows[at(place)]
        rows[at(place)] = rows[at(middle)]
        rows[at(middle)] = row
        middle += column[row] <= threshold
    return middle
