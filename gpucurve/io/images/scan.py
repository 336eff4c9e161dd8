"""Open all the files of a case, on one grid."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpucurve.errors import InputError
from gpucurve.io.images.alignment import aligned
from gpucurve.io.images.case import Case
from gpucurve.io.images.formats.opening import open_raster
from gpucurve.io.images.masks import open_mask
from gpucurve.io.images.orientation import turned_like
from gpucurve.io.images.raster import SAME_RESOLUTION, Raster
from gpucurve.io.images.resampling import rescaled

SAME_SPACING = 1.1  # A scan is not resampled for a smaller change of its spacing than this factor.


class Resolution(NamedTuple):
    """The size at which pixels are read: in microns for microscopy, and in mm for scans."""

    microns: float | None = None
    mm: float | None = None


AS_STORED = Resolution()


@dataclass(frozen=True, kw_only=True)
class Scan:
    """A case's sequences, its mask and its region of interest, all of one shape.

    NaN marks where a sequence or the mask does not cover the first image.

    Attributes
    ----------
    first : Raster
        The first image as it is stored, before any rescaling.
    """

    first: Raster
    images: Mapping[str, Raster]
    mask: Raster | None
    roi: Raster | None

    @property
    def shape(self) -> tuple[int, ...]:
        """The slices, rows and columns of the common grid."""
        return next(iter(self.images.values())).shape

    @property
    def n_values(self) -> int:
        """The number of pixels, over all channels."""
        return math.prod(self.shape) * sum(image.n_channels for image in self.images.values())


@contextmanager
def open_scan(case: Case, resolution: Resolution = AS_STORED) -> Iterator[Scan]:
    """Check that a case's files fit together, and rescale them. No pixel is read yet."""
    with ExitStack() as files:
        stored = {
            name: case.in_memory.get(path) or open_raster(path, files)
            for name, path in case.images.items()
        }
        first = _with_resolution(next(iter(stored.values())), case.microns_per_pixel)
        images = {
            name: aligned(turned_like(image, first, case.drawn_on), first, is_mask=False)
            for name, image in stored.items()
        }
        if (shape := _shape_at(first, resolution)) != first.shape:
            images = {name: rescaled(image, shape) for name, image in images.items()}
        mask, roi = (
            open_mask(path, first, shape, files, case.drawn_on, only) if path else None
            for path, only in ((case.mask, case.lesion_names), (case.roi, case.roi_names))
        )
        yield Scan(first=first, images=images, mask=mask, roi=roi)


def _with_resolution(image: Raster, stated: float | None) -> Raster:
    if stated:
        return replace(image, microns_per_pixel=stated, pixel_aspect=1.0)
    if image.unknown_unit:
        raise InputError(
            f"{image.path} gives the size of its pixels in the unit {image.unknown_unit!r}, which "
            "is not known. State it in microns, in a manifest's 'microns_per_pixel' column."
        )
    return image


def _shape_at(image: Raster, resolution: Resolution) -> tuple[int, ...]:
    """Return an image's shape at a resolution, or that of a stored level close to it."""
    depth, height, width = image.shape
    if resolution.microns and image.microns_per_pixel:
        shrink = resolution.microns / image.microns_per_pixel
    elif resolution.mm and image.spacing_mm is not None:
        shrink = resolution.mm / image.spacing_mm[1:].min()
        shrink = 1 if 1 / SAME_SPACING <= shrink <= SAME_SPACING else shrink
    else:
        return image.shape
    for level in (image.levels or (image,)) if image.pixel_aspect == 1 else ():
        if abs(level.shape[2] * shrink / width - 1) <= SAME_RESOLUTION:
            return level.shape
    rows = height * image.pixel_aspect
    return depth, max(1, round(rows / shrink)), max(1, round(width / shrink))
