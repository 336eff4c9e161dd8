"""Haralick texture of a whole image, for each region of a grid or for each pixel."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpucurve.errors import InputError
from gpucurve.io.images.raster import white_level
from gpucurve.options.checks import whole_number
from gpucurve.parallel.executors import count_workers, threads
from gpucurve.parallel.timings import Multiple, Trial, target_for
from gpucurve_kernels.lanes import Array
from gpucurve_kernels.target import CPU, Target
from gpucurve_kernels.texture import N_STATISTICS, haralick

LEVELS = 32
MOST_LEVELS = 256
LARGEST_WINDOW = 1024
TRIAL_PX = 1024  # the windows that ``auto`` times, if laid side by side, fill a square this wide


def region_texture(
    image: ArrayLike,
    size: int = 30,
    levels: int = LEVELS,
    value_range: tuple[float, float] | None = None,
    workers: int | None = 1,
    engine: str = "cpu",
) -> np.ndarray:
    """Return Haralick's first 13 statistics for each square of a grid.

    The statistics are in his order, with base-2 logarithms, and averaged over the four
    directions at a distance of one pixel. They equal ``mahotas.features.haralick`` of each square.

    Parameters
    ----------
    image : array_like, (height, width)
        A pair of pixels is not counted if either is NaN.
    size : int
        The side of a square. Pixels beyond the last whole square are not used.
    levels : int
        The number of grey levels, from 2 to 256.
    value_range : (float, float), optional
        The range that the grey levels divide evenly. Values outside it get the first or last level.
        For 8-bit images the default is (0, 256). For others it is the smallest of 0 to 1, 8 bits,
        12 bits and 16 bits that holds the values, or else the image's own range. State it whenever
        such images are to be compared.
    workers : int or None
        The number of threads, or None for every usable core.
    engine : {"cpu", "cuda", "auto"}

    Returns
    -------
    ndarray of float32, (height // size, width // size, 13)

    Examples
    --------
    >>> stripes = np.tile(np.uint8([0, 8]), (60, 45))
    >>> texture = region_texture(stripes)
    >>> texture.shape
    (2, 3, 13)
    >>> float(texture[0, 0, 1])  # Contrast: neighbours differ by a level in three directions.
    0.75
    """
    size = whole_number("size", size, least=2, most=LARGEST_WINDOW)
    return _texture(image, size, size, levels, value_range, workers, engine)


def pixel_texture(
    image: ArrayLike,
    window: int = 5,
    levels: int = LEVELS,
    value_range: tuple[float, float] | None = None,
    workers: int | None = 1,
    engine: str = "cpu",
) -> np.ndarray:
    """Return Haralick's first 13 statistics for the window around each pixel.

    Parameters
    ----------
    image : array_like, (height, width)
    window : int
        The side of the window, an odd number. It is cut short at the image's edges.
    levels, value_range, workers, engine
        As for `region_texture`.

    Returns
    -------
    ndarray of float32, (height, width, 13)

    Examples
    --------
    >>> texture = pixel_texture(np.full((8, 8), 100, np.uint8))
    >>> texture.shape, float(texture[..., 8].max())  # A flat image has no entropy.
    ((8, 8, 13), 0.0)
    """
    window = whole_number("window", window, least=3, most=LARGEST_WINDOW)
    if window % 2 == 0:
        raise InputError(f"`window` must be odd, so that it has a middle pixel, not {window}.")
    return _texture(image, window, 1, levels, value_range, workers, engine)


def patch_texture(target: Target, patches: Array, value_range: tuple[float, float]) -> Array:
    """Return the statistics, (..., 13), of square patches, (..., size, size)."""
    size = patches.shape[-1]
    grey = _quantise(target.xp, patches.reshape(-1, size), LEVELS, value_range)
    texture = haralick(target, grey, levels=LEVELS, size=size, stride=size)
    return texture.reshape(*patches.shape[:-2], N_STATISTICS)


def _texture(
    image: ArrayLike,
    size: int,
    stride: int,
    levels: int,
    value_range: tuple[float, float] | None,
    workers: int | None,
    engine: str,
) -> np.ndarray:
    values = np.asarray(image)
    if values.ndim != 2 or values.dtype.kind not in "biuf" or values.size == 0:
        raise InputError(
            f"`image` must be a 2-D array of numbers, not {values.dtype} of shape {values.shape}. "
            "Pass one channel or slice at a time."
        )
    levels = whole_number("levels", levels, least=2, most=MOST_LEVELS)
    limits = _default_range(values) if value_range is None else _checked_range(value_range)
    n_across = max(TRIAL_PX // size, 1)
    trial = functools.partial(_texture_of_noise, n_across * stride, size, stride, levels)
    step = Multiple(
        Trial(f"texture, {size}, {stride}, {levels}", trial), values.size / (n_across * stride) ** 2
    )
    target = target_for(engine, _texture_agrees, [step], count_workers(workers))
    return _in_bands(target, values, size, stride, levels, limits, workers if target is CPU else 1)


def _texture_of_noise(width: int, size: int, stride: int, levels: int, target: Target) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (width, width), np.uint8)
    _in_bands(target, noise, size, stride, levels, (0, 256), workers=1)


def _in_bands(
    target: Target,
    values: np.ndarray,
    size: int,
    stride: int,
    levels: int,
    limits: tuple[float, float],
    workers: int | None,
) -> np.ndarray:
    xp, margin = target.xp, (size - stride) // 2
    height, width = values.shape
    out = np.empty((height // stride, width // stride, N_STATISTICS), np.float32)
    band = max(1, target.chunk_bytes // (8 * stride * width))

    def fill(first: int) -> None:
        last = min(first + band, len(out))
        top, bottom = first * stride - margin, last * stride + margin
        grey = _quantise(xp, xp.asarray(values[max(top, 0) : bottom]), levels, limits)
        if margin:
            grey = xp.pad(grey, ((max(-top, 0), max(bottom - height, 0)), (margin, margin)))
        texture = haralick(target, grey, levels=levels, size=size, stride=stride)
        out[first:last] = target.to_host(texture)

    with threads(workers) as pool:
        list(pool.map(fill, range(0, len(out), band)))
    return out


def _texture_agrees(target: Target) -> bool:
    patches = np.random.default_rng(0).random((3, 5, 5))
    texture = target.to_host(patch_texture(target, target.xp.asarray(patches), (0, 1)))
    return bool(np.allclose(texture, patch_texture(CPU, patches, (0, 1)), atol=1e-4))


def _quantise(xp: Any, values: Array, levels: int, value_range: tuple[float, float]) -> Array:
    """Return grey levels that count from 1, with 0 for a value that is not finite."""
    low, high = value_range
    scaled = xp.subtract(values, low, dtype=np.float64)
    scaled *= levels
    scaled /= high - low
    xp.clip(scaled, 0, levels - 1, out=scaled)
    if values.dtype.kind == "f":
        scaled[~xp.isfinite(values)] = -1
    return (scaled.astype(np.int16) + np.int16(1)).view(np.uint16)


def _default_range(values: np.ndarray) -> tuple[float, float]:
    if values.dtype == np.uint8:
        return 0, 256
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0, 0)
    white = white_level(high)
    if low < 0 or white is None:
        return low, high if high > low else low + abs(low)
    return 0, 1 if white == 1 else white + 1


def _checked_range(value_range: tuple[float, float]) -> tuple[float, float]:
    try:
        low, high = map(float, value_range)
    except (TypeError, ValueError):
        low = high = np.nan
    if not 0 < high - low < np.inf:
        raise InputError(f"`value_range` must be (low, high) with low < high, not {value_range!r}.")
    return low, high
