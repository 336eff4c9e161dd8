"""Match the tiles of a file of embeddings to outlines that were drawn on its slide."""

import math
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.embeddings import Embeddings
from gpucurve.io.images.formats.opening import OUTLINES
from gpucurve.io.images.raster import Raster, Window, whole_window
from gpucurve.io.images.rasterise import open_outlines

MOST_SAMPLES = 8  # along the side of a tile
MOST_PIXELS = 2**26


class Tiling:
    """A coarse grid over the tiles, with `n_samples` pixels along the side of each."""

    def __init__(self, embeddings: Embeddings) -> None:
        self._side_px, corners_xy = embeddings.side_px(), embeddings.corners_xy
        assert corners_xy is not None
        n_tiles = corners_xy.max(axis=0)[::-1] // self._side_px + 2
        if corners_xy.min() < 0 or math.prod(n_tiles.tolist()) > MOST_PIXELS:
            raise InputError(
                f"the 'coords' of {embeddings.path} run from {corners_xy.min():,} to "
                f"{corners_xy.max():,}, which does not fit tiles of {self._side_px:,} pixels. They "
                "must be the x and y of each tile's corner, in the slide's finest level."
            )
        self.n_samples = min(math.isqrt(MOST_PIXELS // n_tiles.prod()), MOST_SAMPLES)
        self._shape = (1, *(n_tiles * self.n_samples).tolist())
        self._corners = np.rint(corners_xy[:, ::-1] / self.pixel_px).astype(int)
        self._slide = Raster(
            path=embeddings.path, shape=(1, *(n_tiles * self._side_px).tolist()), read=_no_pixels
        )

    @property
    def pixel_px(self) -> float:
        """The width of one of this grid's pixels, in the slide's."""
        return self._side_px / self.n_samples

    def outlines(self, path: Path, only: tuple[str, ...] = ()) -> Raster:
        if path.suffix.lower() not in OUTLINES:
            raise InputError(
                f"{path} cannot be placed without its slide. With embeddings, give outlines in "
                "GeoJSON or XML."
            )
        return open_outlines(path, self._slide, self._shape, only=only)

    def under_tiles(self, mask: Raster) -> np.ndarray:
        """Return a mask's values under each tile, (n_tiles, n_samples, n_samples)."""
        rows, columns = self._corners.T[..., np.newaxis] + np.arange(self.n_samples)
        values = mask.read(whole_window(mask.shape))[0, 0]
        return values[rows[:, :, np.newaxis], columns[:, np.newaxis]]


def _no_pixels(window: Window) -> np.ndarray:
    raise AssertionError("Only the extent of the slide is known.")
