"""study.h5: a `Record`, and the exhibits of its report. docs/formats.md gives the layout."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import h5py

from gpucurve.io.atomic import replacing
from gpucurve.io.hdf5 import Format
from gpucurve.record import Counts, FewerRows, Record
from gpucurve.settings import Settings

STUDY = Format("study", version=1, command="run")


def write_study(record: Record, exhibits: Mapping[str, Any], path: Path) -> None:
    description = {field.name: getattr(record, field.name) for field in fields(record)}
    counts, probes, fewer = map(description.pop, ("counts", "probes", "fewer_rows"))
    with STUDY.writing(path) as file:
        file["description"] = json.dumps(description | {"settings": asdict(record.settings)})
        file["exhibits"] = json.dumps(exhibits)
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


def read_exhibits(path: Path) -> dict[str, Any]:
    with STUDY.reading(path) as file:
        return json.loads(file["exhibits"][()])


def write_json(values: Mapping[str, Any], path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(values, indent=2, allow_nan=False) + "\n")


def _write_counts(counts: Counts, group: h5py.Group) -> None:
    for field in fields(counts):
        array = getattr(counts, field.name)
        group.create_dataset(field.name, data=array, compression=1, fletcher32=True)


def _read_counts(group: h5py.Group) -> Counts:
    return Counts(**{field.name: group[field.name][()] for field in fields(Counts)})
