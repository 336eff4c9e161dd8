"""A folder of DICOM slices, put in order and checked."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from gpucurve.errors import InputError, listing
from gpucurve.io.images.formats.volumes import affine_of, open_volume, read_header, read_voxels
from gpucurve.io.images.raster import Raster, cached_reader

SERIES, DESCRIPTION, POSITION = "0020|000e", "0008|103e", "0020|0032"
# Temporal position, acquisition date and time, trigger time, and last the instance number.
TIME_TAGS = ("0020|0100", "0008|0022", "0008|0032", "0018|1060", "0020|0013")
SAME_PLACE_MM = 0.01
GAP_TOLERANCE = 0.1

Header = sitk.ImageFileReader


def open_series(folder: Path) -> Raster:
    """Describe a series. Slices that share a position are time points, and become channels."""
    headers = _one_series(folder)
    if len(headers) == 1:
        return open_volume(Path(headers[0].GetFileName()), is_mask=False)
    _check_same_grid(folder, headers)
    affine = affine_of(headers[0])
    normal = affine[:3, 0] / np.linalg.norm(affine[:3, 0])
    stacks = _by_position(folder, headers, normal)
    origins = np.array([stack[0].GetOrigin() for stack in stacks])
    affine[:3, 3] = origins[0]
    if len(stacks) > 1:
        _check_spacing(folder, stacks, origins @ normal)
        # Under a tilted gantry, this step is not at right angles to the slices.
        affine[:3, 0] = (origins[-1] - origins[0]) / (len(stacks) - 1)
    width, height, _ = headers[0].GetSize()
    shape, n_times = (len(stacks), height, width), len(stacks[0])

    def load() -> np.ndarray:
        values = np.empty((n_times, *shape), np.float32)  # Each slice has its own rescaling.
        for depth, stack in enumerate(stacks):
            for time, header in enumerate(stack):
                values[time, depth] = read_voxels(header, (1, height, width))[0, 0]
        return values

    return Raster(
        path=folder,
        shape=shape,
        read=cached_reader(load),
        n_channels=n_times,
        channel_kind="series" if n_times > 1 else "separate",
        affine=affine,
    )


def _tag(header: Header, key: str) -> str:
    return header.GetMetaData(key).strip(" \0") if header.HasMetaDataKey(key) else ""


def _one_series(folder: Path) -> list[Header]:
    series: dict[str, list[Header]] = {}
    for path in sorted(folder.iterdir()):
        is_dicom = path.is_file() and Header.GetImageIOFromFileName(str(path)) == "GDCMImageIO"
        if not path.name.startswith(".") and (is_dicom or path.suffix.lower() == ".dcm"):
            header = read_header(path)
            series.setdefault(_tag(header, SERIES), []).append(header)
    if not series:
        raise InputError(f"{folder} holds no DICOM images. Name the folder that the slices are in.")
    if len(series) > 1:
        found = listing(
            f"{_tag(headers[0], DESCRIPTION) or uid} ({len(headers)} files)"
            for uid, headers in series.items()
        )
        raise InputError(
            f"{folder} holds {len(series)} DICOM series: {found}. Give each a folder of its own."
        )
    return next(iter(series.values()))


def _check_same_grid(folder: Path, headers: list[Header]) -> None:
    first = headers[0]
    for header in headers:
        name = Path(header.GetFileName()).name
        if header.GetSize()[2] > 1 or header.GetNumberOfComponents() > 1:
            raise InputError(f"{folder}: {name} is not a single grey slice. List it on its own.")
        if not _tag(header, POSITION):
            raise InputError(f"{folder}: {name} has no position. List each file as its own case.")
        axes = affine_of(header)[:3, 1:3], affine_of(first)[:3, 1:3]
        if header.GetSize() != first.GetSize() or not np.allclose(*axes, atol=1e-3):
            raise InputError(
                f"{folder}: {name} differs in size, spacing or orientation from "
                f"{Path(first.GetFileName()).name}. Move localisers out of the folder."
            )


def _by_position(folder: Path, headers: list[Header], normal: np.ndarray) -> list[list[Header]]:
    """Group slices by their position along the normal, each group in order of time."""
    heights = np.array([header.GetOrigin() for header in headers]) @ normal
    order = np.argsort(heights)
    groups = np.split(order, np.flatnonzero(np.diff(heights[order]) > SAME_PLACE_MM) + 1)
    stacks = [
        sorted((headers[index] for index in group), key=_acquisition_time) for group in groups
    ]
    fewest, most = min(stacks, key=len), max(stacks, key=len)
    if len(fewest) != len(most):
        raise InputError(
            f"{folder} has {len(most)} slices at the position of {most[0].GetFileName()} but "
            f"{len(fewest)} at that of {fewest[0].GetFileName()}. Restore the missing slices, or "
            "remove the repeated ones."
        )
    if len(set(map(_acquisition_time, most))) < len(most):
        raise InputError(
            f"{folder} has slices with the same position and time, such as "
            f"{most[0].GetFileName()}. Remove the repeated files."
        )
    return stacks


def _acquisition_time(header: Header) -> tuple[float, ...]:
    return tuple(float(_tag(header, key).replace(":", "") or 0) for key in TIME_TAGS)


def _check_spacing(folder: Path, stacks: list[list[Header]], heights: np.ndarray) -> None:
    gaps = np.diff(heights)
    usual = np.quantile(gaps, 0.5, method="lower")
    worst = int(np.argmax(abs(gaps - usual)))
    if abs(gaps[worst] - usual) > GAP_TOLERANCE * usual:
        below, above = (Path(stack[0].GetFileName()).name for stack in stacks[worst : worst + 2])
        raise InputError(
            f"{folder} has a gap of {gaps[worst]:.3g} mm between {below} and {above}, where other "
            f"slices are {usual:.3g} mm apart. Restore the missing slice, or resample the series."
        )
