"""Find the centres of nuclei in an H&E picture or slide, a tile at a time."""

from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from gpucurve.errors import InputError
from gpucurve.features.case.each_case import ParallelMap
from gpucurve.features.nuclei.blobs import REACH, blob_measures, find_peaks, load_scorer
from gpucurve.io.images.raster import (
    Raster,
    Window,
    blocks,
    cached_reader,
    white_level,
    without_alpha,
)
from gpucurve.io.images.resampling import rescaled

USUAL_MICRONS = 0.5  # The width of a pixel at 20x.
FINEST_MICRONS, COARSEST_MICRONS = 0.05, 2.0
LEAST_SIDE_MICRONS = 4
TILE_PIXELS = 2**19


def detect_nuclei(
    image: ArrayLike, microns_per_pixel: float = USUAL_MICRONS, *, lymphocytes: bool = False
) -> np.ndarray:
    """Find the centres of the nuclei in a picture of tissue stained with H&E.

    Parameters
    ----------
    image : array, (rows, columns, 3 or 4)
        RGB or RGBA: 8 or 16 bits, or floats from 0 to 1.
    microns_per_pixel : float
        About 0.5 at 20x, and 0.25 at 40x.
    lymphocytes : bool
        Whether to keep only the nuclei that look like a lymphocyte's: small, dark and round.

    Returns
    -------
    ndarray, (n_nuclei, 2)
        The x and y of each, in pixels. The first pixel's centre is (0, 0).

    Examples
    --------
    >>> y, x = np.indices((80, 80))
    >>> nucleus = np.hypot(x - 50, y - 30)[..., np.newaxis] < 7
    >>> detect_nuclei(np.where(nucleus, (70, 40, 120), (230, 170, 200))).round().tolist()
    [[50.0, 30.0]]
    """
    values = np.asarray(image)
    if values.ndim != 3 or values.shape[2] not in (3, 4) or values.dtype.kind not in "iuf":
        raise InputError(
            f"`image` is an array of {values.dtype} with the shape {values.shape}. Give an RGB "
            "picture with the shape (rows, columns, 3)."
        )
    colours = np.moveaxis(values, 2, 0)[:, np.newaxis]
    check_detectable("image", colours.shape[1:], microns_per_pixel)
    if len(colours) == 4:
        colours = without_alpha(colours, white=True)
    picture = Raster(
        path=Path(), shape=colours.shape[1:], read=cached_reader(lambda: colours), n_channels=3
    )
    shape = (1, *(round(side * microns_per_pixel) for side in picture.shape[1:]))
    least, largest = float(np.nanmin(colours)), float(np.nanmax(colours))
    if not 0 <= least <= largest < np.inf:
        raise InputError(
            f"The values of `image` run from {least:g} to {largest:g}. Give finite intensities, "
            "with black at 0."
        )
    centres = find_nuclei(rescaled(picture, shape), white_level(largest) or largest, lymphocytes)
    return centres * np.divide(picture.shape, shape)[:0:-1] - 0.5


def check_detectable(name: str, shape: tuple[int, ...], microns_per_pixel: float) -> None:
    """Refuse a resolution or a size at which no nucleus could be seen."""
    is_number = isinstance(microns_per_pixel, Real)
    if not (is_number and FINEST_MICRONS <= microns_per_pixel <= COARSEST_MICRONS):
        raise InputError(
            f"{name} has {microns_per_pixel!r} microns per pixel, and nuclei can be detected only "
            f"from {FINEST_MICRONS} to {COARSEST_MICRONS}. Correct its microns_per_pixel."
        )
    if min(shape[1:]) * microns_per_pixel < LEAST_SIDE_MICRONS:
        raise InputError(
            f"{name} is {shape[2]} x {shape[1]} pixels, smaller than a nucleus. Give a larger one."
        )


def find_nuclei(
    image: Raster, white: float, lymphocytes: bool, parallel_map: ParallelMap = map
) -> np.ndarray:
    """Return each nucleus's x and y, from the corner of an image with one micron per pixel."""

    def search(tile: Window) -> np.ndarray:
        starts, stops = np.array([(part.start, part.stop) for part in tile[1:]]).T
        low, high = np.maximum(starts - REACH, 0), np.minimum(stops + REACH, image.shape[1:])
        colours = image.read((tile[0], *map(slice, low.tolist(), high.tolist())))[:3, 0]
        colours = np.nan_to_num(colours.astype(np.float32) / np.float32(white), nan=1.0)
        if np.ptp(colours, axis=(1, 2)).max() == 0:
            return np.empty((0, 2))
        measures = blob_measures(colours)
        peaks, offsets = find_peaks(measures, load_scorer("nuclei"))
        kept = ((starts <= peaks + low) & (peaks + low < stops)).all(axis=1)
        if lymphocytes:
            scorer = load_scorer("lymphocytes")
            kept &= scorer.probability(measures[*peaks.T]) > scorer.threshold
        return (peaks + low + offsets + 0.5)[kept, ::-1]

    return np.vstack(list(parallel_map(search, blocks(image.shape, n_pixels=TILE_PIXELS))))
