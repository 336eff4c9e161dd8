"""NIfTI, NRRD, MetaImage and single DICOM files, through SimpleITK."""

import gzip
import math
import os
from collections.abc import Mapping
from dataclasses import replace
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

MODALITY, TIME_POINTS = "0008|0060", "0020|0105"
REMEDIES = [
    ("bzip2", "is compressed with bzip2, which SimpleITK lacks. Save it with gzip."),
    ("orthonormal", "has a sheared voxel grid. Resample it onto a rectangular one."),
    (
        "number of domain axes",
        "does not say which of its four axes is time. Give that axis the NRRD kind 'list'.",
    ),
]
UNKNOWN_FORMAT = (
    "is not an image in a format that can be read. Use NIfTI, NRRD, MHA, DICOM, TIFF, PNG, JPEG or "
    "a slide format."
)
UNKNOWN_NIFTI = "is damaged or is NIfTI-2, which SimpleITK cannot read. Save it as NIfTI-1."


def open_volume(path: Path, *, is_mask: bool) -> Raster:
    """Describe a scan. The time points of a 4-D one become its channels."""
    header = read_header(path)
    tags = {key: header.GetMetaData(key) for key in header.GetMetaDataKeys()}
    if tags.get(MODALITY, "").strip() == "SEG":
        raise InputError(f"{path} is a DICOM segmentation. Convert it to NIfTI or .seg.nrrd.")
    if header.GetDimension() > 4:
        raise InputError(f"{path} has {header.GetDimension()} axes. Save at most x, y, z and time.")
    width, height, depth, n_times = (*header.GetSize(), 1, 1)[:4]
    if depth > 1 and int(tags.get(TIME_POINTS, "").strip() or 1) > 1:
        raise InputError(f"{path} mixes slices and time points in its frames. Convert it to NIfTI.")
    shape, n_components = (depth, height, width), header.GetNumberOfComponents()
    if path.name.lower().endswith((".nii", ".nii.gz")):
        _check_complete(path, tags)
    is_colour = n_components == 3 and n_times == 1 and header.GetPixelID() == sitk.sitkVectorUInt8
    n_channels = n_times * n_components
    kind: ChannelKind = "colour" if is_colour else "series" if n_channels > 1 else "separate"
    raster = Raster(
        path=path,
        shape=shape,
        read=cached_reader(lambda: read_voxels(header, shape)),
        n_channels=n_channels,
        channel_kind=kind,
        affine=affine_of(header),
    )
    return _with_segments(raster, tags) if is_mask and "Segment0_ID" in tags else raster


def read_header(path: Path) -> sitk.ImageFileReader:
    """Return a reader that knows a file's size, geometry and tags."""
    unknown = UNKNOWN_NIFTI if ".nii" in path.name.lower() else UNKNOWN_FORMAT
    header = sitk.ImageFileReader()
    header.SetFileName(str(path))
    with explain_read_errors(path, [*REMEDIES, ("Unable to determine ImageIO", unknown)]):
        header.ReadImageInformation()
    return header


def read_voxels(header: sitk.ImageFileReader, shape: Shape) -> np.ndarray:
    """Return a file's values as (channels, slices, rows, columns)."""
    path = Path(header.GetFileName())
    if header.GetPixelID() == sitk.sitkFloat64:
        header.SetOutputPixelType(sitk.sitkFloat32)
    with explain_read_errors(path, REMEDIES):
        values = sitk.GetArrayFromImage(header.Execute())
    if values.dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers. Save their magnitude.")
    by_time = values.reshape(-1, *shape, header.GetNumberOfComponents())
    return np.moveaxis(by_time, -1, 1).reshape(-1, *shape)


def affine_of(header: sitk.ImageFileReader) -> np.ndarray:
    """Return the matrix from (slice, row, column, 1) to millimetres."""
    n_axes = header.GetDimension()
    n_spatial = min(n_axes, 3)
    steps = np.reshape(header.GetDirection(), (n_axes, n_axes)) * header.GetSpacing()
    affine = np.eye(4)
    affine[:n_spatial, :n_spatial] = steps[:n_spatial, :n_spatial]
    affine[:n_spatial, 3] = header.GetOrigin()[:n_spatial]
    return affine[:, [2, 1, 0, 3]]


def _check_complete(path: Path, tags: Mapping[str, str]) -> None:
    """Refuse a truncated NIfTI file, which SimpleITK would read without complaint."""
    n_voxels = math.prod(int(tags[f"dim[{axis + 1}]"]) for axis in range(int(tags["dim[0]"])))
    needed = int(float(tags["vox_offset"])) + n_voxels * int(tags["bitpix"]) // 8
    with path.open("rb") as file:
        n_bytes = file.seek(-4, os.SEEK_END) + 4
        if path.suffix.lower() == ".gz":
            # A gzip file ends with its contents' length, so unpacking is seldom needed.
            n_bytes = int.from_bytes(file.read(), "little")
            if n_bytes != needed:
                with gzip.open(path) as contents:
                    n_bytes = contents.seek(0, os.SEEK_END)
    if n_bytes < needed:
        raise InputError(f"{path} ends after {n_bytes:,} of {needed:,} bytes. Copy it again.")


def _with_segments(layers: Raster, tags: Mapping[str, str]) -> Raster:
    """Flatten a 3D Slicer segmentation. Where segments overlap, the smaller one wins."""
    prefixes = [key.removesuffix("ID") for key in tags if key[7:8].isdigit() and key[-3:] == "_ID"]

    def flatten() -> np.ndarray:
        values = layers.read(whole_window(layers.shape))

        def segment(index: int) -> np.ndarray:
            # Older files have one layer for each segment, and do not say so.
            prefix = prefixes[index]
            layer = values[int(tags.get(f"{prefix}Layer", prefix[7:-1]))]
            value = tags.get(f"{prefix}LabelValue")
            return layer != 0 if value is None else layer == int(value)

        flat = np.zeros((1, *layers.shape), np.min_scalar_type(len(prefixes)))
        for index in sorted(range(len(prefixes)), key=lambda at: -np.count_nonzero(segment(at))):
            flat[0][segment(index)] = index + 1
        return flat

    names: dict[float, str] = {
        index + 1: tags.get(f"{prefix}Name", prefix[:-1]) for index, prefix in enumerate(prefixes)
    }
    return replace(
        layers, read=cached_reader(flatten), n_channels=1, channel_kind="separate", names=names
    )
