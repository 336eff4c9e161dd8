"""Filters along one axis of a tile, as array operations that are quicker than SciPy's loops."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage

from gpucurve_kernels.lanes import Array

TRUNCATE = 3.0  # A Gaussian ends at this many sigmas.
RUN_PX = 32  # Each matrix product smooths this much of every line.


def smooth_along(xp: Any, values: Array, axis: int, sigma: float, part: slice) -> Array:
    """Return a part of an axis of `scipy.ndimage.gaussian_filter1d`, and compute no more than that.

    Examples
    --------
    >>> smooth_along(np, np.eye(9, dtype="f4")[None], 2, 1.0, slice(3, 6))[0, 4].round(2)
    array([0.24, 0.4 , 0.24], dtype=float32)
    """
    if not (radius := gaussian_radius(sigma)):
        return values[_along(axis, part)]
    matrix, n_kept = xp.asarray(_gaussian_matrix(sigma)), part.stop - part.start
    mirrored = _mirrored(xp, values, axis, part.start - radius, part.stop + radius)
    smooth = xp.empty((*values.shape[:axis], n_kept, *values.shape[axis + 1 :]), np.float32)
    # The axis goes last or next to last, where a matrix product works on all the lines at once.
    shape = (math.prod(values.shape[:axis]), -1, math.prod(values.shape[axis + 1 :]))
    lines, out = mirrored.reshape(shape), smooth.reshape(shape)
    for start in range(0, n_kept, RUN_PX):
        n = min(RUN_PX, n_kept - start)
        weights = matrix[:n, : n + 2 * radius]
        run = lines[:, start : start + n + 2 * radius].astype(np.float64)
        out[:, start : start + n] = (
            weights @ run if shape[2] > 1 else (run[..., 0] @ weights.T)[..., np.newaxis]
        )
    return smooth


def gaussian_radius(sigma: float) -> int:
    return int(TRUNCATE * sigma + 0.5)


def extreme_along(
    xp: Any, values: Array, axis: int, radius: int, pick: Callable[[Array, Array], Array]
) -> Array:
    """Return the running maximum or minimum, as `pick` is `xp.maximum` or `xp.minimum`.

    Each pass doubles the width of the window.

    Examples
    --------
    >>> extreme_along(np, np.array([0, 0, 5, 0, 0, 0, 1]), 0, 1, np.maximum).tolist()
    [0, 5, 5, 5, 0, 1, 1]
    """
    values, width = _mirrored(xp, values, axis, -radius, values.shape[axis] + radius), 1
    while shift := min(width, 2 * radius + 1 - width):
        ahead, behind = _along(axis, slice(shift, None)), _along(axis, slice(-shift))
        values, width = pick(values[ahead], values[behind]), width + shift
    return values


def _mirrored(xp: Any, values: Array, axis: int, start: int, stop: int) -> Array:
    """Return a range of an axis, with mirror images of the values beyond either end."""
    length = values.shape[axis]
    outside = (np.arange(*it) % (2 * length) for it in ((start, 0), (length, stop)))
    before, after = (
        values.take(xp.asarray(np.minimum(it, 2 * length - 1 - it)), axis) for it in outside
    )
    return xp.concatenate([before, values[_along(axis, slice(max(start, 0), stop))], after], axis)


@functools.lru_cache(32)
def _gaussian_matrix(sigma: float) -> np.ndarray:
    """Return the weights that make a run of smoothed pixels from it and its two margins."""
    radius = gaussian_radius(sigma)
    impulses = np.eye(RUN_PX, RUN_PX + 2 * radius, k=radius)
    return ndimage.gaussian_filter1d(impulses, sigma, mode="constant", radius=radius)


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, part)
