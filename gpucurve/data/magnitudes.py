"""Bring features of any magnitude to where their squares, and float32, can hold them."""

import numpy as np

# Features between two to the power of minus this and of this are left as they are.
SAFE_EXPONENT = 60


def units_of(features: np.ndarray) -> np.ndarray:
    """Return a power of two to divide each column by: 1, unless it is enormous or minute.

    The division is exact. The unit follows the median magnitude, so one outlier does not set it.

    Examples
    --------
    >>> features = np.array([[1e160, 3.0], [2e160, np.nan]])
    >>> (features / units_of(features)).round(2).tolist()
    [[0.71, 3.0], [1.42, nan]]
    """
    sizes = np.abs(features, dtype=np.float64)
    counts = np.isfinite(sizes) & (sizes > 0)
    ordered = np.sort(np.where(counts, sizes, np.inf), axis=0)
    medians = ordered[(counts.sum(axis=0) - 1).clip(0) // 2, np.arange(sizes.shape[1])]
    exponents = np.frexp(np.where(np.isfinite(medians), medians, 1))[1]
    return np.ldexp(1.0, np.where(abs(exponents) > SAFE_EXPONENT, exponents.clip(max=1023), 0))
