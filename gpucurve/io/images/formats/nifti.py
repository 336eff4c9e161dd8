"""NIfTI-1 and NIfTI-2, through nibabel. SimpleITK reads NaN as 0, and refuses a sheared grid."""

import gzip
import math
from pathlib import Path
from typing import Any

import imagecodecs
import nibabel
import numpy as np

from gpucurve.errors import InputError
from gpucurve.io.images.raster import (
    ChannelKind,
    NiftiForms,
    Raster,
    cached_reader,
    explain_read_errors,
    voxels_apart,
    without_alpha,
)

GZIP = b"\x1f\x8b"
HEADERS = (nibabel.Nifti1Header, nibabel.Nifti2Header)
MILLIMETRES = {1: 1e3, 3: 1e-3}  # for the codes of metres and microns
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
SWAP_X_AND_Z = [2, 1, 0, 3]
SAME_FORM_VOXELS = 0.5  # A qform is stored as a quaternion, which loses precision.
SCANNER = 1


def open_nifti(path: Path, *, is_mask: bool) -> Raster | None:
    """Describe a NIfTI file. Return None for any other, such as an Analyze file."""
    header = _read_header(_part(path, ".hdr"))
    if header is None:
        return None
    sizes = [*map(int, header.get_data_shape()), 1, 1, 1, 1]
    width, height, depth, n_times, n_components = sizes[:5]
    dtype, shape = header.get_data_dtype(), (depth, height, width)
    if math.prod(sizes[5:]) > 1:
        raise InputError(f"{path} has more than five axes. Save at most x, y, z and time.")
    if dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers. Save their magnitude.")
    n_channels = n_times * n_components * (3 if dtype.names else 1)
    is_colour = n_channels == 3 and n_times == 1 and (bool(dtype.names) or dtype == np.uint8)
    kind: ChannelKind = "colour" if is_colour else "series" if n_channels > 1 else "separate"

    def load() -> np.ndarray:
        with explain_read_errors(path):
            values = _read_values(_part(path, ".img"), header)
        if dtype.names:
            values = np.array([values[name] for name in dtype.names])
            values = without_alpha(values, white=not is_mask) if len(values) == 4 else values
        values = values.reshape(-1, n_times, *shape).swapaxes(0, 1).reshape(n_channels, *shape)
        if is_mask and values.dtype.kind == "f" and np.isnan(values).any():
            marks = values[~np.isnan(values)]
            if (marks == marks[:1]).all() and marks.all():
                return np.nan_to_num(values)  # SPM writes NaN, and not 0, around what is marked.
        return values

    affine, forms = _geometry(header, shape)
    return Raster(
        path=path,
        shape=shape,
        read=cached_reader(load),
        n_channels=n_channels,
        channel_kind=kind,
        affine=affine,
        nifti=forms,
    )


def write_nifti(values: np.ndarray, like: Raster, path: Path) -> None:
    """Write a volume that every program lays where it lays the image `like`.

    A qform cannot be sheared. For a tilted gantry it holds the upright grid that ITK assumes.
    """
    assert like.affine is not None
    forms = like.nifti or NiftiForms(SCANNER, SCANNER, None)
    qform = forms.other_affine
    if qform is None:
        qform, (step, *in_plane) = like.affine.copy(), like.affine[:3, :3].T
        normal = np.cross(*in_plane)
        qform[:3, 0] = (
            normal / np.linalg.norm(normal) * np.linalg.norm(step) * np.sign(normal @ step)
        )
    image = nibabel.Nifti1Image(values.T, None)
    image.set_qform(RAS_TO_LPS @ qform[:, SWAP_X_AND_Z], forms.qform_code or SCANNER)
    image.set_sform(RAS_TO_LPS @ like.affine[:, SWAP_X_AND_Z], forms.sform_code or SCANNER)
    image.header.set_xyzt_units("mm")
    image.to_filename(path)


def _part(path: Path, suffix: str) -> Path:
    """Return the header or the values of a pair of files, or else the one file that has both."""
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    if plain.suffix.lower() in (".nii", suffix):
        return path
    wanted = plain.with_suffix(suffix.upper() if plain.suffix.isupper() else suffix)
    return wanted if wanted.exists() else wanted.with_name(f"{wanted.name}.gz")


def _read_header(path: Path) -> Any:
    with path.open("rb") as file:
        is_packed = file.read(2) == GZIP
    with gzip.open(path) if is_packed else path.open("rb") as file:
        start = file.read(max(kind.sizeof_hdr for kind in HEADERS))
    kinds = (kind for kind in HEADERS if kind.may_contain_header(start))
    return next((kind(start[: kind.sizeof_hdr]) for kind in kinds), None)


def _read_values(path: Path, header: Any) -> np.ndarray:
    dtype, offset = header.get_data_dtype(), header.get_data_offset()
    if header["magic"].item().startswith(b"n+"):
        offset = max(offset, header.single_vox_offset)
    count = math.prod(header.get_data_shape())
    content: bytes | bytearray | memoryview = path.read_bytes()
    needed = offset + count * dtype.itemsize
    if content[: len(GZIP)] == GZIP and (offset or path.suffix.lower() == ".gz"):
        # libdeflate is twice as fast as zlib, but reads only one member. Each ends with its length.
        is_one_member = int.from_bytes(content[-4:], "little") == needed
        content = (imagecodecs.gzip_decode if is_one_member else gzip.decompress)(content)
    if len(content) < needed:
        raise InputError(f"{path} ends after {len(content):,} of {needed:,} bytes. Copy it again.")
    values = np.frombuffer(content, dtype, count, offset)
    slope, intercept = (None, None) if dtype.names else header.get_slope_inter()
    if (slope, intercept) in ((None, None), (1, 0)):
        native = np.float32 if dtype.kind == "f" else dtype.newbyteorder("=")
        return values.astype(native, copy=False)
    return values.astype(np.float32) * np.float32(slope) + np.float32(intercept)


def _geometry(header: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, NiftiForms]:
    """Return the sform if it is set, else the qform, else the spacing alone, as nibabel does."""
    codes = int(header["sform_code"]), int(header["qform_code"])
    forms = (header.get_sform, header.get_qform)
    stated = [RAS_TO_LPS @ form() for form, code in zip(forms, codes, strict=True) if code > 0]
    unplaced = np.diag([*(abs(float(it)) or 1 for it in header["pixdim"][1:4]), 1])
    affines = []
    for affine in (*stated, unplaced):
        affine[:3] *= MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1)
        if header["dim"][0] == 2 and not affine[2, :2].any():
            affine[:3, 2], affine[2, 3] = (0, 0, 1), 0  # where other 2-D formats put a picture
        elif shape[0] == 1 and not affine[:3, 2].any():
            affine[:3, 2] = np.cross(affine[:3, 0], affine[:3, 1])
        if np.isfinite(affine).all() and np.linalg.det(affine):
            affines.append(affine[:, SWAP_X_AND_Z])
    if len(affines) == 1:
        return affines[0], NiftiForms(0, 0, None)
    disagree = len(affines) == 3 and voxels_apart(affines[0], affines[1], shape) > SAME_FORM_VOXELS
    return affines[0], NiftiForms(*codes, affines[1] if disagree else None)
