"""Scanner vendors' slide formats, through OpenSlide."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import openslide

from gpucurve.io.images.raster import (
    Raster,
    Window,
    aspect_of,
    explain_read_errors,
    window_shape,
    without_alpha,
)


def is_vendor_slide(path: Path) -> bool:
    """Return whether a TIFF is a vendor's slide. OpenSlide would reduce any other to 8 bits."""
    return openslide.OpenSlide.detect_format(path) not in (None, "generic-tiff")


def open_slide(path: Path, files: ExitStack) -> Raster:
    """Describe a slide and its pyramid."""
    slide = files.enter_context(openslide.OpenSlide(path))

    def stated(name: str, default: float = 0) -> float:
        return float(slide.properties.get(f"openslide.{name}", default))

    def level(index: int) -> Raster:
        width, height = slide.level_dimensions[index]
        shrink = slide.level_downsamples[index]

        def read(window: Window) -> np.ndarray:
            # The corner is in pixels of the finest level, and the size in those of this one.
            corner = round(window[2].start * shrink), round(window[1].start * shrink)
            _, n_rows, n_columns = window_shape(window)
            with explain_read_errors(path):
                rgba = np.asarray(slide.read_region(corner, index, (n_columns, n_rows)))
            return without_alpha(np.moveaxis(rgba, -1, 0)[:, np.newaxis], white=True)

        return Raster(
            path=path,
            shape=(1, height, width),
            read=read,
            n_channels=3,
            channel_kind="colour",
            is_slide=True,
            streamed=True,
        )

    levels = tuple(map(level, range(slide.level_count)))
    (left, top), (width, height) = map(stated, ("bounds-x", "bounds-y")), slide.dimensions
    right, bottom = left + stated("bounds-width", width), top + stated("bounds-height", height)
    return replace(
        levels[0],
        levels=levels,
        microns_per_pixel=stated("mpp-x") or stated("mpp-y") or None,
        pixel_aspect=aspect_of(stated("mpp-x"), stated("mpp-y")),
        scanned_area=(left, top, right, bottom) if left or top else None,
    )
