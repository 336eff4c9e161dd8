"""Plain, pyramidal and OME TIFF, through tifffile."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from gpucurve.errors import InputError
from gpucurve.io.images.formats.colours import tiff_samples
from gpucurve.io.images.formats.pixel_sizes import pixel_size
from gpucurve.io.images.orientation import known_orientation
from gpucurve.io.images.raster import (
    ChannelKind,
    Raster,
    Window,
    aspect_of,
    cached_reader,
    explain_read_errors,
    whole_window,
)

STREAM_ABOVE_BYTES = 2**26
LARGEST_PIECE_BYTES = 2**29
SLICE_AXES = "ZQI"  # tifffile calls a stack of unexplained pages Q or I.


def open_tiff(path: Path, files: ExitStack, *, is_mask: bool) -> Raster:
    """Describe the first image in a TIFF file. A large one is read a few tiles at a time."""
    tiff = files.enter_context(tifffile.TiffFile(path))
    if tiff.is_ome and "<BinaryOnly" in (tiff.ome_metadata or ""):
        tiff = files.enter_context(tifffile.TiffFile(path, omexml=_companion(path, tiff)))
    series = tiff.series[0]
    if any(page is None for page in series):
        raise InputError(f"{path} is one of a set of files, and some are missing. Copy them all.")
    levels = tuple(_level(path, level, files, is_mask) for level in series.levels)
    n_images = sum(other.shape == series.shape for other in tiff.series)
    if n_images > 1:
        raise InputError(
            f"{path} holds {n_images} separate images of one size. Save them as one stack, or each "
            "in a file of its own."
        )
    size = pixel_size(tiff)
    return replace(
        levels[0],
        levels=levels,
        is_slide=len(levels) > 1 or (series.keyframe.is_tiled and levels[0].streamed),
        microns_per_pixel=size.x or None,
        pixel_aspect=aspect_of(size.x, size.y),
        slice_pixels=size.z / size.x if size.x and size.z else 1.0,
        unknown_unit=size.unknown_unit,
        orientation=known_orientation(series.keyframe.tags.valueof("Orientation")),
    )


def _level(path: Path, level: Any, files: ExitStack, is_mask: bool) -> Raster:
    axes, sizes = level.axes, dict(zip(level.axes, level.shape, strict=True))
    stacked = next((axis for axis in SLICE_AXES if axis in axes), "Z")
    spatial = (stacked, "Y", "X")
    shape = tuple(sizes.get(axis, 1) for axis in spatial)
    n_stored = math.prod(level.shape) // math.prod(shape)
    samples = tiff_samples(path, level.keyframe, n_stored, is_mask)
    kind: ChannelKind = "colour" if samples.is_colour else "series" if "T" in axes else "separate"

    def read_window(stored: Callable[[], Any], window: Window) -> np.ndarray:
        parts = dict(zip(spatial, window, strict=True))
        with explain_read_errors(path):
            values = np.asarray(stored()[tuple(parts.get(axis, slice(None)) for axis in axes)])
        places = [axes.index(axis) for axis in spatial if axis in axes]
        values = np.moveaxis(values, places, range(-len(places), 0))
        return samples.convert(values.reshape(n_stored, -1, *values.shape[-2:]))

    streamed = level.nbytes > STREAM_ABOVE_BYTES
    if streamed:
        stored = _on_disk(path, level, files)
        read = lambda window: read_window(stored, window)  # noqa: E731
    else:
        level.parent.filehandle.set_lock(True)  # Levels share a handle, and threads share them.
        read = cached_reader(
            lambda: read_window(lambda: level.asarray(maxworkers=1), whole_window(shape))
        )
    return Raster(
        path=path,
        shape=shape,
        read=read,
        n_channels=samples.n_channels,
        channel_kind=kind,
        streamed=streamed,
        is_inverted=samples.is_inverted,
        is_read_anew=samples.is_converted,
    )


def _on_disk(path: Path, level: Any, files: ExitStack) -> Callable[[], Any]:
    """Return a function that gives an array which reads only what is indexed."""
    if level.dataoffset is not None:
        # The file is mapped anew for each read, or all that was read before would stay in memory.
        dtype = level.dtype.newbyteorder(level.parent.byteorder)
        return lambda: np.memmap(path, dtype, "r", level.dataoffset, level.shape)
    if math.prod(level.keyframe.chunks) * level.dtype.itemsize > LARGEST_PIECE_BYTES:
        raise InputError(f"{path} is compressed as one very large piece. Save it as a tiled TIFF.")

    import zarr

    array = zarr.open_array(files.enter_context(level.aszarr(level=0)), mode="r")
    return lambda: array


def _companion(path: Path, tiff: tifffile.TiffFile) -> str:
    """Return the metadata that a set of OME files keeps in another file."""
    pointer = ElementTree.fromstring(tiff.ome_metadata or "").find("{*}BinaryOnly")
    companion = path.with_name("" if pointer is None else pointer.attrib["MetadataFile"])
    if not companion.is_file():
        raise InputError(f"{path} keeps its metadata in {companion}, which is absent. Copy it too.")
    if companion.suffix == ".ome":
        return companion.read_text(encoding="utf-8")
    with tifffile.TiffFile(companion) as master:
        return master.ome_metadata or ""
