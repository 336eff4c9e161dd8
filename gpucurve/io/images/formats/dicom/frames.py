"""The frames of a DICOM file: where each one lies, and which volume it belongs to.

A classic file holds one frame and describes it directly. An enhanced file describes its frames in
*functional groups*, each of which is either shared or given for each frame (PS3.3, C.7.6.16).
"""

import contextlib
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom

from gpucurve.errors import InputError
from gpucurve.io.images.formats.dicom.files import Header, path_of, values_of
from gpucurve.io.images.raster import explain_read_errors

AXIAL = (1, 0, 0, 0, 1, 0)
# Where Siemens, Philips and GE keep the b-value in classic files.
PRIVATE_B_VALUES = (
    (0x0019, 0x0C, "SIEMENS MR HEADER"),
    (0x2001, 0x03, "Philips Imaging DD 001"),
    (0x0043, 0x39, "GEMS_PARM_01"),
)
GE_B_VALUE_OFFSET = 10**9


class Contrast(NamedTuple):
    """What, other than time, tells the volumes of one series apart."""

    b_value: float
    echo_time: float
    echo_number: float
    image_type: tuple[str, ...]
    gradient: tuple[float, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    """One slice of one volume.

    Attributes
    ----------
    index : int
        Its place among the frames of its file.
    position : ndarray, (3,), or None
        The centre of its first pixel, in LPS millimetres.
    steps : ndarray, (3, 2)
        The move from one row to the next, and from one column to the next.
    tags : tuple of Dataset
        Its own functional groups, the shared ones, and last the file's header.
    corner : tuple of int
        For a tile of a mosaic, the row and column at which it begins.
    """

    header: Header
    index: int
    shape: tuple[int, int]
    position: np.ndarray | None
    steps: np.ndarray
    tags: tuple[pydicom.Dataset, ...]
    corner: tuple[int, int] = (0, 0)

    @property
    def path(self) -> Path:
        return path_of(self.header)

    @property
    def name(self) -> str:
        is_alone = int(self.header.get("NumberOfFrames") or 1) == 1
        return self.path.name if is_alone else f"frame {self.index + 1} of {self.path.name}"

    @property
    def normal(self) -> np.ndarray:
        normal = np.cross(self.steps[:, 1], self.steps[:, 0])
        return normal / np.linalg.norm(normal)

    def values(self, keyword: str) -> tuple[Any, ...]:
        return _first_stated(self.tags, keyword)

    def number(self, *keywords: str, default: float = 0) -> float:
        """Return the first of these attributes that is stated."""
        return next((float(value) for it in keywords for value in self.values(it)), default)

    @property
    def stated_spacing_mm(self) -> float:
        """The distance to the next slice as the header gives it, or else 0."""
        return abs(self.number("SpacingBetweenSlices") or self.number("SliceThickness"))

    def contrast(self) -> Contrast:
        directions = self.values("DiffusionGradientDirectionSequence")
        gradient = _first_stated((*directions[:1], *self.tags), "DiffusionGradientOrientation")
        return Contrast(
            b_value=round(self.number("DiffusionBValue") or _private_b_value(self.header)),
            echo_time=round(self.number("EffectiveEchoTime", "EchoTime"), 1),
            echo_number=self.number("EchoNumbers"),
            image_type=self.values("FrameType") or self.values("ImageType"),
            gradient=tuple(round(float(part), 2) for part in gradient),
        )

    def time(self) -> tuple[Any, ...]:
        """Return a key that sorts the frames of one position in the order of their acquisition."""
        moment = self.values("FrameAcquisitionDateTime") or self.values("AcquisitionDateTime")
        return (
            self.number("TemporalPositionIndex", "TemporalPositionIdentifier"),
            self.values("AcquisitionDate"),
            float("".join(self.values("AcquisitionTime")).replace(":", "") or 0),
            moment,
            self.number("NominalCardiacTriggerDelayTime", "TriggerTime"),
            self.values("DimensionIndexValues"),
            self.number("InstanceNumber"),
            self.index,
        )


def frames_of(header: Header) -> list[Frame]:
    """Return a file's frames in their stored order, or the tiles of a mosaic."""
    path, n_frames = path_of(header), int(header.get("NumberOfFrames") or 1)
    with explain_read_errors(path):
        shared = _macros(next(iter(header.get("SharedFunctionalGroupsSequence") or ()), None))
        groups = header.get("PerFrameFunctionalGroupsSequence") or [None] * n_frames
        if len(groups) != n_frames:
            raise ValueError(f"it has {n_frames} frames, but describes {len(groups)}")
        frames = [
            _frame(header, index, (*_macros(own), *shared, header))
            for index, own in enumerate(groups)
        ]
        if {"MOSAIC", "VFRAME"} & set(values_of(header, "ImageType")):
            return _tiles(frames[0])
        if n_frames == 1 or groups[0] is not None:
            return frames
        # An older multi-frame file states only where its first frame is, unless it is a dose.
        first, offsets = frames[0], values_of(header, "GridFrameOffsetVector")
        if first.position is None or len(offsets) != n_frames:
            return [replace(frame, position=None) for frame in frames]
        return [
            replace(frame, position=first.position + (offset - offsets[0]) * first.normal)
            for frame, offset in zip(frames, offsets, strict=True)
        ]


def _frame(header: Header, index: int, tags: tuple[pydicom.Dataset, ...]) -> Frame:
    position = _first_stated(tags, "ImagePositionPatient")
    cosines = np.array(_first_stated(tags, "ImageOrientationPatient") or AXIAL, float)
    # The first three cosines run along a row. The first spacing is that between rows.
    directions = cosines.reshape(2, 3)[::-1].T
    spacing = np.array(_first_stated(tags, "PixelSpacing") or (1, 1), float)
    if not (spacing > 0).all() or np.linalg.norm(np.cross(*directions.T)) < 0.5:
        raise ValueError("its pixel spacing or its orientation is not valid")
    return Frame(
        header=header,
        index=index,
        shape=(int(header.Rows), int(header.Columns)),
        position=np.array(position, float).reshape(3) if position else None,
        steps=directions / np.linalg.norm(directions, axis=0) * spacing,
        tags=tags,
    )


def _macros(group: pydicom.Dataset | None) -> list[pydicom.Dataset]:
    """Return the items of a functional group. Private ones may repeat a tag with another value."""
    elements = (group[tag] for tag in group.keys() if not tag.is_private) if group else ()  # noqa: SIM118
    return [element.value[0] for element in elements if element.VR == "SQ" and element.value]


def _first_stated(tags: tuple[pydicom.Dataset, ...], keyword: str) -> tuple[Any, ...]:
    tag = pydicom.tag.Tag(keyword)
    return next((found for it in tags if tag in it and (found := values_of(it, tag))), ())


def _private_b_value(header: Header) -> float:
    for address in PRIVATE_B_VALUES:
        with contextlib.suppress(KeyError, TypeError, ValueError):
            element = header.get_private_item(*address)
            return float(element.value[0] if element.VM > 1 else element.value) % GE_B_VALUE_OFFSET
    return 0


def _tiles(mosaic: Frame) -> list[Frame]:
    """Cut a Siemens mosaic into its slices, with the geometry that nibabel documents."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The DICOM readers are highly experimental")
        from nibabel.nicom import csareader

    csa = csareader.get_csa_header(mosaic.header) or {"tags": {}}
    n_slices, normal = csareader.get_n_mosaic(csa), csareader.get_slice_normal(csa)
    is_reversed = int(csareader.get_scalar(csa, "ProtocolSliceNumber") or 0) > 1
    if not n_slices or normal is None or is_reversed or mosaic.position is None:
        raise InputError(
            f"{mosaic.path} is a mosaic of slices, and its header does not say in which direction "
            "they run. Convert the scanner's original files to NIfTI, for example with dcm2niix."
        )
    per_side = int(np.ceil(np.sqrt(n_slices)))
    height, width = (side // per_side for side in mosaic.shape)
    # The stated position is that of a slice as large as the mosaic, with the first slice's centre.
    first = mosaic.position + mosaic.steps @ np.subtract(mosaic.shape, (height, width)) / 2
    step = mosaic.normal * np.sign(mosaic.normal @ normal) * (mosaic.stated_spacing_mm or 1)
    return [
        replace(
            mosaic,
            shape=(height, width),
            position=first + tile * step,
            corner=(tile // per_side * height, tile % per_side * width),
        )
        for tile in range(n_slices)
    ]
