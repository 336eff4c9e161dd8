"""Read the rows of a matrix that may be in a file, without the whole of it entering memory."""

import mmap
from typing import Any

import numpy as np

READ_ROWS = 64


def read_rows(features: Any, rows: slice | np.ndarray) -> np.ndarray:
    """Return a run of rows, or those with some ascending indexes.

    `features` is an array, perhaps mapped from a `RowFile`, or an HDF5 dataset.
    """
    if isinstance(rows, slice):
        return _released(features, rows)
    # HDF5 takes quadratic time to select many rows at once.
    parts = (rows[start : start + READ_ROWS] for start in range(0, len(rows), READ_ROWS))
    return np.concatenate([features[:0], *(_released(features, part) for part in parts)])


def is_mapped(features: Any) -> bool:
    return type(features) is np.ndarray and isinstance(features.base, mmap.mmap)


def _released(features: Any, rows: slice | np.ndarray) -> np.ndarray:
    """The pages of a mapped file that have been read count as the program's memory until freed."""
    if not (is_mapped(features) and hasattr(mmap, "MADV_DONTNEED")):
        return features[rows]
    values = np.array(features[rows])
    features.base.madvise(mmap.MADV_DONTNEED)
    return values
