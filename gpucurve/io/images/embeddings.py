"""The embeddings that another program stored for a case: CLAM's or Trident's HDF5, or NumPy."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gpucurve.errors import InputError, listing
from gpucurve.io.images.raster import explain_read_errors


@dataclass(frozen=True, kw_only=True)
class Embeddings:
    """An open file of embeddings.

    Attributes
    ----------
    features : array-like, (n_tiles, n_dimensions)
        It is read by slicing.
    corners_xy : ndarray of int, (n_tiles, 2), or None
        Where each tile begins, in the pixels of the slide's finest level.
    stated_side_px : int or None
        The side of a tile in those pixels, where the file states it.
    """

    path: Path
    features: Any
    corners_xy: np.ndarray | None = None
    stated_side_px: int | None = None

    def side_px(self) -> int:
        """Return the side of a tile, or else the commonest step from one to the next in its row."""
        if self.corners_xy is None:
            raise InputError(
                f"{self.path} has no 'coords', so its tiles cannot be matched to outlines. Save "
                "them with the features, or give `masks='none'` and one label a case."
            )
        if self.stated_side_px:
            return self.stated_side_px
        moves = np.diff(self.corners_xy[np.lexsort(self.corners_xy.T)], axis=0)
        steps, counts = np.unique(
            moves[(moves[:, 1] == 0) & (moves[:, 0] > 0), 0], return_counts=True
        )
        if not len(steps):
            raise InputError(
                f"{self.path} does not show the size of its tiles. State it in an attribute "
                "'patch_size_level0' of 'coords'."
            )
        return int(steps[counts.argmax()])


@contextmanager
def open_embeddings(path: Path) -> Iterator[Embeddings]:
    """Open a file, and check its shapes. A single vector is a case with one tile."""
    if path.suffix.lower() not in (".h5", ".hdf5", ".npy"):
        raise InputError(
            f"{path} is neither HDF5 nor .npy. Save the embeddings as one of those: a .pt file can "
            "run code when it is opened, and is not read."
        )
    with ExitStack() as files, explain_read_errors(path):
        coords = None
        if path.suffix.lower() == ".npy":
            features = np.load(path, mmap_mode="r")
        elif "features" in (file := files.enter_context(h5py.File(path))):
            features, coords = file["features"], file.get("coords")
        else:
            raise InputError(f"{path} has {listing(file)}, but no 'features'.")
        if features.ndim == 1:
            features, coords = features[()][np.newaxis], None
        elif features.ndim == 3 and len(features) == 1:
            features = features[0]
        if features.ndim != 2 or features.dtype.kind not in "fiu" or not features.shape[1]:
            raise InputError(
                f"{path} holds {features.dtype} of the shape {features.shape}. Save a row of "
                "numbers for each tile."
            )
        if coords is None:
            yield Embeddings(path=path, features=features)
            return
        if coords.shape[-2:] != (len(features), 2) or coords.size != 2 * len(features):
            raise InputError(
                f"{path} has {len(features):,} rows of features, but 'coords' has the shape "
                f"{coords.shape}. Save an x and a y for each row."
            )
        yield Embeddings(
            path=path,
            features=features,
            corners_xy=coords[()].reshape(-1, 2).astype(np.int64),
            stated_side_px=int(coords.attrs.get("patch_size_level0", 0)) or None,
        )
