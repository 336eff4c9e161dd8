"""What every reader returns: an image's description, and a way to read a window of it."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from gpucurve.errors import InputError

type Shape = tuple[int, ...]
"""Slices, rows and columns. A 2-D image has one slice."""

type Window = tuple[slice, ...]
"""A box inside an image: three slices, each with a start and a stop."""

type Reader = Callable[[Window], np.ndarray]
"""Gives a window's values as (channels, slices, rows, columns). Any thread may call it."""

type ChannelKind = Literal["separate", "colour", "series"]

type Box = tuple[float, ...]
"""The left, top, right and bottom of a rectangle, in pixels of the finest level."""

BLOCK_PIXELS = 2**22
# Scanners of one magnification differ by this fraction. Resampling for so little would only blur.
SAME_RESOLUTION = 0.02


class NiftiForms(NamedTuple):
    """The codes of a NIfTI file's two affines, and its qform if that disagrees with its sform."""

    sform_code: int
    qform_code: int
    other_affine: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class Raster:
    """An image, a volume, a slide or a mask. Its pixels are read only when they are asked for.

    Attributes
    ----------
    channel_kind : {"separate", "colour", "series"}
        Whether the channels are unrelated, red, green and blue, or time points.
    affine : ndarray, (4, 4), or None
        For a scan, the matrix from (slice, row, column, 1) to LPS coordinates in millimetres.
    frame_of_reference : str
        For DICOM, the UID of the space that its positions are in.
    microns_per_pixel : float or None
        For a microscope image, a pixel's width, where the file states it.
    pixel_aspect : float
        For a microscope image, a pixel's height over its width.
    unknown_unit : str
        The unit of the pixels' size, if the file states one that is not understood.
    orientation : int
        The EXIF or TIFF tag that tells viewers how to turn the picture. `read` ignores it.
    scanned_area : Box or None
        For a slide, its bounds, if they do not start at its corner.
    levels : tuple of Raster
        For a pyramid or a rescaled image, the levels that the file stores, finest first.
    source : Raster or None
        If this is a scan resampled onto another's grid, the scan as it is stored.
    slice_pixels : float
        For a microscope's stack, the distance between slices in pixels.
    is_slide : bool
        Whether the format is one for whole slides.
    streamed : bool
        Whether `read` goes to the file each time, because the whole may not fit in memory.
    names : mapping
        For a mask, the class that each value stands for, where the file names them.
    segments : function
        For a mask of segments, gives the names that each value stands for, smallest segment first.
        Where segments overlap, the value is none of those in `names`.
    is_structure_set : bool
        Whether a mask is a DICOM RTSTRUCT or SEG.
    outermost : tuple of str, or None
        For outlines, the classes that have one which lies in no outline of another class.
    is_inverted : bool
        For a mask, whether viewers show its zeros brighter than its other values.
    palette : bytes
        For a picture that is a mask, the red, green and blue of each index.
    is_read_anew : bool
        Whether gpucurve 0.1.0 gave other values for this image, which its models would expect.
    oddities : tuple of str
        What to tell the user about the file, as plural phrases like "outlines outside the image".
    """

    path: Path
    shape: Shape
    read: Reader
    n_channels: int = 1
    channel_kind: ChannelKind = "separate"
    affine: np.ndarray | None = None
    nifti: NiftiForms | None = None
    frame_of_reference: str = ""
    microns_per_pixel: float | None = None
    pixel_aspect: float = 1.0
    unknown_unit: str = ""
    orientation: int = 1
    scanned_area: Box | None = None
    levels: tuple["Raster", ...] = ()
    source: "Raster | None" = None
    slice_pixels: float = 1.0
    is_slide: bool = False
    streamed: bool = False
    names: Mapping[float, str] = field(default_factory=dict)
    segments: Callable[[], Mapping[float, tuple[str, ...]]] = dict
    is_structure_set: bool = False
    outermost: tuple[str, ...] | None = None
    is_inverted: bool = False
    palette: bytes = b""
    is_read_anew: bool = False
    oddities: tuple[str, ...] = ()

    @property
    def spacing_mm(self) -> np.ndarray | None:
        """The distance between a scan's slices, rows and columns."""
        return None if self.affine is None else np.linalg.norm(self.affine[:3, :3], axis=0)

    def geometry(self) -> str:
        """Describe the grid, in the x, y, z order that viewers show."""
        size = " x ".join(map(str, self.shape[:0:-1] if self.shape[0] == 1 else self.shape[::-1]))
        if self.affine is None or self.spacing_mm is None:
            return f"{size} pixels"
        spacing = " x ".join(f"{mm:.4g}" for mm in self.spacing_mm[::-1])
        origin = ", ".join(f"{mm + 0:.5g}" for mm in self.affine[:3, 3])
        return f"{size} voxels of {spacing} mm, origin ({origin})"


