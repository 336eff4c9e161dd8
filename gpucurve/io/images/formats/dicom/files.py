"""Tell DICOM's objects apart, and find those of a folder that make up one series."""

from pathlib import Path
from typing import Any

import pydicom
from pydicom.misc import is_dicom

from gpucurve.errors import InputError, listing
from gpucurve.io.images.raster import explain_read_errors

SUFFIXES = (".dcm", ".dicom", ".ima")
SEGMENTATIONS = ("RTSTRUCT", "SEG")
NOT_SCANS = (*SEGMENTATIONS, "RTDOSE", "RTIMAGE")

Header = pydicom.FileDataset


def is_dicom_file(path: Path) -> bool:
    """Recognise a DICOM file, whatever its name. Old ones lack the standard's preamble."""
    if not path.is_file():
        return False
    if path.suffix.lower() in SUFFIXES or is_dicom(path):
        return True

    import SimpleITK as sitk

    return sitk.ImageFileReader.GetImageIOFromFileName(str(path)) == "GDCMImageIO"


def read_header(path: Path) -> Header:
    with explain_read_errors(path):
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        if not (_object_class(header) or "Rows" in header):
            raise ValueError("it has no DICOM header")
    return header


def path_of(header: Header) -> Path:
    return Path(str(header.filename))


def headers_in(folder: Path) -> list[Header]:
    paths = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return [read_header(path) for path in paths if is_dicom_file(path)]


def is_segmentation(header: Header) -> bool:
    """Return whether this is an RT structure set or a segmentation."""
    return header.get("Modality") in SEGMENTATIONS


def one_series(folder: Path, headers: list[Header]) -> list[Header]:
    """Return a folder's scan, without the reports, contours, doses and screenshots beside it."""
    images = [header for header in headers if _is_image(header) and not is_segmentation(header)]
    for is_wanted in (_is_scan, _has_position, _is_not_localiser):
        images = [*filter(is_wanted, images)] or images
    series: dict[str, list[Header]] = {}
    for header in images:
        series.setdefault(header.get("SeriesInstanceUID", ""), []).append(header)
    if not series:
        raise InputError(f"{folder} holds no DICOM images. Name the folder that the slices are in.")
    if len(series) > 1:
        found = listing(
            f"{own[0].get('SeriesDescription') or uid} ({len(own)} files)"
            for uid, own in series.items()
        )
        raise InputError(
            f"{folder} holds {len(series)} DICOM series: {found}. Give each a folder of its own."
        )
    return images


def values_of(dataset: pydicom.Dataset, keyword: str | int) -> tuple[Any, ...]:
    """Return an attribute's values, of which there may be none, one or several."""
    if keyword not in dataset or (element := dataset[keyword]).is_empty:
        return ()
    return tuple(element.value) if element.VM > 1 else (element.value,)


def _object_class(header: Header) -> str:
    """Return the name of a file's SOP class, such as "MR Image Storage"."""
    uid = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    return uid.name if uid else ""


def _is_image(header: Header) -> bool:
    """Return whether a file has pixels. A slice that was cut short must not pass for a report."""
    if "BitsAllocated" not in header and "Image Storage" in _object_class(header):
        raise InputError(f"{path_of(header)} ends before its pixels. Copy it again.")
    return "BitsAllocated" in header


def _is_scan(header: Header) -> bool:
    return header.get("Modality") not in NOT_SCANS


def _has_position(header: Header) -> bool:
    """Return False for a screenshot. Any other slice that lacks its position is refused later."""
    return "ImagePositionPatient" in header or "Secondary Capture" not in _object_class(header)


def _is_not_localiser(header: Header) -> bool:
    return "LOCALIZER" not in values_of(header, "ImageType")
