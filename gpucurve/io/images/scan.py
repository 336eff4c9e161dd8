"""Open all the files of a case, on one grid."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from gpucurve.io.images.case import Case
from gpucurve.io.images.formats.opening import open_raster
from gpucurve.io.images.masks import open_mask
from gpucurve.io.images.raster import Raster
from gpucurve.io.images.resampling import aligned, rescaled

# Scanners of one magnification differ by this fraction. Resampling for so little would only blur.
SAME_RESOLUTION = 0.02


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
def open_scan(case: Case, microns_per_pixel: float | None = None) -> Iterator[Scan]:
    """Check that a case's files fit together, and rescale a slide. No pixel is read yet."""
    with ExitStack() as files:
        stored = {name: open_raster(path, files) for name, path in case.images.items()}
        first = next(iter(stored.values()))
        first = replace(first, microns_per_pixel=case.microns_per_pixel or first.microns_per_pixel)
        images = {name: aligned(image, first, is_mask=False) for name, image in stored.items()}

        shape = first.shape
        if microns_per_pixel and first.microns_per_pixel:
            shape = _shape_at(first, microns_per_pixel / first.microns_per_pixel)
        if shape != first.shape:
            images = {name: rescaled(image, shape) for name, image in images.items()}
        mask, roi = (
            open_mask(path, first, shape, files) if path else None for path in (case.mask, case.roi)
        )
        yield Scan(first=first, images=images, mask=mask, roi=roi)


def _shape_at(image: Raster, shrink: float) -> tuple[int, ...]:
    """Return an image's shape once shrunk by a factor, or that of a stored level close to it."""
    depth, height, width = image.shape
    for level in image.levels or (image,):
        if abs(level.shape[2] * shrink / width - 1) <= SAME_RESOLUTION:
            return level.shape
    return depth, max(1, round(height / shrink)), max(1, round(width / shrink))
