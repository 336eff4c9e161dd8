"""Turn a file's stored samples into the greys or colours that they stand for."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.raster import without_alpha

MOST_OPACITIES = 32
FEWEST_SHADES = 4
JPEG_CODES = (6, 7, 33003, 33007, 34892)  # The decoders of these turn YCbCr into RGB.
FROM_YCBCR = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])


class Samples(NamedTuple):
    """How to read a TIFF's samples.

    Attributes
    ----------
    convert : function
        From the stored (samples, slices, rows, columns) to channels.
    is_inverted : bool
        Whether the lowest stored value is shown brighter than the highest.
    is_converted : bool
        Whether the channels of an image are neither its stored samples nor a palette's colours.
    """

    n_channels: int
    is_colour: bool
    convert: Callable[[np.ndarray], np.ndarray]
    is_inverted: bool = False
    is_converted: bool = False


def tiff_samples(path: Path, page: Any, n_stored: int, is_mask: bool) -> Samples:
    """Follow the photometric interpretation. A grey or palette mask keeps its stored values."""
    name = page.photometric.name
    white = 1.0 if page.dtype.kind == "f" else 2**page.bitspersample - 1
    is_one_picture = n_stored == page.samplesperpixel
    n_colours = {"RGB": 3, "YCBCR": 3, "SEPARATED": 4}.get(name, 1)
    # A further sample of unspecified meaning is not alpha. It may be another MRI sequence.
    has_alpha = is_one_picture and n_stored == n_colours + 1 and any(page.extrasamples)
    is_picture = is_one_picture and n_stored == n_colours + has_alpha

    def as_shown(convert: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
        if not has_alpha:
            return convert
        return lambda values: _blended(
            path, np.vstack([convert(values[:-1]), values[-1:]]), is_mask
        )

    def from_inks(inks: np.ndarray) -> np.ndarray:
        return _like(inks, (white - inks[:3]) * (1 - inks[3:] / np.float32(white)))

    def from_ycbcr(values: np.ndarray) -> np.ndarray:
        centred = values - np.reshape([0.0, 1.0, 1.0], (3, 1, 1, 1)) * math.ceil(white / 2)
        return _like(values, np.tensordot(FROM_YCBCR, centred, 1).clip(0, white))

    def inverted(values: np.ndarray) -> np.ndarray:
        return ~values if values.dtype.kind in "bi" else white - values

    n_kept = n_stored - has_alpha
    if name == "PALETTE" and page.colormap is not None:
        palette = page.colormap
        is_grey = bool((palette == palette[0]).all())
        is_inverted = is_grey and bool(palette[0, 0] > palette[0, 1:].min())
        if is_mask or (is_grey and (np.diff(palette[0].astype(int)) >= 0).all()):
            return Samples(n_stored, False, np.asarray, is_inverted)
        if is_grey:
            return Samples(n_stored, False, palette[0].take, is_inverted, is_converted=True)
        return Samples(3 * n_stored, n_stored == 1, lambda it: np.vstack(palette[:, it]))
    if name == "MINISWHITE":
        convert = as_shown(np.asarray if is_mask else inverted)
        return Samples(n_kept, False, convert, is_inverted=True, is_converted=True)
    if name == "SEPARATED" and is_picture and page.tags.valueof("InkSet", 1) == 1:
        return Samples(3, True, as_shown(from_inks), is_converted=True)
    if name == "YCBCR" and page.compression not in JPEG_CODES and is_picture:
        return Samples(3, True, as_shown(from_ycbcr), is_converted=True)
    if name in ("MINISBLACK", "MASK", "RGB") or (
        name == "YCBCR" and page.compression in JPEG_CODES
    ):
        return Samples(n_kept, is_picture and n_colours == 3, as_shown(np.asarray))
    raise InputError(
        f"{path} has the photometric interpretation {name}. Save it as a grey, RGB or CMYK TIFF."
    )


def indices_or_greys(indices: np.ndarray, greys: np.ndarray) -> np.ndarray:
    """Return a mask's palette indices, or else its greys if those are the shades of a soft edge."""
    from scipy.ndimage import maximum_filter, minimum_filter

    if np.count_nonzero(np.bincount(indices.ravel())) <= FEWEST_SHADES:
        return indices
    shown = greys[indices]
    is_between = (shown > shown.min()) & (shown < shown.max())
    is_flat = (minimum_filter(shown, 3) == maximum_filter(shown, 3))[is_between]
    return shown if is_flat.size and is_flat.mean() < 0.1 else indices


def _like(stored: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (values if stored.dtype.kind == "f" else values.round()).astype(stored.dtype)


def _blended(path: Path, values: np.ndarray, is_mask: bool) -> np.ndarray:
    if not is_mask and len(np.unique(values[-1, :, ::3, ::3])) > MOST_OPACITIES:
        place = "fourth" if len(values) == 4 else "last"
        raise InputError(
            f"{path} calls its {place} channel transparency, but that looks like an image. Save "
            "it as OME-TIFF with all its channels, or give each an image_<name> column."
        )
    return without_alpha(values, white=not is_mask)
