"""Open a mask of any kind as one channel of numbers, and find out what it holds."""

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.alignment import aligned
from gpucurve.io.images.formats.opening import OUTLINES, open_raster
from gpucurve.io.images.orientation import turned_like
from gpucurve.io.images.raster import Raster, Shape, Window, blocks
from gpucurve.io.images.resampling import rescaled

FIRST_COLOUR = 2**24  # A colour's value is this plus its 24 bits, so it never equals a grey's.
MOST_VALUES = 1000
NEAR_WHITE = 0.9
BACKGROUND = "background"
VOIDS = (255, 65535)  # These, and negative values, often stand for "not annotated".
SPARSE = 0.1  # of a mask's pixels


@dataclass(frozen=True, kw_only=True)
class MaskContents:
    """What is in one mask. Its counts tell soft masks, label maps and scribbles apart.

    Attributes
    ----------
    names : dict
        The name of each value that occurs, or of the first thousand or so.
    is_named : bool
        Whether the file names its classes, as outlines and 3D Slicer's segmentations do.
    segments, outermost, is_structure_set, is_inverted, palette
        As in `Raster`.
    n_pixels, n_zero, n_void : int
        The numbers of all pixels, of zeros, and of those whose value may mean "not annotated".
    n_thin : int
        Where little is marked, the number of marked pixels that are on the edge of their mark.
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
    segments: Mapping[float, tuple[str, ...]] = field(default_factory=dict)
    outermost: tuple[str, ...] | None = None
    is_structure_set: bool = False
    is_inverted: bool = False
    palette: bytes = b""
    n_pixels: int = 0
    n_zero: int = 0
    n_void: int = 0
    n_thin: int = 0
    n_intermediate: int = 0
    n_flat: int = 0
    n_flat_grey: int = 0

    @property
    def marks(self) -> list[float]:
        """The values other than zero."""
        return [value for value in self.names if value != 0]


def open_mask(
    path: Path,
    image: Raster,
    shape: Shape,
    files: ExitStack,
    drawn_on: str | None = None,
    only: Sequence[str] = (),
) -> Raster:
    """Open a mask on the grid that its image has when rescaled to `shape`.

    If `only` names classes of outlines, the others are not drawn over them.
    """
    if path.suffix.lower() in OUTLINES:
        from gpucurve.io.images.rasterise import open_outlines

        return open_outlines(path, image, shape, drawn_on, only)
    stored = _one_channel(open_raster(path, files, is_mask=True, image=image))
    stored = turned_like(stored, image, drawn_on)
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
        segments = mask.segments()
        # A structure that lies beside the image must not count as found.
        names = {
            it: mask.names[it] for it in mask.names if it in segments or not mask.is_structure_set
        }
        return MaskContents(
            path=mask.path,
            names={0: BACKGROUND, **names},
            is_named=True,
            segments=segments,
            outermost=mask.outermost,
            is_structure_set=mask.is_structure_set,
        )
    mask = mask.source or mask
    found: set[float] = {0}
    counts = Counter[str]()
    for window in blocks(mask.shape):
        values = mask.read(window)[0]
        present = distinct_values(values)
        if len(found) < MOST_VALUES:
            found.update(
                round_label(value) for value in present[:: 1 + len(present) // MOST_VALUES]
            )
            found.update(round_label(value) for value in present[-1:])
        counts.update(_pixel_counts(values, present))
    return MaskContents(
        path=mask.path,
        names={value: _name(value) for value in sorted(found)},
        is_inverted=mask.is_inverted,
        palette=mask.palette,
        **counts,  # type: ignore[arg-type]
    )


def _pixel_counts(values: np.ndarray, present: np.ndarray) -> dict[str, int]:
    """Return the counts of `MaskContents` for one block, whose distinct values are `present`."""

    def count(chosen: np.ndarray) -> int:
        return int(np.count_nonzero(chosen))

    n_marked = count(values)
    counts = {"n_pixels": values.size, "n_zero": values.size - n_marked}
    extremes = {*present[:1].tolist(), *present[-1:].tolist()}
    counts["n_void"] = sum(count(values == it) for it in extremes if it < 0 or it in VOIDS)
    is_sparse = 0 < n_marked < SPARSE * values.size
    if not is_sparse and len(present) <= 2:
        return counts
    inner = values[:, 1:-1, 1:-1]
    is_flat = inner != 0
    for neighbour in (np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]):
        is_flat &= inner == values[:, *neighbour]
    if is_sparse:
        counts["n_thin"] = n_marked - count(is_flat)
    if len(present) > 2:
        largest = float(present[-1])
        is_intermediate = (inner > 0) & (inner < NEAR_WHITE * largest)
        flat = inner[is_intermediate & is_flat]
        counts["n_intermediate"], counts["n_flat"] = count(is_intermediate), len(flat)
        counts["n_flat_grey"] = count(flat > (1 - NEAR_WHITE) * largest)
    return counts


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
