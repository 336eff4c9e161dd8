"""Open a mask of any kind as one channel of numbers, and find out what it holds."""

import functools
import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.formats.opening import OUTLINES, open_raster
from gpucurve.io.images.raster import Raster, Shape, Window, blocks
from gpucurve.io.images.resampling import aligned, rescaled

FIRST_COLOUR = 2**24  # A colour is this plus its 24 bits, so that none is mistaken for a grey.
MOST_VALUES = 1000
NEAR_WHITE = 0.9
BACKGROUND = "background"


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What is in one mask.

    Attributes
    ----------
    names : dict
        The name of each value found, or of the first thousand or so.
    n_between : int
        The pixels that are neither zero nor near the largest value...
    n_level : int
        ...and those of them that equal their four neighbours, as on the plateau of a class...
    n_level_grey : int
        ...and those of them that are not near zero either.
    """

    path: Path
    names: dict[float, str]
    is_named: bool = False
    n_between: int = 0
    n_level: int = 0
    n_level_grey: int = 0

    @property
    def marks(self) -> list[float]:
        """The values other than zero."""
        return [value for value in self.names if value != 0]


def open_mask(path: Path, image: Raster, shape: Shape, files: ExitStack) -> Raster:
    """Return a mask on an image's grid, as it is when the image is rescaled to `shape`."""
    if path.suffix.lower() in OUTLINES:
        from gpucurve.io.images.rasterise import open_outlines

        return open_outlines(path, image, shape)
    stored = _one_channel(open_raster(path, files, is_mask=True))
    # A slide's mask is often drawn on one of its coarser levels.
    if any(np.allclose(level.shape, stored.shape, atol=(0, 1, 1)) for level in image.levels[1:]):
        return rescaled(stored, shape, nearest=True)
    # 3D Slicer crops a segmentation to its segments, so what lies outside is background.
    mask = aligned(stored, image, is_mask=True, outside=0 if stored.names else np.nan)
    return mask if shape == image.shape else rescaled(mask, shape, nearest=True)


def share_on_image(mask: Raster) -> float:
    """Return how much of what a mask marks is left on its image's grid."""
    stored = 0 if mask.source is None else _marked_volume(mask.source)
    return _marked_volume(mask) / stored if stored else 1.0


def contents_of(mask: Raster) -> Contents:
    """Read a whole mask, unless its file names its classes."""
    if mask.names or mask.path.suffix.lower() in OUTLINES:
        return Contents(path=mask.path, names={0: BACKGROUND, **mask.names}, is_named=True)
    mask = mask.source or mask
    found: set[float] = {0}
    n_between = n_level = n_level_grey = 0
    for window in blocks(mask.shape):
        values = mask.read(window)[0]
        here = distinct(values)
        if len(found) < MOST_VALUES:
            found.update(snapped(value) for value in here[:: 1 + len(here) // MOST_VALUES])
            found.update(snapped(value) for value in here[-1:])
        if len(here) > 2:
            inner = values[:, 1:-1, 1:-1]
            chosen = (inner > 0) & (inner < NEAR_WHITE * float(here[-1]))
            n_between += int(np.count_nonzero(chosen))
            for neighbour in (np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]):
                chosen &= inner == values[:, *neighbour]
            n_level += int(np.count_nonzero(chosen))
            n_level_grey += int(
                np.count_nonzero(inner[chosen] > (1 - NEAR_WHITE) * float(here[-1]))
            )
    names = {value: _name(value) for value in sorted(found)}
    return Contents(
        path=mask.path, names=names, n_between=n_between, n_level=n_level, n_level_grey=n_level_grey
    )


def distinct(values: np.ndarray) -> np.ndarray:
    """Return the sorted finite values in part of a mask. Only the start of each run is sorted."""
    flat = values.ravel()
    found = np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[:1]))
    return found[np.isfinite(found)]


@functools.lru_cache(MOST_VALUES)
def snapped(value: float) -> float:
    """Undo the rounding of a label that was stored with a scale factor.

    Examples
    --------
    >>> snapped(1.000015), snapped(1 / 255)
    (1, 0.00392157)
    """
    value = float(value)
    nearest = round(value)
    is_whole = math.isclose(value, nearest, rel_tol=1e-3, abs_tol=1e-6)
    return nearest if is_whole else float(f"{value:.6g}")


def _name(value: float) -> str:
    return f"#{int(value) - FIRST_COLOUR:06x}" if value >= FIRST_COLOUR else str(value)


def _marked_volume(mask: Raster) -> float:
    n_marked = sum(np.count_nonzero(mask.read(window) > 0) for window in blocks(mask.shape))
    return float(n_marked * (1 if mask.affine is None else abs(np.linalg.det(mask.affine))))


def _one_channel(mask: Raster) -> Raster:
    if mask.n_channels > 1 and mask.channel_kind != "colour":
        raise InputError(
            f"{mask.path} has {mask.n_channels} channels or time points. Save the mask as one "
            "channel, with a number for each class."
        )

    def read(window: Window) -> np.ndarray:
        values = mask.read(window)
        if len(values) == 1:
            return values.view(np.uint8) if values.dtype == bool else values
        is_grey = (values == values[0]).all(axis=0)
        if is_grey.all():
            return values[:1]
        if values.dtype != np.uint8:
            raise InputError(f"{mask.path} has colours of type {values.dtype}. Save it in 8 bits.")
        red, green, blue = values.astype(np.int32)
        return np.where(is_grey, red, FIRST_COLOUR | red << 16 | green << 8 | blue)[np.newaxis]

    # The coarser levels of a mask may have been averaged, which invents classes.
    return replace(mask, read=read, n_channels=1, channel_kind="separate", levels=())
