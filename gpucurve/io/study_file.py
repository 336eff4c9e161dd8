"""A study's folder, and the study.h5 in it. docs/studies.md describes them."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import h5py

from gpucurve.errors import InputError
from gpucurve.io.atomic import replacing
from gpucurve.io.hdf5 import Format
from gpucurve.record import Counts, FewerRows, Record
from gpucurve.settings import Settings

STUDY = Format("study", version=1, command="run")
STUDY_FILE, COHORT_FILE = "study.h5", "cohort.h5"
SUMMARY_FILE, CURVES_FILE, FIGURE_FILES = "summary.json", "curves.csv", ("curves.png", "curves.svg")
MEASURES_FILE = "measures.png"


def write_study(record: Record, path: Path) -> None:
    description = {field.name: getattr(record, field.name) for field in fields(record)}
    counts, probes, fewer = map(description.pop, ("counts", "probes", "fewer_rows"))
    with STUDY.writing(path) as file:
        file["description"] = json.dumps(description | {"settings": asdict(record.settings)})
        _write_counts(counts, file)
        if probes:
            _write_counts(probes, file.create_group("probes"))
        if fewer:
            group = file.create_group("fewer_rows")
            group.attrs.update(size=fewer.size, rows_per_patient=fewer.rows_per_patient)
            _write_counts(fewer.counts, group)


def read_study(path: Path) -> Record:
    with STUDY.reading(path) as file:
        description = json.loads(file["description"][()])
        counts, fewer = _read_counts(file), None
        probes = _read_counts(file["probes"]) if "probes" in file else None
        if group := file.get("fewer_rows"):
            size, rows = int(group.attrs["size"]), float(group.attrs["rows_per_patient"])
            fewer = FewerRows(size=size, rows_per_patient=rows, counts=_read_counts(group))
    settings = description.pop("settings")
    settings["sizes"] = tuple(settings["sizes"])
    return Record(
        settings=Settings(**settings), counts=counts, probes=probes, fewer_rows=fewer, **description
    )


def write_json(values: Mapping[str, Any], path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(values, indent=2, allow_nan=False) + "\n")


def claim_folder(
    folder: Path, fingerprint: str, overwrite: bool, also: tuple[str, ...] = ()
) -> None:
    """Make a study's folder, and refuse one where its files would replace different work.

    `also` names further files that will be written.
    """
    study = folder / STUDY_FILE
    may_replace = overwrite or (
        STUDY.matches(study) and read_study(study).fingerprint == fingerprint
    )
    names = (STUDY_FILE, SUMMARY_FILE, CURVES_FILE, *FIGURE_FILES, MEASURES_FILE, *also)
    claim_files(folder, names, may_replace)


def claim_files(folder: Path, names: Iterable[str], may_replace: bool) -> None:
    """Make a folder, and refuse one that cannot take these files."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder} cannot be written to. Choose another folder.")
    for name in names:
        if not may_replace and (folder / name).exists():
            raise InputError(
                f"{folder / name} is from other work, and would be replaced. Choose another "
                "folder, or give --overwrite (overwrite=True in Python)."
            )


def _write_counts(counts: Counts, group: h5py.Group) -> None:
    for field in fields(counts):
        array = getattr(counts, field.name)
        group.create_dataset(field.name, data=array, compression=1, fletcher32=True)


def _read_counts(group: h5py.Group) -> Counts:
    return Counts(**{field.name: group[field.name][()] for field in fields(Counts)})
