"""Read a case before the long work starts, to find its faults and what it is like."""

import hashlib
from dataclasses import dataclass

import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.masks import Contents, contents_of, share_on_image
from gpucurve.io.images.raster import ChannelKind, Raster, full_scale, whole
from gpucurve.io.images.scan import Scan
from gpucurve.io.manifest.reading import Case

WHOLE_MASK = 0.8
SAMPLE_SIDE = 512
N_PIECES, PIECE_BYTES = 64, 2**16


@dataclass(frozen=True, kw_only=True)
class Look:
    """What one image is like. `brightness` is the lower quartile of a colour image, from 0 to 1."""

    n_channels: int
    kind: ChannelKind
    is_grey: bool
    brightness: float
    digest: bytes | None


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What the survey learned of one case."""

    case: Case
    looks: dict[str, Look]
    shape: tuple[int, ...]
    is_slide: bool
    finest_mm: float | None
    microns_per_pixel: float | None
    mask: Contents | None
    roi: Contents | None
    notes: tuple[str, ...]


def survey(case: Case, scan: Scan) -> Findings:
    """Decode a case's files, apart from the pixels of a slide."""
    first, spacing = scan.first, scan.first.spacing_mm
    notes = scan.mask.notes if scan.mask else ()
    if scan.mask and scan.mask.source and (share := share_on_image(scan.mask)) < WHOLE_MASK:
        if share == 0:
            raise InputError(
                f"all that is marked in {case.mask} ({scan.mask.source.geometry()}) misses "
                f"{first.path} ({first.geometry()}). Check that they are of one scan."
            )
        notes = ("masks of which over a fifth falls outside the image or between its voxels",)
    long_axes = np.array(first.shape) > 1
    return Findings(
        case=case,
        looks={name: _look(image) for name, image in scan.images.items()},
        shape=first.shape,
        is_slide=first.is_slide,
        finest_mm=None if spacing is None else float(spacing[long_axes].min(initial=spacing.max())),
        microns_per_pixel=first.microns_per_pixel,
        mask=contents_of(scan.mask) if scan.mask else None,
        roi=contents_of(scan.roi) if scan.roi else None,
        notes=notes,
    )


def _look(image: Raster) -> Look:
    digest = hashlib.sha256(repr(image.shape).encode())
    if image.streamed:
        # The last pixels show whether the file is whole, and the middle ones what kind it is.
        image.read(tuple(slice(side - 1, side) for side in image.shape))
        middle = (slice(side // 2, min(side // 2 + SAMPLE_SIDE, side)) for side in image.shape[1:])
        values = image.read((slice(0, 1), *middle))
        size = image.path.stat().st_size
        with image.path.open("rb") as file:
            for piece in range(N_PIECES):
                file.seek(size * piece // N_PIECES)
                digest.update(file.read(PIECE_BYTES))
    else:
        values = image.read(whole(image.shape))
        for plane in (plane for channel in values for plane in channel):
            digest.update(np.ascontiguousarray(plane, np.float32).data)

    is_colour, brightness = image.channel_kind == "colour", 1.0
    peaks = np.nan_to_num(values[:, :, ::4, ::4].max(axis=0)) if is_colour else np.zeros(1)
    if (largest := float(peaks.max())) > 0:
        brightness = float(np.quantile(peaks, 0.25)) / (full_scale(largest) or largest)
    is_known = not image.streamed
    return Look(
        n_channels=image.n_channels,
        kind=image.channel_kind,
        is_grey=len(values) == 1 or (is_known and is_colour and bool((values == values[0]).all())),
        brightness=brightness,
        # Blank slices are alike by nature.
        digest=None if is_known and values.min() == values.max() else digest.digest(),
    )
