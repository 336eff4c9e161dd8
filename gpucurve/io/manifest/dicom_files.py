"""Recognise DICOM files, and read the patient that they state."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

# What anonymisers write for every patient.
PLACEHOLDER = re.compile(r"anon[a-z]*|unknown|none|n/?a|removed|patient|id|[0x_ -]*", re.IGNORECASE)


def is_dicom(path: Path) -> bool:
    """Recognise a DICOM slice. Scanners often give it no suffix, or a number as its suffix."""
    if re.fullmatch(r"\.?\d*", path.suffix) and path.is_file():
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    return path.suffix.lower() in (".dcm", ".ima", ".dicom")


def stated_patients(images: Sequence[Path]) -> list[str]:
    """Return the patient ID of each file or folder of slices, or "" where it states none.

    The list is empty unless there are two different IDs, since one for all tells nothing.
    """
    ids = ["" if PLACEHOLDER.fullmatch(own := _patient_id(path)) else own for path in images]
    return ids if len(set(ids) - {""}) > 1 else []


def _patient_id(image: Path) -> str:
    try:
        files = sorted(image.iterdir()) if image.is_dir() else [image]
        file = next((it for it in files if not it.name.startswith(".") and is_dicom(it)), None)
        if file is None:
            return ""
        import pydicom

        with warnings.catch_warnings(action="ignore"):
            header = pydicom.dcmread(
                file, stop_before_pixels=True, force=True, specific_tags=["PatientID"]
            )
            return str(header.get("PatientID") or "").strip()
    except (
        Exception
    ):  # A damaged file fails in many ways, and is reported when its pixels are read.
        return ""
