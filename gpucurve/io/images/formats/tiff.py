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
from gpucurve.io.images.raster import (
    ChannelKind,
    Raster,
    Window,
    cached_reader,
    explain_read_errors,
    whole_window,
    without_alpha,
)

STREAM_ABOVE_BYTES = 2**26
LARGEST_PIECE_BYTES = 2**29
MOST_OPACITIES = 32
SLICE_AXES = "ZQI"  # tifffile calls a stack of unexplained pages Q or I.
MICRONS = {
    "nm": 1e-3,
    "µm": 1.0,
    "μm": 1.0,
    "um": 1.0,
    "\\u00B5m": 1.0,
    "micron": 1.0,
    "mm": 1e3,
    "cm": 1e4,
}
# Programs write 72 or 300 dots an inch whatever the picture shows. No slide is that coarse.
COARSEST_MICRONS = 20.0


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
    pixel_microns, slice_microns = _microns(tiff)
    return replace(
        levels[0],
        levels=levels,
        is_slide=len(levels) > 1 or (series.keyframe.is_tiled and levels[0].streamed),
        microns_per_pixel=pixel_microns,
        slice_pixels=slice_microns / pixel_microns if pixel_microns and slice_microns else 1.0,
    )


def _level(path: Path, level: Any, files: ExitStack, is_mask: bool) -> Raster:
    axes, sizes = level.axes, dict(zip(level.axes, level.shape, strict=True))
    stacked = next((axis for axis in SLICE_AXES if axis in axes), "Z")
    spatial = (stacked, "Y", "X")
    shape = tuple(sizes.get(axis, 1) for axis in spatial)
    n_stored = math.prod(level.shape) // math.prod(shape)
    photometric = level.keyframe.photometric.name
    palette = level.keyframe.colormap if photometric == "PALETTE" and not is_mask else None
    if palette is not None and (palette == palette[0]).all():
        palette = None
    is_rgb = photometric in ("RGB", "YCBCR") and n_stored == sizes.get("S") and n_stored <= 4
    is_colour = is_rgb or palette is not None
    kind: ChannelKind = "colour" if is_colour else "series" if "T" in axes else "separate"
    # A fourth sample of unspecified meaning is not alpha. It may be a fourth MRI sequence.
    has_alpha = is_rgb and n_stored == 4 and any(level.keyframe.extrasamples)
    if is_rgb and n_stored == 4 and not has_alpha:
        is_colour, kind = False, "separate"

    def read_window(stored: Callable[[], Any], window: Window) -> np.ndarray:
        parts = dict(zip(spatial, window, strict=True))
        with explain_read_errors(path):
            values = np.asarray(stored()[tuple(parts.get(axis, slice(None)) for axis in axes)])
        places = [axes.index(axis) for axis in spatial if axis in axes]
        values = np.moveaxis(values, places, range(-len(places), 0))
        values = values.reshape(n_stored, -1, *values.shape[-2:])
        if palette is not None:
            return palette[:, values[0]]
        if has_alpha and not is_mask and len(np.unique(values[3, :, ::3, ::3])) > MOST_OPACITIES:
            raise InputError(
                f"{path} calls its fourth channel transparency, but that looks like an image. Save "
                "it as OME-TIFF with four channels, or give each an image_<name> column."
            )
        return without_alpha(values, white=not is_mask) if has_alpha else values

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
        n_channels=3 if is_colour else n_stored,
        channel_kind=kind,
        streamed=streamed,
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


def _microns(tiff: tifffile.TiffFile) -> tuple[float | None, float | None]:
    """Return the distance between pixels and that between slices, where the file states them."""
    if tiff.ome_metadata:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels[@PhysicalSizeX]")
        if pixels is not None:
            pixel_microns, slice_microns = (
                float(pixels.get(f"PhysicalSize{axis}", 0))
                * MICRONS.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
                for axis in "XZ"
            )
            return pixel_microns or None, slice_microns or None
    page, imagej = tiff.pages.first, tiff.imagej_metadata or {}
    unit = {2: 25_400.0, 3: 1e4, 4: 1e3, 5: 1.0}.get(page.resolutionunit)
    pixels_per_unit = page.resolution[0]
    if pixels_per_unit and (stated := MICRONS.get(imagej.get("unit", ""))):
        return stated / pixels_per_unit, stated * imagej.get("spacing", 0) or None
    if unit and unit <= pixels_per_unit * COARSEST_MICRONS:
        return unit / pixels_per_unit, None
    return None, None
