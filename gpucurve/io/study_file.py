"""A study's folder, and the study.h5 in it. docs/studies.md describes them."""

import json
import os
from dataclasses import asdict, fields
from pathlib import Path

from gpucurve.errors import InputError
from gpucurve.io.hdf5 import Format
from gpucurve.record import Counts, Record
from gpucurve.settings import Settings

STUDY = Format("study", version=1, command="run")
STUDY_FILE, COHORT_FILE = "study.h5", "cohort.h5"
SUMMARY_FILE, CURVES_FILE, FIGURE_FILES = "summary.json", "curves.csv", ("curves.png", "curves.svg")


def write_study(record: Record, path: Path) -> None:
    description = {field.name: getattr(record, field.name) for field in fields(record)}
    counts = description.pop("counts")
    with STUDY.writing(path) as file:
        file["description"] = json.dumps(description | {"settings": asdict(record.settings)})
        for field in fields(counts):
            array = getattr(counts, field.name)
            file.create_dataset(field.name, data=array, compression=1, fletcher32=True)


def read_study(path: Path) -> Record:
    with STUDY.reading(path) as file:
        description = json.loads(file["description"][()])
        counts = Counts(**{field.name: file[field.name][()] for field in fields(Counts)})
    settings = description.pop("settings")
    settings["sizes"] = tuple(settings["sizes"])
    return Record(settings=Settings(**settings), counts=counts, **description)


def claim_folder(
    folder: Path, fingerprint: str, overwrite: bool, also: tuple[str, ...] = ()
) -> None:
    """Make a study's folder, and refuse one where its files would replace different work.

    `also` names further files that will be written.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the study.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} cannot be written to. Choose another folder.")
    study = folder / STUDY_FILE
    if overwrite or (STUDY.matches(study) and read_study(study).fingerprint == fingerprint):
        return
    for name in (STUDY_FILE, SUMMARY_FILE, CURVES_FILE, *FIGURE_FILES, *also):
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} is not from this study, and would be replaced. Choose another "
                "folder, or give --overwrite (overwrite=True in Python)."
            )
