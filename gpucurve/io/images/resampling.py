"""Resample an image: a slide to another resolution, or one scan onto the voxels of another."""

import functools
import math
from dataclasses import replace

import numpy as np

from gpucurve.io.images.raster import (
    Raster,
    Reader,
    Shape,
    Window,
    nearest_pixels,
    whole_window,
    window_shape,
)


def rescaled(image: Raster, shape: Shape, *, nearest: bool = False) -> Raster:
    """Return an image resized to a shape, reading from the next finer level of its pyramid.

    A new pixel is the mean of the area that it covers, or with `nearest` the value at its centre.
    """
    levels = image.levels or (image,)
    finer = (it for it in levels[::-1] if (np.subtract(it.shape, shape) >= -2).all())
    source = next(finer, levels[0])
    if source.shape == shape:
        return replace(image, shape=shape, levels=levels, read=source.read)
    scales = np.divide(source.shape, shape)[1:]

    def read_nearest(window: Window) -> np.ndarray:
        rows, columns = map(nearest_pixels, window[1:], scales)
        box = window[0], slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        return source.read(box).take(rows - rows[0], axis=2).take(columns - columns[0], axis=3)

    def read_averaged(window: Window) -> np.ndarray:
        (rows, by_row), (columns, by_column) = map(_overlaps, window[1:], scales, source.shape[1:])
        values = source.read((window[0], rows, columns))
        planes = values.reshape(-1, *values.shape[2:])
        out = [(by_column @ (by_row @ plane.astype(np.float32)).T).T for plane in planes]
        return np.reshape(out, (len(values), *window_shape(window)))

    return replace(
        image, shape=shape, levels=levels, read=read_nearest if nearest else read_averaged
    )


def _overlaps(part: slice, scale: float, length: int) -> tuple[slice, np.ndarray]:
    """Return the range of old pixels under some new ones, and their weights in each new pixel."""
    from scipy.sparse import csr_array

    # When enlarging, a footprint of one old pixel makes this linear interpolation.
    centres, half = (np.arange(part.start, part.stop)[:, None] + 0.5) * scale, max(scale, 1) / 2
    old = np.floor(centres - half) + np.arange(math.ceil(2 * half) + 1)
    weights = (np.minimum(old + 1, centres + half) - np.maximum(old, centres - half)) / (2 * half)
    new, tap = np.nonzero(weights > 0)
    used = old[new, tap].clip(0, length - 1).astype(int)
    matrix = csr_array((weights[new, tap].astype(np.float32), (new, used - used[0])))
    return slice(used[0], used[-1] + 1), matrix


def resampled(source: Raster, to_source: np.ndarray, order: int, outside: float) -> Reader:
    """Return a reader of a scan on another grid, given the matrix from that grid's voxels."""
    return functools.partial(_resample, source, to_source, order, outside)


def _resample(
    source: Raster, to_source: np.ndarray, order: int, outside: float, window: Window
) -> np.ndarray:
    from scipy.ndimage import affine_transform

    shift = np.eye(4)
    shift[:3, 3] = [part.start for part in window]
    onto = functools.partial(
        affine_transform, matrix=to_source @ shift, output_shape=window_shape(window)
    )
    channels = source.read(whole_window(source.shape))
    if order == 0:
        options = {"order": 0, "mode": "grid-constant", "cval": outside, "output": np.float32}
        return np.array([onto(channel, **options) for channel in channels])
    out = np.array([onto(one, order=1, mode="nearest", output=np.float32) for one in channels])
    covered = onto(np.broadcast_to(np.uint8(1), source.shape), order=0, mode="grid-constant")
    out[:, covered == 0] = outside
    return out
