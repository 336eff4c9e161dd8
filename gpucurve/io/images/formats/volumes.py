"""NRRD, MetaImage, Analyze and single DICOM pictures, through SimpleITK."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from gpucurve.errors import InputError
from gpucurve.io.images.raster import (
    ChannelKind,
    Raster,
    Shape,
    cached_reader,
    explain_read_errors,
    whole_window,
)
from gpucurve.io.images.segments import Piece, piece_of, with_segments

REMEDIES = [
    ("bzip2", "is compressed with bzip2, which SimpleITK lacks. Save it with gzip."),
    (
        "number of domain axes",
        "does not say which of its four axes is time. Give that axis the NRRD kind 'list'.",
    ),
    (
        "Unable to determine ImageIO",
        "is damaged, or is not an image in a format that can be read. Use NIfTI, NRRD, MHA, DICOM, "
        "TIFF, PNG, JPEG or a slide format.",
    ),
]


def open_volume(path: Path, *, is_mask: bool) -> Raster:
    """Describe a scan. The time points of a 4-D one become its channels."""
    header = sitk.ImageFileReader()
    header.SetFileName(str(path))
    with explain_read_errors(path, REMEDIES):
        header.ReadImageInformation()
    if header.GetDimension() > 4:
        raise InputError(f"{path} has {header.GetDimension()} axes. Save at most x, y, z and time.")
    width, height, depth, n_times = (*header.GetSize(), 1, 1)[:4]
    shape, n_components = (depth, height, width), header.GetNumberOfComponents()
    is_colour = n_components == 3 and n_times == 1 and header.GetPixelID() == sitk.sitkVectorUInt8
    n_channels = n_times * n_components
    kind: ChannelKind = "colour" if is_colour else "series" if n_channels > 1 else "separate"
    raster = Raster(
        path=path,
        shape=shape,
        read=cached_reader(lambda: read_voxels(path, shape, n_components)),
        n_channels=n_channels,
        channel_kind=kind,
        affine=affine_of(header),
    )
    if is_mask and header.HasMetaDataKey("Segment0_ID"):
        return _segments(raster, {key: header.GetMetaData(key) for key in header.GetMetaDataKeys()})
    return raster


def read_voxels(path: Path, shape: Shape, n_components: int, image_io: str = "") -> np.ndarray:
    """Return a file's values as (channels, slices, rows, columns)."""
    with explain_read_errors(path, REMEDIES):
        image = sitk.ReadImage(path, imageIO=image_io)
        values = channels_first(sitk.GetArrayViewFromImage(image), shape, n_components)
    if values.dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers. Save their magnitude.")
    return values


def channels_first(voxels: np.ndarray, shape: Shape, n_components: int) -> np.ndarray:
    """Copy values that are in ITK's order, making channels of their time points and components."""
    values = voxels.astype(np.float32 if voxels.dtype == np.float64 else voxels.dtype)
    return np.moveaxis(values.reshape(-1, *shape, n_components), -1, 1).reshape(-1, *shape)


def affine_of(header: sitk.ImageFileReader | sitk.Image) -> np.ndarray:
    """Return the matrix from (slice, row, column, 1) to millimetres."""
    n_axes = header.GetDimension()
    n_spatial = min(n_axes, 3)
    steps = np.reshape(header.GetDirection(), (n_axes, n_axes)) * header.GetSpacing()
    affine = np.eye(4)
    affine[:n_spatial, :n_spatial] = steps[:n_spatial, :n_spatial]
    affine[:n_spatial, 3] = header.GetOrigin()[:n_spatial]
    return affine[:, [2, 1, 0, 3]]


def _segments(layers: Raster, tags: Mapping[str, str]) -> Raster:
    """Return the named segments of a 3D Slicer segmentation."""
    prefixes = [key.removesuffix("ID") for key in tags if key[7:8].isdigit() and key[-3:] == "_ID"]
    names = [tags.get(f"{prefix}Name", prefix[:-1]) for prefix in prefixes]

    def load() -> dict[str, list[Piece]]:
        values = layers.read(whole_window(layers.shape))
        segments: dict[str, list[Piece]] = {name: [] for name in names}
        for name, prefix in zip(names, prefixes, strict=True):
            # Older files have one layer for each segment, and do not say so.
            layer = values[int(tags.get(f"{prefix}Layer", prefix[7:-1]))]
            value = tags.get(f"{prefix}LabelValue")
            segments[name].append(piece_of(layer != 0 if value is None else layer == int(value)))
        return segments

    return with_segments(layers.path, layers.shape, layers.affine, names, load)
