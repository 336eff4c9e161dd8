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

FIRST_COLOUR = 2**24  # A colour's value is this plus its 24 bits, so it never equals a grey's.
MOST_VALUES = 1000
NEAR_WHITE = 0.9
BACKGROUND = "background"


@dataclass(frozen=True, kw_only=True)
class MaskContents:
    """What is in one mask. The three counts tell a soft mask from one with several classes.

    Attributes
    ----------
    names : dict
        The name of each value that occurs, or of the first thousand or so.
    is_named : bool
        Whether the file names its classes, as outlines and 3D Slicer's segmentations do.
    n_intermediate : int
        The number of pixels that are neither zero nor near the largest value.
    n_flat : int
        How many of those equal their four neighbours, as pixels inside the area of a class do.
    n_flat_grey : int
        How many of the flat pixels are not near zero either.
    """

    path: Path
    names: dict[float, str]
    is_named: bool = False
    n_intermediate: int = 0
    n_flat: int = 0
    n_flat_grey: int = 0

    @property
    def marks(self) -> list[float]:
        """The values other than zero."""
        return [value for value in self.names if value != 0]


def open_mask(path: Path, image: Raster, shape: Shape, files: ExitStack) -> Raster:
    """Open a mask on the grid that its image has when rescaled to `shape`."""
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


def fraction_on_image(mask: Raster) -> float:
    """Return the fraction of a mask's marked volume that remains on its image's grid."""
    stored = 0 if mask.source is None else _marked_volume(mask.source)
    return _marked_volume(mask) / stored if stored else 1.0


def contents_of(mask: Raster) -> MaskContents:
    """Find a mask's values. All its pixels are read, unless its file names its classes."""
    if mask.names or mask.path.suffix.lower() in OUTLINES:
        return MaskContents(path=mask.path, names={0: BACKGROUND, **mask.names}, is_named=True)
    mask = mask.source or mask
    found: set[float] = {0}
    n_intermediate = n_flat = n_flat_grey = 0
    for window in blocks(mask.shape):
        values = mask.read(window)[0]
        present = distinct_values(values)
        if len(found) < MOST_VALUES:
            found.update(
                round_label(value) for value in present[:: 1 + len(present) // MOST_VALUES]
            )
            found.update(round_label(value) for value in present[-1:])
        if len(present) > 2:
            inner = values[:, 1:-1, 1:-1]
            chosen = (inner > 0) & (inner < NEAR_WHITE * float(present[-1]))
            n_intermediate += int(np.count_nonzero(chosen))
            for neighbour in (np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]):
                chosen &= inner == values[:, *neighbour]
            n_flat += int(np.count_nonzero(chosen))
            n_flat_grey += int(
                np.count_nonzero(inner[chosen] > (1 - NEAR_WHITE) * float(present[-1]))
            )
    names = {value: _name(value) for value in sorted(found)}
    return MaskContents(
        path=mask.path,
        names=names,
        n_intermediate=n_intermediate,
        n_flat=n_flat,
        n_flat_grey=n_flat_grey,
    )


def distinct_values(values: np.ndarray) -> np.ndarray:
    """Return the sorted finite values. For speed, only the first value of each run is sorted."""
    flat = values.ravel()
    found = np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[:1]))
    return found[np.isfinite(found)]


@functools.lru_cache(MOST_VALUES)
def round_label(value: float) -> float:
    """Undo the rounding of a label that was stored with a scale factor.

    Examples
    --------
    >>> round_label(1.000015), round_label(1 / 255)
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
