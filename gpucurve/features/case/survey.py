"""Read each file of a case before the long work starts, to find its faults and its properties."""

import hashlib
from dataclasses import dataclass

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.case import Case
from gpucurve.io.images.mask_classes import classes_of_roi
from gpucurve.io.images.masks import MaskContents, contents_of, fraction_on_image
from gpucurve.io.images.raster import Box, ChannelKind, Raster, white_level, whole_window
from gpucurve.io.images.scan import Scan

LEAST_MASK_ON_IMAGE = 0.8
# Light that has passed through a slide is bright nearly everywhere. Scans and fluorescence are not.
STAINED_BRIGHTNESS = 0.3
SAMPLE_SIDE = 512
N_PIECES, PIECE_BYTES = 64, 2**16


@dataclass(frozen=True, kw_only=True)
class ImageSurvey:
    """The properties of one image.

    Attributes
    ----------
    is_grey : bool
        Whether it has one channel, or three that are equal.
    brightness : float
        For a colour image, the lower quartile of each pixel's brightest channel, from 0 to 1.
    digest : bytes or None
        A hash of the pixels, to find duplicates. None for a blank image.
    channel_digests : tuple of bytes or None
        The same for each channel, to find one that was copied into another.
    """

    n_channels: int
    kind: ChannelKind
    is_grey: bool
    brightness: float
    digest: bytes | None
    channel_digests: tuple[bytes | None, ...]


@dataclass(frozen=True, kw_only=True)
class Survey:
    """The properties of one case.

    Attributes
    ----------
    images : dict
        The survey of each sequence, by name.
    shape : tuple of int
        The slices, rows and columns of the first image, as it is stored.
    finest_mm : float or None
        For a scan, the smallest distance between neighbouring voxels.
    in_slice_mm : float or None
        The same within a slice.
    pixel_aspect, scanned_area
        Those of the first image, as in `Raster`.
    mask_oddities : tuple of str
        What the user should be told of the mask, as in `Raster.oddities`.
    """

    case: Case
    images: dict[str, ImageSurvey]
    shape: tuple[int, ...]
    is_slide: bool
    finest_mm: float | None
    in_slice_mm: float | None
    microns_per_pixel: float | None
    pixel_aspect: float
    scanned_area: Box | None
    mask: MaskContents | None
    roi: MaskContents | None
    mask_oddities: tuple[str, ...]

    @property
    def n_axes(self) -> int:
        """3 for a volume, and 2 for a single slice."""
        return 3 if self.shape[0] > 1 else 2


def survey_case(case: Case, scan: Scan) -> Survey:
    """Read all of a case's files. Of a slide, only a sample of the pixels is read."""
    first, spacing = scan.first, scan.first.spacing_mm
    oddities = scan.mask.oddities if scan.mask else ()
    if (
        scan.mask
        and scan.mask.source
        and (fraction := fraction_on_image(scan.mask)) < LEAST_MASK_ON_IMAGE
    ):
        if fraction == 0:
            raise InputError(
                f"everything that is marked in {case.mask} ({scan.mask.source.geometry()}) lies "
                f"outside {first.path} ({first.geometry()}). Check that they belong to one scan."
            )
        oddities = ("masks of which over a fifth falls outside the image or between its voxels",)
    roi = contents_of(scan.roi) if scan.roi else None
    if roi:
        classes_of_roi(roi, case.roi_names)  # Refuses names that do not fit the file.
    long_axes = np.array(first.shape) > 1
    return Survey(
        case=case,
        images={name: _survey_image(image) for name, image in scan.images.items()},
        shape=first.shape,
        is_slide=first.is_slide,
        finest_mm=None if spacing is None else float(spacing[long_axes].min(initial=spacing.max())),
        in_slice_mm=None if spacing is None else float(spacing[1:].min()),
        microns_per_pixel=first.microns_per_pixel,
        pixel_aspect=first.pixel_aspect,
        scanned_area=first.scanned_area,
        mask=contents_of(scan.mask) if scan.mask else None,
        roi=roi,
        mask_oddities=oddities,
    )


def _survey_image(image: Raster) -> ImageSurvey:
    digest = hashlib.sha256(repr(image.shape).encode())
    if image.streamed:
        # Reading the last pixel shows that the file is complete. The middle is used as a sample.
        image.read(tuple(slice(side - 1, side) for side in image.shape))
        middle = (slice(side // 2, min(side // 2 + SAMPLE_SIDE, side)) for side in image.shape[1:])
        values = image.read((slice(0, 1), *middle))
        size = image.path.stat().st_size
        with image.path.open("rb") as file:
            for piece in range(N_PIECES):
                file.seek(size * piece // N_PIECES)
                digest.update(file.read(PIECE_BYTES))
        digests = [digest.digest() + bytes([index % 256]) for index in range(image.n_channels)]
        channel_digests: list[bytes | None] = [*digests]
    else:
        values = image.read(whole_window(image.shape))
        digests = [*map(_digest, values)]
        channel_digests = [
            None if channel.min() == channel.max() else own
            for channel, own in zip(values, digests, strict=True)
        ]
    digest.update(b"".join(digests))

    is_colour, brightness = image.channel_kind == "colour", 1.0
    peaks = np.nan_to_num(values[:, :, ::4, ::4].max(axis=0)) if is_colour else np.zeros(1)
    if (largest := float(peaks.max())) > 0:
        brightness = float(np.quantile(peaks, 0.25)) / (white_level(largest) or largest)
    is_all_read = not image.streamed
    return ImageSurvey(
        n_channels=image.n_channels,
        kind=image.channel_kind,
        is_grey=len(values) == 1
        or (is_all_read and is_colour and bool((values == values[0]).all())),
        brightness=brightness,
        # Two blank slices are identical without being duplicates.
        digest=digest.digest() if any(channel_digests) else None,
        channel_digests=tuple(channel_digests),
    )


def _digest(channel: np.ndarray) -> bytes:
    digest = hashlib.sha256()
    for plane in channel:
        digest.update(np.ascontiguousarray(plane, np.float32).data)
    return digest.digest()