def aspect_of(width: float, height: float) -> float:
    """Return a pixel's height over its width: 1 if they are nearly equal, or either is unknown."""
    return height / width if width and height and abs(height / width - 1) > SAME_RESOLUTION else 1.0


def corners_of(shape: Shape) -> np.ndarray:
    """Return a volume's eight corner voxels, as columns that an affine can multiply."""
    return np.array([(*corner, 1) for corner in itertools.product(*((0, n - 1) for n in shape))]).T


def voxels_apart(first: np.ndarray, second: np.ndarray, shape: Shape) -> float:
    """Return how far apart two affines put any voxel of a volume, in voxels of the first."""
    return float(abs((np.linalg.solve(first, second) - np.eye(4)) @ corners_of(shape)).max())


def whole_window(shape: Shape) -> Window:
    """Return the window that covers an image."""
    return tuple(slice(0, side) for side in shape)


def window_shape(window: Window) -> Shape:
    """Return a window's shape."""
    return tuple(part.stop - part.start for part in window)


def blocks(shape: Shape, *, multiple: int = 1, n_pixels: int = BLOCK_PIXELS) -> list[Window]:
    """Cut an image into windows of about `n_pixels`, whose sides are multiples of `multiple`."""
    side = max(1, int(n_pixels**0.5) // multiple) * multiple
    depth = max(1, n_pixels // (min(side, shape[1]) * min(side, shape[2])))
    cuts = [
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(shape, (depth, side, side), strict=True)
    ]
    return list(itertools.product(*cuts))


def nearest_pixels(part: slice, scale: float) -> np.ndarray:
    """Map a range of pixels to those under their centres on a grid `scale` times as fine."""
    return ((np.arange(part.start, part.stop) + 0.5) * scale).astype(int)


def cached_reader(load: Callable[[], np.ndarray]) -> Reader:
    """Return a reader that loads the whole image on first use, and keeps it."""
    lock, load_once = threading.Lock(), functools.cache(load)

    def read(window: Window) -> np.ndarray:
        with lock:
            return load_once()[:, *window]

    return read


@contextmanager
def explain_read_errors(path: Path, remedies: Sequence[tuple[str, str]] = ()) -> Iterator[None]:
    """Turn a reading library's exception into an `InputError` that names the file.

    Each of `remedies` pairs some words of the library's message with a clearer message to give.
    """
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each codec has exception types of its own.
        for words, remedy in remedies:
            if words in str(error):
                raise InputError(f"{path} {remedy}") from error
        cause = (str(error).strip().splitlines() or [type(error).__name__])[-1].rstrip(".")
        raise InputError(
            f"{path} cannot be read: {cause}. Check that the file is complete, or export it again."
        ) from error


def without_alpha(rgba: np.ndarray, *, white: bool) -> np.ndarray:
    """Drop the alpha channel, which is last, showing white or black where it is transparent."""
    colour, alpha = rgba[:-1], rgba[-1:]
    opaque = np.iinfo(rgba.dtype).max if rgba.dtype.kind in "iu" else 1
    if alpha.min() == opaque:
        return colour
    opacity = alpha / np.float32(opaque)
    blend = colour * opacity + (1 - opacity) * (opaque if white else 0)
    return (blend if opaque == 1 else blend.round()).astype(rgba.dtype)


def white_level(largest: float) -> float | None:
    """Return the value of white in an image with this largest value: 1, or 8, 12 or 16 bits.

    Examples
    --------
    >>> white_level(0.8), white_level(200), white_level(60_000), white_level(1e6)
    (1.0, 255.0, 65535.0, None)
    """
    return next(
        (level for level in (1.0, 255.0, 4095.0, 65535.0) if largest <= level * 1.001), None
    )
